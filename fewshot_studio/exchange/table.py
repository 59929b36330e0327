"""A table of text. Every format that is read becomes one, and `table_labels` gives it meaning."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from fewshot_studio.exchange import headers as known
from fewshot_studio.exchange.cells import cell_text, members, unescape
from fewshot_studio.exchange.headers import Dialect, key
from fewshot_studio.exchange.records import COLUMNS, Status
from fewshot_studio.exchange.rows import ColumnError, ReadOptions
from fewshot_studio.images import RAW_SUFFIXES
from fewshot_studio.store.numbers import as_count

TOP_LINES = 60
"""How many filled lines are searched for the header."""

_RAW = "|".join(sorted(suffix[1:] for suffix in RAW_SUFFIXES))
IMAGE_SUFFIX = rf"\.(?:jpe?g|jfif|png|tiff?|webp|gif|bmp|avifs?|hei[cf]|jp2|p[gp]m|{_RAW})"
_IMAGE_NAME = re.compile(rf"{IMAGE_SUFFIX}\s*($|[#?])", re.IGNORECASE)
_OUR_KEYS = {"exportedlabel", "exportedrevision", "auditconfidence"}
_OUR_SIGNS = {"novelty", "errorbound"}
"""Others may use these too, so they count only beside whole paths."""
_WHOLE_PATH = re.compile(r"([A-Za-z]:)?[/\\]")
_COLUMN_TYPES = {"[t]", "[f]"}  # EcoTaxa's second line.


@dataclass(slots=True)
class Line:
    """A row of cells that is not empty."""

    where: str
    cells: list[str]
    problem: str = ""
    dates: tuple[int, ...] = ()
    """The cells that the spreadsheet holds as dates."""
    status: Status | None = None
    """What the format says of the line's class, outside its cells."""


@dataclass(slots=True)
class Entry:
    """A line of a format that names each of its values, as JSON does."""

    where: str
    values: Mapping[str, Any]
    problem: str = ""
    status: Status | None = None


@dataclass
class Table:
    path: Path
    headers: list[str]
    lines: list[Line]
    """Each has a cell for each header."""
    dialect: Dialect = known.PLAIN
    folder: Path | None = None
    """What relative names start from, if not the table's own folder."""
    notes: list[str] = field(default_factory=list)
    separator: str = ""
    """What parts the cells, in a file of text."""
    _values: dict[int, set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.dialect is known.PLAIN:
            among = [known.LABEL_STUDIO] if self.is_ours else known.DIALECTS
            fitting = (each for each in among if set(each.signs.split()) <= set(self.keys))
            self.dialect = next(fitting, known.PLAIN)
        if not self.is_ours:
            self._unpack()

    @classmethod
    def of_entries(
        cls, path: Path, entries: Iterable[Entry], dialect: Dialect = known.PLAIN, **more: Any
    ) -> Self:
        entries = list(entries)
        names = list({name: None for entry in entries for name in entry.values})
        if len(names) > 2000:
            raise ColumnError(f"{path.name} has {len(names):,} different keys, so it is no table.")
        lines = [
            Line(e.where, [cell_text(e.values.get(n)) for n in names], e.problem, (), e.status)
            for e in entries
        ]
        return cls(path, names, lines, dialect, **more)

    @classmethod
    def of_lines(
        cls, path: Path, lines: list[Line], options: ReadOptions, separator: str = ""
    ) -> Self:
        """The lines under the header."""
        top = lines[:TOP_LINES]
        position = _find_header(top, options)
        if position is None:
            first = next((n for n, line in enumerate(top) if _image_cells(line)), None)
            width = max((_filled_width(line) for line in top[first or 0 :]), default=0)
            if first is None or width < 2:
                raise ColumnError(
                    f"{path.name} has no header that names a file column and a class column, "
                    "such as “path” and “label”.",
                    max((line.cells for line in top[:5]), key=len, default=()),
                )
            header, body = [""] * width, lines[first:]
        else:
            header = top[position].cells
            body = [line for line in lines[position + 1 :] if line.cells != header]
            if body and {cell.strip() for cell in body[0].cells} - {""} <= _COLUMN_TYPES:
                del body[0]
            if body and key(body[-1].cells[0]) in ("total", "totals", "sum", "grandtotal"):
                del body[-1]
        width = len(header)
        for line in body:
            if len(line.cells) != width:
                if separator and _filled_width(line) > width:
                    line.problem = line.problem or (
                        "It has more cells than the header. "
                        "Put quotes around text with a separator."
                    )
                line.cells = (line.cells + [""] * width)[:width]
        if position is None:
            header = [f"column {number}" for number in range(1, width + 1)]
        return cls(path, [unescape(cell.strip()) for cell in header], body, separator=separator)

    @cached_property
    def keys(self) -> list[str]:
        return [key(header) for header in self.headers]

    @property
    def is_ours(self) -> bool:
        """Whether it is one of our exports, perhaps back from another tool or short of columns."""
        keys = set(self.keys)
        if keys & _OUR_KEYS or {"path", "label", "status", "sha256"} <= keys:
            return True
        if "path" not in keys or len(keys.intersection(map(key, (*COLUMNS, "folder")))) <= 2:
            return False
        statuses = self.values(self.keys.index("status")) if "status" in keys else set()
        if not (keys & _OUR_SIGNS or statuses & {"label", "suggestion"}):
            return False
        paths = (line.cells[self.keys.index("path")] for line in self.lines[:TOP_LINES])
        return any(map(_WHOLE_PATH.match, paths))

    def column(self, number: int) -> list[str]:
        return [line.cells[number] for line in self.lines]

    def values(self, number: int) -> set[str]:
        """The different things that a column holds, without the empty cell."""
        if number not in self._values:
            self._values[number] = {cell.strip() for cell in set(self.column(number))} - {""}
        return self._values[number]

    def names_images(self, number: int) -> bool:
        return any(_IMAGE_NAME.search(line.cells[number]) for line in self.lines[:TOP_LINES])

    def count(self, cell: str) -> int | None:
        """`1.667` is a fraction. Between semicolons, `1,667` is. Our exports hold none."""
        is_fraction = cell[-4:-3] == ("," if self.separator == ";" else ".") and len(cell) < 8
        return None if is_fraction and not self.is_ours else as_count(cell)

    def is_guessed(self, number: int) -> bool:
        """Whether the header names a model's classes, perhaps by a remark: `Species (AI)`."""
        whole = key(self.headers[number].replace("(", ""))
        return any(map(known.GUESS.fullmatch, (self.keys[number], whole)))

    def _unpack(self) -> None:
        """Give each key of a column of JSON objects a column of its own."""
        for number, header in enumerate(list(self.headers)):
            cells = self.column(number)
            braced = sum(cell.lstrip().startswith("{") for cell in cells[:TOP_LINES])
            if not braced or re.fullmatch(self.dialect.ignored, key(header)):
                continue
            objects = [_object(cell) for cell in cells]
            first = next((c.strip() for c, each in zip(cells, objects, strict=True) if each), "")
            is_list = members(first) not in ((first,), ())
            if is_list or 2 * objects.count(None) > sum(map(bool, cells)):
                continue
            for name in list({name: None for each in objects for name in each or ()})[:200]:
                self.headers.append(f"{header}.{name}" if name in self.headers else name)
                for line, each in zip(self.lines, objects, strict=True):
                    line.cells.append(cell_text((each or {}).get(name)))
            for line, each in zip(self.lines, objects, strict=True):
                line.cells[number] = ""
                if each is None:
                    line.problem = line.problem or f"Its “{header}” is not a JSON object."
        self.__dict__.pop("keys", None)


def resemblance(top: Sequence[Line], options: ReadOptions) -> tuple[int, int, int]:
    """How much lines look like a label table. The right separator scores highest."""
    position = _find_header(top, options)
    split = [line for line in top if len(line.cells) > 1]
    score = 0 if position is None else _header_score(top[position], options)
    return score, sum(bool(_image_cells(line)) for line in split), len(split)


def _find_header(top: Sequence[Line], options: ReadOptions) -> int | None:
    """The position of the line that looks most like a header, above the first image."""
    best, best_score = None, 0
    for position, line in enumerate(top):
        if sum(bool(cell.strip()) for cell in line.cells) < 2:
            continue
        if _image_cells(line):
            return best
        following = top[position + 1 : position + 2]
        score = _header_score(line, options)
        score += any(_image_cells(below) and len(below.cells) > 1 for below in following)
        if score > best_score:
            best, best_score = position, score
    firsts = (key(line.cells[0]) if len(line.cells) > 1 else None for line in top)
    by_field = (position for position, first in enumerate(firsts) if first in options.fields)
    return best if best_score > 1 else next(by_field, None)


def _header_score(line: Line, options: ReadOptions) -> int:
    keys = {key(cell) for cell in line.cells[:300]} - {""}
    files = any(pattern.fullmatch(each) for pattern in known.FILES for each in keys)
    files = files or key(options.file_column or "") in keys
    labels = any(known.CLASS.fullmatch(each) or known.MAYBE_CLASS.fullmatch(each) for each in keys)
    labels = labels or key(options.label_column or "") in keys
    sites = any(p.fullmatch(k) for p in (known.MAYBE_FILE, known.SITE, known.SHARED) for k in keys)
    return 3 * files + 2 * labels or 2 * sites


def _image_cells(line: Line) -> bool:
    return any(map(_IMAGE_NAME.search, line.cells))


def _filled_width(line: Line) -> int:
    return max((n for n, cell in enumerate(line.cells, 1) if cell.strip()), default=0)


def _object(cell: str) -> dict[str, Any] | None:
    try:
        value = json.loads(cell.strip() or "{}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
