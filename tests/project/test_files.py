"""The project follows its files as people move, rename, edit and delete them."""

import cProfile
import os
import pstats
import shutil
import sys
import time

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from fewshot_studio import Project
from fewshot_studio.encoders.machines import Machine
from fewshot_studio.errors import Cancelled, InputError
from fewshot_studio.images import Source, likeness, load_image
from fewshot_studio.images.thumbnails import TILE, thumbnail
from fewshot_studio.progress import ignore_progress
from fewshot_studio.project.library import scans
from fewshot_studio.project.library.sightings import VIDEO
from tests.collection.support import card
from tests.support import needs_links, write_class_folders, write_image


@pytest.fixture
def photos(tmp_path):
    return tmp_path / "work/photos"


@pytest.fixture
def project(tmp_path, photos):
    """Embedded, with `photos/<colour>/<n>.png` each labelled "<colour> <n>"."""
    truth = write_class_folders(photos)
    with Project.create(tmp_path / "work/p.fewshot", "pixels", keep_backups=False) as project:
        project.add_images(photos)
        project.label({path: f"{colour} {path.stem}" for path, colour in truth.items()})
        project.embed()
        yield project


def by_content(project):
    return {path.read_bytes(): label for path, label in project.labels().items()}


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_project_moves_with_its_images_and_then_alone(transfer, project, tmp_path):
    before = by_content(project)
    project.close()
    transfer(tmp_path / "work", tmp_path / "new/place")
    with Project.open(tmp_path / "new/place/p.fewshot") as moved:
        assert all(path.is_relative_to(tmp_path / "new") for path in moved.images())
        assert (by_content(moved), moved.embed().embedded) == (before, 0)
        new = write_image(tmp_path / "new/place/photos/new.png", seed=9)
        assert moved.rescan().added == [new]
    with Project.open(shutil.move(moved.path, tmp_path / "alone.fewshot")) as alone:
        assert (by_content(alone), alone.rescan().missing) == (before, [])


def test_images_that_were_missing_are_found_after_a_move_together(project, photos, tmp_path):
    before = by_content(project)
    photos.rename(tmp_path / "unplugged")
    assert len(project.rescan().missing) == 6
    project.close()
    (tmp_path / "unplugged").rename(photos)
    (tmp_path / "work").rename(tmp_path / "later")
    with Project.open(tmp_path / "later/p.fewshot") as moved:
        assert (moved.rescan().missing, moved.skipped(), by_content(moved)) == ([], [], before)


def test_a_moved_folder_keeps_its_labels_and_is_relinked_by_content(project, photos, tmp_path):
    before, labels = by_content(project), project.labels()
    photos.rename(moved := tmp_path / "moved")
    (moved / "red/0.png").rename(moved / "renamed.png")
    assert project.rescan().missing == list(labels)
    assert (project.labels(), len(project.skipped())) == (labels, 6)
    report = project.add_images([moved / "renamed.png", moved / "renamed.png", moved])
    assert (len(report.relinked), report.added, project.skipped()) == (6, [], [])
    assert (by_content(project), project.embed().embedded) == (before, 0)


def test_identical_files_share_an_embedding_and_relink_each_to_its_own(project, photos, tmp_path):
    twins = {shutil.copy(photos / "red/0.png", photos / f"{c}/x.png"): c for c in ("blue", "green")}
    project.label(twins)
    assert (project.embed().embedded, len(project.embeddings()[0])) == (0, 8)
    photos.rename(moved := tmp_path / "moved")
    project.add_images(moved)
    names = ("blue/x.png", "green/x.png", "red/0.png")
    assert [project.labels()[moved / name] for name in names] == ["blue", "green", "red 0"]


def test_crops_are_relinked_with_their_file(project, photos, tmp_path):
    project.label({f"{photos}/red/0.png#xywh=0.0,0.0,0.5,0.5": "corner"})
    photos.rename(moved := tmp_path / "moved")
    assert project.add_images(moved).added == []
    assert project.labels()[moved / "red/0.png#xywh=0.0,0.0,0.5,0.5"] == "corner"


@pytest.mark.parametrize("notice", ["rescan", "add again", "embed, then rescan"])
@pytest.mark.parametrize(
    "renames",
    [
        ["0 2", "1 0", "2 1"],  # swapped
        ["1 2", "0 1"],  # numbered up
        ["0 -1", "1 0"],  # numbered down
        ["1 2", "0 1", "new 0"],  # a new photo takes the first number
    ],
)
def test_labels_follow_pictures_that_take_each_others_names(renames, notice, project, photos):
    before = by_content(project)
    for rename in renames:
        old, new = (photos / f"red/{name}.png" for name in rename.split())
        (write_image(old, seed=9) if old.stem == "new" else old).rename(new)
    if notice.startswith("embed"):
        project.embed()
    report = project.add_images(photos) if notice == "add again" else project.rescan()
    assert (by_content(project), report.missing, project.skipped()) == (before, [], [])
    assert sorted(project.images()) == sorted(photos.glob("*/*"))
    assert project.embed().embedded == (len(project.images()) - 6) * ("embed" not in notice)


def test_a_picture_that_another_overwrote_is_missing_and_lends_no_label(project, photos):
    (photos / "red/1.png").replace(photos / "red/0.png")
    [missing] = project.rescan().missing
    assert (project.labels()[photos / "red/0.png"], project.labels()[missing]) == ("red 1", "red 0")


def test_a_retouched_file_keeps_its_label_and_is_embedded_again(project, photos):
    labels, (paths, before) = project.labels(), project.embeddings()
    brighten(edited := photos / "red/0.png")
    os.utime(photos / "red/1.png", (1, 1))
    assert project.embed().embedded == 1
    differs = (project.embeddings()[1] != before).any(axis=1)
    assert ([paths[n] for n in np.flatnonzero(differs)], project.labels()) == ([edited], labels)
    original = shutil.copy(edited, photos / "original.png")
    brighten(edited)
    report = project.rescan()
    assert (report.changed, report.added, project.labels()) == ([edited], [original], labels)


def brighten(path):
    with Image.open(path) as image:
        ImageEnhance.Brightness(image).enhance(0.9).save(path)


@pytest.mark.parametrize("notice", ["rescan", "embed", "add_images"])
def test_a_different_picture_under_an_old_name_starts_unlabelled(notice, project, photos, tmp_path):
    before = by_content(project)
    project.label({f"{photos}/red/0.png#xywh=0.0,0.0,0.5,0.5": "corner"})
    old = shutil.copy(name := photos / "red/0.png", tmp_path / "archive.png")
    write_image(name, seed=9)
    getattr(project, notice)(*[photos] * (notice == "add_images"))
    assert name in project.images()
    assert not any(
        path.name.startswith("0.png") for path in project.labels() if "red" in path.parts
    )
    assert len(project.add_images(old).relinked) == 2
    labels = project.labels()
    assert (labels[old], len(labels), project.skipped()) == ("red 0", len(before) + 1, [])


def test_a_replaced_picture_of_which_nothing_was_said_just_goes(project, photos):
    project.add_images(path := write_image(photos / "card.png", seed=8))
    write_image(path, seed=9)
    report = project.rescan()
    assert (report.added, report.missing, len(project.images())) == ([path], [], 7)


def test_a_label_given_by_path_goes_to_the_picture_that_is_there_now(project, photos):
    write_image(path := photos / "red/0.png", seed=9)
    project.label({path: "new"})
    [old] = project.rescan().missing
    assert (project.labels()[path], project.labels()[old]) == ("new", "red 0")


def test_whatever_is_said_by_path_goes_to_the_picture_that_is_there_now(project, photos):
    paths = sorted(project.images())[:3]
    for number, path in enumerate(paths):
        write_image(path, "red", 50 + number, size=(64, 30))
    project.tag("wet", {paths[0]: True})
    project.note(paths[1], "new")
    project.remove_images(paths[2])
    project.rescan()
    assert ([*project.tags()], [*project.collection.notes()]) == ([paths[0]], [paths[1]])
    assert (len(project.labels()), paths[2] in project.images()) == (6, False)


def test_adding_a_moved_folder_brings_back_no_removed_image(project, photos, tmp_path):
    project.remove_images(photos / "red/0.png")
    assert project.add_images(moved := photos.rename(tmp_path / "moved")).added == []
    assert len(project.images()) == 5
    assert project.add_images(moved).added == [moved / "red/0.png"]


def test_a_restored_backup_follows_a_picture_that_was_retouched_since(project, photos, tmp_path):
    project.store.back_up()
    with Image.open(path := photos / "red/0.png") as image:
        ImageEnhance.Brightness(image).enhance(0.95).save(path)
    [backup] = project.backup_folder.glob("*.fewshot")
    with Project.open(shutil.copy(backup, tmp_path / "restored.fewshot")) as restored:
        assert (restored.rescan().changed, restored.labels()[path]) == ([path], "red 0")


def test_a_copy_and_its_deleted_original_join_their_notes_and_keep_undo(project, photos):
    project.add_images(copy := shutil.copy(original := photos / "red/0.png", photos / "copy.png"))
    project.tag("wet", {original: True})
    for path, text in ((copy, "first"), (original, "second"), (copy, "second"), (copy, "third")):
        project.note(path, text)
    project.undo()
    original.unlink()
    project.rescan()
    assert (project.collection.notes(), project.tags()) == ({copy: "second"}, {copy: {"wet"}})
    assert (project.redo(), project.collection.notes()) == ("Write note", {copy: "third"})
    project.undo(), project.undo(), project.undo()
    assert project.collection.notes() == {copy: "first"}


def test_a_deleted_copy_on_which_a_note_was_cleared_leaves_the_originals(project, photos):
    project.add_images(copy := shutil.copy(original := photos / "red/0.png", photos / "copy.png"))
    for path, text in ((original, "collar"), (copy, "slip"), (copy, None)):
        project.note(path, text)
    copy.unlink()
    project.rescan()
    assert project.collection.notes() == {original: "collar"}


def test_copies_whose_notes_differ_keep_them_while_one_is_away(project, photos, tmp_path):
    project.add_images(copy := shutil.copy(original := photos / "red/0.png", photos / "copy.png"))
    for path, text in (notes := {copy: "for the report", original: "collar"}).items():
        project.note(path, text)
    (photos / "red").rename(tmp_path / "unplugged")
    assert original in project.rescan().missing
    (tmp_path / "unplugged").rename(photos / "red")
    project.rescan()
    assert project.collection.notes() == notes


@pytest.mark.parametrize("last_step", ["label the copy", "delete the class"])
def test_deleting_a_copy_leaves_the_originals_undo_whole(last_step, project, photos):
    project.add_images(copy := shutil.copy(original := photos / "red/0.png", photos / "copy.png"))
    if last_step == "label the copy":
        project.label({copy: "red 0"})
    else:
        project.delete_class("red 0")
    copy.unlink()
    project.rescan()
    project.undo()
    assert project.labels().get(original) == "red 0"


def test_undoing_the_adding_of_a_deleted_copy_leaves_the_original_in(project, photos, tmp_path):
    project.add_images(original := write_image(photos / "new.png", seed=9))
    project.label({(copy := shutil.copy(original, tmp_path / "copy.png")): "new"})
    copy.unlink()
    project.rescan()
    project.undo()
    assert original in project.images() and original not in project.labels()


def test_undoing_a_label_leaves_an_image_whose_folder_was_added_since(project, tmp_path):
    project.label({(new := write_image(tmp_path / "more/new.png", seed=9)): "new"})
    project.add_images(new.parent)
    project.undo()
    assert new in project.images() and new not in project.labels()


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_copy_of_the_project_beside_other_pictures_of_the_same_names(by_hand, tmp_path):
    ours, _ = (write_image(tmp_path / f"{n}/images/a.bmp", seed=n) for n in range(2))
    encoder = "pixels" if by_hand else None  # Own vectors have no files to be known by.
    with Project.create(tmp_path / "0/p.fewshot", encoder, keep_backups=False) as project:
        project.add_images(ours.parent) if by_hand else project.add_embeddings([ours], [[1, 2]])
        project.label({ours: "fox"})
        copy = tmp_path / "1/p.fewshot"
        shutil.copy(project.path, copy) if by_hand else project.save_copy(copy)
    with Project.open(copy, keep_backups=False) as project:
        assert project.labels() == {ours: "fox"}


def test_own_vectors_leave_the_folders_of_known_images_as_they_were(photos, tmp_path):
    path = next(iter(write_class_folders(photos)))
    with Project.create(tmp_path / "own.fewshot", None, keep_backups=False) as project:
        project.add_images(photos)
        before = project.fields(path)
        project.add_embeddings(project.images(), np.eye(len(project.images())))
    with Project.open(project.path, keep_backups=False) as project:
        assert project.fields(path) == before


def test_a_moved_folder_has_one_name_before_and_after_reopening(project, photos, tmp_path):
    project.fields(photos / "red/0.png")
    (tmp_path / "archive").mkdir()
    project.add_images(moved := photos.rename(tmp_path / "archive/photos"))
    assert project.fields(moved / "red/0.png")["folder"] == "photos/red"


def test_a_swap_is_noticed_though_sizes_and_dates_are_equal(project, photos):
    a, b = (write_image(photos / f"{n}.bmp", seed=50 + n) for n in range(2))
    for path in (a, b):
        os.utime(path, (1, 1))
    project.label({a: "a", b: "b"})
    time.sleep(0.02)  # The system's clock for files ticks slowly.
    for old, new in ((a, photos / "x"), (b, a), (photos / "x", b)):
        old.rename(new)
    project.embed()
    assert (project.labels()[a], project.labels()[b]) == ("b", "a")


@pytest.mark.parametrize("known_by", ["a signature", "a thumbnail", "nothing"])
def test_a_picture_with_no_stored_signature(known_by, project, photos):
    edited, replaced = photos / "red/0.png", photos / "red/1.png"
    project.store.database.run("DELETE FROM signatures")  # As a released project has none.
    if known_by == "a signature":
        project.embed()
    for image in project.store.files.get([5, 6]) if known_by == "a thumbnail" else ():
        thumbnail(image.source, image.content_key, TILE)
    brighten(edited)
    write_image(replaced, seed=9)
    with pytest.MonkeyPatch.context() as patch:
        if known_by == "nothing":
            patch.setenv("FEWSHOT_STUDIO_CACHE", str(photos.parent / "cache"))
        project.rescan()
    labels = project.labels()
    assert (edited in labels, replaced in labels) == (known_by != "nothing", False)
    assert len(labels) == 6


def test_large_photos_that_are_labelled_after_embedding_survive_a_new_keyword(tmp_path):
    paths = [write_image(tmp_path / f"all/{n}.png", seed=n) for n in range(40)]
    for path in paths:
        path.write_bytes(path.read_bytes() + bytes(1 << 20))
    with Project.create(tmp_path / "p.fewshot", "pixels", keep_backups=False) as project:
        project.add_images(tmp_path / "all")
        assert len(project.store.files.signatures.lacking([*range(1, 41)])) == 40
        project.embed()
        project.label(labels := dict.fromkeys(paths, "red"))
        for path in paths:
            path.write_bytes(path.read_bytes() + b"keyword")
        assert len(project.rescan().changed) == 40
        assert project.labels() == labels


def test_a_picture_that_arrives_during_embedding_does_not_vouch_for_itself(project, photos):
    class Copying(Machine):
        def embed(self, *arguments):
            write_image(photos / "red/0.png", seed=9, size=(60, 40))
            os.utime(photos / "red/1.png", (0, 0))
            return super().embed(*arguments)

    project.store.database.run("DELETE FROM signatures")
    project.set_encoder("conv4-omniglot")
    project.embedder.embed(ignore_progress, Copying())
    assert len(project.embeddings()[0]) == 5, "Nor does its vector teach the old picture's class"
    project.rescan()
    assert photos / "red/0.png" not in project.labels()


@pytest.mark.parametrize("side", [28, 224])
def test_a_signature_does_not_depend_on_the_size_that_an_encoder_asked_for(side, tmp_path):
    source = Source(write_image(tmp_path / "a.jpg", size=(1500, 1100) if side > 28 else (640, 480)))
    signed = likeness.signature_of_loaded(source, load_image(source, at_least=side))
    assert signed == likeness.signature(source.path)


def test_labels_reach_the_copies_when_the_originals_are_deleted(project, photos, tmp_path):
    before = by_content(project)
    project.label({f"{photos}/blue/0.png#xywh=0.0,0.0,0.5,0.5": "corner"})
    project.add_images(copies := shutil.copytree(photos, tmp_path / "copies"))
    project.label({copies / "red/0.png": "red 0", copies / "red/1.png": "otherwise"})
    shutil.rmtree(photos)
    assert project.rescan().missing == [photos / "red/1.png"]  # The two labels disagree.
    labels = project.labels()
    assert (labels[copies / "red/1.png"], len(project.images())) == ("otherwise", 8)
    assert labels[copies / "blue/0.png#xywh=0.0,0.0,0.5,0.5"] == "corner"
    assert [project.undo(), project.undo()] == ["Label 2 images", "Label 1 image"]
    project.rescan()
    assert (by_content(project), project.skipped()) == (before, [])


def test_a_copy_that_was_cleared_since_takes_no_label_from_its_original(project, photos):
    copy = shutil.copy(original := photos / "red/0.png", photos / "copy.png")
    project.label({copy: "red 0"})
    original.unlink()
    project.label({copy: None})
    assert project.rescan().missing == project.collection.find("is:missing") == [original]
    assert copy not in project.labels()


def test_a_picture_that_is_saved_in_another_format_keeps_its_label(project, photos):
    with Image.open(photos / "red/0.png") as image:
        image.save(converted := photos / "red/0.jpg", quality=95)
    other = write_image(photos / "red/1.jpg", seed=9)
    for name in ("0.png", "1.png"):
        (photos / "red" / name).unlink()
    report = project.rescan()
    assert (report.relinked, report.missing) == ([converted], [photos / "red/1.png"])
    assert (project.labels()[converted], other in project.labels()) == ("red 0", False)


@pytest.mark.parametrize("identical", [False, True])
def test_relinking_a_moved_folder_takes_work_in_proportion(identical, tmp_path):
    def work(count):
        folder = tmp_path / f"{count}/old"
        picture = write_image(tmp_path / "one.png", size=(2, 2)).read_bytes()
        folder.mkdir(parents=True)
        for n in range(count):
            (folder / f"{n}.png").write_bytes(picture + (b"" if identical else b"%d" % n))
        with Project.create(folder.with_name("p"), "pixels", keep_backups=False) as project:
            project.add_images(folder)
            names = [path.name for path in project.images()]
            folder.rename(moved := folder.with_name("new"))
            project.rescan()
            calls = cProfile.Profile()
            assert len(calls.runcall(project.add_images, moved).relinked) == count
            assert [path.name for path in project.images()] == names
            return pstats.Stats(calls).total_calls

    assert work(200) < 4.5 * work(50)


@pytest.mark.parametrize("first", ["real", "link", "inner link", "both"])
@needs_links
def test_two_spellings_of_a_folder_add_its_images_once(first, tmp_path):
    paths = write_class_folders(real := tmp_path / "real")
    (link := tmp_path / "link").symlink_to(real)
    (outer := tmp_path / "outer").mkdir()
    (outer / "a").symlink_to(real / "red")
    (outer / "b").symlink_to(real)
    given = {"real": [real], "link": [link], "inner link": [outer], "both": [link, real, outer]}
    with Project.create(tmp_path / "p.fewshot", "pixels", keep_backups=False) as project:
        for folders in (given[first], [real], [link / "red"], [outer], [link]):
            project.add_images(folders)
        project.label({link / "red/0.png": "a", real / "blue/0.png": "b"})
        write_image(real / "red/new.png", seed=9)
        assert len(project.rescan().added) == 1
        found = sorted(path.resolve() for path in project.images())
        assert found == sorted([*paths, real / "red/new.png"])
        assert len(project.labels()) == 2


@pytest.mark.parametrize("link", [False, True])
@needs_links
def test_an_export_or_links_in_the_source_folder_do_not_double_the_pool(link, project, photos):
    before = project.images()
    project.export(photos / "sorted", "folders", link=link)
    (photos / "again").symlink_to(photos / "red")
    (photos / "best.png").symlink_to(photos / "red/0.png")
    assert (project.rescan().added, project.add_images(photos).added) == ([], [])
    assert project.images() == before


def test_videos_are_counted_as_not_read(project, photos):
    (photos / "clip.AVI").write_bytes(b"RIFF\0\0\0\0AVI ")
    (photos / "notes.pdf").write_bytes(b"%PDF")
    assert len(project.rescan().skipped) == 2
    assert project.store.files.skipped_count(VIDEO) == 1


def test_rescan_takes_new_files_but_not_what_was_taken_out(project, photos, tmp_path):
    for path in photos.glob("*/*"):
        os.utime(path, (1, 1))  # As copying without their dates does.
    project.embed()
    project.remove_images(photos / "red/0.png")
    (empty := tmp_path / "empty").mkdir()
    project.add_images([empty, write_image(tmp_path / "loose/given.png", seed=6)])
    undone = write_image(tmp_path / "undone/a.png", seed=7).parent
    scans.enqueue(project.store, [(undone, None)])
    scans.run_queued(project.store, ignore_progress)
    project.undo()
    folders = (photos / "deep/er", empty, undone, tmp_path / "loose")
    new = [write_image(folder / "new.png", seed=10 + n) for n, folder in enumerate(folders)]
    assert sorted(project.rescan().added) == sorted(new[:2])
    assert project.add_images(photos).added == [photos / "red/0.png"]


def test_a_broken_file_is_listed_until_it_is_mended_or_deleted(project, photos):
    whole = write_image(photos / "cut.png", seed=9).read_bytes()
    for name in ("cut.png", "deleted.png"):
        (photos / name).write_bytes(whole[: len(whole) // 2])
    after = write_image(photos / "d.png", seed=8)
    report = project.rescan()
    assert (report.added, len(report.skipped), project.skipped()) == ([after], 2, report.skipped)
    with pytest.raises(InputError, match="is not in the project"):
        project.label({photos / "cut.png": "x"})
    (photos / "cut.png").write_bytes(whole)
    (photos / "deleted.png").unlink()
    assert (project.rescan().added, project.skipped()) == ([photos / "cut.png"], [])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
def test_any_file_name_survives_reopening_and_our_csv(project, tmp_path):
    names = [os.fsdecode(b"caf\xe9"), "a\nb", " 50% ", "é", "e\u0301", "a\\b", "=1+1", "a,b;'\""]
    paths = [write_image(tmp_path / n / f"{n}.png", seed=20 + i) for i, n in enumerate(names)]
    project.label({path: f"class {place}" for place, path in enumerate(paths)})
    project.export(tmp_path / "all.csv")
    with Project.open(project.path) as again, Project.create(tmp_path / "q", "pixels") as other:
        assert set(paths) < set(again.labels())
        other.import_labels(tmp_path / "all.csv")
        assert other.labels() == again.labels()


def test_adding_the_files_of_own_vectors_keeps_the_vectors(photos, tmp_path):
    paths = sorted(write_class_folders(photos))
    with Project.create(tmp_path / "own.fewshot", encoder=None) as project:
        project.add_embeddings(paths, np.eye(6))
        assert project.add_images(photos).added == []
        assert np.array_equal(project.embeddings()[1], np.eye(6))


def test_a_queued_scan_resumes_without_undoing_a_correction(project, tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "_BATCH", 2)
    paths = [write_image(tmp_path / f"more/{n}.png", seed=30 + n) for n in range(6)]
    scans.enqueue(project.store, [(tmp_path / "more", "more")])

    def cancel(progress):
        raise Cancelled

    with pytest.raises(Cancelled):
        scans.run_queued(project.store, cancel)
    assert len(project.images()) == 8
    project.label({paths[0]: "corrected"})
    with Project.open(project.path) as again:
        scans.run_queued(again.store, ignore_progress)
    assert [project.labels()[path] for path in paths] == ["corrected", *["more"] * 5]
    assert [project.undo(), project.undo()] == ["Label 1 image", "Add examples"]
    assert len(project.images()) == 6


def test_a_scan_queued_just_after_a_cancel_is_not_taken_for_the_old_one(project, tmp_path):
    first, second = (write_image(tmp_path / f"{n}/a.png", seed=40 + n) for n in range(2))
    scans.enqueue(project.store, [(first.parent, None)])
    waiting = [[(second.parent, None)]]

    def swap(progress):
        if waiting:
            scans.clear_queue(project.store)
            scans.enqueue(project.store, waiting.pop())

    scans.run_queued(project.store, swap)
    assert second in project.images()


@pytest.mark.parametrize("copies_are", ["known", "firmer", "new", "beside it"])
def test_a_drive_that_comes_back_has_the_labels_that_went_to_copies(
    copies_are, project, photos, tmp_path
):
    drive = photos / "red" if copies_are == "beside it" else photos
    home = photos if copies_are == "beside it" else tmp_path / "laptop"
    first, second = (photos / f"red/{n}.png" for n in range(2))
    project.label({second: None}), project.confirm({second: "red 1"})
    project.note(first, "collar")
    project.remove_images(photos / "blue/0.png")
    before = project.labels()
    home.mkdir(exist_ok=True), project.add_images(home)
    copies = shutil.copytree(drive, home / "copies")

    def copy(path):
        return copies / path.relative_to(drive)

    if copies_are != "new":
        project.rescan()
    if copies_are == "firmer":
        project.label({copy(second): "red 1"})
    drive.rename(tmp_path / "unplugged")
    project.rescan()
    project.label({copy(first): "corrected"})
    away = project.labels()
    (tmp_path / "unplugged").rename(drive)
    assert project.rescan().missing == []
    assert project.labels() == before | away | {first: "corrected"}
    assert project.collection.notes() == {first: "collar", copy(first): "collar"}
    project.undo()
    assert project.labels()[first] == project.labels()[copy(first)] == "red 0"


def test_examples_that_come_back_and_are_read_again_keep_a_correction(tmp_path):
    write_class_folders(drive := tmp_path / "drive")
    with Project.create(tmp_path / "p.fewshot", "pixels", keep_backups=False) as project:
        project.add_examples(drive)
        project.label({drive / "red/0.png": "pink"})
        project.add_images(shutil.copytree(drive, tmp_path / "copies"))
        drive.rename(tmp_path / "unplugged")
        project.embed()
        project.add_examples((tmp_path / "unplugged").rename(drive))
        assert (len(project.labels()), project.labels()[drive / "red/0.png"]) == (12, "pink")


def test_a_photo_that_was_both_saved_again_and_moved_keeps_its_label(project, photos, tmp_path):
    shots = card(photos / "card", [0, 1])
    project.rescan()
    project.label(dict(zip(shots, ("fox", "hare"), strict=True)))
    [other] = card(photos / "other", [5], start=2)
    with Image.open(shots[0]) as image:
        image.save(saved := photos / "other" / shots[0].name, exif=image.getexif(), quality=95)
    (photos / "card").rename(tmp_path / "unplugged")
    assert project.rescan().missing == [shots[1]]
    assert (project.labels()[saved], other in project.labels()) == ("fox", False)
    (tmp_path / "unplugged").rename(photos / "card")
    project.rescan()
    assert [project.labels()[path] for path in (saved, *shots)] == ["fox", "fox", "hare"]
