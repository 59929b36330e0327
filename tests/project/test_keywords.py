"""XMP keywords stay with their pictures, and say what the project says now."""

import re
import shutil

import pytest
from PIL import Image

from fewshot_studio import Project
from tests.support import write_image


@pytest.fixture
def photos(tmp_path):
    colours = ["red", "blue", "green", "red", "blue"]
    return [write_image(tmp_path / f"photos/{n}.png", each, n) for n, each in enumerate(colours)]


@pytest.fixture
def project(tmp_path, photos):
    with Project.create(tmp_path / "p.fewshot", encoder="pixels") as project:
        project.add_images(tmp_path / "photos")
        project.label(dict(zip(photos, ["ant", "bee", "cat", "dog"], strict=False)))
        project.embed()
        project.export(tmp_path / "out", "xmp", include="labels")
        yield project


def read_elsewhere(tmp_path, adds=True):
    with Project.create(tmp_path / "other.fewshot", encoder="pixels") as other:
        if adds:
            other.add_images(tmp_path / "photos")
        other.import_labels(tmp_path / "photos")
        return {path.stem: label for path, label in other.labels().items()}


def test_they_follow_a_photo_that_is_renamed_with_its_sidecar(project, tmp_path):
    for ending in ("", ".xmp"):
        (tmp_path / f"photos/1.png{ending}").rename(tmp_path / f"photos/new.png{ending}")
    assert read_elsewhere(tmp_path)["new"] == "bee"
    project.rescan()
    project.label({tmp_path / "photos/new.png": "wasp"})
    project.export(tmp_path / "again", "xmp", include="labels")
    assert ">bee<" not in (tmp_path / "photos/new.png.xmp").read_text()


@pytest.mark.parametrize("adds", [True, False])
def test_renumbered_photos_take_no_class_from_each_others_sidecars(project, photos, tmp_path, adds):
    photos[1].replace(photos[0])
    photos[2].replace(photos[1])
    Image.open(photos[3]).resize((18, 18)).save(photos[3])
    found = read_elsewhere(tmp_path, adds)
    assert found.pop("3") == "dog"
    assert found.items() <= {"0": "bee", "1": "cat"}.items()


def test_an_export_of_labels_only_withdraws_one_that_was_taken_back(project, photos, tmp_path):
    project.mark_no_class(photos[0])
    project.export(tmp_path / "again", "xmp", include="labels")
    assert read_elsewhere(tmp_path) == {"1": "bee", "2": "cat", "3": "dog"}
    assert not (tmp_path / "photos/4.png.xmp").exists()


def test_a_retouched_photo_keeps_its_class_beside_its_original(project, photos, tmp_path):
    shutil.copy(photos[0], tmp_path / "photos/original.png")
    Image.open(photos[0]).save(photos[0], compress_level=0)
    assert read_elsewhere(tmp_path)["0"] == "ant"


def test_a_deleted_partners_keyword_leaves_the_shared_sidecar(project, photos, tmp_path):
    shared = (tmp_path / "photos/0.png.xmp").rename(tmp_path / "photos/0.xmp")
    partner = write_image(tmp_path / "photos/0.tif", "green", 9)
    photos[0].unlink()
    project.rescan()
    project.label({partner: "wasp"})
    project.export(tmp_path / "again", "xmp", include="labels")
    assert (">ant<" in shared.read_text(), ">wasp<" in shared.read_text()) == (False, True)


def test_a_keyword_that_was_corrected_is_a_label(project, photos, tmp_path):
    file = tmp_path / "photos/1.png.xmp"
    file.write_text(re.sub("(label[|/])bee", r"\1cat", file.read_text()))
    report = project.import_labels(tmp_path / "photos")
    assert (project.labels()[photos[1]], report.unverified) == ("cat", 0)
