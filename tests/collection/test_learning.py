"""Tag suggestions, splitting a class and the next card, on made-up vectors."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import units as benchmark
from benchmarks.pools import Sorted
from fewshot_studio import Project
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import Labels
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.labelling.questions.look_alikes import LookAlikes
from fewshot_studio.progress import ignore_progress
from fewshot_studio.project.collection.news import news
from fewshot_studio.store import Standing
from fewshot_studio.tasks.collection import split
from tests.support import clusters, write_mixed_folder


@pytest.fixture
def pool(tmp_path):
    """A project with ten clusters of thirty images, their paths, and each one's cluster."""
    vectors, truth = clusters(classes=10, count=30, spread=0.7)
    paths = np.array([tmp_path / f"{n}.jpg" for n in range(len(truth))])
    with Project.create(tmp_path / "p.fewshot", encoder=None, keep_backups=False) as project:
        project.add_embeddings(paths, vectors)
        yield project, paths, truth


@pytest.mark.parametrize("tagged", [1, 5])
def test_five_and_five_find_a_tag_and_how_common_it_is(pool, tagged):
    project, paths, truth = pool
    has_it = truth < tagged
    for answer in (False, True):
        rows = np.flatnonzero(has_it == answer)
        project.tag("t", dict.fromkeys(paths[rows[:: len(rows) // 5]], answer))
        assert bool(project.tag_suggestions("t")) == answer  # Noes alone suggest nothing.
    chances = project.tag_suggestions("t")
    assert len(chances) == 290
    wanted = np.array([has_it[int(path.stem)] for path in chances])
    assert ((np.array([*chances.values()]) > 0.5) == wanted).mean() > 0.9
    assert np.mean([*chances.values()]) == pytest.approx(wanted.mean(), abs=0.15)
    assert len(project.tags()) == 5


def test_the_queue_asks_about_different_undecided_images_one_a_unit(pool):
    project, paths, truth = pool
    project.collection.set_field("pair", {path: n // 2 for n, path in enumerate(paths)})
    project.set_units(by="pair")
    project.tag("t", {paths[0]: True, paths[1]: True})
    asked = [int(path.stem) for path in project.collection.next_to_tag("t", 200)]
    assert sorted(n // 2 for n in asked) == [*range(1, 150)]
    assert len(set(truth[asked[:10]])) >= 8


def test_empty_frames_never_outvote_one_that_shows_an_animal():
    vectors, kinds = clusters(classes=3, count=300, spread=1.6)
    frames = np.flatnonzero(kinds == 0).reshape(60, 5)
    frames[:30, 0] = np.flatnonzero(kinds > 0)[::20]
    truth, units = np.repeat(kinds[frames[:, 0]], 5), np.repeat(np.arange(60), 5)
    labels = Labels(np.where(units % 5, -1, truth), units=units, background=0)
    engine = Engine.of(vectors[frames.ravel()]).with_labels(labels)
    shows_one = engine.judge.scores(engine.placed[:]).argmax(axis=1) > 0
    assert shows_one[:150:5].sum() > 20 and engine.outlook().best[shows_one].all()
    assert engine.with_labels(replace(labels, codes=truth)).outlook().measured  # No pool is left.


def test_a_sound_part_is_not_taken_for_faulty_because_its_views_differ():
    pool = Sorted(*clusters(classes=2, count=400, spread=1.5))
    found = []
    for seed in range(6):
        parts, part_of = benchmark.parts(pool, random := np.random.default_rng(seed))
        found.append(benchmark.outcome(Engine.of(parts.vectors), parts.truth, part_of, 4, random))
    faults_found, false_alarms = np.mean(found, axis=0)
    assert faults_found > 95 and false_alarms < 25


def test_a_split_follows_the_clusters_and_keeps_units_whole(pool):
    project, paths, truth = pool
    project.label({path: "ab" if n < 2 else "rest" for path, n in zip(paths, truth, strict=True)})
    assert {frozenset(part) for part in project.collection.propose_split("ab")} == {
        frozenset(paths[:30]), frozenset(paths[30:60]),
    }  # fmt: skip
    project.collection.set_field("part", dict.fromkeys(paths[28:31], "x"))
    project.set_units(by="part")
    asked = split(project, ignore_progress, project.store.catalog.find_class("ab")).ask(project, [])
    assert len(asked.images) == 31 and not asked.by_frame  # Its page shows a unit as one tile.
    project.collection.split_class("ab", ["ab", "b"])
    assert [path for path, name in project.labels().items() if name == "b"] == [*paths[31:60]]


def test_a_split_claims_no_more_checking_than_was_done(pool, tmp_path):
    project, paths, _ = pool
    rows = "".join(f"{path},ab\n" for path in paths[:60])
    (tmp_path / "theirs.csv").write_text(f"path,label\n{rows}")
    project.import_labels(tmp_path / "theirs.csv", unverified=True)
    project.label({paths[0]: "ab", paths[30]: "ab"} | dict.fromkeys(paths[60:], "rest"))
    project.collection.split_class("ab", ["ab", "b"])
    catalog = project.store.catalog
    assert catalog.unverified.sum() == 58
    found = {project.labels()[paths[n]]: catalog.standing[n + 1] for n in (0, 30)}
    assert found == {"ab": Standing.LABEL, "b": Standing.CONFIRMED}


def test_a_split_leaves_a_units_frame_of_another_class(pool):
    project, paths, _ = pool
    project.label({paths[0]: "ab"} | dict.fromkeys([*paths[1:30], *paths[60:]], "rest"))
    project.decide(Decision(Verb.ACCEPT, range(31, 61), shown=1))
    project.collection.set_field("part", dict.fromkeys(paths[30:61], "x"))
    project.set_units(by="part")
    project.collection.split_class("ab", ["a", "b"])
    labels = project.labels()
    assert labels[paths[30]] in ("a", "b") and labels[paths[60]] == "rest"


@pytest.mark.parametrize(("seed", "warns"), [(0, False), (1, True)])
def test_the_next_card_warns_only_if_it_looks_unlike_the_examples(pool, tmp_path, seed, warns):
    project, paths, truth = pool
    project.label(dict(zip(paths[::10], map(str, truth[::10]), strict=True)))
    vectors, _ = clusters(classes=10, count=4, spread=0, seed=seed)
    vectors += np.random.default_rng(9).normal(0, 0.7, vectors.shape)
    project.add_embeddings([tmp_path / f"new {n}.jpg" for n in range(40)], vectors)
    found = news(project.embedder, project.store, 301, project.collection.classes())
    assert (found.images, sum(found.classes.values())) == (40, 40)
    assert ("unlike" in found.summary()) == warns


def test_look_alikes_wait_while_most_images_are_unread(tmp_path):
    write_mixed_folder(tmp_path / "first", count=5)
    write_mixed_folder(tmp_path / "more", count=16)
    with Project.create(tmp_path / "q.fewshot", encoder="pixels", keep_backups=False) as project:
        project.add_images(tmp_path / "first")
        project.embed()
        assert len(LookAlikes().ask(project, np.zeros(0, int)).images)
        project.add_images(tmp_path / "more")
        assert not len(LookAlikes().ask(project, np.zeros(0, int)).images)
