"""Labels that come back from a colleague's copy of the project, or from an edited spreadsheet."""

import csv
from itertools import count

import numpy as np
import pytest

from fewshot_studio import Project
from fewshot_studio.labelling.audit.facts import facts_of
from fewshot_studio.labelling.questions.unverified import Unverified
from fewshot_studio.project.exchange import previewing
from tests.engine.support import own_project, some_of_each


class Team:
    """A lead and a colleague, who began with three labels of each of three classes."""

    def __init__(self, folder):
        self.lead, self.truth = own_project(folder, classes=3, count=30)
        self.lead.label(some_of_each(self.truth, 3))
        self.lead.save_copy(folder / "copy.fewshot")
        self.other = Project.open(folder / "copy.fewshot", keep_backups=False)
        self._files = (folder / f"{number}.csv" for number in count())

    def of(self, name):
        return [path for path, each in self.truth.items() if each == name]

    def export(self, edit=dict):
        """The colleague's table, with `edit` applied to each row."""
        with self.other.export(next(self._files)).path.open(newline="") as file:
            rows = [edit(row) for row in csv.DictReader(file)]
        with (path := next(self._files)).open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return path

    def taken_as_true(self):
        """The images that an audit by the lead would never check."""
        catalog = (store := self.lead.store).catalog
        is_sure = catalog.present & ~facts_of(catalog, []).unsure
        return set(store.files.paths(is_sure.nonzero()[0]))


@pytest.fixture
def team(tmp_path):
    team = Team(tmp_path)
    with team.lead, team.other:
        yield team


def test_a_label_that_two_people_gave_differently_awaits_review(team):
    torn, agreed, new = team.of("ant")[5:8]
    team.lead.label({torn: "ant", agreed: "ant"})
    team.other.label({torn: "bee", agreed: "ant", new: "ant"})
    preview = team.lead.exchange.preview(file := team.export())
    assert "replace 1 label" in previewing.warning(team.lead.store, preview)
    assert team.lead.import_labels(file).changed == [(torn, "ant", "bee")]
    for again in (file, team.export()):
        assert not team.lead.import_labels(again).labelled
    assert [(each.path, each.rival) for each in team.lead.exchange.to_review()] == [(torn, "ant")]
    assert team.taken_as_true() & {torn, agreed, new} == {agreed, new}
    team.lead.label({torn: "ant"})
    assert not previewing.warning(team.lead.store, team.lead.exchange.preview(file))
    assert not team.lead.import_labels(file).labelled


@pytest.mark.parametrize("who", ["lead", "other", "nobody"])
def test_labels_from_before_a_split_stay_open_to_checks(who, team):
    team.other.label(dict.fromkeys(ants := team.of("ant")[5:], "ant"))
    team.other.label(dict.fromkeys(bees := team.of("bee")[5:], "bee"))
    if who != "nobody":
        getattr(team, who).label({team.of("ant")[0]: "aardvark"})
    for _ in range(2):
        team.lead.import_labels(team.export())
    assert team.lead.labels().keys() >= {*ants, *bees}
    assert team.taken_as_true() & {*ants, *bees} == {*bees, *ants * (who == "nobody")}


def test_no_class_beats_a_guess_can_be_checked_and_spares_a_label(team):
    labelled, _, _, cleared, untold, *_ = team.of("ant")
    team.lead.label({cleared: "ant"})
    team.lead.label({cleared: None})
    team.other.mark_no_class([labelled, cleared, untold])
    report = team.lead.import_labels(team.export())
    assert (report.classless, len(report.skipped)) == (2, 1)
    assert team.lead.suggestions().keys().isdisjoint([cleared, untold])
    assert team.taken_as_true() & {labelled, cleared, untold} == {labelled}


@pytest.mark.parametrize(
    "edit",
    [
        lambda row: row | {"label": row["label"].replace("ant", "emmet")},
        lambda row: row | {"exported_label": ""},
    ],
)
def test_an_edit_of_a_whole_column_judges_no_guess(edit, team):
    report = team.lead.import_labels(team.export(edit))
    assert "edited alike" in " ".join(report.notes)
    assert team.lead.labels().keys() >= {*team.of("ant")}
    assert report.unverified >= 27
    assert team.taken_as_true() <= some_of_each(team.truth, 3).keys()


def test_a_name_that_passed_to_another_class_means_the_one_that_had_it(team):
    team.other.label({path: team.truth[path] for path in team.truth})
    team.lead.rename_class("ant", "emmet")
    team.lead.rename_class("bee", "ant")
    assert not team.lead.import_labels(team.export()).skipped
    now = {"ant": "emmet", "bee": "ant", "cow": "cow"}
    assert team.lead.labels() == {path: now[name] for path, name in team.truth.items()}


def test_a_name_that_both_copies_gave_anew_keeps_its_new_meaning(team):
    ants = team.of("ant")
    for each in (team.lead, team.other):
        each.label(dict.fromkeys(ants[:8], "ant"))
        each.rename_class("ant", "insect")
        each.label({ants[8]: "ant"})
    team.other.label(dict.fromkeys(ants[2:], "ant"))
    report = team.lead.import_labels(team.export())
    assert {team.lead.labels()[path] for path in ants[8:]} == {"ant"}
    assert len(report.skipped) == 6, "These once bore that name here, so their rows may be old"


def test_a_class_that_was_only_renamed_is_not_disputed(team):
    team.other.rename_class("ant", "emmet")
    team.lead.import_labels(team.export())
    assert team.lead.labels() == team.other.labels()
    assert not team.lead.exchange.to_review()


def test_a_yes_makes_labels_of_rows_that_were_edited_alike(team):
    def edit(row):
        is_ant = row["label"] == "ant" and row["status"] == "suggestion"
        return row | {"label": "bee" if is_ant else row["label"], "verified": "yes" * is_ant}

    team.lead.import_labels(team.export(edit))
    assert team.taken_as_true() >= {*team.of("ant")}


def test_a_dispute_leads_the_review_even_if_the_new_class_looks_right(team):
    slip, refused, *rest = team.of("ant")[5:]
    team.lead.label({slip: "bee"})
    team.lead.mark_no_class(refused)
    team.other.label(dict.fromkeys(rest, "ant"))
    team.lead.import_labels(team.export(), unverified=True)
    team.other.label(dict.fromkeys(rest) | {slip: "ant", refused: "ant"})
    preview = team.lead.exchange.preview(team.export())
    assert "replace 2 labels" in previewing.warning(team.lead.store, preview)
    team.lead.import_labels(preview)
    asked = Unverified().ask(team.lead, np.zeros(0, np.int64))
    assert team.lead.store.files.paths(asked.images[:2]) == [slip, refused]
    assert asked.rivals[:2].tolist() == [team.lead.store.catalog.find_class("bee").id, -1]
    assert f"{2 + len(rest)} to review; 2 doubtful" in asked.reason


def test_one_label_of_many_under_a_new_name_is_a_dispute(team):
    team.lead.label(dict.fromkeys(ants := team.of("ant"), "ant"))
    team.other.label(dict.fromkeys(ants[:3]) | {ants[5]: "wasp"})
    assert team.lead.import_labels(team.export()).unverified == 1
