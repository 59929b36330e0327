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
    word, value = known.TRUTHS.get(cell.strip(), cell.strip().lower()), number(cell)
    if word in known.YES or value == 1:
        return True
    return False if word in known.NO or value == 0 else None


def verdict(cell: str) -> Status | None:
    """What a cell in a column of marks says. None if it is no word that we know."""
    if (ticked := tick(cell)) is not None:
        return "label" if ticked else "suggestion"
    if known.PASSED.fullmatch(key(cell) or cell[:1]):
        return known.STATUS_WORDS.get(key(cell), "label")
    return known.STATUS_WORDS.get(key(cell))


def marks_in(header: str, values: Collection[str]) -> Marks | None:
    """What a column says of the classes beside it, or None if it is about something else.

    A mark that we do not know is a doubt.
    """
    marks: Marks = {}
    filled = [v for v in values if v.lower() not in known.GAPS]
    if known.STATUS.fullmatch(header):
        if any(key(v) in known.STATUS_WORDS for v in values):
            marks = {v: verdict(v) or "unverified" for v in filled}
    elif known.VERIFIED.fullmatch(header) and values:
        marks = dict.fromkeys((*values, ""), "unverified")
        if "by" in header:  # It holds the name of whoever checked.
            by_whom = marks_in("annotator", filled) or {}
            marks |= {v: by_whom.get(v, "label") for v in filled}
        marks |= {v: said for v in filled if (said := verdict(v))}
        marks |= {v: "none" for v in filled if "correct" in header and tick(v) is False}
    elif known.UNSURE.fullmatch(header) and filled:  # A no vouches for nothing: models say it too.
        return {v: "unverified" for v in filled if tick(v) is not False}
    elif known.WHO.fullmatch(header):
        marks = {v: "suggestion" for v in values if known.MACHINE.fullmatch(key(v))}
        marks |= {v: "label" for v in values if known.PERSON.fullmatch(key(v))}
    elif values and None not in map(tick, values):
        if known.WRONG.fullmatch(header):
            marks = {v: "none" for v in values if tick(v)}
        elif known.PREDICTED.fullmatch(header):
            marks = {v: "suggestion" if tick(v) else "label" for v in values}
    return marks or None


def weakest(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index)


def strongest(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=STATUSES.index)
