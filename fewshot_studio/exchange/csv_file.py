"""Our own CSV: one row an image. `table_labels` reads it back."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from fewshot_studio.exchange.cells import escape
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.records import Block, in_blocks
from fewshot_studio.staging import new_file

_ODD_START = re.compile(r"\0[^\w/]")


def write(job: Job) -> None:
    with new_file(job.target) as partial:
        write_blocks(partial, job.columns, job.blocks())


def save(target: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Any table as a new file, which appears whole or not at all. An `.xlsx` is a workbook."""
    with new_file(target) as partial:
        if target.suffix.lower() == ".xlsx":
            from fewshot_studio.exchange import xlsx  # openpyxl is slow to import.

            xlsx.write_blocks(partial, header, in_blocks(rows))
        else:
            write_blocks(partial, header, in_blocks(rows))


def write_blocks(path: Path, header: Sequence[str], blocks: Iterable[Block]) -> None:
    """Write a new file in which no cell is a formula.

    It starts with a byte order mark if it is not all ASCII. Excel would garble it otherwise.
    """
    is_marked = False
    with path.open("x+b") as file:
        for block in chain(in_blocks([header]), blocks):
            text = io.StringIO()
            csv.writer(text).writerows(zip(*map(_escaped, block), strict=True))
            data = text.getvalue().encode(errors="backslashreplace")
            if not is_marked and not data.isascii():
                file.seek(0)
                data, is_marked = "\ufeff".encode() + file.read() + data, True
                file.seek(0)
            file.write(data)


def _escaped(column: Sequence[Any]) -> Sequence[Any]:
    """Most columns need nothing, which one search shows."""
    if str in set(map(type, column)) and _ODD_START.search("\0".join(["", *map(str, column)])):
        return [escape(cell) if isinstance(cell, str) else cell for cell in column]
    return column
