"""Tables as people and spreadsheets save them."""

import datetime

import openpyxl
import pytest

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import ColumnError, EncodingError, ReadOptions, read

CLEAN = [("a.jpg", "007"), ("b c.jpg", "NA"), ("d.jpg", "Föx")]
BODY = "a.jpg,007\nb c.jpg,NA\nd.jpg,Föx\n"
PLAIN = f"path,label\n{BODY}"


def rows(tmp_path, content, **options):
    path = tmp_path / "labels.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(path, ReadOptions(**options)).rows


def pairs(found):
    return [(row.name.strip(), row.label) for row in found if not row.problem]


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.replace(",", separator) for separator in (",", ";", "\t", "|", ", ", " ; ")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,\n", ",,\n", "\r\r\n")),
        *(PLAIN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32")),
        *(f"{header}\n{BODY}" for header in ("File Name,class", "IMAGE,Species", "Datei,Art")),
        f"Image labels, 2024\n\n{PLAIN}",
        f"Labels by file, class and site; draft\nName,Dana\n{PLAIN}",
        f"sep=;\n{PLAIN.replace(',', ';')}",
        BODY,
        PLAIN + "path,label\n",
        '"path","label"\n"a.jpg","007"\n"b c.jpg","NA"\n"d.jpg","Föx"',
        ',id,Class,notes,File\n0,1,007,,a.jpg\n1,2,NA,"two\nlines",b c.jpg\n2,3,Föx,,d.jpg\n',
        "path;label;confidence\na.jpg;007;0,5\nb c.jpg;NA;0,25\nd.jpg;Föx;1\n",
    ],
)
def test_every_way_of_saving_gives_the_same_rows(content, tmp_path):
    found = rows(tmp_path, content)
    assert pairs(found) == CLEAN
    assert len(found) == 3


def test_an_old_code_page_is_asked_for_not_guessed(tmp_path):
    with pytest.raises(EncodingError, match="Line 4"):
        rows(tmp_path, PLAIN.encode("cp1252"))
    assert pairs(rows(tmp_path, PLAIN.encode("cp1252"), encoding="cp1252")) == CLEAN


@pytest.mark.parametrize("header", ["file,label,class", "file,first,second"])
def test_two_possible_class_columns_are_asked_about(header, tmp_path):
    content = f"{header}\na.jpg,3,fox\n"
    with pytest.raises(ColumnError, match="class column") as caught:
        rows(tmp_path, content)
    assert pairs(rows(tmp_path, content, label_column=caught.value.headers[2])) == [
        ("a.jpg", "fox")
    ]


def test_a_folder_column_joins_the_file_name(tmp_path):
    content = "File,RelativePath,Species\n1.jpg,site\\a,fox\n"
    assert pairs(rows(tmp_path, content)) == [("site\\a/1.jpg", "fox")]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('x.jpg,"fox', "quote"),
        ("x.jpg,fox, red", "more cells"),
        (",fox", "no image"),
        ("x.jpg,\x1b[32mfox", "control character"),
        ("x.jpg,#N/A", "spreadsheet error"),
        ("x.jpg," + "x" * 200_000, "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_one_bad_line_spoils_only_itself(line, problem, tmp_path):
    found = rows(tmp_path, f"path,label\n{line}\n{BODY}")
    assert found[0].where == "line 2"
    assert problem in found[0].problem
    assert pairs(found) == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"just words\nand more\n", "no header"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "old or password"),
        (b"PK\x03\x04cut", "damaged"),
        (b'{"a": ', "not valid JSON"),
        (b'{"a": 1}', "no format"),
    ],
)
def test_a_file_that_is_no_table_is_refused_with_the_cause(content, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        rows(tmp_path, content)


def test_a_header_that_is_merged_down_keeps_its_counts(tmp_path):
    book = openpyxl.Workbook()
    for line in [["file", "class", "count", "place"], [None] * 3 + ["lat"], ["a.jpg", "fox", 2, 1]]:
        book.active.append(line)
    for cells in ("A1:A2", "B1:B2", "C1:C2"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "labels.xlsx")
    assert [(row.label, row.count) for row in read(tmp_path / "labels.xlsx").rows] == [("fox", 2)]


def test_a_class_that_is_merged_down_holds_for_each_row_and_a_count_for_one(tmp_path):
    book = openpyxl.Workbook()
    lines = [["Survey"], [], ["file", "count", "class"], ["a.jpg", "2", 101], ["b.jpg"], ["c.jpg"]]
    for line in [*lines, ["d.jpg"], ["e.jpg", 1, "hare"]]:
        book.active.append(line)
    for cells in ("A1:C2", "B4:B6", "C4:C6"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "labels.xlsx")
    found = [(row.name, row.label, row.count) for row in read(tmp_path / "labels.xlsx").rows]
    assert [each for each in found if each[1]] == [
        ("a.jpg", "101", 2),
        ("b.jpg", "101", None),
        ("c.jpg", "101", None),
        ("e.jpg", "hare", 1),
    ]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Labels")
    for row in (
        ["Survey"],
        [],
        ["File Name", "Class"],
        ["a.jpg", 7, "a remark"],
        ["b c.jpg", "NA"],
        ["x.jpg", datetime.date(2024, 1, 2)],
    ):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    more = book.create_sheet("More")
    more.append(["label", "path"])
    more.append(["Föx", "d.jpg"])
    book.save(tmp_path / "a.xlsx")
    labels = read(tmp_path / "a.xlsx")
    assert pairs(labels.rows) == CLEAN
    assert [row.where for row in labels.rows if "date" in row.problem] == ["Labels, row 6"]
