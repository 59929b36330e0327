"""Fields, tags, notes and counts: writing, finding, undoing and keeping them."""

import csv
import shutil
import xml.etree.ElementTree as ET
from dataclasses import replace
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewshot_studio import Project
from fewshot_studio.errors import InputError
from fewshot_studio.project.collection import browsing, chart, counts, search
from fewshot_studio.store.tags import NO, UNDECIDED, YES
from fewshot_studio.store.times import parse_times
from tests.collection.support import DAWN, card

HOUR = 3600


@pytest.fixture
def shots(project, tmp_path):
    """At 04:00, 12:00 and 23:00 in the north; at 04:00 the next day and untimed in the south."""
    found = card(tmp_path / "traps" / "north", [0, 8 * HOUR, 19 * HOUR])
    found += card(tmp_path / "traps" / "south side", [24 * HOUR, None], serial="B2")
    project.add_images(tmp_path / "traps")
    return found


def test_an_image_has_its_time_camera_and_folders(project, shots):
    assert project.fields(shots[0]) == {
        "taken": DAWN, "camera": "Trap T1 A1", "folder": "traps/north", "folder2": "north",
    }  # fmt: skip
    assert "taken" not in project.fields(shots[4])


def test_an_older_project_gets_its_times_once_the_files_are_there(project, shots, tmp_path):
    project.store.database.run("DELETE FROM captures")  # As the migration leaves it.
    (tmp_path / "traps").rename(tmp_path / "unplugged")
    with Project.open(project.path, keep_backups=False) as older:
        assert "taken" not in older.fields(shots[0])
        (tmp_path / "unplugged").rename(tmp_path / "traps")
        older.rescan()
        assert older.fields(shots[0])["taken"] == DAWN


def test_a_given_time_mends_the_clock_until_it_is_undone(project, shots):
    project.collection.set_field("Taken", {shots[0]: "31.3.2024 2:05 PM", shots[4]: DAWN})
    assert project.fields(shots[0])["taken"] == datetime(2024, 3, 31, 14, 5)
    assert project.collection.find(order="taken")[:2] == [shots[0], shots[4]]
    project.undo()
    assert project.fields(shots[0])["taken"] == DAWN


def test_deleting_a_field_clears_what_was_given_and_keeps_what_the_files_say(project, shots):
    project.collection.set_field("site", {shots[0]: "north"})
    project.collection.set_field("camera", {shots[0]: "mine"})
    project.collection.delete_field("Site")
    project.collection.delete_field("camera")
    fields = project.fields(shots[0])
    assert ("site" in fields, fields["camera"]) == (False, "Trap T1 A1")
    with pytest.raises(InputError, match="no field named"):
        project.collection.delete_field("site")
    assert [project.undo(), project.undo()] == ["Delete field"] * 2
    assert project.fields(shots[0])["site"] == "north"


def test_dates_are_read_as_typed_or_refused():
    day = datetime(2024, 4, 3, 9, 5)
    for text in ("2024-04-03T09:05:00+02:00", "2024:04:03 09:05:00", "3 April 2024, 9:05"):
        assert parse_times([text, ""]) == [day, None]
    assert parse_times(["03/04/2024 09:05", "13/04/2024"])[0] == day
    assert parse_times(["4/3/24 9:05 am", "4/13/24"])[0] == day
    with pytest.raises(InputError, match="day or the month"):
        parse_times(["03/04/2024"])
    with pytest.raises(InputError, match="not a date"):
        parse_times(["2024-02-31"])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "01234"),
        ("not class:empty folder2:north is:night", "2"),
        ('folder2:"South side" -has:taken', "4"),
        ("is:day", "1"),
        ("hour:22..4", "023"),
        ("taken:2024-05-01", "012"),
        ('taken:>"2024-05-01 12:00"', "23"),
        ("date:2024-05-02.. month:2024-05", "3"),
        ("month:2023..2024", "0123"),
        ("part:P2..P12", "12"),
        ("depth:>=9", "12"),
        ("depth:2.0,10", "02"),
        ("depth: 2, 10", "02"),
        ("camera:trap*", "01234"),
        ("COLLAR", "1"),
        ("north/img_3", "2"),
        ("tag:blurred", "3"),
        ("-has:tag count:>1", "1"),
        ("depth:", "01234"),
        ("NOT class:empty AND depth>=10", "2"),
        ("taken:2024:05:01", "012"),
    ],
)
def test_a_search_combines_fields_classes_tags_and_notes(project, shots, query, expected):
    project.label(dict(zip(shots, ["empty", "fox", "fox", "fox", "empty"], strict=True)))
    project.collection.set_field("depth", dict(zip(shots, ["2", "9,5", 10], strict=False)))
    project.collection.set_field("part", dict(zip(shots, ["P1", "P2", "P10", "P13"], strict=False)))
    project.tag("blurred", {shots[3]: True, shots[2]: False})
    project.note(shots[1], "Collar visible")
    project.collection.count(shots[1], 2)
    assert project.collection.find(query) == [shots[int(place)] for place in expected]


def test_any_value_is_found_by_its_term_and_stays_text(project, shots):
    project.label(dict.fromkeys(shots, "<b>&"))
    for place, value in enumerate(['a "b", c', ">1..2*", "=1+1", "<i>\x07", "'; DROP TABLE facts"]):
        project.collection.set_field("my: field", {shots[place]: value})
        assert project.collection.find(search.term("my: field", value)) == [shots[place]]
    tallies = project.collection.tally("my: field")
    assert "\n'=1+1," in counts.as_csv(tallies, "my: field")
    assert "<b>&" in ET.fromstring(project.collection.plot(tallies, "my: field")).itertext()


def test_a_chart_of_too_many_classes_keeps_the_largest(project, shots):
    project.label({shots[0]: "any"})
    [one] = [each for each in project.collection.tally() if each.label == "any"]
    tallies = [replace(one, label=f"class {n}", units=n) for n in range(1, 100)]
    words = list(ET.fromstring(chart.plot(tallies, {}, None, "images")).itertext())
    assert words[1] == "class 99" and "class 1" not in words


def test_mistakes_are_named_and_change_nothing(project, shots, tmp_path):
    for mistake, message in [
        (lambda: project.collection.find("sight:north"), "no field named 'sight'"),
        (lambda: project.collection.find("is:day or is:night"), "put commas"),
        (lambda: project.collection.find("hour:>8pm"), "holds numbers"),
        (lambda: project.collection.find("class:wolf"), "no class named 'wolf'"),
        (lambda: project.tag("a", {shots[0]: True, shots[1]: "no"}), "True, False or None"),
        (lambda: project.tag("a", {tmp_path / "absent.jpg": True}), "not in the project"),
        (lambda: project.tag(" ", {shots[0]: True}), "A tag needs a name"),
        (lambda: project.tag_suggestions("a"), "no tag named"),
        (lambda: project.collection.count(shots[0], 1.5), "whole number"),
        (lambda: project.note(shots[0], "x" * 40_000), "at most"),
    ]:
        with pytest.raises(InputError, match=message):
            mistake()
    assert (project.store.tags.names(), project.undo()) == ([], None)


def test_numbers_sort_by_size_and_many_values_share_colours(project, tmp_path):
    shots = card(tmp_path / "line", list(range(16)))
    project.add_images(tmp_path / "line")
    project.collection.set_field("size", {path: 16 - n for n, path in enumerate(shots)})
    assert project.collection.find(order="size") == shots[::-1]
    codes, legend, is_ordered = browsing.colouring(project.store, "size")
    assert (legend[0], legend[-1], is_ordered) == ("1 to 2", "15 to 16", True)
    assert sorted(codes.tolist()) == [-1, *sorted([*range(8)] * 2)]


@pytest.mark.parametrize(
    "sizes",
    [
        ["80", "950.5", "1,200.5", "12,000.25", "1,000,000"],
        ["80", "950", "1,200", "12,000", "1,000,000"],
        ["1.125", "95.500", "1200", "12000", "1000000"],
        ["80", "950,5", "1.200,5", "12.000,25", "1.000.000"],
        ["80", "950,5", "1\u00a0200,5", "12 000", "1'000'000"],
    ],
)
def test_numbers_with_thousands_marks_are_searched_and_sorted_by_size(project, shots, sizes):
    project.collection.set_field("size", dict(zip(shots, sizes, strict=True)))
    assert project.collection.find("size:>1000") == shots[2:]
    assert project.collection.find("size:1,000..20,000") == shots[2:4]
    assert project.collection.find(order="size") == shots


def test_commas_between_values_and_in_quotes_are_no_thousands_marks(project, shots):
    find, set_field = project.collection.find, project.collection.set_field
    set_field("plot", dict(zip(shots, ["3", "50", "101", "150", "700"], strict=True)))
    assert find("plot:1..5,100..120") == find("plot:1..5, 101") == [shots[0], shots[2]]
    assert find("plot:120..1,500") == shots[3:]
    assert find("plot:>1,000.5") == [] and find("plot:<4,>1,000") == find("plot:<4, >1,000,")
    assert find("plot:<4,>1,000") == shots[:1] and find('plot:"1,000"..') == []
    with pytest.raises(InputError, match="put a space after the comma"):
        find("plot:1..5,101")
    set_field("height", {shots[0]: ">1,000 m"})
    assert find('height:">1,000 m"') == shots[:1]


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%Y-%m-%dT23:59:59.9-08:00", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d %b %Y", "%d/%m/%y"],
)
def test_a_column_of_dates_is_searched_and_sorted_by_time(project, shots, form):
    days = [datetime(2023, 12, 30), *(datetime(2024, month, 29 - month) for month in (5, 8, 9))]
    texts = [*(f"{day:{form}}" for day in days), "unknown"]
    project.collection.set_field("checked", dict(zip(shots, texts, strict=True)))
    assert project.collection.find("checked:2024-05..2024-08") == shots[1:3]
    assert project.collection.find("checked:2024-08") == shots[2:3]
    assert project.collection.find("checked:<2024") == shots[:1]
    assert project.collection.find("checked:unknown") == shots[4:]
    assert project.collection.find(order="checked") == shots


@pytest.mark.parametrize("form", ["0{}/03/2024", "24/03/1{}"])
def test_a_range_of_unclear_dates_is_refused_and_one_of_months_is_not(project, shots, form):
    project.collection.set_field("visit", {path: form.format(n) for n, path in enumerate(shots, 1)})
    with pytest.raises(InputError, match="unclear where"):
        project.collection.find("visit:<2024-01-01")
    project.collection.set_field("visit", {path: f"2024-0{n}" for n, path in enumerate(shots, 1)})
    assert project.collection.find("visit:2024-02..2024-04") == shots[1:4]


def test_a_month_is_not_sought_among_images_that_have_no_time(project, tmp_path):
    project.add_images(card(tmp_path / "scans", [None, None]))
    with pytest.raises(InputError, match="no image has one"):
        project.collection.find("month:2024-05")


def test_days_that_could_be_years_are_days_if_they_then_lie_closer(project, shots):
    days = "20/01/24", "05/02/24", "15/03/24", "02/04/24", "25/04/24"
    project.collection.set_field("visit", dict(zip(shots, days, strict=True)))
    assert project.collection.find("visit:>=2024-03") == shots[2:]


def test_a_count_is_not_guessed_at(project, shots):
    project.collection.count(shots[0], "1,200")
    for unclear in ("2,000", "0.333", 2.125):
        with pytest.raises(InputError, match="whole number"):
            project.collection.count(shots[1], unclear)
    assert project.collection.counts() == {shots[0]: 1200}


def test_a_year_of_two_digits_is_not_put_in_the_future():
    assert parse_times(["25/12/98"]) == [datetime(1998, 12, 25)]
    with pytest.raises(InputError, match="not a date"):
        parse_times(["24-03-68"])


def test_an_hour_with_minutes_is_refused(project, shots):
    with pytest.raises(InputError, match="whole hours"):
        project.collection.find("hour:08:00..17:00")


def test_a_dataframes_empty_cell_is_no_value(project, shots):
    project.collection.set_field("site", {shots[0]: float("nan"), shots[1]: "bog"})
    assert "site" not in project.fields(shots[0])


def test_giving_a_class_its_own_name_costs_no_redo(project, shots):
    project.label({shots[0]: "fox"}), project.label({shots[1]: "fox"})
    project.undo()
    project.rename_class("fox", "fox")
    assert project.redo()


def test_renaming_a_tag_moves_no_key(project, shots):
    for name in ("blur", "wet", "young"):
        project.tag(name, {shots[0]: True})
    project.collection.rename_tag("blur", "blurred")
    project.tag("blur", {shots[1]: True})
    assert project.store.tags.keyed() == {"1": "blurred", "2": "wet", "3": "young", "4": "blur"}


def test_a_tag_is_renamed_and_deleted_with_its_noes(project, shots):
    project.tag("blur", {shots[0]: True, shots[1]: False})
    project.collection.rename_tag("blur", "blurred")
    assert project.store.tags.said("blurred")[1:4].tolist() == [YES, NO, UNDECIDED]
    project.collection.delete_tag("blurred")
    assert (project.tags(), project.store.tags.names()) == ({}, [])
    project.undo()
    assert project.tags() == {shots[0]: {"blurred"}}


def test_everything_follows_a_move_and_a_copy(project, shots, tmp_path):
    project.collection.set_field("site", dict.fromkeys(shots[:2], "A"))
    project.set_units(by="site")
    project.tag("blurred", {shots[0]: True})
    project.note(shots[0], "two cubs", unit=True)
    shutil.move(tmp_path / "traps" / "north", tmp_path / "traps" / "moved")
    project.rescan()
    project.save_copy(tmp_path / "copy.fewshot")
    moved = [tmp_path / "traps" / "moved" / path.name for path in shots[:2]]
    with Project.open(tmp_path / "copy.fewshot") as copy:
        assert copy.units()[0] == moved
        assert copy.tags() == {moved[0]: {"blurred"}}
        assert copy.collection.notes() == dict.fromkeys(moved, "two cubs")
        assert (copy.fields(moved[0])["taken"], copy.fields(moved[0])["folder2"]) == (DAWN, "moved")


def test_another_process_sees_the_same_after_any_edits_and_undos(project, shots):
    writes = st.tuples(st.integers(0, 4), st.sampled_from(["a", "b", None]))
    done, undone = [{}], []

    @settings(max_examples=12)
    @given(st.lists(writes | st.sampled_from(["undo", "redo"]), max_size=8))
    def check(actions):
        for action in actions:
            if action == "undo" and project.undo():
                undone.append(done.pop())
            elif action == "redo" and project.redo():
                done.append(undone.pop())
            elif isinstance(action, tuple) and done[-1].get(shots[action[0]]) != action[1]:
                project.note(shots[action[0]], action[1])
                done.append(done[-1] | {shots[action[0]]: action[1]})
                undone.clear()
            expected = {path: text for path, text in done[-1].items() if text}
            assert project.collection.notes() == other.collection.notes() == expected

    with Project.open(project.path, keep_backups=False) as other:
        check()


@pytest.mark.parametrize("has_revision", [False, True])
def test_an_old_export_follows_a_renamed_tag(project, shots, tmp_path, has_revision):
    kept, cleared, later, added = shots[:4]
    if has_revision:
        project.tag("blur", {kept: False})
    project.tag("blur", dict.fromkeys([kept, cleared, later], True))
    project.export(file := tmp_path / "old.csv")
    project.tag("blur", {cleared: None})
    project.collection.rename_tag("blur", "soft")
    project.collection.rename_tag("soft", "blurred")
    project.tag("blurred", {later: None})
    if has_revision:
        project.tag("blur", {later: False})  # Another tag, of the old one's name.
    with file.open(newline="") as lines:
        rows = list(csv.reader(lines))
    next(row for row in rows if row[0] == str(added))[rows[0].index("tags")] = "blur"
    with file.open("w", newline="") as lines:
        csv.writer(lines).writerows(rows)
    report = project.import_labels(file)
    assert project.tags() == {kept: {"blurred"}, added: {"blurred"}}
    assert report.tags == ["blurred"] and "kept: 2 values" in report.notes[-1]
