import json
import shutil
from pathlib import Path

import pytest

from fewshot_studio import Project
from fewshot_studio.store import Read, schema
from tests.store.fixture.make import described

KEPT = sorted(Path(__file__).with_name("fixture").glob("*.zip"))


def test_a_project_of_the_newest_format_is_kept():
    assert schema.REVISION in [archive.stem for archive in KEPT]


@pytest.mark.parametrize("archive", KEPT, ids=lambda archive: archive.stem)
def test_a_kept_project_opens_as_it_was_and_goes_on(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    assert {status for status, *_ in expected["images"].values()} >= {1, 2, 3, 4, 5, 6}
    with Project.open(tmp_path / "project.fewshot") as project:
        assert described(project) == expected
        assert project.store.artifacts.data("note") == b"\x00\xff"
        report = project.rescan()
        assert (report.added, report.changed, len(report.missing)) == ([], [], 1)
        assert [path for path, _ in project.skipped()] == [
            *report.missing,
            tmp_path / "images/broken.png",
        ]
        steps = list(iter(project.undo, None))
        assert {"Merge classes", "Delete class", "Audit", "Import labels"} < set(steps)
        assert (project.labels(), project.classes()) == ({}, [])
        assert [project.redo() for _ in steps] == steps[::-1]
        assert described(project) == expected
        project.label({tmp_path / "images/green-3.png": None})
        assert project.suggestions()[tmp_path / "images/green-3.png"].label == "green"


def test_the_words_by_which_files_mark_their_imports_never_change():
    assert [*Read] == ["Add examples", "Import labels", "Import fields"]
