"""Identical files are one picture, and an export holds only what it can vouch for."""

import csv
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from fewshot_studio import Project
from fewshot_studio.images import Source
from fewshot_studio.labelling.decisions import Verb
from fewshot_studio.labelling.page import Page
from fewshot_studio.labelling.questions import Question
from fewshot_studio.labelling.questions.guided import Guided
from fewshot_studio.labelling.questions.look_alikes import LookAlikes
from fewshot_studio.labelling.units import units_of
from tests.engine.support import own_project
from tests.labelling.audits import finish, seeded_draws  # noqa: F401
from tests.support import write_class_folders


@pytest.fixture
def truth(tmp_path):
    """Class folders as they are scraped: each also holds eight copies of one placeholder."""
    truth = write_class_folders(tmp_path / "scrape", count=30)
    for path in list(truth)[::30]:
        for number in range(8):
            Image.new("RGB", (48, 40), "grey").save(copy := path.with_name(f"gone-{number}.png"))
            truth[copy] = None
    return truth


@pytest.fixture
def project(tmp_path, truth):
    with Project.create(tmp_path / "p.fewshot", "pixels", keep_backups=False) as project:
        project.add_images(tmp_path / "scrape")
        project.embed()
        yield project


def say(project, verb, path, name=None):
    """Answer one tile, as the window does."""
    store = project.store
    outlook, tiles = project.assist.outlook(), store.files.find([Source(path)])
    state = SimpleNamespace(catalog=store.catalog, outlook=outlook, units=units_of(store))
    page = Page(state, Question(tiles))
    project.decide(decision := page.decision(verb, tiles, name))
    page.note(tiles, decision)
    return page


def placeholders(truth):
    return [path for path, name in truth.items() if name is None]


def manifest(folder):
    with (folder / "manifest.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_an_answer_and_its_correction_reach_the_copies_but_spare_other_labels(project, truth):
    own, first, second, *others = placeholders(truth)
    project.label({own: "own"})
    say(project, Verb.NAME, first, "slip")
    say(project, Verb.NAME, second, "grey")
    assert project.labels() == {own: "own"} | dict.fromkeys([first, second, *others], "grey")
    say(project, Verb.CLEAR, first)
    assert project.labels() == {own: "own"}
    say(project, Verb.REMOVE, first)
    assert set(truth) - set(project.images()) == {first}


def test_an_audit_asks_about_a_picture_once_and_takes_it_back_whole(project, truth, tmp_path):
    project.import_labels(tmp_path / "scrape", unverified=True)
    audit, asked = project.start_audit(of="table"), 0
    while (path := audit.next()) is not None:
        audit.answer(path, truth[path])
        if truth[path] is None and (asked := asked + 1) == 1:
            audit.take_back()
            assert project.labels().keys() == truth.keys()
    assert asked == 2
    assert project.labels().keys().isdisjoint(placeholders(truth))


@pytest.mark.parametrize("format", ["folders", "ultralytics", "huggingface"])
def test_an_export_states_the_bound_of_the_images_that_it_holds(format, project, truth, tmp_path):
    project.mark_no_class(placeholders(truth))
    audit = project.start_audit(0.1, of="table")
    while (path := audit.next()) is not None:
        audit.answer(path, truth[path])
    report, most = project.export(tmp_path / "out", format), audit.result().max_wrong
    assert most > 0.1 * 90, "It exceeds the goal among the images that have a class"
    rows = manifest(report.path)
    assert min(float(row["error_bound"]) for row in rows) >= most / len(rows)
    assert f"of the {len(rows)} images" in report.notes[-1]


def test_a_later_copy_gets_no_class_that_its_picture_was_refused(project, truth, tmp_path):
    project.label({path: name for path, name in list(truth.items())[::3] if name})
    project.mark_no_class(placeholders(truth)[0])
    misfiled = tmp_path / "scrape/blue/again.png"
    shutil.copy(tmp_path / "scrape/red/0.png", misfiled)
    project.rescan()
    assert project.suggestions().keys().isdisjoint(placeholders(truth))
    project.export(tmp_path / "out", "folders")
    assert not list((tmp_path / "out").rglob("gone*"))
    report = project.import_labels(tmp_path / "scrape", unverified=True)
    assert project.labels() == {path: name for path, name in truth.items() if name}
    assert sum("An identical file" in why for _, why in report.skipped) == 24
    project.label({misfiled: "blue"})
    assert "different classes: 1 picture" in project.export(tmp_path / "a.csv").notes[0]


def test_near_duplicates_are_shown_among_unverified_labels(project, tmp_path):
    project.import_labels(tmp_path / "scrape", unverified=True)
    passed, copies = np.zeros(0, np.int64), project.store.catalog.repeated
    ask = partial(LookAlikes("duplicates").ask, project)
    while not np.isin((asked := ask(passed)).images, copies).any():
        assert len(asked.images)
        passed = np.append(passed, asked.images)
    state = SimpleNamespace(catalog=project.store.catalog, units=None)
    assert not Page(state, asked).has_proposal(asked.images), "Their classes differ, so Enter asks"


def test_a_weak_label_is_no_witness_where_a_checked_one_is(tmp_path):
    project, truth = own_project(tmp_path, classes=2, count=20, spread=1)
    with project:
        first, checked, *_ = truth
        project.confirm(truth)
        project.label({checked: truth[first]})
        [image] = project.store.files.find([Source(first)])
        found = project.assist.witnesses(image, project.store.catalog.class_id[image])
        assert project.store.files.paths(found) == [checked]


def test_agreeing_mends_a_misfiled_copy_whose_tile_still_takes_a_key(project, truth, tmp_path):
    project.import_labels(tmp_path / "scrape", unverified=True)
    page = say(project, Verb.AGREE, placeholders(truth)[0])
    assert {project.labels()[path] for path in placeholders(truth)} == {"red"}
    assert len(page.answered()) == 1


def test_a_units_class_does_not_pass_to_a_copy_of_one_of_its_frames(project, truth):
    first, second, lone, *_ = placeholders(truth)
    red, blue = next(iter(truth)), list(truth)[60]
    project.collection.set_field("part", {first: "a", red: "a", second: "b", blue: "b"})
    project.set_units(by="part")
    say(project, Verb.NAME, red, "red")
    say(project, Verb.NO_CLASS, lone)
    assert project.labels() == {red: "red", first: "red"}
    assert second in project.suggestions()
    project.import_labels(second.parents[1], unverified=True)
    assert project.labels().keys() & set(placeholders(truth)) == {first, second}


def test_an_audit_of_guesses_keeps_the_right_copies_to_accept(project, truth, tmp_path):
    project.remove_images(placeholders(truth))
    project.label(dict(list(truth.items())[:90:10]))
    for path in list(truth)[:90]:
        for number in range(3):
            truth[Path(shutil.copy(path, path.with_stem(f"{path.stem}-{number}")))] = truth[path]
    project.rescan()
    project.embed()
    audit = project.start_audit(0.1)
    asked = Guided().ask(project, np.zeros(0, np.int64))  # The window may take it over.
    state = SimpleNamespace(
        catalog=project.store.catalog, units=None, outlook=project.assist.outlook()
    )
    assert len(Page(state, asked).decision(Verb.NAME, asked.images[:1], "red").images) == 1
    result = finish(audit, truth)
    assert len(result.accepted) + result.checks > 300
