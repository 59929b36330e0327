"""CSV, TSV and their kin, with any of the usual separators and line ends."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.rows import ReadOptions
from fewshot_studio.exchange.table import IMAGE_SUFFIX, TOP_LINES, Line, Table, resemblance

_SEPARATORS = (",", ";", "\t", "|", " ")
_NAME_FIRST = re.compile(rf"(.*?{IMAGE_SUFFIX})\"?\s+(.*)", re.IGNORECASE)
_NAME_LAST = re.compile(rf"(\S+)\s+(.*{IMAGE_SUFFIX})", re.IGNORECASE)


def read(text: str, path: Path, options: ReadOptions) -> Table:
    if "\0" in text[:16]:
        raise InputError(f"{path.name} is not a text file.")
    if not text.strip():
        raise InputError(f"{path.name} is empty.")
    lines = io.StringIO(text, newline="").readlines()
    separator = max(
        _SEPARATORS, key=lambda s: resemblance(list(islice(_split(lines, s), TOP_LINES)), options)
    )
    return Table.of_lines(path, list(_split(lines, separator)), options, separator)


def _split(lines: list[str], separator: str) -> Iterator[Line]:
    """The filled rows. A quote left open spoils its own line, not all that follow."""
    if separator == " ":
        yield from _split_list(lines)
        return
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
                if any(map(str.strip, cells)):
                    yield Line(f"line {start + 1}", cells)
                start = end
        except csv.Error:
            cells = lines[start][:1000].rstrip("\r\n").split(separator)
            yield Line(f"line {start + 1}", cells, "A quote is left open, or a cell is too long.")
            start += 1


def _split_list(lines: list[str]) -> Iterator[Line]:
    """A training list: a path, a space and a class. Either may hold spaces of its own."""
    for number, line in enumerate(lines, 1):
        text = line[:5000].strip().removeprefix('"')
        if parts := _NAME_FIRST.fullmatch(text):
            name, rest = parts.groups()
            cells = [name, *(rest.split() if re.fullmatch(r"[-\d\s.]+", rest) else [rest])]
        elif parts := _NAME_LAST.fullmatch(text):
            cells = list(parts.groups()) if parts[1].isdigit() else [text]
        else:
            cells = [text] if re.search(r"[,;\t|]", text) else text.split()
        if text:
            yield Line(f"line {number}", cells)


def _check_quotes(lines: list[str], separator: str) -> None:
    if len(lines) > 1 or lines[0].count('"') % 2:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
