"""Excel workbooks. Every visible sheet that holds a label table is read."""

import datetime
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.rows import LabelFile
from fewshot_studio.exchange.table import ColumnError, Columns, Line, read_lines

_WIDEST = 256


def read(path: Path, columns: Columns) -> LabelFile:
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return _read_sheets(book, path, columns)
    except InputError:
        raise
    except Exception as error:  # openpyxl meets a damaged workbook with errors of every kind.
        raise InputError(f"{path.name} is a damaged workbook ({error}).") from error


def _read_sheets(book: Any, path: Path, columns: Columns) -> LabelFile:
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    result, failures = LabelFile("Table", path.parent, []), []
    for sheet in sheets:
        prefix = f"{sheet.title}, " if len(sheets) > 1 else ""
        try:
            read_lines(_lines(sheet, prefix), columns, path.name, result)
        except ColumnError as error:
            failures.append(error)
            if error.headers:
                result.notes.append(f"The sheet “{sheet.title}” is not a label table.")
    if failures and not result.rows:
        raise max(failures, key=lambda error: len(error.headers))
    return result


def _lines(sheet: Any, prefix: str) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state them wrongly, which would cut the table short.
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_text(cell) for cell in row[:_WIDEST]]
        if any(cell.strip() for cell in cells):
            dates = (n for n, cell in enumerate(row) if isinstance(cell.value, datetime.date))
            yield Line(f"{prefix}row {number}", cells, dates=tuple(dates), separated=False)


def _text(cell: Any) -> str:
    """The cell as the spreadsheet shows it: 7 in the format `000` is 007."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value % 1 == 0:
        padded = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return "" if value is None else str(value)
