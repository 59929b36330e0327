"""Finds the rows of one of our exports that were edited all at once, as by Replace All."""

from collections import Counter

from fewshot_studio.exchange.columns import Columns
from fewshot_studio.exchange.records import STATUSES
from fewshot_studio.exchange.table import Line, Table

_MANY, _NEARLY_ALL = 10, 0.9
_UNCHECKED = STATUSES[1:-1]


class Sweeps:
    """Nearly all the unchecked rows of a class took one new class, or all lost `exported_label`."""

    def __init__(self, table: Table, columns: Columns) -> None:
        self._statuses = [n for n, each in enumerate(table.keys) if each == "status"]
        self._before, self._now = columns.own.get("exported_label"), columns.label
        edits = Counter(filter(None, map(self._edit, table.lines if columns.is_ours else ())))
        totals = Counter[str]()
        for (before, _), count in edits.items():
            totals[before] += count
        self._swept = {
            (before, now)
            for (before, now), count in edits.items()
            if totals[before] >= _MANY
            if (count >= _NEARLY_ALL * totals[before] if before else len(totals) == 1)
        }

    def __contains__(self, line: Line) -> bool:
        return self._edit(line) in self._swept

    def _edit(self, line: Line) -> tuple[str, str] | None:
        """The class that an unchecked row left with, and the one that it has."""
        is_unchecked = any(line.cells[n].strip() in _UNCHECKED for n in self._statuses)
        if self._before is None or self._now is None or not is_unchecked:
            return None
        return line.cells[self._before].strip(), line.cells[self._now].strip()
