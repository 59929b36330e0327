"""Our table as an Excel workbook. Text stays text, whatever it looks like."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import get_column_letter

from fewshot_studio.exchange.cells import escape
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.markup import legal
from fewshot_studio.exchange.records import Block
from fewshot_studio.staging import new_file

ROWS_A_SHEET = 2**20 - 1
"""Excel's limit, less the header."""
_INSIDE_AN_ESCAPE = re.compile("(?<=_)(?=x[0-9A-Fa-f]{4}_)")
"""Excel takes `_x0012_` for one character. Cut into two runs, it reads alike in every program."""


def write(job: Job) -> None:
    with new_file(job.target) as partial:
        write_blocks(partial, job.columns, job.blocks())


def write_blocks(path: Path, header: Sequence[str], blocks: Iterable[Block]) -> None:
    book = openpyxl.Workbook(write_only=True)
    rows = (row for block in blocks for row in zip(*block, strict=True))
    first = next(rows, None)
    try:
        for number in count(1):
            sheet = book.create_sheet(f"Labels {number}" if number > 1 else "Labels")
            sheet.freeze_panes = "A2"
            for place, name in enumerate(header, 1):
                sheet.column_dimensions[get_column_letter(place)].width = (
                    60 if name == "path" else 19
                )
            sheet.append([_cell(sheet, name) for name in header])
            for row in () if first is None else chain([first], islice(rows, ROWS_A_SHEET - 1)):
                sheet.append([_cell(sheet, value) for value in row])
            if (first := next(rows, None)) is None:
                break
    finally:
        book.save(path)  # Also when it is cancelled, as only this removes openpyxl's own files.


def _cell(sheet: Any, value: Any) -> Any:
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    if not isinstance(value, str):
        return value
    # A reader takes an apostrophe off `'=x`, so only that needs one.
    runs = _INSIDE_AN_ESCAPE.split(legal(escape(value) if value.startswith("'") else value))
    cell = WriteOnlyCell(sheet, CellRichText(runs) if len(runs) > 1 else runs[0])
    cell.data_type, cell.number_format = "s", "@"
    return cell
