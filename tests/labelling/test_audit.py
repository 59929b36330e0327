import csv

import pytest

from fewshot_studio import Project
from fewshot_studio.errors import InputError
from tests.engine.support import own_project, some_of_each
from tests.labelling.audits import finish, seeded_draws  # noqa: F401


@pytest.fixture
def pool(tmp_path):
    project, truth = own_project(tmp_path, classes=3, count=100)
    with project:
        project.label(some_of_each(truth, 4))
        yield project, truth


def test_accepted_images_stay_apart_from_labels_and_export_their_bound(pool, tmp_path):
    project, truth = pool
    result = finish(project.start_audit(0.2, 0.9), truth)
    assert result.accepted == project.accepted()
    assert len(result.accepted) == 288 - result.checks
    assert not result.accepted.keys() & (project.labels().keys() | project.suggestions().keys())
    assert project.next_to_label() == []
    assert str(result).startswith("With 90% confidence, at most 20% of the")

    project.export(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        bounds = [(row["error_bound"], row["audit_confidence"]) for row in csv.DictReader(file)]
    assert [tuple(map(float, b)) for b in bounds if b[0]] == [(0.2, 0.9)] * len(result.accepted)


def test_it_survives_a_restart_and_is_one_undo_step(pool):
    project, truth = pool
    labels, audit = project.labels(), project.start_audit(0.2)
    for _ in range(5):
        audit.answer(path := audit.next(), truth[path])
    asked = audit.next()
    project.close()
    with Project.open(project.path) as project:
        audit = project.current_audit()
        assert (audit.next(), audit.checks, audit.result().accepted) == (asked, 5, {})
        accepted = finish(audit, truth).accepted
        assert accepted and project.current_audit() is None
        assert project.undo() == "Audit"
        assert (project.labels(), project.accepted()) == (labels, {})
        project.redo()
        assert project.accepted() == accepted


def test_suggestions_stay_frozen_while_labels_and_classes_change(pool):
    project, truth = pool
    audit = project.start_audit(0.2)
    project.label(dict.fromkeys(some_of_each(truth, 4, ["ant"]), "bee"))
    project.rename_class("cow", "calf")
    truth = {path: name.replace("cow", "calf") for path, name in truth.items()}
    result = finish(audit, truth)
    assert result.errors == 0 and len(result.accepted) > 200
    assert result.accepted.items() <= truth.items()


@pytest.mark.parametrize("answer", ["yak", None])
def test_wrong_suggestions_end_it_early_with_nothing_accepted(pool, answer):
    project, truth = pool
    result = finish(project.start_audit(0.1), dict.fromkeys(truth, answer))
    assert result.accepted == {} and 0 < result.errors == result.checks < 30
    assert str(result).startswith("Nothing is accepted")


def test_stopping_early_accepts_nothing_unproved(pool):
    project, truth = pool
    audit = project.start_audit()
    audit.answer(path := audit.next(), truth[path])
    audit.stop()
    assert audit.next() is None and audit.result().finished and project.accepted() == {}


def test_bad_requests_are_refused(pool):
    project, truth = pool
    for terms in ((0, 0.95), (5, 0.95), (0.05, 1), (float("nan"), 0.95)):
        with pytest.raises(InputError, match="must be between"):
            project.start_audit(*terms)
    audit = project.start_audit()
    with pytest.raises(InputError, match="not the image"):
        audit.answer(next(iter(truth)), "ant")
    project.undo(), project.undo()
    with pytest.raises(InputError, match="no suggestions"):
        project.start_audit()


def test_unverified_labels_are_audited_on_request_and_never_lost(pool, tmp_path):
    project, truth = pool
    claims = {path: truth[path] for path in list(project.suggestions())[::2]}
    wrong = next(iter(claims))
    claims[wrong] = next(name for name in truth.values() if name != truth[wrong])
    table = tmp_path / "claims.csv"
    table.write_text("path,label\n" + "".join(f"{p},{name}\n" for p, name in claims.items()))
    project.import_labels(table, unverified=True)
    assert not finish(project.start_audit(0.2), truth).accepted.keys() & claims.keys()
    project.undo()

    audit = project.start_audit(0.2, unverified=True)
    while (path := audit.next()) not in claims:
        audit.answer(path, truth[path])
    audit.answer(path, "a slip")
    audit.take_back()
    assert audit.next() == path
    assert {each.path: each.label for each in project.exchange.to_review()} == claims
    result = finish(audit, truth)
    assert all(name == claims.get(path, truth[path]) for path, name in result.accepted.items())
    assert len(result.accepted) > 240 and len(result.accepted.keys() & claims.keys()) > 120
    assert claims.keys() <= project.labels().keys(), "passing never lowers a label's standing"
    assert len(project.exchange.to_review()) < 10
