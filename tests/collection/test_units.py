import csv
import shutil
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from benchmarks import image_sets
from fewshot_studio import Project
from fewshot_studio.errors import InputError
from fewshot_studio.images import Source
from fewshot_studio.images.bursts import find_bursts, rapid_bursts
from fewshot_studio.images.cards import holds_cards
from fewshot_studio.lab.gallery import from_folder
from fewshot_studio.labelling import units
from fewshot_studio.labelling.page import Page
from fewshot_studio.labelling.questions import Question
from fewshot_studio.project.lab import labels_gallery
from fewshot_studio.project.training import trial
from fewshot_studio.project.views.browse import View
from tests.collection.support import card, shoot
from tests.support import shared, write_mixed_folder


def bursts(project, folder, gap=60):
    project.add_images(folder)
    warnings = " ".join(project.set_units(gap=gap).warnings)
    return [unit for unit in project.units() if len(unit) > 1], warnings


def test_a_burst_is_frames_close_in_time_and_is_undone(project, tmp_path):
    a = card(tmp_path / "card", [0, 1, 61, 122, 500, 500], start=8)
    project.add_images(tmp_path / "card")
    assert project.units() == []
    report = project.set_units(gap=60)
    assert project.units() == [a[:3], [a[3]], a[4:]]
    assert (report.units, report.several, report.warnings) == (3, 2, ())
    project.remove_images(a[1])
    assert project.units() == [[a[0]], [a[2]], [a[3]], a[4:]]
    project.undo()
    assert (project.undo(), project.units()) == ("Set units", [])
    project.redo()
    later = card(tmp_path / "card", [530], start=14)
    project.rescan()
    with Project.open(project.path) as again:
        assert again.units()[-1] == a[4:] + later


def test_equal_clocks_in_other_folders_or_cameras_do_not_join(project, tmp_path):
    one = card(tmp_path / "one" / "DCIM", [0, 1])
    two = card(tmp_path / "two" / "DCIM", [0, 1])
    other = [shoot(two[0].with_name(f"IMG_{n}b.jpg"), n - 1, serial="B2") for n in (1, 2)]
    project.add_images(one[0].parent)
    assert bursts(project, two[0].parent) == ([one, two, other], "")
    assert [project.fields(each[0])["folder"] for each in (one, two)] == ["one/DCIM", "two/DCIM"]
    assert len(set(units.unit_names(project.store, np.arange(1, 7)))) == 3


def test_two_cameras_with_no_serial_in_one_folder_are_told_apart_by_name(project, tmp_path):
    times = [0, 1, 900, 2000]
    north, south = (
        [shoot(tmp_path / "all" / f"{site}_{n}.jpg", t, serial="") for n, t in enumerate(times)]
        for site in ("north", "south")
    )
    found, warnings = bursts(project, tmp_path / "all")
    assert found == [north[:2], south[:2]]
    assert "Kept apart" in warnings


def test_a_second_card_between_the_first_ones_names_splits_no_burst(project, tmp_path):
    a = card(tmp_path / "card", [0, 1, 2, *range(500, 5000, 500)])
    b = [shoot(tmp_path / "card" / f"IMG_{n} (2).jpg", 90_000 + n) for n in (1, 2, 3)]
    found, warnings = bursts(project, tmp_path / "card")
    assert (sorted(found), warnings) == (sorted([a[:3], b]), "")


def test_a_clock_that_was_set_back_does_not_join_old_and_new(project, tmp_path):
    a = card(tmp_path / "card", [0, 1, 2, 1, 2, 3])
    found, warnings = bursts(project, tmp_path / "card")
    assert found == [a[:3], a[3:]]
    assert "reset" in warnings


@pytest.mark.parametrize(
    "times",
    [
        [None] * 3,
        ["0000:00:00 00:00:00"] * 3,
        [datetime(2000, 1, 1, 0, 0, n) for n in range(3)],
        [datetime(2019, 1, 1)] * 3,
        [77] * 11,
    ],
)
def test_a_missing_or_stopped_clock_joins_nothing_and_says_so(project, tmp_path, times):
    card(tmp_path / "card", times)
    found, warnings = bursts(project, tmp_path / "card")
    assert not found
    assert f"left alone: {len(times)} images in card" in warnings


def test_a_gap_under_a_second_joins_frames_across_seconds():
    times = np.datetime64("2024-05-01T12:00:00.100") + np.timedelta64(200, "ms") * np.arange(15)
    assert len(set(find_bursts(np.zeros(15, int), times, np.arange(15), 0.5).key)) == 1


def test_a_units_tally_heeds_what_any_of_its_frames_says(project, tmp_path):
    frames = card(tmp_path / "card", [0, 1, 2])
    bursts(project, tmp_path / "card")
    project.label(dict(zip(frames, ("empty", "deer", "deer"), strict=True)))
    project.collection.count(frames[0], 0)
    project.collection.set_field("sex", {frames[1]: "female"})
    [found] = project.collection.tally(by="sex")
    assert (found.value, found.label, found.count) == ("female", "deer", 1)


def test_the_lab_takes_one_frame_of_each_burst(project, tmp_path):
    frames = card(tmp_path / "card", [1000 * (n // 3) + n % 3 for n in range(18)])
    bursts(project, tmp_path / "card")
    project.label({path: "ab"[n // 9] for n, path in enumerate(frames)})
    project.embed()
    assert [each.path for each in labels_gallery(project).images] == frames[::3]


def rapid_frames(folder, times=tuple(1000 * (n // 3) + n % 3 for n in range(30))):
    """Two classes of unlike pictures, by default ten bursts of three each."""
    return {frame: name for name in "ab" for frame in card(folder / name, times)}


def burst_of(path):
    return Path(path).parent.name, (int(Path(path).stem.split("_")[1]) - 1) // 3


def test_no_test_splits_a_rapid_burst_though_no_units_are_set(project, tmp_path):
    frames = rapid_frames(tmp_path / "cards")
    project.add_images(tmp_path / "cards")
    project.label(frames)
    project.embed()
    for gallery in (labels_gallery(project), from_folder(tmp_path / "cards", "pixels")):
        shown = [burst_of(each.path) for each in gallery.images]
        assert len(shown) == len(set(shown)) == 20

    store = project.store
    ids = np.flatnonzero(store.catalog.labelled)
    split = trial.split(store, project.embedder, ids, ids[:0], 0)
    trained, held = ({*map(burst_of, store.files.paths(s))} for s in (split.trained, split.held))
    assert held and not trained & held

    project.export(tmp_path / "set", "ultralytics")
    sides = defaultdict(set)
    with (tmp_path / "set" / "manifest.csv").open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            sides[row["file"].split("/")[0]].add(burst_of(row["path"]))
    assert sides["val"] and not sides["train"] & sides["val"]


def test_a_quick_burst_of_many_frames_is_one_scene(tmp_path):
    frames = card(tmp_path / "card", [1000 * (n // 12) + n % 12 // 3 for n in range(24)])
    assert rapid_bursts(map(Source, frames)).tolist() == [0] * 12 + [12] * 12


def test_a_conveyors_stream_is_no_burst_to_the_lab(project, tmp_path):
    project.add_images(list(frames := rapid_frames(tmp_path / "belt", range(0, 40, 2))))
    project.label(frames)
    project.embed()
    for gallery in (labels_gallery(project), from_folder(tmp_path / "belt", "pixels")):
        assert len(gallery.images) == 40


def test_names_that_say_nothing_of_time_join_by_the_clock_and_say_so(project, tmp_path):
    a = card(tmp_path / "card", [900, 2, 901, 1, 0])
    found, warnings = bursts(project, tmp_path / "card")
    assert found == [[a[0], a[2]], [a[4], a[3], a[1]]]
    assert "clock alone" in warnings


def test_units_by_a_field_follow_its_values(project, tmp_path):
    a = card(tmp_path / "line", [5, 0, 9, 7])
    project.add_images(tmp_path / "line")
    with pytest.raises(InputError, match="no field named 'part'"):
        project.set_units(by="part")
    with pytest.raises(InputError, match="gap"):
        project.set_units(gap=-1)
    project.collection.set_field("Part", {a[0]: "007", a[1]: "007", a[2]: "7"})
    project.set_units(by="part")
    assert project.units() == [[a[1], a[0]], [a[2]], [a[3]]]
    project.collection.set_field("part", {a[3]: 7})
    assert project.units()[1] == [a[3], a[2]]
    project.collection.set_field("line", dict.fromkeys(a, "east"))
    table = project.export(tmp_path / "parts.csv", "units").path.read_text(encoding="utf-8-sig")
    assert [row[:3] for row in csv.reader(table.splitlines())] == [
        ["unit", "Part", "class"], ["007", "007", ""], ["7", "7", ""],
    ]  # fmt: skip
    with Project.create(tmp_path / "other.fewshot", "pixels") as other:
        other.import_labels(project.export(tmp_path / "images.csv").path)
        assert other.units() == project.units() and "unit" not in other.fields(a[0])


def test_exported_unit_names_restore_the_units(project, tmp_path):
    a = card(tmp_path / "card", [0, 1, 500, 900])
    project.add_images(tmp_path / "card")
    store = project.store
    with store.history.edit("Import") as edit:
        units.restore(store, edit, {1: "x", 2: "x", 3: "y", 4: "z"})
    assert units.rule_of(store) == units.Rule(gap=60)
    with store.history.edit("Import") as edit:
        units.restore(store, edit, {3: "y", 4: "y"})
    assert project.units() == [a[:2], a[2:]]


def test_an_animal_in_one_frame_names_the_unit(project, tmp_path):
    a = card(tmp_path / "card", [0, 1, 2, 500, 501, 502, 900])
    project.add_images(tmp_path / "card")
    project.set_units(gap=60)
    project.label(dict(zip(a, ["Empty", "fox", "Empty", "hare", "fox", "fox", "fox"], strict=True)))
    project.collection.count(a[3], 2)
    project.collection.count(a[4], 3)
    tallies = {
        t.label: (t.units, t.images, t.count, t.unchecked) for t in project.collection.tally()
    }
    assert tallies == {"fox": (3, 6, 5, 0), "hare": (1, 1, 2, 0)}
    with project.export(tmp_path / "visits.csv", "units").path.open() as file:
        rows = [(row["class"], row["count"], row["other_classes"]) for row in csv.DictReader(file)]
    assert rows == [("fox", "1", "Empty"), ("fox", "3", "hare"), ("fox", "1", "")]
    page = Page(
        SimpleNamespace(catalog=project.store.catalog, units=units.units_of(project.store)),
        Question(),
    )
    tiles = np.array([2, 1, 4])
    assert page.marks(tiles, project.store, project.store.catalog.class_id[tiles]) == [
        [],
        ["+ fox"],
        ["+ fox", "× 2", "× 3"],
    ]
    project.tag("wet", {project.units()[0][1]: True})
    assert page.marks(tiles[1:2], project.store, np.array([-1])) == [["+ fox", "wet"]]


def test_only_an_empty_unit_is_found_as_empty(project, tmp_path):
    a = card(tmp_path / "card", [0, 1, 500, 501])
    project.add_images(tmp_path / "card")
    project.set_units(gap=60)
    project.label(dict(zip(a, ["empty", "fox", "empty", "empty"], strict=True)))
    for query, found in (("class:empty", a[2:]), ("not class:empty", a[:2]), ("class:fox", [a[1]])):
        assert project.collection.find(query) == found
        shown = View("All images", search=query, order="File name").ask(project, []).images
        assert project.store.files.paths(shown) == found
    shown = View("All images", project.classes()[0].id, order="File name").ask(project, []).images
    assert project.store.files.paths(shown) == a[2:]
    assert [each.label for each in project.collection.tally(where="class:empty")] == ["empty"]


def test_a_count_stays_with_the_animal_when_its_frame_proves_empty(project, tmp_path):
    a = card(tmp_path / "card", [0, 1])
    project.add_images(tmp_path / "card")
    project.set_units(gap=60)
    project.label(dict.fromkeys(a, "stoat"))
    project.collection.count(a[0], 2)
    project.label({a[0]: "empty"})
    assert project.collection.find("class:stoat count:>1") == [a[1]]
    with project.export(tmp_path / "table.csv").path.open() as file:
        rows = [(row["label"], row["count"]) for row in csv.DictReader(file)]
    assert rows == [("empty", ""), ("stoat", "2")]
    state = SimpleNamespace(catalog=project.store.catalog, units=units.units_of(project.store))
    frames = Page(state, Question(by_frame=True))
    shown = project.store.catalog.class_id[1:3]
    assert frames.marks(np.array([1, 2]), project.store, shown) == [[], ["× 2"]]

    project.import_labels(tmp_path / "table.csv")
    assert project.collection.counts() == {a[1]: 2}
    project.collection.count(a[1], 3)
    assert project.collection.counts() == {a[1]: 3}
    project.undo()
    project.collection.count(a[1], None)
    assert project.collection.counts() == {}


def test_a_count_stays_in_its_unit_when_its_frame_is_removed(project, tmp_path):
    a = card(tmp_path / "card", [0, 1, 2])
    project.add_images(tmp_path / "card")
    project.set_units(gap=60)
    project.label(dict(zip(a, ["stoat", "hare", "stoat"], strict=True)))
    project.collection.count(a[0], 4)
    project.remove_images(a[0])
    assert project.collection.counts() == {a[2]: 4}
    project.undo()
    assert project.collection.counts() == {a[0]: 4}


@pytest.mark.parametrize("counted", [0, 1])
@pytest.mark.parametrize("removed", [0, 1])
def test_a_count_stays_or_goes_with_its_animal_and_not_an_empty_frame(
    counted, removed, project, tmp_path
):
    a = card(tmp_path / "card", [0, 1, 2])
    project.add_images(tmp_path / "card")
    project.set_units(gap=60)
    project.collection.count(a[counted], 4)
    project.label(dict(zip(a, ["empty", "hare", "empty"], strict=True)))
    project.remove_images(a[removed])
    totals = {each.label: each.count for each in project.collection.tally()}
    assert totals == ({"empty": 0} if removed else {"hare": 4})


def test_the_commonest_animal_is_not_taken_for_an_empty_frame(project, tmp_path):
    a = card(tmp_path / "card", [0, 1, 2, 500])
    project.add_images(tmp_path / "card")
    project.set_units(gap=60)
    project.label(dict(zip(a, ["deer", "deer", "fox", "deer"], strict=True)))
    project.collection.count(a[0], 7)
    assert project.collection.counts() == {a[0]: 7}
    assert {t.label: t.count for t in project.collection.tally()} == {"deer": 8, "fox": 1}
    assert project.collection.find("class:deer") == [a[0], a[1], a[3]]


def test_every_kind_of_empty_frame_yields_to_what_is_there(project, tmp_path):
    a = card(tmp_path / "card", [0, 1, 2, 500, 501, 502])
    project.add_images(tmp_path / "card")
    project.set_units(gap=60)
    names = ["healthy", "empty", "empty", "false trigger", "false trigger", "fox"]
    project.label(dict(zip(a, names, strict=True)))
    assert {t.label: t.units for t in project.collection.tally()} == {"healthy": 1, "fox": 1}


def test_fields_named_group_and_unit_work_in_any_letter_case(project, tmp_path):
    a = card(tmp_path / "card", [0, 500, 900])
    project.add_images(tmp_path / "card")
    project.collection.set_field("Group", dict(zip(a, "xxy", strict=True)))
    with project.export(tmp_path / "table.csv").path.open() as file:
        assert [row["group"] for row in csv.DictReader(file)] == ["x", "x", "y"]
    project.collection.set_field("Unit", {a[0]: "first"})
    with project.store.history.edit("Import") as edit:
        units.restore(project.store, edit, {1: "p", 2: "q", 3: "q"})
    assert project.units() == [a[:1], a[1:]]


def test_near_duplicates_can_be_units(project, tmp_path):
    paths = [*write_mixed_folder(tmp_path / "images", count=1)]
    copy = Path(shutil.copy(paths[0], tmp_path / "images" / "the same.png"))
    project.add_images(tmp_path / "images")
    project.embed()
    project.set_units(by="near-duplicates")
    assert [unit for unit in project.units() if len(unit) > 1] == [[paths[0], copy]]
    assert (project.undo(), project.units()) == ("Set units", [])
    assert "near-duplicates" not in project.fields(copy)


def test_stacks_join_lone_images_and_never_merge_bursts():
    found = units.Units.sharing(np.array([-1, 0, 0, -1, -1, 1, 1]), -np.arange(7))
    found = found.joined([[1, 3, 4, 5]])
    assert [found.frames(image).tolist() for image in (1, 3, 5)] == [[2, 1], [4, 3], [6, 5]]
    assert found.whole([5, 0, 6]).tolist() == [6, 5, 0]


def test_bursts_are_proposed_but_a_steady_stream_is_not(project, tmp_path):
    card(tmp_path / "stream", list(range(0, 200, 5)))
    project.add_images(tmp_path / "stream")
    assert project.collection.proposed_gap() is None
    card(tmp_path / "trap", [0, 1, 900, 901, 2000, 2001])
    project.add_images(tmp_path / "trap")
    assert project.collection.proposed_gap() == 2


def test_sites_are_told_from_classes(tmp_path):
    for place, name in enumerate(("north", "south")):
        card(tmp_path / "sites" / name / "2024", [0, 1, 500], start=1001)
        card(tmp_path / "classes" / name, [0, 1, 500], start=1001 + 3 * place)
    assert holds_cards(tmp_path / "sites")
    assert not holds_cards(tmp_path / "classes")


def test_real_bursts_and_their_table_agree_with_the_exif(project, tmp_path):
    shared("data/camtrap-tundra.zip")
    folder, shots = image_sets.folder("camtrap-tundra"), defaultdict(list)
    for path in sorted(folder.rglob("*.JPG")):
        with Image.open(path) as image:
            stamp = image.getexif().get_ifd(0x8769)[0x9003]
        shots[path.parent].append((datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S"), path))
    expected = []
    for frames in shots.values():
        before = datetime.min
        for taken, path in sorted(frames):
            expected += [[]] * ((taken - before).total_seconds() > 60)
            expected[-1].append(path)
            before = taken
    assert holds_cards(folder)
    project.add_images(folder)
    assert project.collection.proposed_gap() == 60
    assert project.set_units(gap=60).warnings == ()
    assert project.units() == expected
    assert len({project.fields(unit[0])["camera"] for unit in expected}) == 3

    with folder.with_name("camtrap-tundra-truth.csv").open() as file:
        truth = {folder / row["path"]: row["label"] for row in csv.DictReader(file)}
    project.label(truth)
    taken, visits = {path: time for frames in shots.values() for time, path in frames}, []
    for unit in expected:
        animals = {truth[path] for path in unit} - {"empty"} or {"empty"}
        visits.append(
            (unit[0].parts[-3], str(taken[unit[0]]), str(taken[unit[-1]]), str(len(unit)), animals)
        )
    with project.export(tmp_path / "visits.csv", "units").path.open() as file:
        rows = [
            [row[name] for name in ("folder2", "start", "end", "frames", "class")]
            for row in csv.DictReader(file)
        ]
    for (*facts, animals), (*written, name) in zip(visits, sorted(rows), strict=True):
        assert (facts, name in animals) == (written, True)
