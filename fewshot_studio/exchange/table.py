"""Find the header and the columns of a table, as people lay one out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.cells import unescape
from fewshot_studio.exchange.records import COLUMNS
from fewshot_studio.exchange.rows import LabelFile, Row, make_row

TOP_LINES = 60
"""How many filled lines are searched for the header."""

# Headers in order of preference, as `_key` spells them. Two from one set are ambiguous.
_FILE_HEADERS = (
    {"path", "filepath", "fullpath", "absolutepath", "imagepath", "imgpath", "filepaths", "fname"},
    {"file", "filename", "filenames", "imagefile", "imagefilename", "imagename", "imgname"},
    {"image", "images", "img", "photo", "picture", "relativepath", "relpath", "url", "imageurl"},
    {"imageid", "imgid", "photoid", "name"},
    {"id"},
)  # fmt: skip
_LABEL_HEADERS = (
    {"label", "labels", "labelname", "class", "classes", "classname", "classlabel"},
    {"category", "categoryname", "species", "tag", "tags", "choice", "classification", "target"},
    {"annotation", "type", "groundtruth", "truth", "diagnosis", "commonname", "scientificname"},
)
_FOLDER_HEADERS = {"folder", "directory", "dir", "relativepath", "folderpath", "subfolder", "path"}
_MEASURES = {"confidence", "score", "novelty", "sha256", "size", "date", "id", "index", "notes"}
_EXTRAS = {re.sub("_", "", name): name for name in COLUMNS if name not in ("path", "label")}
_IMAGE_NAME = re.compile(
    r"\.(jpe?g|jfif|png|tiff?|webp|gif|bmp|avifs?|hei[cf]|jp2|p[gp]m|dng|nef|cr[23]|arw|raf|orf)"
    r"($|[#?])",
    re.IGNORECASE,
)
_SHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")


@dataclass(frozen=True)
class Columns:
    """The headers that the user chose, where the table's own do not tell."""

    file: str | None = None
    label: str | None = None


@dataclass(frozen=True, slots=True)
class Line:
    """A row of cells that is not empty."""

    where: str
    cells: Sequence[str]
    problem: str = ""
    dates: tuple[int, ...] = ()
    """The cells that the spreadsheet holds as dates."""
    separated: bool = True
    """Whether it was split at separators, so that a stray one shifts its cells."""


class ColumnError(InputError):
    """It is not clear which columns hold the files and the classes."""

    def __init__(self, message: str, headers: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.headers = [header.strip() for header in headers if header.strip()]


def read_lines(lines: Iterable[Line], columns: Columns, name: str, into: LabelFile) -> None:
    """Add the rows under the header. A table of only file names and classes needs no header."""
    lines = iter(lines)
    top = list(islice(lines, TOP_LINES))
    position = _find_header(top, columns)
    if position is None:
        first = next((n for n, line in enumerate(top) if _image_cells(line)), None)
        filled = {n for line in top[first:] for n, cell in enumerate(line.cells) if cell.strip()}
        if first is None or len(filled) != 2:
            headers = max((line.cells for line in top[:5]), key=len, default=())
            raise ColumnError(
                f"{name} has no header that names a file column and a class column, "
                "such as “path” and “label”.",
                headers,
            )
        file = _image_cells(top[first])[0]
        layout = _Layout((), file, (filled - {file}).pop(), None, {}, max(filled) + 1)
        into.rows += layout.rows(chain(top[first:], lines))
        return
    layout = _lay_out(top[position].cells, top[position + 1 :], columns, name)
    header = layout.header[layout.label].strip()
    if not columns.label and _key(header) not in _LABEL_HEADERS[0]:
        into.notes.append(f"The classes were read from the column “{header}”.")
    into.rows += layout.rows(chain(top[position + 1 :], lines))
    into.headers = [cell.strip() for cell in layout.header if cell.strip()]
    into.file_column, into.label_column = layout.header[layout.file].strip(), header


def _find_header(top: Sequence[Line], columns: Columns) -> int | None:
    """The position of the line that looks most like a header, above the first image."""
    files = {_key(columns.file)} if columns.file else set().union(*_FILE_HEADERS)
    labels = {_key(columns.label)} if columns.label else set().union(*_LABEL_HEADERS)
    best, best_score = None, 0
    for position, line in enumerate(top):
        keys = {_key(cell) for cell in line.cells} - {""}
        if len(keys) < 2:
            continue
        if _image_cells(line):
            return best
        following = top[position + 1 : position + 2]
        score = 2 * bool(keys & files) + 2 * bool(keys & labels)
        score += any(_image_cells(below) and len(below.cells) > 1 for below in following)
        if score > best_score:
            best, best_score = position, score
    return best if best_score > 1 else None


def resemblance(top: Sequence[Line], columns: Columns) -> tuple[int, int, int]:
    """How much lines look like a label table. The right separator scores highest."""
    position = _find_header(top, columns)
    keys = set() if position is None else {_key(cell) for cell in top[position].cells}
    known = sum(bool(keys & set().union(*headers)) for headers in (_FILE_HEADERS, _LABEL_HEADERS))
    split = [line for line in top if len(line.cells) > 1]
    return known, sum(bool(_image_cells(line)) for line in split), len(split)


def find_label_key(headers: Sequence[str], columns: Columns, name: str) -> str:
    others = [n for n, header in enumerate(headers) if header != "file_name"]
    return headers[_choose(headers, others, columns.label, _LABEL_HEADERS, "class", name)]


@dataclass(frozen=True)
class _Layout:
    header: Sequence[str]
    file: int
    label: int
    folder: int | None
    extras: dict[str, int]
    width: int
    copy: int | None = None
    """In an export's manifest, the column of the exported file."""

    def rows(self, lines: Iterable[Line]) -> Iterator[Row]:
        for line in lines:
            if line.cells != self.header:
                yield self._row(line)

    def _row(self, line: Line) -> Row:
        cells = [*line.cells, *[""] * (self.width - len(line.cells))]
        name, label = unescape(cells[self.file]), unescape(cells[self.label].strip())
        if self.folder is not None and (folder := cells[self.folder].strip()) and name.strip():
            name = name if re.search(r"[/\\]", name) else f"{folder}/{name.strip()}"
        extras = {extra: unescape(cells[n]) for extra, n in self.extras.items()}
        names = [name if name.strip() else None, None if self.copy is None else cells[self.copy]]
        row = make_row(line.where, names, [label], extras)
        problem = line.problem
        if line.separated and any(cell.strip() for cell in cells[self.width :]):
            problem = "It has more cells than the header. Put quotes around text with a separator."
        elif self.label in line.dates or self.file in line.dates:
            problem = "The spreadsheet turned a cell into a date. Format it as text."
        elif _SHEET_ERROR.fullmatch(label):
            problem = f"Its class is the spreadsheet error {label}."
        return replace(row, problem=problem) if problem else row


def _lay_out(header: Sequence[str], body: Sequence[Line], columns: Columns, name: str) -> _Layout:
    keys = [_key(cell) for cell in header]
    named = [n for n, key in enumerate(keys) if key]
    with_images = sorted({n for line in body for n in _image_cells(line) if n < len(header)})
    among = with_images if with_images and not columns.file else named
    file = _choose(header, among, columns.file, _FILE_HEADERS, "file", name, sole=bool(with_images))
    others = [n for n in named if n != file]
    folder = next((n for n in others if keys[n] in _FOLDER_HEADERS and n not in with_images), None)
    extras = {_EXTRAS[keys[n]]: n for n in others if keys[n] in _EXTRAS}
    if not columns.label:
        # In a table of two columns, "folder", "group" or "status" is the class.
        measures = [n for n in others if keys[n] in _MEASURES]
        aside = measures if len(others) == 1 else [*measures, folder, *extras.values()]
        others = [n for n in others if n not in aside]
    label = _choose(header, others, columns.label, _LABEL_HEADERS, "class", name)
    return _Layout(
        header,
        file,
        label,
        None if folder == label else folder,
        {extra: n for extra, n in extras.items() if n != label},
        len(header),
        copy=keys.index("file") if keys[file] == "path" and "file" in keys else None,
    )


def _choose(
    header: Sequence[str],
    among: list[int],
    chosen: str | None,
    preferences: Iterable[set[str]],
    role: str,
    name: str,
    sole: bool = True,
) -> int:
    """The column for `role`. With `sole`, the only candidate will do whatever its header."""
    for wanted in [{_key(chosen)}] if chosen else preferences:
        found = [n for n in among if _key(header[n]) in wanted]
        if len(found) == 1:
            return found[0]
        if found:
            both = " and ".join(f"“{header[n].strip()}”" for n in found)
            raise ColumnError(f"{name} has {both}. Choose the {role} column.", header)
    if sole and not chosen and len(among) == 1:
        return among[0]
    fault = f"has no column “{chosen}”" if chosen else f"does not say which is the {role} column"
    listed = ", ".join(cell.strip() for cell in header[:20] if cell.strip())
    raise ColumnError(f"{name} {fault}. Choose from: {listed}.", header)


def _key(header: str) -> str:
    """A header without its letter case, spacing, punctuation or a remark in brackets."""
    return re.sub(r"(?<=\S)\s*\([^()]*\)\s*$|[\W_]", "", header[:200].casefold())


def _image_cells(line: Line) -> list[int]:
    return [n for n, cell in enumerate(line.cells) if _IMAGE_NAME.search(cell.strip())]
