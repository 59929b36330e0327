"""How many individuals the images show. Counts are read and written only through this file.

A count that was written on a frame which then proves empty belongs to the frame of its unit that
shows the animal. That follows from the classes, so it is worked out on reading, and undo needs no
more than it does for them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.labelling.units import (
    Units,
    absent_classes,
    named_backgrounds,
    unit_classes,
    units_of,
)
from fewshot_studio.store import Store
from fewshot_studio.store.columns import Column
from fewshot_studio.store.database import Ids, Ints
from fewshot_studio.store.facts import Kind, checked_text
from fewshot_studio.store.history import Edit
from fewshot_studio.store.numbers import as_count

MAX_COUNT = 10**9 - 1
COUNT = Kind.NOTE, "count"


def held_counts(store: Store, units: Units | None = None) -> Column:
    """Each image's count, as text. Give the project's `units` if they are at hand."""
    written = store.facts.column(*COUNT)
    givers, takers = _moves(store, written, units)
    if not len(givers):
        return written
    codes = written.codes.copy()
    codes[takers], codes[givers] = codes[givers], -1
    return replace(written, codes=codes)


def set_counts(store: Store, edit: Edit, ids: Ids, counts: Sequence[object]) -> int:
    """Whole numbers, or their text. None clears. Returns how many images changed."""
    ids, new = np.asarray(ids, np.int64), [_checked_count(each) for each in counts]
    held = held_counts(store)
    places = [n for n, old in enumerate(held.of(ids)) if new[n] != old]
    _settle(store, edit, held, ids[places])
    return store.facts.set(edit, *COUNT, ids[places], [new[n] for n in places])


def keep_in_unit(store: Store, edit: Edit, leaving: Ids) -> None:
    """Before frames are removed: give their counts to frames that stay and may show the same."""
    ids, held, catalog = np.asarray(leaving, np.int64), held_counts(store), store.catalog
    _settle(store, edit, held, ids)
    is_counted = held.codes >= 0
    if len(givers := ids[is_counted[ids]]):
        seen = sightings(store, classes := catalog.class_id, held)
        staying = np.setdiff1d(units_of(store).whole(givers), ids)
        is_empty = np.isin(classes[staying], named_backgrounds(catalog))
        staying = staying[~is_empty | (classes[staying] == seen.class_id[staying])]
        lacking = np.setdiff1d(seen.number[givers], seen.number[staying[is_counted[staying]]])
        takers = staying[np.intersect1d(seen.number[staying], lacking, return_indices=True)[1]]
        store.facts.set(edit, *COUNT, takers, [*map(str, seen.individuals[takers].tolist())])


@dataclass(frozen=True)
class Sightings:
    """By image id: what it shows together with others of its unit."""

    number: Ints
    """Equal for the frames of one sighting."""
    class_id: Ints
    individuals: Ints
    unit_class: Ints


def sightings(store: Store, classes: Ints, held: Column | None = None) -> Sightings:
    """A frame that was given a second class, other than the background, is a sighting alone."""
    units, catalog = units_of(store), store.catalog
    counts = held or held_counts(store, units)
    is_own = catalog.labelled & ~np.isin(classes, named_backgrounds(catalog))
    shown = np.where(is_own, classes, of_unit := unit_classes(units, classes, catalog))
    numbers = np.unique(units.leader * (shown.max() + 2) + shown, return_inverse=True)[1]
    written, absent = counts.spread(counts.numbers, -1), absent_classes(catalog)
    written[(written == 0) & np.isin(classes, absent)] = -1  # It counts no animal.
    np.maximum.at(largest := np.full(len(shown), -1.0), numbers, written)
    is_empty = np.isin(shown, absent)
    individuals = np.where(largest[numbers] < 0, ~is_empty, largest[numbers]).astype(int)
    return Sightings(numbers, shown, individuals, of_unit)


def _settle(store: Store, edit: Edit, held: Column, ids: Ints) -> None:
    """Before these images' units change: write each count that has moved where it is `held`."""
    if held is not store.facts.column(*COUNT):
        frames = units_of(store).whole(ids)
        store.facts.set(edit, *COUNT, frames, held.of(frames))


def _moves(store: Store, written: Column, units: Units | None) -> tuple[Ints, Ints]:
    """Empty frames whose counts go to other frames, and those frames. A unit has one at most."""
    catalog = store.catalog
    ids, classes = np.flatnonzero(written.codes[: catalog.size] >= 0), catalog.class_id
    empty = named_backgrounds(catalog) if len(ids) else []
    givers = ids[np.isin(classes[ids], empty) & (written.numbers[written.codes[ids]] > 0)]
    if not len(givers):
        return givers, givers
    units = units or units_of(store)
    leader, givers = units.leader, givers[givers < len(units.leader)]
    frames = units.whole(givers)
    takers = frames[~np.isin(classes[frames], [-1, *empty])]
    is_counted = np.isin(leader[takers], leader[takers[written.codes[takers] >= 0]])
    takers = units.firsts(takers[~is_counted])
    return units.firsts(givers[np.isin(leader[givers], leader[takers])]), takers


def _checked_count(count: object) -> str | None:
    if checked_text(count) is None:
        return None
    if (number := as_count(count)) is None:
        raise InputError(f"A count is a whole number from 0 to {MAX_COUNT:,}, not {count!r}.")
    return str(number)
