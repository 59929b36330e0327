import csv
import re
from types import SimpleNamespace

import numpy as np
import pytest

from fewshot_studio import Project
from fewshot_studio.errors import InputError
from fewshot_studio.labelling.audit import true_bounds
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.labelling.page import Page
from fewshot_studio.labelling.questions.guided import Guided
from fewshot_studio.project.library.ingest import ids_for
from fewshot_studio.store.audits import Kind
from fewshot_studio.tasks import finishing
from tests.engine.support import own_project, some_of_each
from tests.labelling.audits import answer, finish, seeded_draws  # noqa: F401
from tests.support import clusters, write_mixed_folder


@pytest.fixture
def pool(tmp_path):
    project, truth = own_project(tmp_path, classes=3, count=100)
    with project:
        project.store.database.run("PRAGMA synchronous = OFF")
        yield project, truth


@pytest.fixture
def audited(pool):
    project, truth = pool
    finish(audit := project.start_audit(0.2, of="table"), truth)
    return project, truth, audit


def wrong(project, truth):
    table = project.labels() | project.accepted()
    return sum(table.get(path) != truth[path] for path in project.images())


def exported_bounds(project):
    project.export(target := project.path.with_name("out.csv"))
    with target.open(encoding="utf-8-sig") as file:
        bounds = {row["error_bound"] for row in csv.DictReader(file)}
    target.unlink()
    return bounds


def test_it_goes_from_no_labels_to_a_whole_table_with_its_bound_and_counts(pool):
    project, truth = pool
    audit = project.start_audit(0.1, of="table")
    assert audit.bound == 1
    assert answer(audit, truth) < 80
    result = audit.result()
    assert project.labels() | project.accepted() == truth and result.accepted == project.accepted()
    assert 0 < result.max_wrong <= 30 and audit.bound == result.max_wrong / 300
    assert all(
        70 <= low < count == 100 < high <= 130 for count, low, high in result.counts.values()
    )
    assert 0 < result.max_missed("ant") <= 30
    assert str(result).startswith(f"With 95% confidence, at most {result.max_wrong} of the 300 ")
    assert exported_bounds(project) == {"0.1"}


def test_stopping_gives_the_bound_reached_and_tightening_builds_on_it(pool):
    project, truth = pool
    audit = project.start_audit(0.1, of="table")
    answer(audit, truth, until=lambda: audit.checks == 15)
    reached = audit.bound
    audit.stop()
    assert 0.1 < reached == audit.result().max_wrong / 300 < 0.4 and wrong(project, truth) == 0
    assert reached <= float(*exported_bounds(project)) < reached + 0.001
    assert answer(project.start_audit(0.5, of="table"), truth) == 0
    assert 0 < finish(project.start_audit(0.1, of="table"), truth).checks < 25


def test_new_terms_have_a_forecast_while_earlier_draws_wait(pool):
    project, truth = pool
    audit = project.start_audit(0.3, of="table")
    answer(audit, truth, until=lambda: audit.checks == 5)
    waiting = audit.next()
    audit.stop()
    audit, left = project.start_audit(0.1, of="table"), finishing.stage(project, None).looks_left
    assert audit.next() == waiting and left == audit.checks_to_go
    assert 0.5 <= left / answer(audit, truth) <= 2.5


@pytest.mark.parametrize("count", [100, 1500])
def test_an_error_in_the_last_check_leaves_the_forecast_within_twofold(tmp_path, count):
    """Also in a large pool, where one check lowers the bound by many images."""
    project, truth = own_project(tmp_path, classes=3, count=count)
    with project:
        project.store.database.run("PRAGMA synchronous = OFF")
        audit, forecasts = project.start_audit(of="table"), []
        answer(audit, truth, until=lambda: len(audit.flow.now.closing))
        audit.take_back()
        truth[audit.next()] = next(name for name in truth.values() if name != truth[audit.next()])
        answer(audit, truth, until=lambda: forecasts.append(audit.checks_to_go))
        ratios = np.array(forecasts[:-1]) / np.arange(len(forecasts) - 1, 0, -1)
        assert audit.errors == 1 and len(ratios) > 20 and 0.5 <= ratios.min() <= ratios.max() <= 2


def test_another_process_sees_the_same_question_bound_and_forecast(pool):
    project, truth = pool
    audit = project.start_audit(0.1, of="table")
    answer(audit, truth, until=lambda: audit.checks == 5)
    with Project.open(project.path) as other:
        same = other.current_audit()
        assert (same.next(), same.bound) == (audit.next(), audit.bound)
        assert same.checks_to_go == audit.checks_to_go


def test_starting_again_meets_the_same_draws(pool):
    project, truth = pool
    project.label(some_of_each(truth, 8))
    audit = project.start_audit(0.2, of="table")
    first = audit.next()
    audit.answer(first, truth[first])
    audit.take_back()
    assert (audit.next(), audit.checks) == (first, 0)
    project.undo()
    assert project.current_audit() is None
    assert project.start_audit(0.3, of="table").next() == first


def test_a_check_that_is_removed_unanswered_counts_as_an_error(pool):
    project, truth = pool
    project.label(some_of_each(truth, 8))
    audit = project.start_audit(0.2, of="table")
    audit.answer(seen := audit.next(), truth[seen])
    project.remove_images([seen, audit.next()])
    assert finish(audit, truth).max_wrong <= 59
    assert sum(check.is_error for check in audit.flow.now.evidence.checks) == 1


def test_labelling_images_afterwards_never_raises_the_bound(pool):
    project, truth = pool
    audit = project.start_audit(of="table")
    answer(audit, truth, until=lambda: audit.checks == 8)
    audit.stop()
    before, unasked = audit.result().max_wrong, audit.flow.now.evidence.waiting
    project.label({path: truth[path] for path in project.store.files.paths(unasked[2:])})
    assert len(unasked) > 2 and audit.result().max_wrong <= before


def test_an_answer_confirms_its_unit_and_leaves_the_other_frames_open_to_checks(pool, tmp_path):
    project, truth = pool
    ordered = sorted(truth, key=truth.get)
    rows = "".join(f"{path},{place // 4}\n" for place, path in enumerate(ordered))
    (tmp_path / "parts.csv").write_text("path,part\n" + rows)
    project.import_fields(tmp_path / "parts.csv")
    project.set_units(by="part")
    audit = project.start_audit(0.2, of="table")
    audit.answer(first := audit.next(), truth[first])
    assert len(project.labels()) == 4 and audit.bound == 299 / 300
    audit.take_back()
    assert project.labels() == {} and audit.next() == first
    audit.answer(first, "Empty")
    assert len(project.labels()) == 1  # Another of its frames may show an animal.
    audit.take_back()
    assert answer(audit, truth) < 40 and wrong(project, truth) == 0


@pytest.mark.parametrize("was_just_found", [False, True])
def test_examples_that_came_class_by_class_call_for_no_search_for_more(tmp_path, was_just_found):
    project, truth = own_project(tmp_path, classes=5, count=60)
    with project:
        project.label(dict(sorted(some_of_each(truth, 5).items(), key=lambda pair: pair[1])))
        if was_just_found:
            rest = [path for path in truth if path not in project.labels()]
            project.label({rest[0]: min(truth.values())})
            project.label(dict.fromkeys(rest[1:3], "odd"))
        assert (project.start_audit(0.2, of="table").flow.due()[0] is Kind.TEACH) == was_just_found


def test_splitting_a_class_takes_the_bound_off_the_export_until_it_is_topped_up(audited):
    project, truth, audit = audited
    truth |= dict.fromkeys([path for path in truth if truth[path] == "ant"][::2], "wasp")
    project.label({next(p for p in project.accepted() if truth[p] == "wasp"): "wasp"})
    assert audit.result().max_wrong >= 99 and exported_bounds(project) == {""}
    result = finish(project.start_audit(0.2, of="table"), truth)
    assert wrong(project, truth) <= result.max_wrong <= 60 and exported_bounds(project) == {"0.2"}


def test_a_new_class_among_those_of_no_class_needs_them_asked_again(pool):
    project, truth = pool
    project.mark_no_class(aside := [path for path in truth if truth[path] == "ant"])
    finish(audit := project.start_audit(0.1, of="table"), truth)
    truth |= dict.fromkeys(aside[::2])  # These are still of no class.
    project.label({aside[1]: "ant"})
    assert audit.result().max_wrong >= wrong(project, truth) == 49
    assert exported_bounds(project) == {""}
    result = finish(project.start_audit(0.1, of="table"), truth)
    assert wrong(project, truth) <= result.max_wrong <= 30
    assert project.accepted().keys().isdisjoint(aside)


def test_no_class_said_in_bulk_is_a_guess_until_it_is_said_singly(audited):
    project, truth, audit = audited
    ids = ids_for(project.store, paths := [*project.accepted()][:100])
    project.decide(Decision(Verb.NO_CLASS, ids, at_once=True))
    assert audit.result().max_wrong >= wrong(project, truth) == 100
    project.mark_no_class(paths)
    assert audit.result().max_wrong <= 60


@pytest.mark.parametrize("is_right", [True, False])
def test_no_class_said_in_bulk_is_checked_by_a_sample(is_right, pool):
    project, truth = pool
    ants = [path for path in truth if truth[path] == "ant"]
    truth |= dict.fromkeys(ants if is_right else ants[::2])
    project.decide(Decision(Verb.NO_CLASS, ids_for(project.store, ants), at_once=True))
    answers = answer(audit := project.start_audit(0.1, of="table"), truth)
    assert wrong(project, truth) <= audit.result().max_wrong <= 30
    assert answers < 80 or not is_right


def test_merging_a_new_class_into_a_third_forgives_no_split(audited):
    project, truth, audit = audited
    project.label({next(p for p in project.accepted() if truth[p] == "ant"): "wasp"})
    project.merge_class("wasp", "bee")
    assert audit.result().max_wrong >= 99


def test_a_slip_that_is_put_right_splits_nothing_and_one_that_stands_is_named(audited):
    project, truth, audit = audited
    project.label({(slip := next(p for p in project.accepted() if truth[p] == "ant")): "atn"})
    assert "“atn” has taken images from “ant”" in finishing.stage(project, None).outcome.split
    project.label({slip: "ant"})
    assert audit.result().max_wrong <= 60 and not finishing.stage(project, None).outcome.split


def test_a_split_stands_while_its_class_has_other_examples(audited):
    project, truth, audit = audited
    first, second, *_ = (p for p in project.accepted() if truth[p] == "ant")
    project.label({first: "wasp"})
    edit = Decision(Verb.NAME, ids_for(project.store, [second]), "wasp", audit=audit.flow.id)
    project.decide(edit)
    project.label({first: "ant"})
    assert audit.result().max_wrong > 60


@pytest.mark.parametrize("detour", [None, "tpyo", "bee"])
def test_a_split_is_seen_through_a_clearing_or_a_slip_on_the_way(detour, audited):
    project, truth, audit = audited
    ant = next(path for path in project.accepted() if truth[path] == "ant")
    project.label({ant: detour})
    project.label({ant: "wasp"})
    if detour == "tpyo":
        project.delete_class(detour)
    assert audit.flow.now.facts.split_at[project.store.catalog.find_class("ant").id] >= 0


def test_a_wrong_key_on_a_classs_only_example_splits_nothing_once_it_is_put_right(pool):
    project, truth = pool
    truth[rare := next(iter(truth))] = "rare"
    project.label({rare: "rare"})
    finish(audit := project.start_audit(0.2, of="table"), truth)
    project.label({rare: "bee"})
    project.label({rare: "rare"})
    assert audit.result().max_wrong <= 60


def test_a_class_that_was_once_a_slip_can_still_split_another(pool):
    project, truth = pool
    ant = next(path for path in truth if truth[path] == "ant")
    project.label({ant: "wasp"})
    project.label({ant: "ant"})
    finish(audit := project.start_audit(0.2, of="table"), truth)
    project.label({next(p for p in project.accepted() if truth[p] == "ant"): "wasp"})
    assert audit.result().max_wrong >= 90


def test_an_error_that_was_undone_does_not_lapse_with_a_looser_audit(audited):
    project, truth, _ = audited
    tight = project.start_audit(0.05, of="table")
    answer(tight, truth, until=lambda: tight.next() and tight.flow.now.due[0] is Kind.CHECK)
    tight.answer(met := tight.next(), "bee" if truth[met] == "ant" else "ant")
    project.undo()
    finish(project.start_audit(0.2, of="table"), truth)
    assert met in project.store.files.paths(project.store.audits.checked())


def test_a_proved_audit_leaves_no_draw_for_the_next(pool):
    project, truth = pool
    project.label(some_of_each(truth, 8))
    audit = project.start_audit(0.2, of="table")
    answer(audit, truth, until=lambda: audit.checks == 3)
    drawn = project.store.files.paths(np.array(audit.flow.now.evidence.waiting))
    project.label({path: truth[path] for path in truth if path not in drawn})
    bound = audit.bound
    audit.stop()
    assert drawn and not audit.flow.now.evidence.waiting and audit.bound == bound


def test_labels_that_were_drawn_during_a_split_are_no_errors_once_it_is_undone(pool):
    project, truth = pool
    project.label(some_of_each(truth, 70))
    finish(project.start_audit(0.2, of="table"), truth)
    project.label({next(p for p in project.accepted() if truth[p] == "ant"): "atn"})
    audit = project.start_audit(0.2, of="table")
    while audit.next() and audit.flow.now.due[0] is not Kind.CHECK:
        audit.answer(path := audit.next(), truth[path])
    assert project.store.catalog.labelled[audit.flow.now.due[1]].any()
    project.delete_class("atn")
    finish(audit := project.start_audit(0.02, of="table"), truth)
    assert not any(check.is_error for check in audit.flow.now.evidence.checks)


@pytest.mark.parametrize("gone", [2, 20])
def test_no_check_lacks_its_picture_and_too_many_missing_files_are_named(gone, tmp_path):
    truth = write_mixed_folder(tmp_path / "photos", count=40)
    with Project.create(tmp_path / "p.fewshot", "pixels", keep_backups=False) as project:
        project.add_images(tmp_path / "photos")
        project.embed()
        for path in (lost := [*truth][:gone]):
            path.unlink()
        audit = project.start_audit(0.05, of="table")
        if gone == 2:
            project.rescan()
        else:
            with pytest.raises(InputError, match="Too many files are missing"):
                answer(audit, {path: truth[path] for path in truth if path not in lost})
            assert Guided().ask(project, np.zeros(0, int)).prompt.endswith("this goal: 20")
            project.remove_images(lost)
        result = finish(audit, {path: truth[path] for path in truth if path not in lost})
        assert wrong(project, truth) <= result.max_wrong <= 0.05 * len(project.images())
        assert not audit.errors


@pytest.mark.parametrize("by", ["the ending", "an answer about its unit"])
def test_no_guess_replaces_an_outdated_answer_of_no_class(by, pool):
    project, truth = pool
    ants = [path for path in truth if truth[path] == "ant"]
    project.label(some_of_each(truth, 3))
    project.mark_no_class(ants[0])
    audit = project.start_audit(0.2, of="table")
    answer(audit, truth, until=lambda: audit.checks > 3)
    project.mark_no_class(ants)
    project.label({ants.pop(0): "wasp"})
    assert not audit.result().finished
    if by == "the ending":
        audit.stop()
    else:
        project.collection.set_field("part", dict.fromkeys([*ants, path := audit.next()], 1))
        project.set_units(by="part")
        audit.answer(path, "bee")
        ants = set(ants) - {path}
    assert (project.labels() | project.accepted()).keys().isdisjoint(ants)


def test_an_answer_that_is_taken_back_leaves_an_outdated_label_in_doubt(pool):
    project, truth = pool
    project.label({path: name.replace("ant", "bee") for path, name in truth.items()})
    project.label(some_of_each(truth, 3, ["ant"]))
    audit = project.start_audit(of="table")
    audit.answer(path := audit.next(), "cow")
    audit.take_back()
    assert audit.next() == path


@pytest.mark.parametrize("before", ["another class", "no class"])
def test_guided_pages_get_past_outdated_answers(before, pool):
    project, truth = pool
    project.label({path: name.replace("ant", "bee") for path, name in truth.items()})
    if before == "no class":
        project.mark_no_class(ants := [path for path in truth if truth[path] == "ant"])
        truth |= dict.fromkeys(ants[::2])
    project.label(some_of_each(truth, 3, ["ant"]))
    store, names = project.store, [None, *truth.values()]
    while len((question := Guided().ask(project, np.zeros(0, int))).images):
        state = SimpleNamespace(catalog=store.catalog, outlook=project.assist.outlook(), units=None)
        page, tiles, rows = Page(state, question), question.images, len(store.catalog.history)
        page.show(tiles, tiles)
        for tile, shown in zip(tiles, page.proposals(tiles), strict=True):
            name = names[tile]
            if shown != store.catalog.find_class(name).id if name else not question.of_no_class:
                verb = Verb.NAME if name else Verb.NO_CLASS
                project.decide(decision := page.decision(verb, [tile], name))
                page.note([tile], decision)
        if not question.blind:
            project.decide(page.confirmation(tiles))
        assert len(store.catalog.history) > rows
    assert wrong(project, truth) <= 15


def test_a_limit_on_misses_follows_its_class_into_a_merge(pool):
    project, truth = pool
    project.label(some_of_each(truth, 3))
    audit = project.start_audit(0.2, of="table", max_missed={"ant": 15})
    project.merge_class("ant", "bee")
    result = finish(audit, {path: name.replace("ant", "bee") for path, name in truth.items()})
    assert result.max_missed("bee") <= 15


def test_small_edits_leave_what_still_holds_and_large_ones_nothing(audited):
    project, _, audit = audited
    before, ants = (
        audit.result().max_wrong,
        [p for p, c in project.accepted().items() if c == "ant"],
    )
    project.rename_class("cow", "calf")
    project.remove_images(ants[0])
    assert audit.result().max_wrong == before and len(true_bounds(project.store)) == 1
    project.confirm(dict.fromkeys(ants[1:11], "bee"))
    assert audit.result().max_wrong == before + 10
    assert float(*exported_bounds(project)) >= (before + 10) / 299
    project.confirm(dict.fromkeys(ants[11:], "bee"))
    assert exported_bounds(project) == {""}


def test_new_images_are_topped_up_by_checking_mostly_them(audited, tmp_path):
    project, truth, _ = audited
    paths, vectors = project.embeddings()
    new = {tmp_path / f"new-{path.name}": truth[path] for path in paths}
    project.add_embeddings(new, vectors + np.random.default_rng(0).normal(0, 0.3, vectors.shape))
    assert exported_bounds(project) == {""}
    before = project.labels()
    assert finish(project.start_audit(0.1, of="table"), truth | new).max_wrong <= 60
    asked = project.labels().keys() - before.keys()
    assert len(asked & new.keys()) > 1.5 * len(asked - new.keys())


@pytest.mark.parametrize("of", ["table", "accepted"])
def test_a_class_that_turns_up_during_the_checks_is_not_swallowed(tmp_path, of):
    vectors, numbers = clusters(classes=3, count=150)
    kept = (numbers < 2) | (np.cumsum(numbers == 2) <= 20)
    project, truth = own_project(tmp_path, vectors[kept], numbers[kept])
    with project:
        project.store.database.run("PRAGMA synchronous = OFF")
        project.label(some_of_each(truth, 12, ["ant", "bee"]))
        audit = project.start_audit(0.1, 0.999, of=of)
        answer(audit, truth, until=lambda: audit.checks == 1)
        project.label(some_of_each(truth, 1, ["cow"]))
        audit.stop() if of == "table" else finish(audit, truth)
        assert len(project.accepted()) > 150 and project.accepted().items() <= truth.items()


def test_no_forecast_is_shown_during_a_search_for_a_rare_class(pool):
    project, truth = pool
    audit = project.start_audit(0.1, of="table")
    answer(audit, truth, until=lambda: audit.checks == 1)
    assert finishing.stage(project, None).looks_left
    audit.answer(audit.next(), "rare")
    answer(audit, truth, until=lambda: audit.flow.due()[0] is Kind.SEARCH)
    assert finishing.stage(project, None).looks_left is None


def test_it_goes_on_until_a_class_has_no_more_misses_than_asked(audited):
    project, truth, audit = audited
    assert audit.result().max_missed("ant") > 15
    result = finish(project.start_audit(0.2, of="table", max_missed={"ant": 15}), truth)
    assert result.max_missed("ant") <= 15 and result.checks < 50
    with pytest.raises(InputError, match="no class named"):
        project.start_audit(of="table", max_missed={"yak": 1})


def test_it_ends_with_the_bound_when_the_engine_knows_nothing(tmp_path):
    random = np.random.default_rng(0)
    project, truth = own_project(tmp_path, random.normal(size=(60, 8)), random.integers(3, size=60))
    with project:
        result = finish(project.start_audit(0.1, of="table"), truth)
        assert wrong(project, truth) <= result.max_wrong <= 6


def test_the_report_stands_alone_and_keeps_names_as_text(tmp_path):
    truth = write_mixed_folder(tmp_path / "photos", count=20)
    truth = {path: name.replace("red", "<script>") for path, name in truth.items()}
    with Project.create(tmp_path / "p.fewshot", "pixels", keep_backups=False) as project:
        project.add_images(tmp_path / "photos")
        project.embed()
        with pytest.raises(InputError, match="nothing to report"):
            project.audit_report(tmp_path / "report.html")
        project.skip(skipped := list(truth)[::10])
        audit = project.start_audit(0.3, of="table")
        answer(audit, truth, until=lambda: audit.checks == 1)
        audit.answer(audit.next(), None)
        result = finish(audit, truth)
        guessed = len(project.accepted().keys() & skipped)
        project.audit_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert str(result) in page and "In blind checks: 1 error, corrected in the table." in page
    assert "<td>&lt;script&gt;<td>{}<td>{} to {}".format(*result.counts["<script>"]) in page
    assert f"covers {guessed} skipped image" in page and "imported unchecked" not in page
    assert "<script" not in page and page.count("<img") >= 3 * 8 + 1
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}


def test_the_forecast_counts_the_checks_for_a_limit_on_misses_from_the_start(pool):
    project, truth = pool
    project.label(some_of_each(truth, 3))
    audit, forecasts = project.start_audit(0.2, of="table", max_missed={"ant": 6}), []
    while (path := audit.next()) is not None:
        forecasts.append(audit.checks_to_go)
        audit.answer(path, truth[path])
    ratios = (np.array(forecasts) / np.arange(len(forecasts), 0, -1))[:-10]
    assert ratios.min() > 0.5 and ratios.max() < 2


def test_the_report_of_a_failed_audit_speaks_of_no_bound(tmp_path):
    truth = write_mixed_folder(tmp_path / "photos", count=20)
    with Project.create(tmp_path / "p.fewshot", "pixels", keep_backups=False) as project:
        project.add_images(tmp_path / "photos")
        project.embed()
        project.label({path: truth[path] for path in sorted(truth)[::7]})
        finish(project.start_audit(0.2), dict.fromkeys(truth, "other"))
        project.audit_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8").partition("<main>")[2]
    assert "Nothing is accepted" in page and "blind checks found" in page
    assert not re.search("stated above|The statement|the bound", page)
