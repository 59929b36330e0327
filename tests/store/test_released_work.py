"""Work that was under way in an earlier release goes on. `fixture/make_under_way.py` made it."""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from fewshot_studio import FewShotClassifier, Project
from fewshot_studio.errors import ProjectError
from tests.store.test_project_file import as_an_ordinary_user
from tests.support import write_image

KEPT = sorted(Path(__file__).with_name("fixture").glob("under-way/*.zip"))


@pytest.fixture(params=KEPT, ids=lambda archive: archive.stem)
def expected(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return json.loads((tmp_path / "expected.json").read_text())


def colour(path):
    return path.name.split("-")[0]


def test_an_open_audit_goes_on_from_its_next_check(expected, tmp_path):
    with Project.open(tmp_path / "audit.fewshot") as project:
        assert project.labels() == {tmp_path / p: c for p, c in expected["labels"].items()}
        audit = project.current_audit()
        assert audit.next().name == expected["next"]
        assert all(np.diff(each.images).min() > 0 for each in project.store.audits.rounds())
        while (path := audit.next()) is not None:
            assert audit.checks_to_go > 0
            audit.answer(path, colour(path))
        assert audit.result().accepted
        assert all(name == colour(path) for path, name in project.accepted().items())


def test_an_audit_that_passed_over_doubtful_images_keeps_its_later_checks(tmp_path):
    shutil.unpack_archive(KEPT[0], tmp_path)
    with closing(sqlite3.connect(tmp_path / "audit.fewshot")) as file, file:
        [[stored]] = file.execute("SELECT plan FROM audits")
        plan = np.frombuffer(stored, "<i4").reshape(3, -1).copy()
        # Rank the four answered images first, and put the least confident second in the order.
        plan[:2] = plan[:2, plan[2]]
        plan[2] = [0, len(plan[2]) - 1, *range(1, len(plan[2]) - 1)]
        file.execute("UPDATE audits SET plan = ?", [plan.tobytes()])
    with Project.open(tmp_path / "audit.fewshot") as project:
        audit = project.current_audit()
        [gap] = project.store.files.paths(plan[0, -1:])
        assert audit.next() == gap
        audit.answer(gap, colour(gap))
        assert (audit.checks, audit.errors) == (5, 0)
        first, later = project.store.audits.rounds()
        assert first.weights.all() and later.weights.mean() < 0.35
        assert later.asked.tolist() == plan[0, 1:4].tolist()
        while (path := audit.next()) is not None:
            audit.answer(path, colour(path))
        assert audit.result().accepted


def test_a_classifier_with_fractions_for_classes_loads(tmp_path):
    model = FewShotClassifier(encoder=None).fit(np.eye(2), [0, 1])
    model.classes_ = np.array([0.5, 1.5])  # The earlier release took these.
    model.save(tmp_path / "saved")
    assert FewShotClassifier.load(tmp_path / "saved").predict(np.eye(2)).tolist() == [0.5, 1.5]


def test_a_trained_method_gives_the_same_suggestions(expected, tmp_path):
    with Project.open(tmp_path / "trained.fewshot") as project:
        [run] = project.training.runs()
        curve = project.training.curve(run.number)
        assert [run.number, run.outcome.after, len(curve)] == expected["run"]
        found = {path: each.label for path, each in project.suggestions().items()}
        assert found == {tmp_path / path: name for path, name in expected["trained"].items()}
        project.training.go_back(run.number)
        assert project.method == "auto"


@pytest.mark.parametrize("method", ["auto", "prototypical", "logistic"])
def test_a_saved_classifier_loads(method, expected, tmp_path):
    paths = sorted(tmp_path.glob("images/*"))
    model = FewShotClassifier.load(tmp_path / f"{method}.safetensors")
    assert list(model.predict(paths)) == [colour(path) for path in paths]


def test_labels_follow_their_pictures_from_the_first_opening_on(expected, tmp_path):
    edited, replaced, *_ = (tmp_path / path for path in expected["labels"])
    with Project.open(tmp_path / "audit.fewshot") as project:
        with Image.open(edited) as image:
            ImageEnhance.Brightness(image).enhance(0.9).save(edited)
        write_image(replaced, colour(replaced), 99, (8, 8))
        project.rescan()
        assert (edited in project.labels(), replaced in project.labels()) == (True, False)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_read_only_project_opens_and_exports_without_being_changed(
    expected, tmp_path, monkeypatch
):
    with Project.open(shutil.copy(tmp_path / "audit.fewshot", tmp_path / "warm.fewshot")) as warm:
        warm.export(tmp_path / "warm.csv")  # An ordinary user may be unable to import modules.
    with tempfile.TemporaryDirectory() as name:
        archive, out = shutil.copytree(tmp_path, Path(name, "archive")), Path(name, "out")
        out.mkdir()
        monkeypatch.setenv("FEWSHOT_STUDIO_CACHE", str(out))
        before = (path := archive / "audit.fewshot").read_bytes()
        for each, mode in ((Path(name), 0o755), (out, 0o777), (path, 0o444), (archive, 0o555)):
            each.chmod(mode)
        with as_an_ordinary_user(), Project.open(path) as project:
            assert project.labels() == {archive / p: c for p, c in expected["labels"].items()}
            assert len(project.collection.find()) == 75
            assert project.export(out / "all.csv").written == 75
            with pytest.raises(ProjectError, match="read-only"):
                project.add_class("new")
        assert (path.read_bytes(), list(out.glob("read-only/*"))) == (before, [])


def test_a_class_is_corrected_in_an_old_export_by_emptying_its_status(expected, tmp_path):
    corrected, kept, *_ = (tmp_path / path for path in expected["labels"])
    (table := tmp_path / "old.csv").write_text(
        "path,label,confidence,status,novelty,group,sha256,error_bound,audit_confidence\n"
        f"{corrected},other,1.0,,,,,,\n{kept},corrected since,1.0,done,,,,,\n"
    )
    with Project.open(tmp_path / "audit.fewshot") as project:
        before = project.labels()
        project.import_labels(table)
        assert project.labels() == before | {corrected: "other"}
