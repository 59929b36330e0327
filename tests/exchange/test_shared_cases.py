"""The layouts and label files in ../shared/cases, each with its expected result."""

import json
import shutil

import pytest

from fewshot_studio import Project
from fewshot_studio.exchange import ColumnError
from fewshot_studio.store import Standing
from tests.support import SHARED, shared

CASES = sorted(path.parent.name for path in SHARED.glob("cases/*/expected.json"))


@pytest.mark.parametrize("name", CASES or ["any"])
def test_a_case_gives_its_expected_result(name, tmp_path):
    case = shared(f"cases/{name}")
    expected = json.loads((case / "expected.json").read_text())
    folder = shutil.copytree(case / "input", tmp_path / "input")
    with Project.create(tmp_path / "p.fewshot", encoder="pixels") as project:
        try:
            for call in ("add_images", "add_examples", "import_labels"):
                if call in expected:
                    getattr(project, call)(folder / expected[call])
        except ColumnError:
            assert expected.get("may_ask")
            assert (project.labels(), project.classes()) == ({}, [])
            return
        standing = project.store.catalog.standing[project.store.catalog.labelled]
        labels = {
            path.relative_to(folder).as_posix(): label
            for (path, label), firmness in zip(project.labels().items(), standing, strict=True)
            if firmness == Standing.LABEL
        }
        tags = {p.relative_to(folder).as_posix(): sorted(t) for p, t in project.tags().items() if t}
        assert (labels, tags) == (expected["labels"], expected.get("tags", {}))
        if expected.get("embeddings_differ"):
            project.embed()
            first, second = project.embeddings()[1]
            assert (first != second).any()
