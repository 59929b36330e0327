"""Copies, removed duplicates and crops, when files are renamed and moved."""

import csv
import json
import shutil

import pytest

from fewshot_studio import Project
from fewshot_studio.cli.sort import sort
from tests.support import write_image


@pytest.fixture
def photos(tmp_path):
    colours = ["red", "blue", "green"]
    return [write_image(tmp_path / f"all/card/{n}.png", each, n) for n, each in enumerate(colours)]


@pytest.fixture
def project(tmp_path, photos):
    with Project.create(tmp_path / "p.fewshot", encoder="pixels") as project:
        project.add_images(tmp_path / "all")
        project.label(dict.fromkeys(photos, "fox"))
        yield project


def test_a_removed_duplicate_does_not_take_the_file_of_the_one_that_was_kept(project, tmp_path):
    copy = shutil.copytree(tmp_path / "all/card", tmp_path / "all/copy")
    project.remove_images(project.rescan().added)
    shutil.rmtree(copy)
    site = (tmp_path / "all/card").rename(tmp_path / "all/site")
    project.rescan()
    assert project.labels() == dict.fromkeys(site.iterdir(), "fox")


def test_exported_copies_stay_out_when_their_originals_are_renamed(project, photos, tmp_path):
    project.export(tmp_path / "all/sorted", "folders")
    renamed = [each.rename(each.with_name(f"trip {each.name}")) for each in photos]
    for look in (project.embed, project.rescan):
        look()
        assert sorted(project.images()) == sorted(project.labels()) == renamed


def test_a_picture_that_takes_anothers_name_gets_none_of_its_boxes(project, photos, tmp_path):
    box = {"category": "1", "conf": 0.9, "bbox": [0, 0, 0.5, 0.5]}
    found = {"images": [{"file": str(photos[0]), "detections": [box]}]}
    (tmp_path / "boxes.json").write_text(json.dumps(found))
    project.import_labels(tmp_path / "boxes.json", suggestions=True)
    photos[0].rename(tmp_path / "aside")
    photos[1].rename(photos[0])
    (tmp_path / "aside").rename(photos[1])
    project.embed()
    assert [each.name[:6] for each in project.images() if "#" in each.name] == ["1.png#"]


def test_an_example_that_was_put_back_among_the_images_teaches_no_more(tmp_path, photos):
    examples, images = tmp_path / "examples", photos[0].parent
    wrong, *others = (
        write_image(examples / f"{c}/{n}.png", c, n)
        for n, c in enumerate(["red", "red", "blue"], 5)
    )

    def statuses(run, rows):
        lines = [f"{path},{'red' if path.stem < '7' else 'blue'}" for path in rows]
        (examples / "labels.csv").write_text("\n".join(["path,label", *lines]))
        sort(examples, images, tmp_path / run, encoder="pixels", project=tmp_path / "p.fewshot")
        with (tmp_path / run).open() as file:
            return {row["path"]: row["status"] for row in csv.DictReader(file)}

    statuses("first.csv", [wrong, *others])
    moved = wrong.rename(images / wrong.name)
    found = statuses("second.csv", others)
    assert found[str(moved)] == "suggestion"


def test_the_examples_of_a_folder_that_was_renamed_and_read_again_stay(tmp_path, photos):
    images, file = tmp_path / "all", tmp_path / "p.fewshot"
    for run, (folder, seed) in enumerate([("examples", 5), ("first", None), ("examples", 7)]):
        if seed is None:
            (images / "examples").rename(images / folder)
        for n, colour in enumerate(["red", "blue"] if seed else [], seed or 0):
            write_image(images / folder / colour / f"{n}.png", colour, n)
        sort(images / folder, images, tmp_path / f"{run}.csv", encoder="pixels", project=file)
    with Project.open(file) as project:
        assert len(project.labels()) == 4


def test_an_export_takes_the_place_of_deleted_originals_beside_removed_copies(project, tmp_path):
    backup = shutil.copytree(tmp_path / "all/card", tmp_path / "backup")
    project.remove_images(project.add_images(backup).added)
    project.export(tmp_path / "all/sorted", "folders")
    shutil.rmtree(tmp_path / "all/card")
    project.add_images(tmp_path / "all")
    assert {path.parent.name for path in project.labels()} == {"fox"}


def test_a_project_on_a_received_export_is_not_doubled_by_its_own(project, tmp_path):
    project.export(tmp_path / "work/received", "folders")
    shutil.rmtree(tmp_path / "all")
    with Project.create(tmp_path / "theirs.fewshot", encoder="pixels") as theirs:
        theirs.label(dict.fromkeys(theirs.add_images(tmp_path / "work").added, "hare"))
        theirs.export(tmp_path / "work/sorted", "folders")
        assert (len(theirs.images()), theirs.rescan().added) == (3, [])


def test_a_received_export_is_added_whole_beside_copies_of_its_pictures(project, photos, tmp_path):
    project.export(tmp_path / "received", "folders")
    examples = (tmp_path / "all").rename(tmp_path / "examples")
    with Project.create(tmp_path / "theirs.fewshot", encoder="pixels") as theirs:
        theirs.add_images(examples)
        assert len(theirs.add_images(tmp_path / "received").added) == 3


def test_a_removed_image_does_not_return_as_its_copy_after_a_move(project, tmp_path):
    project.export(tmp_path / "all/sorted", "folders")
    project.add_images(moved := (tmp_path / "all").rename(tmp_path / "moved"))
    project.remove_images([moved / "card/0.png"])
    assert project.rescan().added == []


def test_an_export_among_the_images_stays_out_after_all_has_moved(project, tmp_path):
    project.export(tmp_path / "images/sorted", "folders")
    project.add_images((tmp_path / "all").rename(tmp_path / "moved"))
    assert project.add_images(tmp_path / "images").added == []


def test_an_added_export_stays_out_when_the_originals_folder_is_renamed(project, tmp_path):
    project.export(tmp_path / "sorted", "folders")
    project.add_images(tmp_path / "sorted")
    (tmp_path / "all/card").rename(tmp_path / "all/site")
    assert [project.rescan().added for _ in range(2)] == [[], []]
