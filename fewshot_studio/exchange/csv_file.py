"""Our own CSV: one row an image. `table` reads it back."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from fewshot_studio.exchange.cells import escape
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.records import COLUMNS
from fewshot_studio.staging import new_file, open_text


def write(job: Job) -> None:
    """In one pass, holding one record at a time."""

    def rows() -> Iterator[Mapping[str, object]]:
        for record in job.each():
            job.report.statuses[record.status] += 1
            yield record.fields()

    with new_file(job.target) as partial:
        job.report.written = write_rows(partial, COLUMNS, rows())


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> int:
    """Write a new file in which no cell is a formula. Returns the number of rows."""
    count = 0
    with open_text(path) as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for row in rows:
            cells = (row[column] for column in columns)
            writer.writerow([escape(cell) if isinstance(cell, str) else cell for cell in cells])
            count += 1
    return count
