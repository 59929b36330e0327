"""A detector's boxes, through edited photos, second runs and other people's hands."""

import json
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

from fewshot_studio import Project
from fewshot_studio.errors import InputError
from fewshot_studio.images import Source, load_image
from tests.images.test_likeness import scene

BOXES = {"fox": (0.05, 0.1, 0.2, 0.3), "hare": (0.5, 0.55, 0.3, 0.2)}


def detections(tmp_path, boxes, photos):
    found = [{"category": "1", "conf": 0.9, "bbox": list(box)} for box in boxes]
    images = [{"file": str(photo), "detections": found} for photo in photos]
    (file := tmp_path / "boxes.json").write_text(json.dumps({"images": images}))
    return file


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "photos").mkdir()
    scene().save(path := tmp_path / "photos/a.png")
    return path


@pytest.fixture
def project(tmp_path, photo):
    with Project.create(tmp_path / "p.fewshot", encoder="pixels") as project:
        project.import_labels(detections(tmp_path, BOXES.values(), [photo]))
        project.label({Source(photo, box).address: name for name, box in BOXES.items()})
        yield project


def pixels(project):
    there = {path: name for path, name in project.labels().items() if "replaced" not in path.name}
    return {name: load_image(Source.parse(path)) for path, name in there.items()}


def differ(a, b):
    return np.abs(np.subtract(*(each.resize((16, 16)) for each in (a, b)), dtype=float)).mean()


@pytest.mark.parametrize("turn", Image.Transpose)
def test_boxes_turn_with_their_photo(project, photo, turn):
    before = pixels(project)
    scene().transpose(turn).save(photo)
    project.rescan()
    after = pixels(project)
    assert max(differ(before[name].transpose(turn), after[name]) for name in BOXES) < 1


def test_a_cropped_photo_keeps_the_boxes_that_it_still_shows(project, photo):
    before = pixels(project)
    scene().crop((120, 60, 470, 350)).save(photo)
    assert len(project.rescan().missing) == 1
    assert differ(before["hare"], pixels(project)["hare"]) < 3
    assert sorted(project.labels().values()) == ["fox", "hare"]


def test_an_export_from_before_a_turn_adds_no_box_in_the_old_place(project, photo, tmp_path):
    project.export(tmp_path / "old.csv")
    scene().transpose(Image.Transpose.ROTATE_90).save(photo)
    assert len(project.import_labels(tmp_path / "old.csv").skipped) == 0
    assert len(project.images()) == 2


@pytest.mark.parametrize("has_hashes", [False, True])
def test_a_table_from_before_a_half_turn_finds_boxes_that_changed_places(
    tmp_path, photo, has_hashes
):
    boxes = {"fox": (0.1, 0.3, 0.3, 0.4), "hare": (0.61, 0.31, 0.3, 0.4)}
    rows = "".join(f'"{Source(photo, box).address}",{name}\n' for name, box in boxes.items())
    (table := tmp_path / "t.csv").write_text(f"path,label\n{rows}")
    with Project.create(tmp_path / "p.fewshot", encoder="pixels") as project:
        project.import_labels(table)
        if has_hashes:
            project.export(table := tmp_path / "export.csv")
        scene().transpose(Image.Transpose.ROTATE_180).save(photo)
        project.rescan()
        turned = project.labels()
        table.write_text(table.read_text().replace("hare", "stoat", 1))
        project.import_labels(table)
        assert project.labels() == {p: name.replace("hare", "stoat") for p, name in turned.items()}


def test_a_colleagues_box_beside_mine_does_not_relabel_it(project, photo, tmp_path):
    mine, cub = project.labels(), Source(photo, (0.07, 0.12, 0.2, 0.3))
    with Project.create(tmp_path / "theirs.fewshot", encoder="pixels") as theirs:
        theirs.import_labels(detections(tmp_path, [cub.crop], [photo]))
        theirs.label({cub.address: "cub"})
        theirs.export(tmp_path / "theirs.csv")
    project.import_labels(tmp_path / "theirs.csv")
    assert project.labels() == mine | {cub.address: "cub"}


def test_a_box_on_an_exported_drawing_does_not_relabel_its_image(project, tmp_path):
    mine = project.labels()
    project.export(tmp_path / "out", "folders")
    box = Source(tmp_path / "out/fox/a.png", BOXES["hare"]).address
    (tmp_path / "t.csv").write_text(f'path,label\n"{box}",ear\n')
    project.import_labels(tmp_path / "t.csv")
    assert project.labels() == mine | {box: "ear"}


def test_a_second_run_on_a_moved_folder_adds_nothing(project, photo, tmp_path):
    moved = photo.parent.rename(tmp_path / "moved") / photo.name
    project.import_labels(detections(tmp_path, [(0.051, 0.1, 0.2, 0.302)], [moved]))
    assert project.labels() == {Source(moved, box).address: name for name, box in BOXES.items()}
    assert len(project.images()) == 2


def test_a_second_run_adds_only_the_things_that_the_first_missed(project, photo, tmp_path):
    labels, cub = project.labels(), (0.07, 0.12, 0.2, 0.3)
    boxes = [cub, (0.051, 0.1, 0.2, 0.302), (0.49, 0.55, 0.3, 0.21)]
    report = project.import_labels(detections(tmp_path, boxes, [photo]))
    assert report.added == [Source(photo, cub).address]
    assert "New to the project: 1 crop." in report.notes
    assert project.labels() == labels


@pytest.mark.parametrize("suggestions", [False, True])
def test_a_false_box_stays_removed(project, photo, tmp_path, suggestions):
    project.remove_images([Source(photo, BOXES["fox"]).address])
    boxes = [(0.051, 0.1, 0.2, 0.3), BOXES["hare"]]
    project.import_labels(detections(tmp_path, boxes, [photo]), suggestions=suggestions)
    assert project.images() == [Source(photo, BOXES["hare"]).address]


@pytest.mark.parametrize(("format", "name"), [("csv", "back.csv"), ("folders", "back")])
def test_a_colleague_with_only_the_crops_corrects_the_boxes(project, photo, tmp_path, format, name):
    project.export(tmp_path / "theirs", "folders")
    photo.rename(away := tmp_path / "away")
    with Project.create(tmp_path / "theirs.fewshot", encoder="pixels") as theirs:
        theirs.import_labels(tmp_path / "theirs")
        theirs.label({tmp_path / "theirs/fox/a.png": "wolf"})
        theirs.export(tmp_path / name, format)
    away.rename(photo)
    shutil.rmtree(tmp_path / "theirs")
    assert not project.import_labels(tmp_path / name).added
    assert project.labels()[Source(photo, BOXES["fox"]).address] == "wolf"


def test_a_crop_that_was_renamed_on_its_way_to_another_class_is_known(project, tmp_path):
    project.export(out := tmp_path / "out", "folders")
    (out / "fox/a.png").rename(out / "hare/a (2).png")
    assert not project.import_labels(out).added
    assert [*project.labels().values()] == ["hare", "hare"]


def test_a_top_up_names_the_files_of_removed_images(project, photo, tmp_path):
    project.export(tmp_path / "out", "folders")
    project.remove_images([Source(photo, BOXES["fox"]).address])
    notes = project.export(tmp_path / "out", "folders").notes
    assert "1 file, such as fox/a.png" in " ".join(notes)


@pytest.mark.parametrize("format", ["label-studio", "fiftyone"])
def test_an_export_that_can_point_at_nothing_is_refused(project, tmp_path, format):
    with pytest.raises(InputError, match="Export a folder"):
        project.export(tmp_path / "out.json", format)
    assert not (tmp_path / "out.json").exists()


def test_a_herds_boxes_join_their_burst_at_once(tmp_path):
    (tmp_path / "card").mkdir()
    exif, photos = Image.Exif(), [tmp_path / f"card/{n}.jpg" for n in range(3)]
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2020:03:01 10:00:00"
    for seed, photo in enumerate(photos):
        scene(seed).save(photo, exif=exif)
    with Project.create(tmp_path / "herd.fewshot", encoder="pixels") as project:
        project.add_images(tmp_path / "card")
        project.set_units(gap=60)
        herd = [(n / 5, 0.4, 0.15, 0.2) for n in range(5)]
        report = project.import_labels(detections(tmp_path, herd, photos))
        assert [len(unit) for unit in project.units()] == [18]
        assert "3 whole images" in " ".join(report.notes)
        assert sorted(project.collection.find("not is:crop")) == photos


def test_a_colleagues_correction_reaches_a_box_that_is_all_but_mine(project, photo, tmp_path):
    box = Source(photo, (0.501, 0.55, 0.3, 0.2))
    with Project.create(tmp_path / "theirs.fewshot", encoder="pixels") as theirs:
        theirs.import_labels(detections(tmp_path, [box.crop], [photo]))
        theirs.label({box.address: "stoat"})
        theirs.export(tmp_path / "theirs.csv")
    project.import_labels(tmp_path / "theirs.csv")
    assert sorted(project.labels().values()) == ["fox", "stoat"]
