"""Our own CSV: one row an image. `table_labels` reads it back."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fewshot_studio.exchange.cells import escape
from fewshot_studio.exchange.job import Job
from fewshot_studio.staging import new_file

_AT_ONCE = 2000


def write(job: Job) -> None:
    with new_file(job.target) as partial:
        write_cells(partial, job.columns, job.rows())


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> int:
    """`write_cells`, for rows that name their cells."""
    return write_cells(path, header, ([row[name] for name in header] for row in rows))


def write_cells(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
    """Write a new file in which no cell is a formula. Returns the number of rows.

    It starts with a byte order mark if it is not all ASCII. Excel would garble it otherwise.
    """
    rows, count, is_marked = chain([header], rows), -1, False
    with path.open("x+b") as file:
        while part := list(islice(rows, _AT_ONCE)):
            text = io.StringIO()
            csv.writer(text).writerows(zip(*map(_escaped, zip(*part, strict=True)), strict=True))
            data = text.getvalue().encode(errors="backslashreplace")
            if not is_marked and not data.isascii():
                file.seek(0)
                data, is_marked = "\ufeff".encode() + file.read() + data, True
                file.seek(0)
            file.write(data)
            count += len(part)
    return count


def _escaped(column: Sequence[Any]) -> Sequence[Any]:
    risky = {cell for cell in set(column) if isinstance(cell, str) and not _is_plain(cell[:1])}
    changed = {cell: escape(cell) for cell in risky}
    return [changed.get(cell, cell) for cell in column] if changed else column


def _is_plain(first: str) -> bool:
    return first == "/" or first.isalnum()
