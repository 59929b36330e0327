import os

import pytest

from fewshot_studio.errors import InputError
from fewshot_studio.images import class_folders, find_files
from tests.support import needs_links


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def found(folder):
    return [path.relative_to(folder).as_posix() for path in find_files([folder])]


def test_litter_and_companions_are_ignored_but_videos_are_passed_on(tmp_path):
    wanted = [".hidden.jpg", "a.jpg", "b/c.JPG", "clip.mp4", "scan"]
    make(tmp_path, *wanted, "._a.jpg", ".DS_Store", "Thumbs.db", "__MACOSX/a.jpg", "@eaDir/a.jpg")
    make(tmp_path, ".git/x", "a.jpg.xmp", "labels.CSV", "p.fewshot", "p.fewshot-wal")
    assert found(tmp_path) == wanted
    assert list(class_folders(tmp_path)) == ["b"]
    assert list(find_files(tmp_path.glob("*_a.jpg"))) == []


def test_files_that_are_still_on_their_way_are_ignored_unless_named(tmp_path):
    wanted = [".a.b.jpg", "1.2.840.123456", "car.part.jpg", "rescued.tmp", "v1.20.part"]
    make(tmp_path, *wanted, ".a.jpg.Ab12Cd", "a.JPG.part", "a.heic.crdownload", "a.jpg.filepart")
    make(tmp_path, ".syncthing.a.jpg.tmp")
    assert found(tmp_path) == wanted
    assert list(find_files([tmp_path / "a.JPG.part"])) == [tmp_path / "a.JPG.part"]


@needs_links
def test_a_linked_image_belongs_to_the_links_folder(tmp_path):
    make(tmp_path, "store/1.jpg", "classes/fox/2.jpg")
    (tmp_path / "classes/fox/1.jpg").symlink_to(tmp_path / "store/1.jpg")
    (tmp_path / "classes/deer").symlink_to(tmp_path / "store")
    assert found(tmp_path / "classes") == ["deer/1.jpg", "fox/1.jpg", "fox/2.jpg"]


@needs_links
def test_loops_end_without_wandering_into_other_classes(tmp_path):
    make(tmp_path, "fox/1.jpg", "deer/2.jpg")
    (tmp_path / "fox/up").symlink_to("..")
    (tmp_path / "fox/here").symlink_to(".")
    (tmp_path / "fox/self").symlink_to("self")
    os.mkfifo(tmp_path / "fox/pipe.jpg")
    assert found(tmp_path / "fox") == ["1.jpg", "self"]
    (tmp_path / "fox/deer").symlink_to("../deer")
    (tmp_path / "deer/fox").symlink_to("../fox")
    assert found(tmp_path) == ["deer/2.jpg", "fox/1.jpg", "fox/self"]


def test_a_folder_that_vanishes_is_reported_and_the_walk_goes_on(tmp_path):
    make(tmp_path, "a.jpg", "c.jpg")
    (tmp_path / "b").mkdir()
    errors = []
    walk = find_files([tmp_path], lambda path, reason: errors.append(path.name))
    next(walk)
    (tmp_path / "b").rmdir()
    assert [path.name for path in walk] == ["c.jpg"]
    assert errors == ["b"]
    with pytest.raises(InputError, match="Cannot read the folder"):
        class_folders(tmp_path / "b")
