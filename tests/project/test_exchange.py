import cProfile
import csv
import json
import pstats
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fewshot_studio import Project
from fewshot_studio.errors import InputError
from fewshot_studio.images import Source
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.project.training import trial
from tests.engine.support import own_project
from tests.labelling.audits import seeded_draws  # noqa: F401
from tests.support import clusters, write_class_folders, write_image, write_mixed_folder


@pytest.fixture
def project(tmp_path):
    """Six images, `photos/<colour>-<n>.png`, none labelled."""
    write_mixed_folder(tmp_path / "photos", count=2)
    with Project.create(tmp_path / "p.fewshot", encoder="pixels") as project:
        project.add_images(tmp_path / "photos")
        yield project


def table(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    return tmp_path / "labels.csv"


def by_name(labels):
    return {path.name: label for path, label in labels.items()}


def exported(project, target, **options):
    with project.exchange.export(target, **options).path.open(encoding="utf-8", newline="") as file:
        return {Path(row["path"]).name: row for row in csv.DictReader(file)}


def test_bad_rows_are_listed_and_the_rest_import_as_one_undo_step(project, tmp_path):
    project.label({tmp_path / "photos/red-0.png": "old"})
    write_image(tmp_path / "more/new.png", seed=5)
    lines = ["red-0.png;007", "gone.png;x", "red-1.png;NA", "blue-0.png;" + "x" * 600]
    path = table(
        tmp_path, "\n".join(["File Name;Class", *lines, "more\\new.png;NA", "blue-1.png;"])
    )
    assert project.exchange.preview(path).counts() == {
        "matched": 3,
        "missing": 1,
        "unusable": 1,
        "new": 1,
    }
    report = project.exchange.import_labels(path)
    assert by_name(project.labels()) == {"red-0.png": "007", "red-1.png": "NA", "new.png": "NA"}
    assert [row for row, _ in report.skipped] == ["line 3 (gone.png)", "line 5 (blue-0.png)"]
    assert report.changed == [(tmp_path / "photos/red-0.png", "old", "007")]
    assert project.exchange.import_labels(path).unchanged == 3
    assert project.undo() == "Import labels"
    assert by_name(project.labels()) == {"red-0.png": "old"}
    assert (len(project.images()), [each.name for each in project.classes()]) == (6, ["old"])


@pytest.fixture
def busy(project, tmp_path):
    """One image of each status, but for two labels and two suggestions."""
    project.embed()
    project.exchange.import_labels(
        table(
            tmp_path,
            "path,label,status,group\nred-0.png,'=red,label,g\n"
            "blue-0.png,blue,,\ngreen-0.png,green,unverified,\n"
            "red-1.png,'=red,accepted,\n",
        )
    )
    return project


def test_the_user_chooses_what_is_exported_and_each_row_says_what_it_is(busy, tmp_path):
    counts = [len(exported(busy, tmp_path / i, include=i)) for i in ("labels", "accepted")]
    rows = exported(busy, tmp_path / "all.csv", include="suggestions")
    assert counts == [3, 4]
    assert {name: (row["label"], row["status"]) for name, row in rows.items()} == {
        "red-0.png": ("'=red", "label"),
        "red-1.png": ("'=red", "accepted"),
        "blue-0.png": ("blue", "label"),
        "blue-1.png": ("blue", "suggestion"),
        "green-0.png": ("green", "unverified"),
        "green-1.png": ("green", "suggestion"),
    }
    suggestion = busy.suggestions()[tmp_path / "photos/blue-1.png"]
    assert float(rows["blue-1.png"]["confidence"]) == pytest.approx(suggestion.confidence, abs=1e-5)
    assert rows["red-0.png"]["group"] == "g"
    with pytest.raises(InputError, match="Include one of"):
        busy.exchange.export(tmp_path / "x.csv", include="some")


def test_our_csv_imports_back_unchanged_even_into_an_empty_project(busy, tmp_path):
    before = exported(busy, tmp_path / "a.csv", include="suggestions")
    with Project.create(tmp_path / "other.fewshot", encoder="pixels") as other:
        assert other.exchange.import_labels(tmp_path / "a.csv").suggestions == 2
        other.embed()
        assert (other.labels(), other.accepted()) == (busy.labels(), busy.accepted())
        assert exported(other, tmp_path / "b.csv", include="suggestions") == before
        other.exchange.import_labels(tmp_path / "a.csv", suggestions=True)
        assert other.exchange.review_report().remaining == 3


def test_images_that_an_audit_accepted_carry_its_bound(tmp_path):
    vectors, truth = clusters(classes=2, count=40)
    names = {tmp_path / f"{n}.jpg": f"c{label}" for n, label in enumerate(truth)}
    with Project.create(tmp_path / "p.fewshot", encoder=None) as project:
        project.add_embeddings(names, vectors)
        project.label(dict(list(names.items())[::10]))
        audit = project.start_audit(max_error=0.2, confidence=0.9)
        while (path := audit.next()) is not None:
            audit.answer(path, names[path])
        accepted, rows = audit.result().accepted, exported(project, tmp_path / "all.csv")
        part = exported(project, tmp_path / "part.csv", ids=range(2, 8))
    assert accepted and any(row["status"] == "accepted" for row in part.values())
    assert {row["error_bound"] for row in part.values()} == {""}  # They may hold all the errors.
    bounds = {name: (r["error_bound"], r["audit_confidence"]) for name, r in rows.items()}
    assert bounds == {path.name: ("0.2", "0.9") if path in accepted else ("", "") for path in names}


def test_an_unverified_label_never_replaces_a_persons(project, tmp_path):
    project.label({tmp_path / "photos/red-0.png": "mine"})
    path = table(tmp_path, "path,label\nred-0.png,theirs\n")
    report = project.exchange.import_labels(path, unverified=True)
    assert "already labelled “mine”" in report.skipped[0][1]
    assert by_name(project.labels()) == {"red-0.png": "mine"}
    assert project.undo() == "Label 1 image"


def test_class_folders_import_with_their_images(project, tmp_path):
    truth = write_class_folders(tmp_path / "sorted/train")
    assert len(project.exchange.import_labels(tmp_path / "sorted").added) == 6
    assert project.labels() == truth


def test_examples_from_a_data_set_report_the_files_that_cannot_be_read(project, tmp_path):
    truth = write_class_folders(tmp_path / "sorted/train")
    (broken := tmp_path / "sorted/train/red/broken.png").write_text("no image")
    report = project.add_examples(tmp_path / "sorted")
    assert (project.labels(), set(report.added)) == (truth, set(truth))
    assert [path for path, _ in report.skipped] == [broken]


def test_megadetector_boxes_become_crops_to_sort(project, tmp_path):
    boxes = [{"conf": 0.9, "bbox": [x, 0, 0.5, 1]} for x in (0, 0.5)]
    document = {"images": [{"file": "photos\\red-0.png", "detections": boxes}]}
    (tmp_path / "md.json").write_text(json.dumps(document))
    added = project.exchange.import_labels(tmp_path / "md.json").added
    assert [Source.parse(path).crop for path in added] == [(0, 0, 0.5, 1), (0.5, 0, 0.5, 1)]
    project.embed()
    assert set(added) < set(project.embeddings()[0])
    assert project.labels() == {}


def test_wrong_labels_are_reviewed_first_and_the_changes_are_reported(tmp_path):
    vectors, truth = clusters(classes=3, count=30)
    paths = [tmp_path / f"{n}.jpg" for n in range(90)]
    given = truth.copy()
    given[[4, 40, 80]] = [1, 2, 0]
    with Project.create(tmp_path / "p.fewshot", encoder=None) as project:
        project.add_embeddings(paths, vectors)
        lines = "".join(f"{n}.jpg,c{label}\n" for n, label in enumerate(given))
        project.exchange.import_labels(table(tmp_path, lines), unverified=True)
        queue = project.exchange.to_review(4)
        assert {d.path.name: d.rival for d in queue[:3]} == {
            "4.jpg": "c0",
            "40.jpg": "c1",
            "80.jpg": "c2",
        }
        assert queue[3].rival is None
        project.label({paths[4]: "c0", paths[5]: "c0", paths[40]: None})
        report = project.exchange.review_report()
        assert (report.confirmed, report.remaining) == (1, 87)
        assert report.changed == [(paths[4], "c1", "c0"), (paths[40], "c2", None)]
        report.write(tmp_path / "changes.csv")
        assert f"{paths[4]},c0,c1" in (tmp_path / "changes.csv").read_text()


def test_near_duplicates_stay_on_one_side_of_the_split(tmp_path):
    vectors, truth = clusters(classes=2, count=15, spread=0.2)
    noise = np.random.default_rng(1).normal(0, 0.02, (90, 32))
    paths = [write_image(tmp_path / f"in/{n // 3}_{n}.png", seed=n) for n in range(90)]
    with Project.create(tmp_path / "p.fewshot", encoder=None) as project:
        project.add_embeddings(paths, vectors.repeat(3, axis=0) + noise)
        project.label({path: f"c{truth[n // 3]}" for n, path in enumerate(paths)})
        project.exchange.export(tmp_path / "out", "ultralytics")
    train, val = (
        {path.name.split("_")[0] for path in (tmp_path / "out" / side).glob("*/*")}
        for side in ("train", "val")
    )
    assert (len(train), len(val), train & val) == (24, 6, set())


def save_again(path):
    with Image.open(path) as image:
        image.copy().save(path, compress_level=1)


def test_an_export_embeds_an_example_that_was_saved_again(busy, tmp_path):
    before = exported(busy, tmp_path / "a.csv")
    save_again(tmp_path / "photos/blue-0.png")
    after = exported(busy, tmp_path / "b.csv")
    assert after["blue-0.png"]["sha256"] != before["blue-0.png"]["sha256"]
    assert after["blue-1.png"] == before["blue-1.png"]


def test_an_export_follows_renames_reports_missing_files_and_adds_nothing(busy, tmp_path):
    photos = tmp_path / "photos"
    (photos / "blue-0.png").rename(photos / "z.png")
    (photos / "green-0.png").rename(photos / "blue-0.png")
    write_image(photos / "new.png", seed=77)
    rows = exported(busy, tmp_path / "a.csv")
    assert (len(rows), rows["z.png"]["label"], rows["blue-0.png"]["label"]) == (6, "blue", "green")
    (photos / "red-0.png").unlink()
    assert "missing: 1 image" in busy.export(tmp_path / "b.csv").notes[0]
    (photos / "z.png").rename(photos / "y.png")
    assert "renamed: 1 image. Missing: 1 image." in busy.collection.whats_new().summary()


def test_an_edited_row_finds_its_picture_after_it_was_saved_again(busy, tmp_path):
    text = busy.export(tmp_path / "a.csv").path.read_text()
    save_again(tmp_path / "photos/blue-0.png")
    busy.import_labels(table(tmp_path, text.replace("blue-0.png,blue", "blue-0.png,sky")))
    assert by_name(busy.labels())["blue-0.png"] == "sky"


def test_an_edit_is_taken_back_by_its_own_file_and_not_by_another_copy(busy, tmp_path):
    text = busy.export(tmp_path / "a.csv").path.read_text()

    def blue_after(name, text):
        (tmp_path / name).write_text(text)
        busy.import_labels(tmp_path / name)
        return by_name(busy.labels())["blue-0.png"]

    assert blue_after("b.csv", text.replace("blue-0.png,blue", "blue-0.png,sky")) == "sky"
    assert blue_after("a.csv", text) == "sky"
    assert blue_after("colleague.csv", text.replace("red-1.png,'=red", "red-1.png,x")) == "sky"
    assert blue_after("b.csv", text) == "blue"
    other = text.replace("green-0.png,green", "green-0.png,leaf")  # Two people make this edit.
    assert blue_after("c.csv", other.replace("blue-0.png,blue", "blue-0.png,sea")) == "sea"
    assert blue_after("d.csv", other) == "sea"


def test_an_audit_asks_about_a_picture_where_it_is_now(busy, tmp_path):
    audit = busy.start_audit(of="table")
    picture = (asked := audit.next()).read_bytes()
    other = next(path for path in busy.images() if path != asked)
    asked.write_bytes(other.read_bytes())
    other.write_bytes(picture)
    assert audit.next() == other
    audit.answer(other, "this one")
    busy.rescan()
    assert busy.labels()[other] == "this one"


def test_a_table_of_sites_gives_the_site_as_a_field_too(project, tmp_path):
    for n, site in enumerate(("north", "south")):
        path = write_image(tmp_path / f"cams/{site}/1.png", seed=n)
        project.add_images(tmp_path / "cams")
        project.import_labels(table(tmp_path, f"site,habitat\n{site},bog\n"))
        assert project.collection.find(f"site:{site} habitat:bog") == [path]


@pytest.mark.parametrize("is_later", [False, True])
@pytest.mark.parametrize(
    "habitats",
    [
        {"north_ridge/1": "bog", "South-Ridge/1": "fen", "west/north": None},
        {"1/1": "moor", "2/1": "wood", "3/2": "dune", "7/1": None},
        {"2023/1": "moor", "2023/2": "wood", "2024/spring/1": "moor", "3/20250101": "dune"},
        {"1/1": None, "1/3": None, "2/2": None, "2/7": None},
    ],
)
def test_a_folder_names_the_same_site_for_early_and_later_images(
    project, tmp_path, habitats, is_later
):
    def add(name):
        seeds = enumerate(habitats, 10 * len(name))
        paths = [write_image(tmp_path / "cams" / each / name, seed=n) for n, each in seeds]
        project.add_images(tmp_path / "cams")
        return paths

    paths = add("a.png")
    is_named = "bog" in habitats.values()
    rows = "North Ridge,bog\nsouth ridge,fen" if is_named else "1,moor\n2,wood\n3,dune"
    notes = project.import_labels(table(tmp_path, f"site,habitat\n{rows}")).notes
    assert any("several depths" in each for each in notes) != any(habitats.values())
    paths = add("later.png") if is_later else paths
    assert [project.fields(each).get("habitat") for each in paths] == [*habitats.values()]


def test_more_numbered_cards_move_no_image_to_another_site(project, tmp_path):
    write_image(tmp_path / "cams/2/1/a.png", seed=9)
    for n, card in enumerate(["1/1", "1/2", "1/3"]):
        path = write_image(tmp_path / "cams" / card / "a.png", seed=n)
        project.add_images(tmp_path / "cams")
        if not n:
            project.import_labels(table(tmp_path, "site,habitat\n1,moor\n2,wood\n3,dune"))
        assert project.fields(path)["habitat"] == "moor"


def test_a_sites_own_notes_and_counts_are_fields_and_replace_no_images(project, tmp_path):
    own = write_image(tmp_path / "north" / "a.png")
    project.add_images(own.parent)
    project.note(own, "collar")
    (tmp_path / "sites.csv").write_text("site,folder,notes,count\nnorth,card 3,fell over,4\n")
    project.import_labels(tmp_path / "sites.csv")
    assert (project.collection.notes(), project.collection.counts()) == ({own: "collar"}, {})
    assert {"notes": "fell over", "count": "4"}.items() <= project.fields(own).items()


@pytest.mark.parametrize(
    "text", ["site,name,habitat\nnorth,Big bog,bog", "id,site,habitat\n9,north,bog"]
)
def test_a_table_of_sites_may_give_them_names_or_numbers(project, tmp_path, text):
    own = write_image(tmp_path / "north" / "a.png")
    project.add_images(own.parent)
    (tmp_path / "sites.csv").write_text(text)
    assert project.import_labels(tmp_path / "sites.csv").skipped == []
    assert project.fields(own)["habitat"] == "bog"


def test_a_row_for_a_missing_image_is_not_taken_for_its_whole_site(project, tmp_path):
    project.add_images(own := write_image(tmp_path / "north" / "a.png"))
    (tmp_path / "t.csv").write_text("file,site,habitat\ngone.png,north,bog")
    assert len(project.import_labels(tmp_path / "t.csv").skipped) == 1
    assert "habitat" not in project.fields(own)


@pytest.mark.parametrize("file", ["cvat.xml", "fiftyone.json", "label-studio.json"])
def test_an_export_of_nothing_is_written_and_is_called_empty_on_import(project, tmp_path, file):
    report = project.export(tmp_path / file, Path(file).stem, include="labels")
    with pytest.raises(InputError, match=f"{file} is empty"):
        project.import_labels(report.path)


@pytest.mark.parametrize("format", ["cvat", "fiftyone", "label-studio"])
def test_the_folders_of_an_export_without_classes_come_back_as_none(project, tmp_path, format):
    project.add_images(
        [write_image(tmp_path / site / "a.png", seed=len(site)) for site in ("bog", "ridge")]
    )
    project.import_labels(project.export(tmp_path / "out", format).path)
    assert project.classes() == []


@pytest.mark.parametrize(
    "text",
    [
        "path,sex\nred-0.png,f\nblue-0.png,m\n",
        "path,sex\nred-0.png,f\nblue-0.png,unknown\n",
        "path,sex\nred-1.png,f\nblue-1.png,m\n",
        "path,adult,young\nred-0.png,1,0\nblue-0.png,0,1\n",
    ],
)
def test_a_column_that_names_none_of_the_classes_is_asked_about(text, project, tmp_path):
    project.label({tmp_path / "photos/red-0.png": "vole"})
    project.label({tmp_path / "photos/blue-0.png": "unknown"})
    with pytest.raises(InputError, match="names none of"):
        project.import_labels(table(tmp_path, text))
    before, report = project.labels(), project.import_fields(table(tmp_path, text))
    assert sorted(before.values()) == ["unknown", "vole"]
    assert (project.labels(), report.fields) == (before, text.split()[0].split(",")[1:])


def test_a_table_of_ones_own_with_whole_paths_is_no_export(project, tmp_path):
    text = f"path,label,folder,taken\n{tmp_path / 'photos/red-0.png'},vole,photos,2024-05-01\n"
    project.import_labels(table(tmp_path, text))
    assert [*project.labels().values()] == ["vole"]


def test_an_unknown_header_gives_the_first_classes_and_more_of_their_kind(project, tmp_path):
    project.import_labels(table(tmp_path, "path,animal\nred-0.png,vole\n"))
    project.rename_class("vole", "field vole")
    project.import_labels(table(tmp_path, "path,animal\nred-0.png,vole\nred-1.png,stoat\n"))
    project.import_labels(table(tmp_path, "blue-0.png,hare\n"))
    project.import_labels(table(tmp_path, "path,kind\nblue-1.png,fox\n"), label_column="kind")
    assert sorted(project.labels().values()) == ["field vole", "fox", "hare", "stoat"]


@pytest.mark.parametrize("name", ["sex", "Species"])
def test_a_field_of_the_project_is_read_as_that_field(name, project, tmp_path):
    project.collection.set_field(name.lower(), {(image := tmp_path / "photos/red-0.png"): "m"})
    project.import_labels(table(tmp_path, f"path,{name}\nred-0.png,f\n"))
    assert (project.labels(), project.fields(image)[name.lower()]) == ({}, "f")
    project.import_fields(table(tmp_path, f"path,{name},label\nred-0.png,f,vole\n"))
    project.import_labels(tmp_path / "labels.csv")
    assert project.labels() == {image: "vole"}


def test_a_table_of_tags_does_not_hide_the_classes_in_another(project, tmp_path):
    (tmp_path / "photos/a.csv").write_text("file,label\nred-0.png,fox\nred-1.png,owl")
    (tmp_path / "photos/b.csv").write_text("file,tags\nred-0.png,wet;dark\nred-1.png,wet")
    report = project.import_labels(tmp_path / "photos")
    assert by_name(project.labels()) == {"red-0.png": "fox", "red-1.png": "owl"}
    assert report.tags == ["wet", "dark"]


def test_a_row_of_a_removed_image_says_so_and_labels_no_namesake(project, tmp_path):
    gone = [write_image(tmp_path / f"photos/x/{n}.png", seed=len(n)) for n in ("red-0", "lone")]
    project.rescan()
    project.remove_images(gone)
    path = table(tmp_path, "file,label\nD:/photos/x/lone.png,a\nx/red-0.png,a\nnever.png,a")
    reasons = [match.reason for match in project.exchange.preview(path).matches]
    assert ["removed" in reason for reason in reasons] == [True, True, False]


def test_a_table_of_sites_takes_work_in_proportion(tmp_path):
    def work(count):
        paths = [tmp_path / f"p{n}/1.jpg" for n in range(count)]
        path = table(tmp_path, "patient,age\n" + "".join(f"p{n},30\n" for n in range(count)))
        with Project.create(tmp_path / f"{count}.fewshot", encoder=None) as project:
            project.add_embeddings(paths, np.ones((count, 2)))
            calls = cProfile.Profile()
            assert len(calls.runcall(project.exchange.preview, path).rows) == count
            return pstats.Stats(calls).total_calls

    assert work(400) < 4.5 * work(100)


def exported_names(folder):
    return {path.name for path in folder.glob("*/**/*") if path.is_file()}


@pytest.mark.parametrize("format", ["folders", "ultralytics"])
def test_files_that_were_spoilt_after_labelling_are_not_exported(format, project, tmp_path):
    project.label(dict.fromkeys(paths := project.images(), "any"))
    whole = paths[1].read_bytes()
    paths[0].write_text("<html>403</html>")
    paths[1].write_bytes(whole[: len(whole) // 2])
    report = project.export(tmp_path / "out", format)
    assert [path for path, _ in report.skipped] == paths[:2]
    assert exported_names(tmp_path / "out") == {path.name for path in paths[2:]}
    paths[1].write_bytes(whole)
    assert project.export(tmp_path / "again", format).written == 5


def test_class_folders_give_each_web_image_a_suffix_that_loaders_know(project, tmp_path):
    names = "photo-1", "2.jpg_large", "3.jfif", "4.JPG"
    for number, name in enumerate(names):
        Image.new("RGB", (40, 40), (number * 60, 0, 0)).save(tmp_path / name, "JPEG")
    project.label({tmp_path / name: "any" for name in names})
    for _ in range(2):
        project.export(tmp_path / "out", "folders", include="labels")
        wanted = {"photo-1.jpg", "2.jpg_large.jpg", "3.jfif.jpg", "4.JPG"}
        assert exported_names(tmp_path / "out") == wanted


def test_a_resized_copy_stays_on_its_side_of_the_split(tmp_path):
    random, paths = np.random.default_rng(0), []
    for number in range(20):
        cells = Image.fromarray(random.integers(255, size=(6, 6, 3), dtype=np.uint8))
        for side in (300, 90):
            paths.append(tmp_path / f"{number}_{side}.jpg")
            cells.resize((300, 300)).resize((side, side)).save(paths[-1])
    with Project.create(tmp_path / "p.fewshot", encoder=None) as project:
        project.label(dict.fromkeys(paths, "any"))
        notes = project.export(tmp_path / "out", "ultralytics").notes
    assert "Not embedded, and so not checked for near-duplicates: 40." in notes
    train, val = (
        {path.name.split("_")[0] for path in (tmp_path / "out" / side).glob("*/*")}
        for side in ("train", "val")
    )
    assert (len(train), len(val), train & val) == (16, 4, set())


@pytest.fixture
def slides(tmp_path):
    """Ten tiles of each of ten slides, two of them the same blank. Two slides share a patient."""
    random, truth = np.random.default_rng(0), {}
    (tmp_path / "tiles").mkdir()
    for slide, tile in np.ndindex(10, 10):
        pixels = random.integers(255, size=(8, 8, 3), dtype=np.uint8) * (tile > 1)
        Image.fromarray(pixels).save(path := tmp_path / f"tiles/S{slide + 1} [x={tile}].png")
        truth[path] = "tissue" if tile > 1 else "blank"
    with Project.create(tmp_path / "p.fewshot", "pixels") as project:
        project.add_images(tmp_path / "tiles")
        project.label(truth)
        rows = (f"S{slide + 1},P{slide // 2}\n" for slide in range(10))
        project.import_fields(table(tmp_path, "".join(["slide,Patient ID\n", *rows])))
        yield project


def test_a_patient_stays_on_one_side_and_blank_tiles_do_not_join_all(slides, tmp_path):
    notes = slides.export(tmp_path / "out", "ultralytics").notes
    with (tmp_path / "out/manifest.csv").open(encoding="utf-8-sig", newline="") as file:
        sides = {(row["Patient ID"], row["file"].split("/")[0]) for row in csv.DictReader(file)}
    assert len(sides) == 5
    assert "In train: 80. In val: 20." in notes
    assert "Look-alikes that many share, and may be on both sides: 20." in notes
    store, ids = slides.store, np.flatnonzero(slides.store.catalog.labelled)
    split = trial.split(store, slides.embedder, ids, ids[:0], 0)
    trained, held = map(store.fields.column("Patient ID").of, (split.trained, split.held))
    assert held and set(held).isdisjoint(trained)


def test_a_slide_number_or_a_subject_that_repeats_the_class_binds_nothing(slides, tmp_path):
    slides.collection.set_field("slide", {path: n % 4 for n, path in enumerate(slides.images())})
    assert "In train: 80. In val: 20." in slides.export(tmp_path / "a", "ultralytics").notes
    for name in ("slide", "Patient ID"):
        slides.collection.delete_field(name)
    slides.label({path: path.name.split()[0] for path in slides.images()})
    slides.collection.set_field("subject", slides.labels())
    slides.label({slides.images()[0]: "S5"})
    assert "same “" not in " ".join(slides.export(tmp_path / "b", "ultralytics").notes)


def test_identical_files_keep_their_fields_when_all_names_gain_a_word(slides):
    before = {path.name: slides.fields(path)["slide"] for path in slides.images()}
    for number, path in enumerate(slides.images()):
        path.rename(path.with_name(f"{'cba'[number % 3]}_{path.name}"))
    slides.rescan()
    assert {path.name[2:]: slides.fields(path)["slide"] for path in slides.images()} == before


def in_val(project, target):
    project.export(target, "ultralytics")
    return [path.name for path in target.glob("val/*/*")]


def test_a_field_of_a_few_images_leaves_the_next_one_binding(slides, tmp_path):
    slides.collection.set_field("group", dict.fromkeys(slides.images()[:2], "odd"))
    names = in_val(slides, tmp_path / "out")
    assert (len(names), len({name.split()[0] for name in names})) == (20, 2)


def test_patients_with_guesses_still_fill_val(slides, tmp_path):
    slides.collection.delete_field("Patient ID")
    guessed = [path for path in slides.images() if "x=9" in path.name]
    slides.label(dict.fromkeys(guessed))
    slides.embed()
    ids = slides.store.files.find([*map(Source, guessed)])
    slides.decide(Decision(Verb.ACCEPT, ids, shown=slides.store.catalog.find_class("tissue").id))
    assert len(in_val(slides, tmp_path / "out")) == 18


def test_blank_tiles_do_not_chain_all_the_slides_of_one_class(slides, tmp_path):
    slides.collection.delete_field("Patient ID")
    number = {path: int(path.name.split()[0][1:]) for path in slides.images()}
    blanks = {path for path, name in slides.labels().items() if name == "blank"}
    slides.remove_images([path for path in blanks if number[path] > 5])
    slides.label({path: "tumour" for path in number.keys() - blanks if number[path] <= 5})
    in_val(slides, tmp_path / "out")
    assert len([*tmp_path.glob("out/val/tumour/*")]) == 8


def test_identical_files_follow_their_renamed_folders(tmp_path):
    for slide, tile in np.ndindex(4, 3):
        write_image(tmp_path / f"all/S{slide}/{tile}.png", seed=(slide + 1) * (tile == 2))
    with Project.create(tmp_path / "p.fewshot", "pixels") as project:
        project.label({p: p.parent.name for p in project.add_images(tmp_path / "all").added})
        for folder in [*tmp_path.glob("all/*")]:
            folder.rename(folder.with_name(f"{folder.name} done"))
        project.rescan()
        said = {(path.parent.name, name) for path, name in project.labels().items()}
    assert said == {(f"S{slide} done", f"S{slide}") for slide in range(4)}


def test_a_renamed_file_is_not_taken_for_its_removed_twin(tmp_path):
    twin, own = (write_image(tmp_path / f"all/{folder}/1.png") for folder in ("best", "card"))
    with Project.create(tmp_path / "p.fewshot", "pixels") as project:
        project.add_images(tmp_path / "all")
        project.remove_images(twin)
        twin.unlink()
        project.label({own: "fox"})
        new = own.rename(twin.with_name("fox_1.png"))
        project.rescan()
        assert project.labels() == {new: "fox"}


def test_a_correction_may_name_a_class_that_only_the_project_has(project, tmp_path):
    project.label({tmp_path / "photos/blue-0.png": "hare"})
    text = "file,label,verified\nred-0.png,fox,yes\nred-1.png,fox,hare\n"
    project.import_labels(table(tmp_path, text))
    assert by_name(project.labels())["red-1.png"] == "hare"


@pytest.mark.parametrize("said", ["guesses", "guesses, respelt", "guesses, verified", "the truth"])
def test_exported_guesses_that_come_back_bare_are_unverified(said, tmp_path):
    project, truth = own_project(tmp_path, classes=4, count=100, spread=3)
    with project:
        project.label(dict(list(truth.items())[::20]))
        rows = exported(project, tmp_path / "first.csv")
        sent = {path: rows[path.name]["label"] for path in project.suggestions()}
        mended, later, *_ = (path for path in sent if sent[path] != truth[path])
        sent = {path: truth[path] for path in sent} if said == "the truth" else sent
        sent[mended] = truth[mended]
        project.label(dict(list(truth.items())[1::7]) | {later: truth[later]})
        project.export(tmp_path / "second.csv")  # Its guesses are others.
        mark = (",verified", ",yes") if "verified" in said else ("", "")
        spelt = {"cow": "cattle"} if "respelt" in said else {}
        lines = (f"{path.name},{spelt.get(name, name)}{mark[1]}\n" for path, name in sent.items())
        report = project.import_labels(table(tmp_path, "".join([f"file,class{mark[0]}\n", *lines])))
        after = exported(project, tmp_path / "third.csv")
    assert after[mended.name]["status"] == "label"
    is_bare = said in ("guesses", "guesses, respelt")
    assert (report.unverified > 300) if is_bare else not report.unverified
    assert ("repeat guesses" in " ".join(report.notes)) == is_bare
    assert (after[later.name]["label"] == truth[later]) == ("verified" not in said)


def test_twins_that_are_renamed_together_stay_removed_or_labelled(tmp_path):
    twins = [write_image(tmp_path / f"all/{name}/a.png") for name in ("cat", "dog")]
    others = [write_image(each.with_name("b.png"), seed=n + 1) for n, each in enumerate(twins)]
    with Project.create(tmp_path / "p.fewshot", "pixels") as project:
        project.add_examples(tmp_path / "all")
        project.remove_images(twins[0])
        for path in (*twins, *others):
            path.rename(path.with_name(f"2024_{path.name}"))
        project.rescan()
        assert [path.parent.name == name for path, name in project.labels().items()] == [True] * 3


@pytest.mark.parametrize("checked", [slice(200), slice(200, None), slice(None)])
def test_the_end_of_a_trimmed_export_that_nobody_got_to_is_unverified(checked, tmp_path):
    project, truth = own_project(tmp_path, classes=4, count=100, spread=3)
    with project:
        project.label(dict(list(truth.items())[::20]))
        rows = exported(project, tmp_path / "first.csv").values()
        sent = {Path(row["path"]): row["label"] for row in rows}
        sent |= {path: truth[path] for path in list(sent)[checked]}
        lines = (f"{path},{name}\n" for path, name in sent.items())
        project.import_labels(table(tmp_path, "".join(["path,label\n", *lines])))
        doubted = {each.path for each in project.exchange.to_review()}
    assert doubted >= {path for path in sent if sent[path] != truth[path]}
    assert bool(doubted) == (checked != slice(None))


def test_a_small_class_keeps_its_patients_apart_beside_a_large_one_without(slides, tmp_path):
    paths = slides.images()
    tumours = [path for path in paths if "x=9" in path.name or "x=8" in path.name][:16]
    slides.label(dict.fromkeys(paths, "normal") | dict.fromkeys(tumours, "tumour"))
    patients = dict.fromkeys(paths, "control") | {each: each.name.split()[0] for each in tumours}
    slides.collection.set_field("Patient ID", patients)
    assert "same “Patient ID”" in " ".join(slides.export(tmp_path / "out", "ultralytics").notes)
