"""Whatever goes out and comes back untouched is what it was, and an edit is a label."""

import csv
import json
import random
import re
import shutil
from pathlib import Path

import openpyxl
import pytest
from PIL import Image, ImageEnhance

from fewshot_studio import Project
from fewshot_studio.errors import InputError
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.project.library.ingest import ids_for
from tests.collection.support import DAWN, card, shoot
from tests.support import COLOURS, write_image

NAMES = ["007", "7", "1.0", "1", "NA", "nan", "=1+1", "'=x", "a/b", "a;b", "['x']", "train", "лиса"]
NAMES += ["Fox", "fox", "fox?", "red\u00a0fox", "_unlabeled", "#N/A", '{"a": 1}', "x, y"]
TARGETS = [
    ("csv", "out.csv"), ("xlsx", "out.xlsx"), ("folders", "out"), ("huggingface", "out"),
    ("ultralytics", "out"), ("label-studio", "out"), ("label-studio", "out.json"),
    ("fiftyone", "out"), ("fiftyone", "out.json"), ("cvat", "out.zip"), ("cvat", "out.xml"),
    ("xmp", "photos"),
]  # fmt: skip


def make(tmp_path, name):
    project = Project.create(tmp_path / f"{name}.fewshot", encoder="pixels", keep_backups=False)
    project.add_images(tmp_path / "photos")
    return project


def state(project):
    catalog, classes = project.store.catalog, project.labels() | project.accepted()
    standing = catalog.standing[ids_for(project.store, classes)].tolist()
    return dict(zip(classes, zip(classes.values(), standing, strict=True), strict=True))


def accept(project, path, name):
    shown = project.store.catalog.find_class(name).id
    project.decide(Decision(Verb.ACCEPT, ids_for(project.store, [path]), shown=shown))


def random_project(tmp_path, seed):
    """Images of each status, with awkward classes, whose names repeat between sites."""
    chance = random.Random(seed)
    paths = [
        write_image(
            tmp_path / f"photos/s {n % 3}/{n // 3}.png", chance.choice([*COLOURS]), n, (9, 9)
        )
        for n in range(18)
    ]
    chance.shuffle(paths)
    names = chance.sample(NAMES, 7)
    project = make(tmp_path, "first")
    project.label(dict(zip(paths, names, strict=False)))
    project.confirm({path: chance.choice(names) for path in paths[7:9]})
    with (tmp_path / "theirs.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [
            (path, name, name, "unverified") for path, name in zip(paths[9:11], names, strict=False)
        ]
        csv.writer(file).writerows([("path", "label", "exported_label", "status"), *rows])
    project.import_labels(tmp_path / "theirs.csv")
    for path in paths[11:13]:
        accept(project, path, chance.choice(names))
    project.mark_no_class(paths[13])
    project.embed()
    return project


@pytest.mark.parametrize("seed", range(2))
def test_a_random_project_goes_out_and_in_with_no_class_or_status_changed(seed, tmp_path):
    with random_project(tmp_path, seed) as project:
        before = state(project)
        assert len({standing for _, standing in before.values()}) == 4
        for number, (format, name) in enumerate(TARGETS):
            target = tmp_path / f"{number}{name}"
            left_out = dict(project.export(target, format, include="suggestions").skipped)
            assert format == "ultralytics" or not left_out.keys() & before
            source = tmp_path / name if format == "xmp" else target
            report = project.import_labels(source)
            assert (state(project), report.added, report.skipped) == (before, [], []), format
            with make(tmp_path, f"other {number}") as other:
                other.import_labels(source)
                assert state(other) == {p: s for p, s in before.items() if p not in left_out}, (
                    format
                )
                assert len(other.images()) == 18


@pytest.fixture
def project(tmp_path):
    """`red/0` and `blue/0` are labels, `red/1` is confirmed, and `blue/1` is accepted."""
    for colour in ("red", "blue"):
        for n in range(4):
            write_image(tmp_path / f"photos/{colour}/{n}.png", colour, n, (9, 9))
    with make(tmp_path, "p") as project:
        project.label({tmp_path / f"photos/{c}/0.png": c for c in ("red", "blue")})
        project.confirm({tmp_path / "photos/red/1.png": "red"})
        accept(project, tmp_path / "photos/blue/1.png", "blue")
        project.embed()
        yield project


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path


def changes(project, before):
    return {
        f"{p.parent.name}/{p.stem}": now
        for p, now in state(project).items()
        if before.get(p) != now
    }


def test_an_edited_row_is_a_label_and_an_untouched_one_undoes_no_later_decision(project, tmp_path):
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    assert [row["status"] for row in rows[:3]] == ["label", "accepted", "suggestion"]
    rows[1]["label"] = rows[2]["label"] = "violet"
    project.label({tmp_path / "photos/red/0.png": "pink"})
    project.rename_class("blue", "navy")
    before = state(project)
    project.import_labels(save(tmp_path / "b.csv", rows))
    assert changes(project, before) == {"blue/1": ("violet", 4), "blue/2": ("violet", 4)}


def test_a_guess_that_is_edited_to_no_class_has_none_and_a_slip_is_named(project, tmp_path):
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    for row in rows:
        row["aside"] = ""
    for row in rows[:2]:
        row |= {"label": "", "aside": "no class"}
    rows[2]["label"] = "bleu"
    before = state(project)
    report = project.import_labels(save(tmp_path / "b.csv", rows))
    assert before.keys() - state(project).keys() == {Path(rows[1]["path"])}
    assert "1 now of no class" in report.summary() and "example stays" in report.skipped[0][1]
    assert "Not yet among the project's classes: bleu." in report.notes
    project.decide(Decision(Verb.CLEAR, ids_for(project.store, [rows[1]["path"]])))
    assert not project.import_labels(tmp_path / "b.csv").classless


def test_a_class_typed_into_an_export_with_a_capital_is_the_existing_one(project, tmp_path):
    rows, classes = rows_of(project.export(tmp_path / "a.csv").path), project.classes()
    rows[0]["label"] = "Red"
    report = project.import_labels(save(tmp_path / "b.csv", rows))
    assert project.labels()[Path(rows[0]["path"])] == "red" and project.classes() == classes
    assert "“Red” was read as “red”." in report.notes


def test_an_edit_to_no_class_that_was_taken_back_in_the_project_stays_so(project, tmp_path):
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    rows[1] |= {"label": "", "aside": "no class"}
    edited = save(tmp_path / "b.csv", rows)
    assert project.import_labels(edited).classless == 1
    project.undo()
    assert project.import_labels(edited).classless == 1
    project.label({rows[1]["path"]: None})
    assert project.import_labels(edited).classless == 0


def test_an_accepted_class_that_is_no_longer_the_best_has_its_own_confidence(project, tmp_path):
    accept(project, blue := tmp_path / "photos/blue/2.png", "red")
    [row] = (r for r in rows_of(project.export(tmp_path / "a.csv").path) if r["path"] == str(blue))
    chances = project.assist.probabilities(blue)
    assert float(row["confidence"]) == pytest.approx(chances["red"], abs=1e-5)
    assert chances["red"] < chances["blue"]


def test_an_edit_that_names_a_class_since_renamed_goes_to_that_class(project, tmp_path):
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    rows[0]["label"] = "red"
    project.rename_class("red", "rose")
    before = state(project)
    assert project.import_labels(save(tmp_path / "a.csv", rows)).skipped == []
    assert changes(project, before) == {"blue/0": ("rose", 4)}


def test_another_projects_class_is_not_one_that_bore_its_name_here(project, tmp_path):
    project.rename_class("red", "rose")
    with make(tmp_path, "other") as other:
        other.label({tmp_path / f"photos/red/{n}.png": "red" for n in (0, 3)})
        table = other.export(tmp_path / "a.csv", include="labels").path
    before = state(project)
    project.import_labels(table)
    assert changes(project, before) == {"red/3": ("red", 4)}


def test_an_old_class_in_a_spreadsheets_spelling_undoes_no_later_one(project, tmp_path):
    project.rename_class("red", "007")
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    rows = [{name: "7" if cell == "007" else cell for name, cell in row.items()} for row in rows]
    project.label({tmp_path / "photos/red/0.png": "blue"})
    before = state(project)
    project.import_labels(save(tmp_path / "a.csv", rows))
    assert state(project) == before


def test_a_copy_that_was_moved_is_an_edit_though_the_folders_were_topped_up(project, tmp_path):
    project.export(out := tmp_path / "out", "folders", include="labels")
    (out / "blue/0.png").rename(out / "red/moved.png")
    project.export(out, "folders", include="labels")
    before = state(project)
    project.import_labels(out)
    assert changes(project, before) == {"blue/0": ("red", 4)}


def test_a_sidecar_labels_no_other_picture_and_loses_a_class_that_was_taken_off(project, tmp_path):
    red, blue = (tmp_path / f"photos/{colour}/0.png" for colour in ("red", "blue"))
    project.export(tmp_path / "first", "xmp")
    write_image(red, "green", size=(64, 30))
    project.import_labels(tmp_path / "photos")
    assert red not in project.labels()
    project.mark_no_class(blue)
    project.export(tmp_path / "second", "xmp")
    assert "blue" not in Path(f"{blue}.xmp").read_text()


def test_cvat_calls_every_uploaded_tag_a_file_and_no_guess_becomes_a_label(project, tmp_path):
    before = state(project)
    text = project.export(tmp_path / "a.xml", "cvat").path.read_text()
    text = re.sub('source="[a-z]+"', 'source="file"', text)
    (tmp_path / "bare.xml").write_text(re.sub("<attribute name.*", "", text))
    (tmp_path / "b.xml").write_text('label="pink"'.join(text.rsplit('label="red"', 1)))
    project.import_labels(tmp_path / "bare.xml")
    project.import_labels(tmp_path / "b.xml")
    assert changes(project, before) == {"red/3": ("pink", 4)}


@pytest.mark.parametrize("name", ["flat.csv", "flat.json"])
def test_label_studios_flat_exports_keep_our_guesses_guesses(name, project, tmp_path):
    before = state(project)
    rows = []
    for number, task in enumerate(
        json.loads(project.export(tmp_path / "a.json", "label-studio").path.read_text())
    ):
        done = "annotations" in task or number == 7  # A person agreed with the last guess.
        rows.append(
            task["data"]
            | {
                "id": number,
                "annotator": 1 if done else "",
                "annotation_id": number if done else None,
            }
            | {"lead_time": 2.5 if number == 7 else None}
        )
    if name == "flat.csv":
        save(tmp_path / name, rows)
    else:
        (tmp_path / name).write_text(json.dumps(rows))
    project.import_labels(tmp_path / name)
    assert changes(project, before) == {"red/3": ("red", 4)}


def test_exported_class_folders_given_as_examples_keep_their_guesses_guesses(project, tmp_path):
    project.export(out := tmp_path / "out", "folders", keep_folders=True)
    (out / "blue").rename(out / "navy")
    (out / "pink").mkdir()
    shutil.move(out / "red/red/3.png", out / "pink")
    with make(tmp_path, "other") as other:
        other.add_examples(out)
        assert changes(other, {}) == {
            "blue/0": ("navy", 4), "blue/1": ("navy", 1),
            "red/0": ("red", 4), "red/1": ("red", 3), "red/3": ("pink", 4),
        }  # fmt: skip


def test_sets_to_train_on_hold_no_suggestion_and_val_holds_no_guess(project, tmp_path):
    def statuses(name, format, side="", **options):
        rows = rows_of(project.export(tmp_path / name, format, **options).path / "manifest.csv")
        return {row["status"] for row in rows if row["file"].startswith(side)}

    project.label({write_image(tmp_path / f"more/{n}.png", "green", n): "green" for n in range(5)})
    for format in ("huggingface", "ultralytics"):
        assert statuses(format, format) == {"label", "confirmed", "accepted"}
    seen = statuses("all", "ultralytics", "val", include="suggestions", val_share=0.9)
    assert {"label"} <= seen <= {"label", "confirmed"}


def test_an_export_checks_the_files_first(project, tmp_path):
    red, blue = (tmp_path / f"photos/{colour}/0.png" for colour in ("red", "blue"))
    pictures = {"red": red.read_bytes(), "blue": blue.read_bytes()}
    table = project.export(tmp_path / "before.csv").path
    red.rename(tmp_path / "held")
    blue.rename(red)
    (tmp_path / "held").rename(blue)
    write_image(tmp_path / "photos/red/1.png", "green", size=(64, 30))
    project.export(out := tmp_path / "out", "folders", include="labels")
    assert {path.parent.name: path.read_bytes() for path in out.glob("*/*")} == pictures
    assert len(list(out.glob("*/*"))) == 2
    assert project.import_labels(table).changed == []


@pytest.mark.parametrize("inside", ["photos/sorted", "photos"])
def test_class_folders_exported_into_the_source_do_not_double_the_pool(inside, project, tmp_path):
    project.rename_class("red", "rose")
    project.export(tmp_path / inside, "folders")
    project.rescan()
    assert len(project.images()) == 8


def test_one_class_claims_no_confidence(project, tmp_path):
    report = project.export(tmp_path / "two.csv")
    assert all(
        0 < float(r["confidence"]) <= 1
        for r in rows_of(report.path)
        if r["status"] in ("label", "suggestion")
    )
    assert "only a guess" in report.notes[0]
    project.delete_class("blue")
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    assert {(row["label"], row["confidence"]) for row in rows} == {("red", "")}


def test_the_csv_has_a_byte_order_mark_only_where_excel_needs_one(project, tmp_path):
    assert project.export(tmp_path / "a.csv").path.read_bytes().startswith(b"path,")
    project.rename_class("red", "赤")
    assert project.export(tmp_path / "b.csv").path.read_bytes().startswith(b"\xef\xbb\xbfpath,")


@pytest.fixture
def survey(tmp_path):
    """Two bursts of three at one site and one of two at another, with all that can be said."""
    paths = card(tmp_path / "photos/ridge", [0, 1, 2, 900, 901, 902])
    paths += card(tmp_path / "photos/marsh", [0, 1])
    with make(tmp_path, "p") as project:
        project.label(
            dict(zip(paths, ["empty", "fox", "empty"] + ["empty"] * 3 + ["fox"] * 2, strict=True))
        )
        table = [{"path": p, "Site": p.parent.name, "status": "007", "count": 2} for p in paths[:2]]
        project.import_fields(save(tmp_path / "sites.csv", table))
        project.set_units(gap=60)
        project.tag("wet; dark", {paths[0]: True, paths[1]: False})
        project.tag("=young", {paths[0]: True})
        project.note(paths[1], '=collar, "red"\nleft ear')
        yield project


@pytest.mark.parametrize(("format", "name"), [*TARGETS[:4], *TARGETS[6:10]])
def test_fields_tags_notes_counts_and_units_go_out_and_come_back(format, name, survey, tmp_path):
    survey.export(tmp_path / name, format)
    with make(tmp_path, "other") as other:
        other.import_labels(tmp_path / name)
        ours, theirs = (
            rows_of(p.export(tmp_path / f"{p.path.stem}.csv").path) for p in (survey, other)
        )
        assert theirs == ours
        assert {"tags", "not_tags", "note", "count", "unit", "taken", "Site", "field:status"} < set(
            ours[0]
        )
        assert other.units() == survey.units()
        other.undo()
        assert (other.labels(), any(other.tags().values())) == ({}, False)


@pytest.mark.parametrize(("format", "name"), [*TARGETS[:3], TARGETS[6]])
def test_an_old_export_undoes_nothing_that_was_said_since(format, name, survey, tmp_path):
    first, second = (tmp_path / f"photos/ridge/IMG_{n}.jpg" for n in (1, 2))
    survey.export(tmp_path / name, format)
    survey.tag("wet; dark", {first: False, second: None})
    survey.note(second, "no collar")
    survey.collection.count(second, 5, unit=True)
    survey.collection.set_field("site", {first: "crest"})
    survey.collection.set_field("taken", {first: "2023-01-01 10:00"})
    survey.label({second: None})
    survey.remove_images(tmp_path / "photos/marsh/IMG_1.jpg")
    before = rows_of(survey.export(tmp_path / "before.csv").path)
    report = survey.import_labels(tmp_path / name)
    assert rows_of(survey.export(tmp_path / "after.csv").path) == before
    assert "so kept: 7 values" in report.notes[-1]
    survey.import_fields(tmp_path / name)
    assert survey.fields(first)["Site"] == "ridge"


@pytest.mark.parametrize("gap", [1000, None])
def test_an_old_export_leaves_the_units_as_they_were_set_since(gap, survey, tmp_path):
    table = survey.export(tmp_path / "a.csv").path
    survey.set_units(gap)
    before = survey.units()
    survey.import_labels(table)
    assert survey.units() == before


def test_an_edit_to_an_exports_note_counts_and_can_be_taken_back(survey, tmp_path):
    rows = rows_of(table := survey.export(tmp_path / "a.csv").path)
    [row] = [each for each in rows if each["note"]]
    for note in ("tagged", "no tag", "tagged"):
        row["note"] = note
        survey.import_labels(save(table, rows))
        assert list(survey.collection.notes().values()) == [note]


def rows_by_path(table):
    return {Path(row["path"]): row for row in rows_of(table)}


def test_a_cell_that_is_edited_back_to_an_earlier_value_is_an_edit_once(survey, tmp_path):
    image = tmp_path / "photos/ridge/IMG_2.jpg"

    def said():
        row = rows_by_path(survey.export(tmp_path / "now.csv").path)[image]
        (tmp_path / "now.csv").unlink()
        return {name: row[name] for name in ("label", "note", "count", "Site", "taken", "tags")}

    def correct():
        survey.label({image: "hare"})
        survey.note(image, "no collar")
        survey.collection.count(image, 5)
        survey.collection.set_field("site", {image: "crest"})
        survey.collection.set_field("taken", {image: "2024-05-01 04:00:02"})
        survey.tag("=young", {image: False})

    survey.import_labels(save(tmp_path / "theirs.csv", [{"path": image, "label": "stoat"}]))
    survey.tag("=young", {image: True})
    first = said()
    correct()
    corrected = said()
    for name in ("a.csv", "b.csv"):
        rows = rows_by_path(table := survey.export(tmp_path / name).path)
        rows[image] |= first
        survey.import_labels(save(table, rows.values()))
        assert said() == first
        correct()
        survey.import_labels(table)
        assert said() == corrected


def test_an_old_export_undoes_no_undo_and_correction_nor_a_deletion(survey, tmp_path):
    image = tmp_path / "photos/ridge/IMG_2.jpg"
    survey.label({image: "lynx"})
    survey.note(image, "a slip")
    table = survey.export(tmp_path / "a.csv").path
    survey.undo(), survey.undo()
    survey.label({image: "hare"})
    survey.note(image, "put right")
    survey.delete_class("empty")
    survey.add_class("empty")
    before = survey.labels()
    survey.import_labels(table)
    assert (survey.labels(), survey.collection.notes()) == (before, {image: "put right"})


def test_an_edit_that_is_imported_again_brings_back_no_removed_image(survey, tmp_path):
    rows = rows_of(table := survey.export(tmp_path / "a.csv").path)
    rows[0]["label"] = "hare"
    survey.import_labels(save(table, rows))
    survey.remove_images(rows[0]["path"])
    survey.import_labels(table)
    assert Path(rows[0]["path"]) not in survey.images()


def test_a_count_that_is_no_whole_number_is_listed_and_not_rounded(survey, tmp_path):
    rows, before = (
        rows_of(table := survey.export(tmp_path / "a.csv").path),
        survey.collection.counts(),
    )
    for row, count in zip(rows, ("1,000", "2.5", "two"), strict=False):
        row["count"] = count
    assert len(survey.import_labels(save(table, rows)).skipped) == 3
    assert survey.collection.counts() == before


def test_a_mended_clock_in_an_export_regroups_the_bursts(survey, tmp_path):
    rows = rows_by_path(table := survey.export(tmp_path / "a.csv").path)
    rows[last := tmp_path / "photos/ridge/IMG_3.jpg"]["taken"] = "2024-05-01 04:14:59"
    survey.import_labels(save(table, rows.values()))
    assert [len(unit) for unit in survey.units() if last in unit] == [4]


def test_what_a_spreadsheet_respells_is_no_edit(survey, tmp_path):
    respelt = {"007": "7", "1-2": "02-Jan", "70.310": "70,31", "true": "TRUE"}
    respelt |= {"1234567890123456": "1.23457E+15", "2024-05-03": "5/3/2024", "\u00e4": "a\u0308"}
    paths = sorted(survey.images())
    survey.label(dict(zip(paths, respelt, strict=False)))
    survey.collection.set_field("code", dict(zip(paths, respelt, strict=False)))
    before = rows_of(table := survey.export(tmp_path / "a.csv").path)
    rows = [{name: respelt.get(cell, cell) for name, cell in row.items()} for row in before]
    for row in rows:
        row["taken"] = f"01.05.2024 {row['taken'][11:16]}"
    survey.import_labels(save(table, rows))
    assert rows_of(survey.export(tmp_path / "b.csv").path) == before


def test_an_edit_that_only_looks_like_a_spreadsheets_spelling_counts(survey, tmp_path):
    edits = {"12345678901234567891": "12345678901234567892", "1-2": "Box 12", "3-4": "5 boxes"}
    survey.collection.set_field("code", dict(zip(sorted(survey.images()), edits, strict=False)))
    rows = rows_of(table := survey.export(tmp_path / "a.csv").path)
    survey.import_labels(save(table, [row | {"code": edits.get(row["code"])} for row in rows]))
    assert [survey.fields(row["path"])["code"] for row in rows[:3]] == [*edits.values()]


def test_the_unedited_dates_of_an_export_say_how_to_read_an_edited_one(survey, tmp_path):
    survey.collection.set_field("taken", {min(survey.images()): "2024-05-20 10:00"})
    rows = rows_of(table := survey.export(tmp_path / "a.csv").path)
    for row in rows:
        row["taken"] = re.sub(r"(\d+)-(\d+)-(\d+)", r"\3/\2/\1", row["taken"])
    rows[1]["taken"] = "03/05/2024 09:00"
    survey.import_labels(save(table, rows))
    assert str(survey.fields(rows[1]["path"])["taken"]) == "2024-05-03 09:00:00"


def test_reading_the_examples_again_keeps_a_corrected_tag(tmp_path):
    a, b = card(tmp_path / "photos", [0, 900])
    (tmp_path / "photos/labels.csv").write_text(
        f"file,label,tags\n{a.name},fox,wet\n{b.name},hare,"
    )
    with make(tmp_path, "p") as project:
        project.add_examples(tmp_path / "photos")
        assert project.tags() == {a: {"wet"}}
        project.tag("wet", {a: False})
        project.add_examples(tmp_path / "photos")
        assert project.tags() == {}


def test_a_correction_stands_though_the_example_was_labelled_before_it_was_read(project, tmp_path):
    red, blue = (tmp_path / f"photos/{colour}/0.png" for colour in ("red", "blue"))
    project.label({blue: "navy"})
    project.add_examples(tmp_path / "photos")
    project.label({red: "pink"})
    project.add_examples(tmp_path / "photos")
    assert (project.labels()[red], project.labels()[blue]) == ("pink", "blue")


def test_a_plain_file_that_changed_nothing_undoes_no_later_correction(survey, tmp_path):
    image, other = (tmp_path / f"photos/ridge/IMG_{n}.jpg" for n in (2, 3))
    survey.note(image, "collar")
    survey.label({other: "hare"})
    survey.label({other: "lynx"})
    row = {"path": image, "label": "fox", "note": "collar", "taken": "1 May 2024 04:00:01"}
    row |= {"tags": "adult", "count": 2}
    survey.import_labels(save(tmp_path / "a.csv", [row]))
    survey.label({image: "hare"})
    survey.note(image, "no collar")
    survey.tag("adult", {image: False})
    survey.collection.count(image, 3)
    survey.collection.set_field("taken", {image: "2024-05-01 04:00:02"})
    before = survey.collection.describe(image)
    report = survey.import_labels(save(tmp_path / "b.csv", [row, {"path": other, "label": "hare"}]))
    assert (survey.labels()[image], survey.collection.describe(image)) == ("hare", before)
    assert report.changed == [(other, "lynx", "hare")]  # No file had said so before.


def test_a_plain_file_takes_its_own_edits_back(survey, tmp_path):
    image = tmp_path / "photos/ridge/IMG_2.jpg"
    for code in ("1.10", "1.1", "1.10"):
        survey.import_labels(
            save(tmp_path / "a.csv", [{"path": image, "label": code, "lot": code}])
        )
        assert (survey.labels()[image], survey.fields(image)["lot"]) == (code, code)


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_class_that_came_by_a_merge_undoes_no_later_correction(is_ours, project, tmp_path):
    image = tmp_path / "photos/red/0.png"
    project.merge_class("red", "blue")
    table = save(tmp_path / "theirs.csv", [{"path": image, "label": "blue"}])
    project.import_labels(table := project.export(tmp_path / "a.csv").path if is_ours else table)
    project.label({image: "pink"})
    project.rename_class("blue", "navy")
    before = state(project)
    project.import_labels(table)
    assert state(project) == before


@pytest.mark.parametrize("call", ["import_labels", "import_fields"])
def test_no_table_brings_back_a_removed_image(call, project, tmp_path):
    image = tmp_path / "photos/red/2.png"
    table = save(tmp_path / "a.csv", [{"path": image, "label": "red"}])
    project.import_labels(table)
    project.remove_images(image)
    [(_, reason)] = getattr(project, call)(table).skipped
    assert "removed" in reason and image not in project.images()
    project.add_images(image)
    project.import_labels(table)
    assert project.labels()[image] == "red"


def test_images_that_were_removed_come_back_for_their_first_classes(project, tmp_path):
    project.remove_images(image := tmp_path / "photos/red/2.png")
    project.import_labels(save(tmp_path / "a.csv", [{"path": image, "label": "red"}]))
    assert project.labels()[image] == "red"


def test_the_row_of_a_removed_image_says_nothing_of_its_copy(project, tmp_path):
    copy = Path(shutil.copy(image := tmp_path / "photos/red/0.png", tmp_path / "photos/copy.png"))
    project.rescan()
    table = project.export(tmp_path / "a.csv").path
    project.remove_images(image)
    project.label({copy: "pink"})
    project.import_labels(table)
    assert project.labels()[copy] == "pink"


def test_an_exports_names_mean_what_they_did_when_it_left(project, tmp_path):
    project.rename_class("red", "rose")
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    rows[2]["label"] = "rose"
    for old, new in (("rose", "x"), ("blue", "rose"), ("x", "blue")):
        project.rename_class(old, new)
    before = state(project)
    assert project.import_labels(save(tmp_path / "a.csv", rows)).skipped == []
    assert changes(project, before) == {"blue/2": ("blue", 4)}


def test_an_old_export_freezes_no_bursts_that_have_changed_since(survey, tmp_path):
    survey.set_units(gap=1)
    table = survey.export(tmp_path / "a.csv").path
    survey.remove_images(tmp_path / "photos/ridge/IMG_2.jpg")
    survey.import_labels(table)
    survey.add_images(later := card(tmp_path / "photos/lake", [0, 1]))
    assert later in survey.units()


@pytest.mark.parametrize("format", ["folders", "huggingface"])
def test_an_export_in_the_source_folder_is_known_after_a_move(format, project, tmp_path):
    project.export(tmp_path / "photos/sorted", format)
    moved = (tmp_path / "photos").rename(tmp_path / "moved")
    assert project.add_images(moved).added == []
    with Project.create(tmp_path / "other.fewshot", "pixels", keep_backups=False) as other:
        other.add_examples(moved)
        assert other.labels() == {path: path.parent.name for path in project.images()}
        assert sorted(other.images()) == sorted(project.images())


@pytest.mark.parametrize(
    ("cells", "is_edit"), [(["1.1", "2.50", "007"], True), (["1.1", "2.5", "7"], False)]
)
def test_a_dropped_zero_is_an_edit_where_the_column_keeps_others(cells, is_edit, survey, tmp_path):
    codes = dict(zip(sorted(survey.images()), ["1.10", "2.50", "007"], strict=False))
    survey.collection.set_field("code", codes)
    rows = rows_of(table := survey.export(tmp_path / "a.csv").path)
    for row, cell in zip(rows, [*cells, "008"], strict=False):
        row["code"] = cell
    for _ in range(2):
        report = survey.import_labels(save(table, rows))
        found = [survey.fields(path)["code"] for path in codes]
        assert found == (cells if is_edit else [*codes.values()])
        assert ("“1.1” for “1.10”" in report.notes[-1]) != is_edit


def test_an_empty_project_gets_the_same_bursts_from_the_table_alone(survey, tmp_path):
    with Project.create(tmp_path / "empty.fewshot", encoder="pixels") as empty:
        empty.import_labels(survey.export(tmp_path / "a.csv").path)
        assert sorted(empty.units()) == sorted(survey.units())
        assert sorted(empty.store.fields.given()) == ["Site", "status"]


def test_a_plate_map_finds_each_well_and_rows_that_differ_give_nothing(tmp_path):
    for number, name in enumerate(["P1/A01", "P1/A02", "day/P2_A01", "day/P2_A02"]):
        write_image(tmp_path / f"scans/{name}.png", seed=number)
    wells = "plate,well,compound,by\nP1,A01,a,AB\nP1,A02,b,AB\nP2,A01,c,CD\nP2,A02,d,CD\n"
    with Project.create(tmp_path / "p.fewshot", "pixels") as project:
        paths = sorted(project.add_images(tmp_path / "scans").added, key=str)

        def after(text, column=None):
            (tmp_path / "map.csv").write_text(text)
            return " ".join(project.import_fields(tmp_path / "map.csv", file_column=column).notes)

        after(wells)
        assert [project.fields(path)["compound"] for path in paths] == [*"abcd"]
        after("well,plate,lot\nA1,P2,x\n")
        assert [project.fields(path).get("lot") for path in paths] == [None, None, "x", None]
        assert "differ in dose" in after("plate,dose,lamp\nP1,1,on\nP1,,on\n", "plate")
        assert "“dose” of 1 image" in after("file,dose\nP2_A01.png,1\nP2_A01.png,2\n")
        assert not any("dose" in project.fields(path) for path in paths)
        assert project.fields(paths[0])["lamp"] == "on"


def test_a_plate_a_day_or_a_channel_is_not_taken_for_a_well(tmp_path):
    wells = {
        "P1/D1/A01": "A1",
        "P1_B02_c01": "B2",
        "P1/P01": "P1",
        "P1/C01/f01": "C1",
        "P1/A01_B02": None,
    }
    for number, name in enumerate(wells):
        write_image(tmp_path / f"scans/{name}.png", seed=number)
    rows = [f"P1,{row}{n},{row}{n}\n" for row in "ABCDFP" for n in (1, 2)]
    (tmp_path / "map.csv").write_text("".join(["Plate barcode,Well,compound\n", *rows]))
    with Project.create(tmp_path / "p.fewshot", "pixels") as project:
        project.add_images(tmp_path / "scans")
        project.import_fields(tmp_path / "map.csv")
        found = {n: project.fields(tmp_path / f"scans/{n}.png").get("compound") for n in wells}
        assert found == wells


def test_a_table_of_sites_gives_its_fields_to_each_sites_images(survey, tmp_path):
    (tmp_path / "a.csv").write_text("Station;Plants\nMarsh;reed\nridge;moss\nlake;none\n")
    report = survey.import_labels(tmp_path / "a.csv")
    found = {(path.parent.name, survey.fields(path)["Plants"]) for path in survey.images()}
    assert (found, len(report.skipped)) == ({("marsh", "reed"), ("ridge", "moss")}, 1)

    later = card(tmp_path / "photos/marsh/2025", [5]) + card(tmp_path / "photos/lake", [9])
    survey.add_images(tmp_path / "photos")
    assert [survey.fields(path)["Plants"] for path in later] == ["reed", "none"]
    survey.label(dict.fromkeys(later, "fox"))
    assert {each.value for each in survey.collection.tally("Station")} == {"Marsh", "ridge", "lake"}
    survey.collection.delete_field("plants")
    survey.collection.set_field("Plants", {later[1]: "sedge"})
    assert survey.collection.find("has:plants") == [later[1]]
    survey.undo(), survey.undo()
    assert survey.fields(later[0])["Plants"] == "reed"


def test_a_site_finds_its_folder_in_either_spelling_of_an_accent(survey, tmp_path):
    (tmp_path / "a.csv").write_text("site,plants\nGr\u00e4n,reed\n", encoding="utf-8")
    paths = []
    for start in (1, 2):
        paths += card(tmp_path / "photos/Gra\u0308n", [start], start)
        survey.rescan()
        if start == 1:
            survey.import_labels(tmp_path / "a.csv")
    assert survey.collection.find("plants:reed") == paths


@pytest.mark.parametrize("site", ["Gr\u00e4n", "Gra\u0308n"])
def test_a_site_finds_its_field_in_either_spelling_of_an_accent(site, survey, tmp_path):
    (tmp_path / "a.csv").write_text(f"site,plants\n{site},reed\n", encoding="utf-8")
    paths = []
    for start in (1, 2):
        paths += card(tmp_path / "photos/card", [start], start)
        survey.rescan()
        survey.collection.set_field("site", {paths[-1]: "Gra\u0308n"})
        if start == 1:
            survey.import_labels(tmp_path / "a.csv")
    assert survey.collection.find("plants:reed") == paths


def test_a_workbook_adds_up_and_units_bear_their_fields_value(survey, tmp_path):
    paths = sorted(survey.images())
    survey.collection.set_field("lat", {paths[0]: "70.31", paths[1]: "-4"})
    survey.collection.set_field("part", {paths[0]: "037", paths[1]: "12"})
    survey.collection.count(paths[2], 3, unit=True)
    assert {t.label: t.count for t in survey.collection.tally()} == {"fox": 4, "empty": 0}
    survey.set_units(by="part")
    header, *rows = openpyxl.load_workbook(survey.export(tmp_path / "a.xlsx").path).active.values
    found = {name: {*cells} - {None} for name, *cells in zip(header, *rows, strict=True)}
    assert (found["lat"], found["part"]) == ({70.31, -4}, {"037", "12"})
    assert {"037", "12"} < found["unit"]
    assert sum(row[header.index("count")] or 0 for row in rows) == 3
    survey.collection.delete_field("lat")
    survey.import_fields(tmp_path / "a.xlsx")
    assert [survey.fields(path)["lat"] for path in paths[:2]] == ["70.31", "-4"]


def test_the_unit_table_keeps_an_animal_that_is_in_one_frame(survey, tmp_path):
    rows = rows_of(survey.export(tmp_path / "visits.csv", "units").path)
    columns = ("class", "start", "end", "frames", "count", "Site")
    assert [tuple(row[name] for name in columns) for row in rows] == [
        ("fox", "2024-05-01 04:00:00", "2024-05-01 04:00:01", "2", "1", ""),
        ("fox", "2024-05-01 04:00:00", "2024-05-01 04:00:02", "3", "2", "ridge"),
        ("empty", "2024-05-01 04:15:00", "2024-05-01 04:15:02", "3", "0", ""),
    ]


def test_a_workbook_keeps_text_as_text(survey, tmp_path):
    sheet = openpyxl.load_workbook(survey.export(tmp_path / "a.xlsx").path).active
    cells = {cell.value: cell.data_type for row in sheet.iter_rows() for cell in row}
    assert (cells["007"], cells['=collar, "red"\nleft ear'], cells[2]) == ("s", "s", "n")


def test_a_split_keeps_a_unit_on_one_side(survey, tmp_path):
    survey.label(dict.fromkeys(survey.images(), "fox"))
    rows = rows_of(survey.export(tmp_path / "out", "ultralytics").path / "manifest.csv")
    sides = {(row["unit"], Path(row["file"]).parts[0]) for row in rows}
    assert (len(sides), {side for _, side in sides}) == (3, {"train", "val"})


@pytest.mark.parametrize("how", ["cleared", "deleted"])
def test_an_old_export_brings_back_no_field_that_has_gone(how, survey, tmp_path):
    table, images = survey.export(tmp_path / "a.csv").path, survey.images()
    if how == "cleared":
        survey.collection.set_field("site", dict.fromkeys(images))
    else:
        survey.collection.delete_field("site")
    assert "so kept: 2 values" in survey.import_labels(table).notes[-1]
    assert survey.store.fields.given() == ["status"]
    survey.import_fields(table)
    assert len(survey.collection.find("site:ridge")) == 2


@pytest.mark.parametrize(
    "life", ["retouch move", "move retouch retouch", "convert move", "copy retouch"]
)
def test_a_row_finds_its_picture_after_retouches_and_moves(life, project, tmp_path):
    project.label({(path := write_image(tmp_path / "photos/green/0.png", "green")): "green"})
    if "copy" in life:
        project.add_images(shutil.copy(path, path.with_name("copy.png")))
    rows = rows_by_path(table := project.export(tmp_path / "a.csv").path)
    rows[path]["label"] = "lime"
    for event in life.split():
        if event == "move":
            path = path.rename(tmp_path / f"photos/moved{path.suffix}")
        elif event != "copy":
            with Image.open(path) as image:
                darker = ImageEnhance.Brightness(image).enhance(0.95)
            path.unlink()
            darker.save(path := path.with_suffix(".bmp" if event == "convert" else ".png"))
        project.rescan()
    report = project.import_labels(save(table, rows.values()))
    assert (report.changed, report.skipped) == ([(path, "green", "lime")], [])


@pytest.mark.parametrize(
    "marks", [",.", ".,", " ,", "\u00a0,", "\u202f,", "'.", "\u2019."], ids=ascii
)
def test_thousands_separators_are_no_edit(marks, survey, tmp_path):
    paths = sorted(survey.images())
    values = ["1200", "-1234567", "1234.5", "12345.678", "950", "5000"]
    survey.collection.set_field("mass", dict(zip(paths, values, strict=False)))
    survey.collection.count(paths[0], 1500)
    survey.label({paths[0]: "2024"})
    before = rows_of(table := survey.export(tmp_path / "a.csv").path)
    rows, spelling = rows_of(table), str.maketrans(",.", marks)
    cells = ["1,200", "-1,234,567", "1,234.50", "12,345.678", "950", "6,000"]
    for row, cell in zip(rows, cells, strict=False):
        row["mass"] = cell.translate(spelling)
    for name, cell in (("label", "2,024"), ("exported_label", "2,024"), ("count", "1,500")):
        rows[0][name] = cell.translate(spelling)
    assert survey.import_labels(save(table, rows)).skipped == []
    before[5]["mass"] = "6000"
    for old, new in zip(before, rows_of(survey.export(tmp_path / "b.csv").path), strict=True):
        assert old.items() - new.items() <= {("exported_revision", old["exported_revision"])}


def test_a_decimal_mark_is_an_edit_where_the_column_has_no_separators(survey, tmp_path):
    masses = dict(zip(sorted(survey.images()), ["1200", "1300", "1400"], strict=False))
    survey.collection.set_field("mass", masses)
    rows = rows_of(table := survey.export(tmp_path / "a.csv").path)
    rows[0]["mass"] = "1.200"
    survey.import_labels(save(table, rows))
    assert [survey.fields(path)["mass"] for path in masses] == ["1.200", "1300", "1400"]


def test_a_table_of_units_gives_no_units_class_to_its_first_frame(survey, tmp_path):
    survey.set_units(by="folder")
    before, table = survey.labels(), survey.export(tmp_path / "visits.csv", "units").path
    with pytest.raises(InputError, match="a row for each unit"):
        survey.import_labels(table)
    assert survey.labels() == before


def test_an_old_export_makes_no_label_of_a_class_that_is_only_accepted_now(project, tmp_path):
    table = project.export(tmp_path / "a.csv").path
    project.label({(image := tmp_path / "photos/red/0.png"): None})
    accept(project, image, "red")
    project.import_labels(table)
    assert image in project.accepted()


@pytest.mark.parametrize("is_removed", [False, True])
def test_the_row_of_a_renamed_image_says_nothing_of_its_copy(is_removed, project, tmp_path):
    copy = Path(shutil.copy(image := tmp_path / "photos/blue/2.png", tmp_path / "photos/red/x.png"))
    project.label({copy: "pink"})
    project.note(copy, "a copy")
    table = project.export(tmp_path / "a.csv", include="suggestions").path
    if is_removed:
        project.remove_images(copy)
    copy.rename(copy.with_name("y.png"))
    project.rescan()
    project.import_labels(table)
    assert image not in project.labels() | project.collection.notes()


def without(rows, names):
    return [{k: cell for k, cell in row.items() if k not in names.split()} for row in rows]


@pytest.mark.parametrize(
    "gone",
    [
        "status",
        "status exported_label",
        "status exported_label sha256 novelty",
        "status exported_label sha256 error_bound audit_confidence",
        "exported_label sha256 novelty error_bound audit_confidence",
        "label",
    ],
)
def test_untouched_rows_change_nothing_though_columns_are_gone(gone, project, tmp_path):
    project.note(image := tmp_path / "photos/red/0.png", "old")
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    project.label({image: "pink", tmp_path / "photos/red/3.png": "pink"})
    project.note(image, "new")
    before = state(project)
    rows[-1]["confidence"] = "100%"  # A guess, as a spreadsheet rounds it.
    report = project.import_labels(save(tmp_path / "b.csv", without(rows, gone)))
    assert (state(project), report.fields) == (before, [])


def test_a_row_whose_status_was_emptied_is_a_label_by_itself(project, tmp_path):
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    project.import_labels(save(tmp_path / "b.csv", [rows[2] | {"status": ""}]))
    assert project.labels()[Path(rows[2]["path"])] == rows[2]["label"]


def test_a_row_is_not_given_to_another_cameras_picture_of_its_name_and_time(tmp_path):
    ours, _ = card(tmp_path / "photos/a", [9000, 9100]), card(tmp_path / "photos/b", [0])
    with make(tmp_path, "p") as project:
        ours[1].rename(tmp_path / "photos" / ours[1].name)
        project.rescan()
        rows = [{"path": str(ours[0]), "label": "owl", "taken": str(DAWN)}]
        project.import_labels(save(tmp_path / "a.csv", rows))
        assert project.labels() == {ours[0]: "owl"}


def test_an_export_without_status_gives_its_edits_and_labels(project, tmp_path):
    rows = without(rows_of(project.export(tmp_path / "a.csv").path), "status")
    rows[2] |= {"label": "violet"}
    with make(tmp_path, "other") as other:
        other.import_labels(save(tmp_path / "b.csv", rows))
        assert changes(other, {}) == {
            "blue/0": ("blue", 4), "red/0": ("red", 4), "blue/2": ("violet", 4),
        }  # fmt: skip


@pytest.mark.parametrize("old_card", ["overwritten", "moved"])
@pytest.mark.parametrize("kept", ["all but sha256", "no time", "plain"])
def test_a_row_says_nothing_of_the_picture_that_took_its_name(kept, old_card, tmp_path):
    paths = card(folder := tmp_path / "photos/ridge", [0, 100, 200])
    with make(tmp_path, "p") as project:
        project.label({paths[0]: "fox", paths[1]: "hare"})
        project.note(paths[0], "collar")
        rows = rows_of(project.export(tmp_path / "a.csv").path)
        rows[1]["label"] = rows[2]["label"] = "lynx"
        if kept == "plain":
            rows = [{"path": r["path"], "label": r["label"], "time": r["taken"]} for r in rows]
        if old_card == "moved":
            folder.rename(tmp_path / "photos/archive")
        for n, path in enumerate(paths):
            shoot(path, 9000 + 100 * n, "blue")
        project.rescan()
        before = [project.fields(path) for path in paths]
        gone = "sha256 taken" if kept == "no time" else "sha256"
        report = project.import_labels(save(tmp_path / "b.csv", without(rows, gone)))
        assert [project.fields(path) for path in paths] == before
        assert not (project.labels() | project.collection.notes()).keys() & paths
        if kept == "no time":
            assert ["another picture" in why for _, why in report.skipped] == [True] * 3
        else:
            assert [change[1:] for change in report.changed] == [("hare", "lynx")]
            assert len(report.skipped) == (old_card == "overwritten")

        rows = rows_by_path(project.export(tmp_path / "c.csv").path)
        rows[paths[0]]["label"] = "stoat"
        project.import_labels(save(tmp_path / "c.csv", without(rows.values(), gone)))
        assert project.labels()[paths[0]] == "stoat"


@pytest.mark.parametrize("names", [("week 1.csv", "week 2.csv"), ("edit.csv", "edit.csv")])
def test_an_edit_that_is_imported_again_undoes_no_later_edit(names, project, tmp_path):
    weeks = []
    for name, label in zip(names, ("stoat", "weasel"), strict=True):
        weeks.append(rows := rows_of(project.export(tmp_path / f"{label}.csv").path))
        rows[0]["label"] = rows[len(weeks) + 1]["label"] = label
        project.import_labels(save(tmp_path / name, rows))
    before = state(project)
    project.import_labels(save(tmp_path / names[0], weeks[0]))
    assert state(project) == before


@pytest.mark.parametrize("words", ["WAHR FALSCH", "VERDADERO FALSO", "ИСТИНА ЛОЖЬ"], ids=ascii)
def test_true_and_false_in_a_spreadsheets_language_are_no_edit(words, survey, tmp_path):
    values = dict(zip(sorted(survey.images()), ["true", "false", "True", "true"], strict=False))
    survey.collection.set_field("wet", values)
    survey.label(values)
    rows = rows_of(table := survey.export(tmp_path / "a.csv").path)
    rows[3]["wet"] = rows[3]["label"] = "false"
    spelt = dict(zip(("true", "false"), words.split(), strict=True))
    survey.import_labels(
        save(table, [{k: spelt.get(v.lower(), v) for k, v in row.items()} for row in rows])
    )
    found = [(survey.labels()[path], survey.fields(path)["wet"]) for path in values]
    assert found == [(each, each) for each in ("true", "false", "True", "false")]


@pytest.mark.parametrize("day", ["%Y-%m-%d", "%d.%m.%Y", "%Y-%m-%d 00:00:00"])
def test_a_date_and_a_time_in_two_columns_tell_pictures_of_one_name_apart(day, tmp_path):
    [path] = card(folder := tmp_path / "photos/ridge", [0])
    with make(tmp_path, "p") as project:
        folder.rename(tmp_path / "photos/archive")
        shoot(path, 9000, "blue")
        project.rescan()
        row = {"path": path, "label": "owl", "Date": f"{DAWN:{day}}", "Time": f"{DAWN:%H:%M:%S}"}
        project.import_labels(save(tmp_path / "a.csv", [row]))
        assert project.labels() == {tmp_path / "photos/archive" / path.name: "owl"}


def test_a_column_of_checks_that_was_added_to_an_export_counts(project, tmp_path):
    rows, before = rows_of(project.export(tmp_path / "a.csv").path), state(project)
    for row, mark in zip(rows, ["no", "yes", "yes", "no", "yes", "", "blue", ""], strict=True):
        row["Verified?"] = mark
    project.label({tmp_path / "photos/red/0.png": "pink"})
    project.import_labels(save(tmp_path / "b.csv", rows))
    assert changes(project, before) == {
        "blue/1": ("blue", 4), "blue/2": ("blue", 4), "red/0": ("pink", 4), "red/2": ("blue", 4),
    }  # fmt: skip


def test_a_yes_to_the_exported_class_undoes_no_later_correction(project, tmp_path):
    rows = [row | {"verified": "yes"} for row in rows_of(project.export(tmp_path / "a.csv").path)]
    project.label({tmp_path / f"photos/red/{n}.png": "pink" for n in (0, 1, 2)})
    project.confirm({tmp_path / "photos/blue/1.png": "navy"})
    before, report = state(project), project.import_labels(save(tmp_path / "b.csv", rows))
    assert changes(project, before).keys() == {"red/3", "blue/2", "blue/3"}
    assert len(report.skipped) == 4


@pytest.mark.parametrize("statuses", [None, {"suggestion"}])
@pytest.mark.parametrize(
    ("name", "cell"),
    [("04081", "4081"), ("1/2", "02-Jan"), ("biała", "biala"), ("a/生姜", "a/??"), ("a🍎", "a??")],
)
def test_a_yes_is_to_the_class_that_a_spreadsheet_respelt(project, tmp_path, name, cell, statuses):
    project.rename_class("red", name)
    rows = [
        {key: cell if text == name else text for key, text in row.items()} | {"verified": "yes"}
        for row in rows_of(project.export(tmp_path / "a.csv").path)
        if not statuses or row["status"] in statuses
    ]
    report = project.import_labels(save(tmp_path / "b.csv", rows))
    assert (report.changed, report.new_classes, report.skipped) == ([], [], [])
    assert project.labels()[tmp_path / "photos/red/3.png"] == name


def test_a_guess_that_a_spreadsheet_spells_like_another_class_is_left_out(project, tmp_path):
    project.rename_class("red", "07")
    project.rename_class("blue", "7")
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    rows = [row | {"label": "7", "exported_label": "7", "verified": "yes"} for row in rows]
    before, report = state(project), project.import_labels(save(tmp_path / "b.csv", rows))
    assert changes(project, before) == {"red/1": ("07", 4), "blue/1": ("7", 4)}
    assert ["“07” or “7”" in reason for _, reason in report.skipped] == [True] * 4


def test_what_a_person_typed_is_not_taken_for_a_spreadsheets_spelling(project, tmp_path):
    project.add_classes(["łos", "1.10"])
    project.collection.set_field("sex", dict.fromkeys(project.images(), "♂"))
    project.collection.set_field("kin", dict.fromkeys(project.images(), "Ž"))
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    rows[2] |= {"label": "los", "sex": "?", "kin": "M"}
    rows[3]["label"] = "1.1"
    assert project.import_labels(save(tmp_path / "b.csv", rows)).new_classes == ["1.1", "los"]
    assert {"sex": "?", "kin": "M"}.items() <= project.fields(rows[2]["path"]).items()
    rows = [row | {"sex": "?"} for row in rows_of(project.export(tmp_path / "c.csv").path)]
    assert project.import_labels(save(tmp_path / "d.csv", rows)).fields == []


def test_letters_that_a_spreadsheet_kept_vouch_for_no_lost_zeros_or_letters(project, tmp_path):
    values = ["Łąka", "Łąka", "Żabno", "Łąka", "007", "Львів"]
    project.collection.set_field("plot", dict(zip(project.images(), values, strict=False)))
    rows = rows_of(project.export(tmp_path / "a.csv").path)
    rows = [r | {"plot": {"007": "7", "Львів": "?????"}.get(r["plot"], r["plot"])} for r in rows]
    assert project.import_labels(save(tmp_path / "b.csv", rows)).fields == []


def test_a_yes_takes_back_an_edit_in_the_same_file(project, tmp_path):
    row = rows_of(project.export(tmp_path / "a.csv").path)[3]
    for edit, name in (({"label": "navy"}, "navy"), ({"verified": "yes"}, "blue")):
        project.import_labels(save(tmp_path / "b.csv", [row | edit]))
        assert project.labels()[Path(row["path"])] == name


def test_a_colleagues_copy_follows_a_class_that_was_renamed_here(project, tmp_path):
    project.save_copy(tmp_path / "copy.fewshot")
    project.rename_class("red", "rose")
    with Project.open(tmp_path / "copy.fewshot") as copy:
        copy.label({tmp_path / "photos/red/3.png": "red"})
        table = copy.export(tmp_path / "a.csv").path
    before, report = state(project), project.import_labels(table)
    assert (changes(project, before), report.skipped) == ({"red/3": ("rose", 4)}, [])


def test_an_import_names_what_was_emptied_and_what_it_overwrote(project, tmp_path):
    rows = {Path(r["path"]): r for r in rows_of(project.export(tmp_path / "a.csv").path)}
    emptied, refused, noted = (tmp_path / f"photos/red/{n}.png" for n in (0, 2, 3))
    project.mark_no_class(refused)
    project.note(noted, "mine")
    rows[emptied]["label"], rows[refused]["label"], rows[noted]["note"] = "", "blue", "hers"
    report = project.import_labels(save(tmp_path / "b.csv", [*rows.values()]))
    assert report.changed == [(refused, "no class", "blue")]
    [(where, reason)] = report.skipped
    assert str(emptied) in where
    assert "stays “red”" in reason
    assert "The file's text replaced 1 note." in report.notes


def test_an_exported_field_named_verified_makes_no_guess_a_label(project, tmp_path):
    project.collection.set_field("verified", dict.fromkeys(project.images(), "yes"))
    with make(tmp_path, "other") as other:
        other.import_labels(project.export(tmp_path / "a.csv").path)
        assert state(other) == state(project)
        assert other.fields(other.images()[0])["verified"] == "yes"


@pytest.mark.parametrize("first", ["export", "embed", "leave"])
def test_a_moved_folder_keeps_its_labels_although_its_photos_have_copies(project, tmp_path, first):
    copy = Path(shutil.copy(tmp_path / "photos/red/0.png", tmp_path / "photos/blue/copy.png"))
    project.rescan()
    project.note(tmp_path / "photos/red/0.png", "dent")
    moved = (tmp_path / "photos/red").rename(
        tmp_path / ("away" if first == "leave" else "photos/new")
    )
    if first == "export":
        assert project.export(tmp_path / "a.csv").written == 9
    elif first == "embed":
        project.embed()
    project.rescan()
    project.add_images(moved)
    assert project.labels()[moved / "0.png"] == "red"
    assert project.collection.notes()[moved / "0.png"] == "dent"
    assert (copy in project.labels()) == (first == "leave")
