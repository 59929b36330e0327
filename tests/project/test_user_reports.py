"""Faults that people have reported in other labelling tools, each through the whole project.

The rest of the list is tested where it lies:

- sideways, 16-bit, transparent and MPO files, in detail: tests/images
- a file that fails in a batch, a GPU out of memory: tests/encoders/test_pretrained.py
- a moved folder: tests/project/test_files.py
- classes of very different sizes: tests/methods/test_contract.py
- an image of no known class: tests/gui/test_assist.py
- a renamed class, in the window: tests/gui/test_labelling.py
- a missing Qt library: tests/cli/test_sort.py
"""

import csv
import os
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image, ImageDraw

from fewshot_studio import Project
from fewshot_studio.errors import Cancelled
from fewshot_studio.project.library import scans
from tests.support import needs_links, write_class_folders, write_image


@pytest.fixture
def project(tmp_path):
    with Project.create(tmp_path / "p.fewshot", "pixels", keep_backups=False) as project:
        yield project


def test_a_messy_folder_embeds_each_file_as_it_looks(project, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    ramp = np.add.outer(np.arange(48) * 4, np.arange(64)).astype(np.uint8)
    plain = Image.fromarray(ramp)
    plain.save(folder / "plain.png")
    (turn := Image.Exif())[0x0112] = 6
    plain.transpose(Image.Transpose.ROTATE_90).save(folder / "sideways.jpg", exif=turn, quality=98)
    Image.fromarray(ramp.astype(np.uint16) * 257).save(folder / "deep.tif")
    frames = [plain.convert("RGB"), plain.convert("RGB").rotate(180)]
    frames[0].save(folder / "DJI.JPG", "MPO", save_all=True, append_images=frames[1:], quality=98)
    for name, box in (("left", (0, 0, 20, 40)), ("right", (40, 0, 60, 40))):
        drawing = Image.new("RGBA", (64, 48))
        ImageDraw.Draw(drawing).rectangle(box, (0, 0, 0, 255))
        drawing.save(folder / f"{name}.png")
    (folder / "._plain.png").write_bytes(b"\x00\x05\x16\x07")
    (folder / "cut.jpg").write_bytes((folder / "sideways.jpg").read_bytes()[:700])

    report = project.add_images(folder)
    assert [(path.name, "truncated" in why.lower()) for path, why in report.skipped] == [
        ("cut.jpg", True)
    ]
    project.embed()
    vectors = {p.stem: v / np.linalg.norm(v) for p, v in zip(*project.embeddings(), strict=True)}
    assert len(vectors) == 6
    for name in ("sideways", "deep", "DJI"):
        assert np.linalg.norm(vectors[name] - vectors["plain"]) < 0.02, name
    assert np.linalg.norm(vectors["left"] - vectors["right"]) > 0.3


@needs_links
def test_a_linked_example_takes_the_class_of_the_links_folder(project, tmp_path):
    truth = write_class_folders(tmp_path / "examples")
    (link := tmp_path / "examples/blue/link.png").symlink_to(tmp_path / "examples/red/0.png")
    project.add_examples(tmp_path / "examples")
    assert project.labels() == {**truth, link: "blue"}


def test_labels_keep_their_class_through_new_keys_names_and_a_restart(project, tmp_path):
    truth = write_class_folders(tmp_path / "examples")
    project.add_examples(tmp_path / "examples")
    project.add_images(unlabelled := write_image(tmp_path / "new.png", "blue", seed=9))
    project.embed()
    assert project.suggestions()[unlabelled].label == "blue"
    project.add_class("aardvark")
    project.set_class_key("red", "1")
    project.rename_class("blue", "zebra")
    expected = {path: colour.replace("blue", "zebra") for path, colour in truth.items()}
    assert project.suggestions()[unlabelled].label == "zebra"
    project.close()
    with Project.open(project.path) as again:
        assert again.labels() == expected


def test_awkward_names_are_exported_three_times_and_nothing_is_lost(project, tmp_path):
    given = {"a/1.jpg": "a/b", "b/1.jpg": "a/b", "c/1.jpg": "x: y", "d/1.jpg": "a_b"}
    labels = {write_image(tmp_path / f, seed=n): c for n, (f, c) in enumerate(given.items())}
    project.label(labels)
    theirs = write_image(tmp_path / "out/a_b/1.jpg", seed=9)
    before = theirs.read_bytes()
    for _ in range(3):
        project.export(tmp_path / "out", "folders")
    with (tmp_path / "out/manifest.csv").open(encoding="utf-8") as file:
        found = {
            (tmp_path / "out" / r["file"]).read_bytes(): r["label"] for r in csv.DictReader(file)
        }
    assert found == {path.read_bytes(): name for path, name in labels.items()}
    assert (theirs.read_bytes(), len(list(tmp_path.glob("out/*/*")))) == (before, 5)
    assert len(list(tmp_path.glob("out/*/"))) == 3


def test_a_drop_of_many_photos_is_queued_without_a_look_at_them(project, tmp_path, monkeypatch):
    """What the window does for a drop. A worker does the rest, and shows images as it goes."""
    paths = [write_image(tmp_path / f"in/{n}.png", seed=n, size=(4, 4)) for n in range(200)]
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", None)
        patch.setattr(os, "stat", Mock(wraps=os.stat))
        scans.enqueue(project.store, [(path, None) for path in paths * 65])
        assert os.stat.call_count < 10
    assert project.images() == []
    seen = []

    def look(progress):
        if progress.stage == "Adding images":
            seen.append(len(project.images()))
            raise Cancelled

    with pytest.raises(Cancelled):
        scans.run_queued(project.store, look)
    assert 0 < seen[0] < 200


def test_one_unmatched_row_is_listed_and_the_rest_import(project, tmp_path):
    paths = [write_image(tmp_path / f"in/{n}.png", seed=n) for n in range(2)]
    project.add_images(paths)
    tags = (f'<image id="{n}" name="{n}.png"><tag label="fox"/></image>' for n in (0, 7, 1))
    (tmp_path / "annotations.xml").write_text(f"<annotations>{''.join(tags)}</annotations>")
    report = project.import_labels(tmp_path / "annotations.xml")
    assert report.skipped == [("image 7 (7.png)", "No image has this name.")]
    assert project.labels() == dict.fromkeys(paths, "fox")
