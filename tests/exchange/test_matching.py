import os
import unicodedata
from pathlib import Path

import pytest

from fewshot_studio.exchange import LabelFile, Row, match_rows, read
from fewshot_studio.images import content_hash
from tests.support import write_image

NAMES = ("site1/1.jpg", "site2/1.jpg", "site1/2.jpg", "site1/Café 3.JPG", "x/a.png", "x/A.png")
ROOT = Path("/photos").absolute()
KNOWN = dict.fromkeys(ROOT / name for name in NAMES)


def match(*rows, folder=Path("/tables"), known=KNOWN, roots=()):
    rows = [Row(f"line {n}", (name,), label) for n, (name, label) in enumerate(rows, 2)]
    return match_rows(LabelFile("Table", folder, rows), known, roots=roots)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("/photos/site2/1.jpg", "site2/1.jpg"),
        ("../photos/site2/1.jpg", "site2/1.jpg"),
        ("site2\\1.jpg", "site2/1.jpg"),
        (".\\SITE2\\1.JPG", "site2/1.jpg"),
        ("C:\\Users\\me\\site2\\1.jpg", "site2/1.jpg"),
        ('"D:\\elsewhere\\2.jpg"', "site1/2.jpg"),
        (" 2.jpg ", "site1/2.jpg"),
        ("2", "site1/2.jpg"),
        ("site2/1", "site2/1.jpg"),
        (unicodedata.normalize("NFD", "café 3.jpg"), "site1/Café 3.JPG"),
        ("file:///C:/site1/Caf%C3%A9%203.JPG", "site1/Café 3.JPG"),
        ("s3://bucket/site2/1.jpg?signature=1", "site2/1.jpg"),
        ("/data/local-files/?d=site2/1.jpg", "site2/1.jpg"),
        ("A.png", "x/A.png"),
        ("/data/upload/3/0a1b2c3d-Café_3.JPG", "site1/Café 3.JPG"),
        ("/data/upload/2_Xy7AbCd.jpg", "site1/2.jpg"),
    ],
)
def test_a_name_finds_its_image(name, expected):
    assert match((name, "fox"))[0].source.path == ROOT / expected


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("1.jpg", "ambiguous"),
        pytest.param(
            "A.PNG",
            "ambiguous",
            marks=pytest.mark.skipif(
                os.name == "nt", reason="needs names that differ only in case"
            ),
        ),
        ("9.jpg", "missing"),
        ("site2/2.jpg", "missing"),
        ("2.png", "missing"),
        ("/", "missing"),
        ("a\0b", "missing"),
        ("x" * 5000, "missing"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_doubtful_name_is_listed_and_the_rest_match(name, outcome):
    doubtful, sound = match((name, "fox"), ("site1/1.jpg", "deer"))
    assert (doubtful.outcome, doubtful.source, sound.outcome) == (outcome, None, "matched")
    assert doubtful.reason


def test_a_bare_name_beside_the_table_is_not_ambiguous():
    assert match(("1.jpg", "fox"), folder=ROOT / "site2")[0].source.path == ROOT / "site2/1.jpg"


def test_a_row_for_a_site_that_the_project_lacks_does_not_label_another_sites_image():
    found = match(("D:/site3/2.jpg", "fox"), ("D:/site1/1.jpg", "deer"))
    assert [m.outcome for m in found] == ["missing", "matched"]


def test_a_match_never_contradicts_the_path_below_the_folder_that_was_added():
    known = dict.fromkeys([ROOT / "north/100MEDIA/1.jpg"])
    names = ("south/100MEDIA/1.jpg", "x/1.jpg", "D:/old/north/100MEDIA/1.jpg", "100MEDIA/1.jpg")
    outcomes = [match((name, "fox"), known=known, roots=[ROOT])[0].outcome for name in names]
    assert outcomes == ["missing", "missing", "matched", "matched"]


def test_rows_that_name_the_added_folders_show_that_another_name_is_another_site():
    known = dict.fromkeys([ROOT / "north/1.jpg", ROOT / "east/2.jpg"])
    rows, roots = (
        [("D:/south/1.jpg", "fox"), ("D:/east/2.jpg", "owl")],
        [ROOT / "north", ROOT / "east"],
    )
    assert [m.outcome for m in match(*rows, known=known, roots=roots)] == ["missing", "matched"]
    assert match(rows[0], known=known, roots=roots)[0].outcome == "matched"


def test_a_table_named_after_a_split_is_about_that_split(tmp_path):
    (tmp_path / "trainLabels.csv").write_text("id,label\n1,fox\n")
    known = dict.fromkeys([ROOT / "test_images/1.jpg", ROOT / "train_images/1.jpg"])
    [found] = match_rows(read(tmp_path / "trainLabels.csv"), known)
    assert found.source.path == ROOT / "train_images/1.jpg"


def test_a_site_column_tells_apart_images_of_one_name(tmp_path):
    lines = ["1.jpg,site2,owl", "1.jpg,site3,bat", "2.jpg,site3,bat", "1.jpg,SITE1,wren"]
    (tmp_path / "a.csv").write_text("\n".join(["file,Station,label", *lines]))
    found = {
        m.source.path: m.row.label for m in match_rows(read(tmp_path / "a.csv"), KNOWN) if m.source
    }
    assert found == {ROOT / "site2/1.jpg": "owl", ROOT / "site1/1.jpg": "wren"}


def test_an_exported_row_follows_its_picture_and_not_its_name():
    known = {ROOT / "a.jpg": b"second", ROOT / "b.jpg": b"first", ROOT / "c.jpg": b"new"}
    rows = [
        Row("", (str(ROOT / n),), "fox", sha256=h)
        for n, h in (("a.jpg", b"first"), ("c.jpg", b"old"))
    ]
    swapped, replaced = match_rows(LabelFile("Table", ROOT, rows), known)
    assert (swapped.source.path, replaced.outcome) == (ROOT / "b.jpg", "missing")


def test_rows_that_disagree_are_both_held_back():
    found = match(("2.jpg", "fox"), ("site1/2.jpg", "Fox"), ("a.png", "owl"), ("a.png", "owl"))
    assert [m.outcome for m in found] == ["ambiguous", "ambiguous", "matched", "matched"]
    assert "line 3" in found[0].reason


def test_files_on_disk_match_by_content_or_are_new(tmp_path):
    original = write_image(tmp_path / "photos/a.png")
    write_image(tmp_path / "renamed.png")
    other = write_image(tmp_path / "a.png", "blue")
    (tmp_path / "broken.png").write_text("no")
    rows = [(name, "fox") for name in ("renamed.png", "a.png", "broken.png")]
    copy, new, broken = match(*rows, folder=tmp_path, known={original: content_hash(original)})
    assert (copy.outcome, copy.source.path) == ("matched", original)
    assert (new.outcome, new.source.path) == ("new", other)
    assert broken.outcome == "unusable"


@pytest.mark.parametrize(
    ("site", "folder", "outcome"),
    [
        ("StationA", "StationB", "missing"),
        ("A", "B", "missing"),
        ("7", "Site 08", "missing"),
        ("hill_1", "hill_2/100MEDIA", "missing"),
        ("South", "North/100MEDIA", "ambiguous"),
        ("Komag", "Station 2", "ambiguous"),
        ("South", "Photos 2024/100MEDIA", "matched"),
        ("South", "fox", "matched"),
        ("7", "Site 07", "matched"),
        ("7", "2020", "matched"),
        ("StationA", "images", "matched"),
        ("Station1", "cam2", "matched"),
    ],
)
def test_a_row_of_one_site_does_not_label_the_next_sites_image(site, folder, outcome, tmp_path):
    (tmp_path / "a.csv").write_text(f"station,file,species\n{site},1.jpg,fox")
    [found] = match_rows(read(tmp_path / "a.csv"), {ROOT / folder / "1.jpg": None}, roots=[ROOT])
    assert found.outcome == outcome


@pytest.mark.parametrize(
    ("rows", "outcome"),
    [
        (["south,1.jpg", "east,2.jpg"], "matched"),  # One folder with two sites is no site.
        (["south,1.jpg", "east,1.jpg", "east,2.jpg"], "ambiguous"),
        (["south,spring/1.jpg"], "matched"),
        (["south,9f3a-77c1.jpg"], "matched"),
    ],
)
def test_a_folder_with_an_unrelated_name_is_doubted_only_if_it_may_be_a_site(
    rows, outcome, tmp_path
):
    (tmp_path / "a.csv").write_text("station,file,species\n" + ",fox\n".join([*rows, ""]))
    known = dict.fromkeys(ROOT / "spring" / name for name in ("1.jpg", "2.jpg", "9f3a-77c1.jpg"))
    found = match_rows(read(tmp_path / "a.csv"), known, roots=[ROOT])
    assert {match.outcome for match in found} == {outcome}


def test_a_cameras_own_table_does_not_label_another_cameras_picture():
    known = dict.fromkeys(ROOT / name for name in ("a/1.jpg", "a/x/2.jpg", "b/3.jpg", "b/owl.jpg"))
    rows = [(name, "fox") for name in ("1.jpg", "2.jpg", "3.jpg", "owl.jpg")]
    found = match(*rows, folder=ROOT / "a", known=known)
    assert [m.outcome for m in found] == ["matched", "matched", "missing", "matched"]


def test_a_table_in_one_sites_folder_may_name_the_others(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/t.csv").write_text("file,site,label\n1.jpg,a,fox\n1.jpg,b,owl\n2.jpg,b,bat")
    known = dict.fromkeys(tmp_path / name for name in ("a/1.jpg", "b/1.jpg", "b/2.jpg"))
    found = match_rows(read(tmp_path / "a/t.csv"), known)
    assert [m.source and m.source.path for m in found] == [*known]


def test_a_copy_of_one_image_beside_a_table_does_not_hide_the_others(tmp_path):
    copy = write_image(tmp_path / "desk/1.png", seed=1)
    (tmp_path / "desk/t.csv").write_text("file,label\n1.png,fox\n2.png,owl")
    paths = [write_image(tmp_path / f"card/{n}.png", seed=n) for n in (1, 2)]
    known = {path: content_hash(path) for path in paths}
    found = match_rows(read(copy.with_name("t.csv")), known)
    assert [m.source and m.source.path for m in found] == [*known]
