"""CSV, TSV and their kin, with any of the usual separators and line ends."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.rows import LabelFile
from fewshot_studio.exchange.table import TOP_LINES, Columns, Line, read_lines, resemblance

_SEPARATORS = (",", ";", "\t", "|")


def read(text: str, path: Path, columns: Columns) -> LabelFile:
    if "\0" in text[:16]:
        raise InputError(f"{path.name} is not a text file.")
    if not text.strip():
        raise InputError(f"{path.name} is empty.")
    lines = io.StringIO(text, newline="").readlines()
    separator = max(
        _SEPARATORS, key=lambda s: resemblance(list(islice(_split(lines, s), TOP_LINES)), columns)
    )
    table = LabelFile("Table", path.parent, [])
    read_lines(_split(lines, separator), columns, path.name, table)
    return table


def _split(lines: list[str], separator: str) -> Iterator[Line]:
    """The filled rows. A quote left open spoils its own line, not all that follow."""
    start = 0
    while start < len(lines):
        reader = csv.reader(
            (lines[n] for n in range(start, len(lines))), delimiter=separator, skipinitialspace=True
        )
        offset = start
        try:
            for cells in reader:
                end = offset + reader.line_num
                if end > start + 1 or end == len(lines):
                    _check_quotes(lines[start:end], separator)
                if any(cell.strip() for cell in cells):
                    yield Line(f"line {start + 1}", cells)
                start = end
        except csv.Error:
            cells = lines[start][:1000].rstrip("\r\n").split(separator)
            yield Line(f"line {start + 1}", cells, "A quote is left open, or a cell is too long.")
            start += 1


def _check_quotes(lines: list[str], separator: str) -> None:
    if len(lines) > 1 or lines[0].count('"') % 2:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
