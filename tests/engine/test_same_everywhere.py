"""Suggestions follow from the project file alone."""

import numpy as np
import pytest

from fewshot_studio import Project
from fewshot_studio.engine import engine as engines
from fewshot_studio.engine import study
from fewshot_studio.engine.labels import ACCEPTED, UNLABELLED, Labels
from fewshot_studio.project.insight import studying
from tests.engine.support import NAMES, own_project, some_of_each
from tests.support import clusters, write_mixed_folder


def table(project):
    found = {path.name: each for path, each in project.suggestions().items()}
    names = sorted(found)
    queue = [path.name for path in project.next_to_label(5)]
    return names, [found[n].label for n in names], queue, [found[n].confidence for n in names]


def assert_same(one, other):
    assert one[:3] == other[:3]
    assert one[3] == pytest.approx(other[3], abs=1e-3)


@pytest.mark.parametrize("sample_size", [10_000, 150])
def test_a_project_that_grew_while_open_equals_its_file(tmp_path, monkeypatch, sample_size):
    monkeypatch.setattr(studying, "SAMPLE_SIZE", sample_size)
    monkeypatch.setattr(studying, "_WORTH_STORING", 100)
    vectors, classes = clusters(count=60, spread=2.5)
    order = np.random.default_rng(0).permutation(240)
    project, truth = own_project(tmp_path, vectors[order[:200]], classes[order[:200]])
    with project:
        project.label(some_of_each(truth, 3))
        table(project)
        project.add_embeddings(
            [tmp_path / f"{n}.jpg" for n in range(200, 220)], vectors[order[200:220]]
        )
        table(project)
        project.remove_images([tmp_path / "219.jpg"])
        grown = table(project)
        project.save_copy(tmp_path / "copy.fewshot")
    monkeypatch.setattr(study.Study, "learn", None)  # The stored study must serve.
    for name in ("own.fewshot", "copy.fewshot"):
        with Project.open(tmp_path / name, keep_backups=False) as reopened:
            assert_same(table(reopened), grown)


@pytest.mark.parametrize("sample_size", [10_000, 120])
def test_the_order_of_images_and_labels_makes_no_difference(tmp_path, monkeypatch, sample_size):
    monkeypatch.setattr(studying, "SAMPLE_SIZE", sample_size)
    vectors, classes = clusters(spread=2.5)
    tables = []
    for step in (1, -1):
        rows = np.arange(200)[::step]
        with Project.create(tmp_path / f"{step}.fewshot", None, keep_backups=False) as project:
            project.add_embeddings([tmp_path / f"{row}.jpg" for row in rows], vectors[rows])
            project.label({tmp_path / f"{r}.jpg": NAMES[classes[r]] for r in rows if r % 10 == 0})
            tables.append(table(project))
    assert_same(*tables)


@pytest.mark.parametrize("has_units", [False, True])
def test_a_pool_too_large_to_judge_for_each_label_agrees_with_itself(monkeypatch, has_units):
    monkeypatch.setattr(engines, "CONSIDERED", 20)
    monkeypatch.setattr(engines, "_LABELS_A_TURNOVER", 1)
    vectors, classes = clusters(spread=2.5)
    rows = np.arange(len(vectors))
    units = rows // 2 if has_units else None
    blank, queued = engines.Engine.of(vectors), set()
    for step in range(30):
        codes = np.where(rows % 10 == 0, classes, UNLABELLED)
        codes[1 : 2 * step : 2] = ACCEPTED
        engine = blank.with_labels(Labels(codes, units=units, background=0))
        queue = engine.queue(3)
        queued |= set(queue.tolist())
        assert len(set(queue)) == 3 and (codes[queue] == UNLABELLED).all()
    some, whole = engine.outlook_at(rows[::-7]), engine.outlook().taken(rows[::-7])
    assert (some.best == whole.best).all()
    assert some.confidence == pytest.approx(whole.confidence, abs=1e-5)
    assert (engine.queue(3) == queue).all()
    if not has_units:
        assert len(queued) > 25  # A sample that stood still would hold about 20.


def test_a_large_pool_is_studied_again_only_once_it_has_changed_much(tmp_path, monkeypatch):
    monkeypatch.setattr(studying, "SAMPLE_SIZE", 50)
    vectors, classes = clusters(spread=2.5)
    project, truth = own_project(tmp_path, vectors[:120], classes[:120])

    def key():
        project.assist.sync()
        return project.assist.studied.key

    with project:
        first = key()
        project.remove_images(list(truth)[:20])
        assert key() == first
        project.add_embeddings([tmp_path / f"new{n}.jpg" for n in range(20)], vectors[120:140])
        assert key() != first  # There are as many as before, but a third has changed.


def test_suggestions_stay_while_a_new_encoder_has_yet_to_embed(tmp_path):
    truth = write_mixed_folder(tmp_path / "images", count=4)
    with Project.create(tmp_path / "a.fewshot", "pixels", keep_backups=False) as project:
        project.add_images(list(truth))
        project.label(some_of_each(truth, 1, set(truth.values())))
        project.embed()
        before = table(project)
        project.set_encoder("dinov2-small")
        assert before[0] and table(project) == before
        assert not project.assist.outlook().embedded.any()


def test_a_project_that_reaches_many_classes_while_open_equals_its_file(tmp_path):
    vectors, classes = clusters(classes=45, count=10, width=256, spread=2)
    project, truth = own_project(tmp_path, vectors, classes % 6)
    names = {path: f"kind {each}" for path, each in zip(truth, classes, strict=True)}
    with project:
        widths = []
        for count in (39, 45):
            project.label({path: names[path] for path in list(names)[: 10 * count : 5]})
            widths.append(project.assist.sync().study.whole.width)
        assert widths[0] < widths[1]
        grown = table(project)
    with Project.open(tmp_path / "own.fewshot", keep_backups=False) as reopened:
        assert_same(table(reopened), grown)
