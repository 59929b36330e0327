"""Excel workbooks. Every visible sheet that holds a label table is read."""

import datetime
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.styles.numbers import is_datetime
from openpyxl.worksheet.cell_range import CellRange

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.headers import COUNT, key
from fewshot_studio.exchange.rows import NO_CLASS, ColumnError, LabelFile, ReadOptions, joined
from fewshot_studio.exchange.table import TOP_LINES, Line, Table
from fewshot_studio.exchange.table_labels import read_table
from fewshot_studio.store.numbers import as_count

_WIDEST = 2000


def read(path: Path, options: ReadOptions) -> LabelFile:
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return _read_sheets(book, path, options)
    except InputError:
        raise
    except Exception as error:  # openpyxl meets a damaged workbook with errors of every kind.
        raise InputError(f"{path.name} is a damaged workbook ({error}).") from error


def _read_sheets(book: Any, path: Path, options: ReadOptions) -> LabelFile:
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    parts, failures = [], {}
    for sheet in sheets:
        lines = list(_lines(sheet, f"{sheet.title}, " if len(sheets) > 1 else ""))
        try:
            parts.append(read_table(Table.of_lines(path, lines, options), options))
        except ColumnError as error:
            failures[sheet.title] = error
    # A sheet that names images but no clear class is asked about, unless another sheet has classes.
    unclear = [error for error in failures.values() if NO_CLASS in error.choices]
    if not parts or (unclear and not any(part.label_column for part in parts)):
        raise max(unclear or failures.values(), key=lambda error: len(error.headers))
    whole = joined(parts, path.parent)
    whole.notes += [
        f"The sheet “{title}” was not read: {error}"
        for title, error in failures.items()
        if error.headers
    ]
    return whole


def _lines(sheet: Any, prefix: str) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state them wrongly, which would cut the table short.
    merges, carried = _merges(sheet), dict[int, tuple[int, str]]()
    counts = set[int]()
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_text(cell) for cell in row[:_WIDEST]]
        if merges and number <= TOP_LINES:
            counts |= {n for n, cell in enumerate(cells) if COUNT.fullmatch(key(cell))}
        for n, last in merges.get(number, ()):
            # A count must not count twice.
            if n < len(cells) and (n not in counts or as_count(cells[n]) is None):
                carried[n] = last, cells[n]
        if any(cell.strip() for cell in cells):
            carried = {n: each for n, each in carried.items() if each[0] >= number}
            for n, (_, text) in carried.items():
                cells += [""] * (n + 1 - len(cells))
                cells[n] = text
            dates = (n for n, cell in enumerate(row) if isinstance(cell.value, datetime.date))
            yield Line(f"{prefix}row {number}", cells, dates=tuple(dates))


def _merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By its first row: each merged cell's column and last row. Its text holds for all its rows."""
    found = defaultdict(list)
    with sheet._get_source() as source:  # openpyxl lists them only if it holds every cell.
        for place in re.findall(rb'<(?:\w+:)?mergeCell ref="(\w+:\w+)"', source.read()):
            area = CellRange(place.decode())
            found[area.min_row].append((area.min_col - 1, area.max_row))
    return found


def _text(cell: Any) -> str:
    """The cell as the spreadsheet shows it: 7 in the format `000` is 007."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value % 1 == 0:
        padded = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    if isinstance(value, datetime.datetime) and is_datetime(cell.number_format) == "date":
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
