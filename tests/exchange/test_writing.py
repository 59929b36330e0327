import csv
import errno
import json
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fewshot_studio.accents import folded
from fewshot_studio.errors import Cancelled, InputError
from fewshot_studio.exchange import FORMATS, Record, WriteOptions, match_rows, read, write
from fewshot_studio.exchange.cells import escape, unescape
from fewshot_studio.exchange.names import class_folder_names
from fewshot_studio.exchange.ultralytics import validation_images
from fewshot_studio.images import content_hash
from fewshot_studio.staging import partial_path
from tests.support import needs_links, write_image

CLASSES = ["../up", "a/b", "a_b", "x: y", "CON", "Fox", "fox", "=1+1", "'=x", "007", "NA", '<é&">']
STATUSES = ["label", "unverified", "accepted", "suggestion", "confirmed"]


@pytest.fixture
def records(tmp_path):
    """Two images a class, all named 1.png."""
    made = []
    for number, label in enumerate(CLASSES * 2):
        path = write_image(tmp_path / f"photos/site {number}/1.png", seed=number)
        status = STATUSES[number % 5]
        made.append(Record(str(path), label, 0.5, status, sha256=content_hash(path).hex()))
    return made


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_back(path, records):
    matches = match_rows(read(path), {r.source.path: bytes.fromhex(r.sha256) for r in records})
    return {m.source: (m.row.label, m.row.status) for m in matches if m.source}


def as_written(records):
    return {r.source: (r.label, r.status) for r in records}


@pytest.mark.parametrize(
    ("format", "name"),
    [
        *((name, "out") for name, format in FORMATS.items() if format.copies),
        *(
            (name, f"out{format.suffix}")
            for name, format in FORMATS.items()
            if format.suffix and name != "units"
        ),
        ("huggingface", "out.zip"),
        ("cvat", "out.zip"),
    ],
)
def test_every_export_reads_back_unchanged(format, name, records, tmp_path):
    odd = "caf\udce9\x01.png" if sys.platform == "linux" else "café.png"
    path = write_image(tmp_path / "photos" / odd, "blue")
    records.append(Record(str(path), "fox", sha256=content_hash(path).hex()))
    report = write(records, tmp_path / name, format)
    assert (report.written, report.skipped) == (len(records), [])
    assert read_back(report.path, records) == as_written(records)


@pytest.mark.parametrize("format", ["csv", "folders", "huggingface", "label-studio", "cvat"])
def test_crops_read_back_as_crops(format, records, tmp_path):
    crops = [r._replace(path=f"{r.path}#xywh=0.5,0.0,0.5,0.25") for r in records[:2]]
    write(crops, tmp_path / "out", format)
    assert read_back(tmp_path / "out", crops) == as_written(crops)
    if format != "csv":
        assert Image.open(next((tmp_path / "out").rglob("*.png"))).size == (24, 10)


def test_the_csv_reads_plainly_and_holds_no_formula(records, tmp_path):
    write(records, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:3] == ["path", "label", "confidence"]
    assert rows[0][:4] == [str(records[0].source.path), "../up", "0.5", "label"]
    assert not [cell for row in rows for cell in row if cell.startswith(("=", "+", "-", "@"))]


@given(st.text("'=+-@ \t\r1a"))
def test_escaping_is_undone_exactly(text):
    assert unescape(escape(text)) == text
    assert not escape(text).lstrip(" ").startswith(("=", "@", "\t", "\r", "-a", "+a"))


@given(st.lists(st.text() | st.sampled_from([*CLASSES, ".", "..", "nul.txt", "é" * 300, "a."])))
def test_class_folders_are_safe_and_unique(classes):
    names = class_folder_names(classes).values()
    assert len({folded(name) for name in names}) == len(set(classes))
    for name in names:
        assert Path(name).name == name
        assert 0 < len(name.encode()) < 140
        assert not set(name) & set('<>:"/\\|?*\0')
        assert not name.startswith(".") and not name.endswith((".", " "))
        assert name.split(".")[0].upper() not in ("CON", "NUL")


def test_equal_file_names_in_one_class_are_both_exported(records, tmp_path):
    write(records, tmp_path / "out", "folders")
    copies = contents(tmp_path / "out" / "a_b")
    assert sorted(copies.values()) == sorted(
        r.source.path.read_bytes() for r in records if r.label == "a_b"
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "photos"]


@pytest.mark.parametrize("format", [name for name in FORMATS if not FORMATS[name].streams])
@pytest.mark.parametrize("has_files", [True, False])
def test_exporting_three_times_deletes_and_overwrites_nothing(format, has_files, records, tmp_path):
    if has_files:
        write_image(tmp_path / "out/fox/1.png", "blue")
        (tmp_path / "out/NA").write_text("mine")
    for _ in range(3):
        before = contents(tmp_path)
        assert write(records, tmp_path / "out", format).written == len(records)
        assert before.items() <= contents(tmp_path).items()


def test_class_folders_are_topped_up_and_stale_copies_are_named(records, tmp_path):
    write(records[:2], tmp_path / "out", "folders")
    records[0] = records[0]._replace(label="owl")
    report = write(records, tmp_path / "out", "folders")
    assert len(list((tmp_path / "out").glob("*/*.png"))) == len(records) + 1
    assert "_._up/1.png" in report.notes[-1]
    assert read_back(tmp_path / "out", records) == as_written(records)


def test_a_copy_is_not_said_to_have_the_class_of_a_picture_that_took_its_name(records, tmp_path):
    write(records, tmp_path / "out", "folders")
    other = records[0]._replace(label="owl", sha256="ab" * 32)
    report = write([other, *records[1:]], tmp_path / "out", "folders")
    assert report.notes[-1].endswith("but its original has since been edited or replaced.")


def test_class_folders_are_topped_up_after_the_originals_moved(records, tmp_path):
    write(records, tmp_path / "out", "folders")
    (tmp_path / "photos").rename(tmp_path / "archive")
    moved = [each._replace(path=each.path.replace("photos", "archive")) for each in records]
    report = write([moved[0]._replace(label="owl"), *moved[1:]], tmp_path / "out", "folders")
    assert len(list((tmp_path / "out").glob("*/*.png"))) == len(records) + 1
    assert report.notes[-1] == "_._up/1.png is left from an earlier export, but is now “owl”."


def test_a_new_twin_does_not_take_the_name_of_an_earlier_copy(records, tmp_path):
    write(records[:1], tmp_path / "out", "folders")
    twin = shutil.copy(records[0].path, tmp_path / "photos/twin.png")
    write([records[0]._replace(path=str(twin)), records[0]], tmp_path / "out", "folders")
    assert {path.name for path in (tmp_path / "out").glob("*/*")} == {"1.png", "twin.png"}


def test_a_workbook_holds_nothing_that_excel_takes_for_an_escape(records, tmp_path):
    records = [records[0]._replace(label="tile_x0012_x0034_")]
    write(records, out := tmp_path / "out.xlsx", "xlsx")
    with zipfile.ZipFile(out) as book:
        assert not any(re.search(rb"_x\d{4}_", book.read(name)) for name in book.namelist())
    assert read_back(out, records) == as_written(records)


def test_a_stale_copy_is_named_when_its_image_has_lost_its_class(records, tmp_path):
    write(records[:2], tmp_path / "out", "folders")
    report = write([records[0]._replace(label=None), records[1]], tmp_path / "out", "folders")
    assert report.notes[-1] == "_._up/1.png is left from an earlier export, but now has no class."


def test_a_copy_moved_to_another_class_folder_reads_back_as_a_label(records, tmp_path):
    write(records[:4], tmp_path / "out", "folders")
    (tmp_path / "out/x_ y/1.png").rename(tmp_path / "out/_._up/moved.png")
    assert read_back(tmp_path / "out", records)[records[3].source] == ("../up", "label")


def test_an_existing_file_is_refused(records, tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    for format in ("csv", "folders"):
        with pytest.raises(InputError, match=r"a\.csv"):
            write(records, tmp_path / "a.csv", format)
    assert (tmp_path / "a.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "format"), [("a.JSON", "csv"), ("a.xml", "units"), ("a.csv", "xlsx"), ("a.zip", "csv")]
)
def test_a_table_is_not_written_under_another_formats_suffix(records, tmp_path, name, format):
    with pytest.raises(InputError, match=f"{format} writes no"):
        write(records, tmp_path / name, format)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("format", FORMATS)
def test_a_cancelled_export_leaves_nothing(format, records, tmp_path):
    def cancel(progress):
        assert not (tmp_path / "out").exists()
        if progress.done > 5:
            raise Cancelled

    before = set(tmp_path.rglob("*"))
    with pytest.raises(Cancelled):
        write(records, tmp_path / "out", format, progress=cancel)
    assert set(tmp_path.rglob("*")) == before


def test_only_long_abandoned_partial_exports_are_swept(records, tmp_path):
    old, running = (write_image(partial_path(tmp_path) / "a.png").parent for _ in range(2))
    os.utime(old, (0, 0))
    write(records, tmp_path / "a.csv")
    assert (old.exists(), running.exists()) == (False, True)


def test_a_full_disk_is_named_and_leaves_nothing(records, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(shutil, "copyfile", fail)
    with pytest.raises(InputError, match="No space"):
        write(records, tmp_path / "out", "folders")
    assert [path.name for path in tmp_path.iterdir()] == ["photos"]


@needs_links
def test_links_lead_to_the_originals_and_missing_images_are_listed(records, tmp_path):
    records[0].source.path.unlink()
    report = write(records, tmp_path / "out", "folders", WriteOptions(link=True))
    assert report.skipped == [(records[0].source.path, "The file does not exist.")]
    links = {path.readlink() for path in (tmp_path / "out").glob("*/*")}
    assert links == {record.source.path for record in records[1:]}


@needs_links
def test_links_stay_with_their_pictures_when_a_link_on_the_way_moves_on(records, tmp_path):
    original = records[0].source.path
    (latest := tmp_path / "latest").symlink_to(original.parent)
    record = records[0]._replace(path=str(latest / original.name))
    write([record], tmp_path / "out", "folders", WriteOptions(link=True))
    latest.unlink()
    assert [path.resolve() for path in (tmp_path / "out").glob("*/*")] == [original]


def test_hugging_face_files_carry_no_split_words_and_rare_formats_become_png(tmp_path):
    path = write_image(tmp_path / "test_1.jp2")
    write([Record(str(path), "train")], tmp_path / "out", "huggingface")
    line = json.loads((tmp_path / "out/train/metadata.jsonl").read_text())
    assert (line["file_name"], line["label"]) == ("0000001.png", "train")
    assert Image.open(tmp_path / "out/train/0000001.png").format == "PNG"


def test_torchvision_loads_class_folders(records, tmp_path):
    from torchvision.datasets import ImageFolder

    write(records, tmp_path / "out", "folders")
    images = ImageFolder(tmp_path / "out")
    assert (len(images), len(images.classes), images[0][0].size) == (24, 12, (48, 40))


def test_related_images_stay_on_one_side_of_the_split():
    records = [
        Record(
            f"/{n}.jpg",
            "ab"[n % 2],
            group=f"burst {n // 5}",
            kin=n % 100 if n % 50 == 0 else None,
        )
        for n in range(200)
    ]
    records += [Record(f"/rare/{n}.jpg", label) for n, label in enumerate("cdd")]
    held = validation_images(records, 0.2)
    for tie in ("group", "kin"):
        sides = [
            {getattr(r, tie) for n, r in enumerate(records) if (n in held) == side}
            for side in (True, False)
        ]
        assert sides[0] & sides[1] == {None}
    counts = {label: sum(records[n].label == label for n in held) for label in "abcd"}
    assert counts == pytest.approx({"a": 20, "b": 20, "c": 0, "d": 1}, rel=0.2)


def test_val_takes_no_group_that_holds_most_of_a_class():
    for seed in range(10):
        records = [
            Record(f"/{seed}/{n}.png", "rare" if n < 10 else "usual", group=str(n // 8))
            for n in range(80)
        ]
        assert len(validation_images(records, 0.2) & {*range(10)}) == 2
