"""Fields as the window and the counts use them: to order, colour and tally images by."""

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.labelling.counts import held_counts
from fewshot_studio.store import Store
from fewshot_studio.store.columns import Column, Texts
from fewshot_studio.store.database import Ints
from fewshot_studio.store.facts import TAKEN

COUNT = "count"
PARTS_OF_TIME = {"date": "D", "month": "M", "hour": "h"}
"""Fields that are worked out from the capture time, unless the user has a column of that name."""

_MOST_COLOURS = 12
_BINS = 8


def field_names(store: Store) -> list[str]:
    """The fields in which images differ."""
    names = store.fields.names()
    names += [*PARTS_OF_TIME] * (TAKEN in names) + [COUNT]
    return [name for name in dict.fromkeys(names) if _varies(store, column(store, name))]


def column(store: Store, name: str) -> Column:
    """A field, a part of the capture time, or the count. Raises if there is none of that name."""
    lower = name.strip().lower()
    if not store.fields.is_given(lower):
        if lower == COUNT:
            return held_counts(store)
        if lower in PARTS_OF_TIME:
            return store.fields.remembered(lower, _part_of_time, lower, store.fields.times())
    return store.fields.column(store.fields.existing(name))


def value_ranks(store: Store, name: str) -> Ints:
    """The place of each of the column's values when sorted: numbers by size, text by name."""
    return store.fields.remembered((value_ranks, name), _value_ranks, column(store, name))


def image_ranks(store: Store, name: str) -> Ints:
    """By image id: the place of its value when sorted. Images with no value come last."""
    ranks = value_ranks(store, name)
    return column(store, name).spread(ranks, len(ranks))


def values_in_use(store: Store, name: str) -> tuple[Ints, list[str]]:
    """By image id, a place in the sorted list of the field's values or -1; and that list."""
    found = column(store, name)
    used = np.flatnonzero(_uses(store, found))
    used = used[np.argsort(value_ranks(store, name)[used], kind="stable")]
    places = np.full(len(found.values), -1)
    is_new = np.ones(len(used), bool)
    if found.dates is not None:  # Several spellings of one date are one value.
        dates = found.dates[used]
        is_new[1:] = (dates[1:] != dates[:-1]) | (dates != dates.astype("M8[D]"))[1:]
    places[used] = np.cumsum(is_new) - 1
    return found.spread(places, -1), [str(value) for value in found.values[used[is_new]].tolist()]


def colouring(store: Store, name: str) -> tuple[Ints, list[str], bool]:
    """By image id, a place in the legend or -1; the legend; and whether it runs from low to high.

    Many times or numbers are put in bins of equal size. Of many texts, the rare ones go together.
    """
    places, legend = values_in_use(store, name)
    is_ordered = _is_ordered(column(store, name))
    if len(legend) <= _MOST_COLOURS:
        return places, legend, is_ordered
    sizes = np.bincount(places[places >= 0], minlength=len(legend))
    if is_ordered:
        _, bins = np.unique((np.cumsum(sizes) - sizes) * _BINS // sizes.sum(), return_inverse=True)
        firsts = np.flatnonzero(np.diff(bins, prepend=-1)).tolist()
        lasts = [first - 1 for first in firsts[1:]] + [len(legend) - 1]
        ranges = zip(firsts, lasts, strict=True)
        legend = [legend[a] if a == b else f"{legend[a]} to {legend[b]}" for a, b in ranges]
    else:
        common = np.sort(np.argsort(-sizes, kind="stable")[: _MOST_COLOURS - 1])
        bins = np.full(len(legend), len(common))
        bins[common] = np.arange(len(common))
        legend = [*(legend[place] for place in common), "Other values"]
    return np.append(bins, -1)[places], legend, is_ordered


def _uses(store: Store, found: Column) -> Ints:
    """How many of the project's images have each value."""
    present = store.catalog.present[: len(found.codes)]
    codes = found.codes[: len(present)][present]
    return np.bincount(codes + 1, minlength=len(found.values) + 1)[1:]


def _varies(store: Store, found: Column) -> bool:
    return 0 < _uses(store, found).max(initial=0) < store.catalog.present.sum()


def _is_ordered(found: Column) -> bool:
    return found.dates is not None or not np.isnan(found.numbers).any()


def _value_ranks(found: Column) -> Ints:
    if found.times is not None:
        return np.arange(len(found.times))
    if _is_ordered(found):
        keys = found.numbers if found.dates is None else found.dates
        return np.unique(keys, return_inverse=True)[1]
    return found.folded.ranks


def _part_of_time(part: str, times: NDArray[np.datetime64]) -> Column:
    values = times.astype(f"M8[{PARTS_OF_TIME[part]}]")
    if part == "hour":
        return Column(np.where(np.isnat(times), -1, values.view(np.int64) % 24), np.arange(24))
    found = Column.from_array(values, ~np.isnat(times))
    if part == "month":  # As a date, it would be shown as its first day.
        return Column(found.codes, Texts().extended(map(str, np.asarray(found.values))))
    return found
