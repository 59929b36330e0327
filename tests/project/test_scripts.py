"""A project as a notebook uses it: own vectors, NumPy's values and the stop button."""

import numpy as np
import pytest
from sqlalchemy import event

from fewshot_studio import Project
from tests.support import clusters

VECTORS, CLASSES = clusters(classes=2, count=20)
NAMES = [f"{row}.jpg" for row in range(len(CLASSES))]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Project.create("p.fewshot", encoder=None) as project:
        yield project


def test_a_table_finds_vectors_that_are_named_by_their_addresses(project, tmp_path):
    project.add_embeddings([f"s3://{b}/0.jpg?size=1" for b in ("one", "two")], VECTORS[:2])
    (tmp_path / "t.csv").write_text("path,label\ns3://two/0.jpg?size=1,fox\n")
    project.import_labels("t.csv")
    assert [path.parent.name for path in project.labels()] == ["two"]


def test_numpys_values_are_taken_as_pythons_are(project):
    project.add_embeddings(NAMES, VECTORS)
    project.collection.set_field("part", {NAMES[0]: np.float32("nan"), NAMES[1]: np.float32(2)})
    assert ["part" in project.fields(name) for name in NAMES[:2]] == [False, True]
    project.label(dict(zip(NAMES[::5], CLASSES[::5], strict=True)))
    audit = project.start_audit(of="table")
    audit.answer(asked := audit.next(), np.int64(1))
    assert project.labels()[asked] == "1"


def test_an_interrupted_statement_leaves_the_project_usable(project):
    project.add_embeddings(NAMES, VECTORS)

    def interrupt(cursor, statement, *_):
        if statement.startswith("INSERT"):
            raise KeyboardInterrupt

    with project.store.database.read() as connection:
        event.listen(connection.engine, "do_execute", interrupt)
    with pytest.raises(KeyboardInterrupt):
        project.label({NAMES[0]: "fox"})
    event.remove(connection.engine, "do_execute", interrupt)
    project.label({NAMES[1]: "hare"})
    assert [*project.labels().values()] == ["hare"]
