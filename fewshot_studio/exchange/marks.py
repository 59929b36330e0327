"""How sure a table is of each of its classes."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from fewshot_studio.exchange import headers as known
from fewshot_studio.exchange.cells import number
from fewshot_studio.exchange.headers import key
from fewshot_studio.exchange.records import STATUSES, Status

Marks = dict[str, Status]
"""The status that each cell of a column stands for."""


@lru_cache(1024)
def tick(cell: str) -> bool | None:
    """Whether a cell says yes or no. None if it says neither."""
    word, value = cell.strip().lower(), number(cell)
    if word in known.YES or value == 1:
        return True
    return False if word in known.NO or value == 0 else None


def marks_in(header: str, values: Collection[str]) -> Marks | None:
    """What a column says of the classes beside it, or None if it is about something else."""
    marks: Marks = {}
    if known.STATUS.fullmatch(header):
        marks = {v: known.STATUS_WORDS[key(v)] for v in values if key(v) in known.STATUS_WORDS}
    elif known.VERIFIED.fullmatch(header) and values:
        marks = {v: "suggestion" if tick(v) is False else "label" for v in values}
        marks |= marks_in("status", values) or {}
        marks |= {v: "unverified" for v in (*values, "") if v.lower() in known.GAPS}
    elif known.CONFIDENCE.fullmatch(header):
        marks = {v: "unverified" for v in values if known.LOW.fullmatch(key(v))}
    elif known.WHO.fullmatch(header):
        marks = {v: "suggestion" for v in values if known.MACHINE.fullmatch(key(v))}
        marks |= {v: "label" for v in values if known.PERSON.fullmatch(key(v))}
    elif values and None not in map(tick, values):
        if known.UNSURE.fullmatch(header):
            marks = {v: "unverified" if tick(v) else "label" for v in values}
        elif known.PREDICTED.fullmatch(header):
            marks = {v: "suggestion" if tick(v) else "label" for v in values}
    return marks or None


def weakest(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index)


def strongest(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=STATUSES.index)
