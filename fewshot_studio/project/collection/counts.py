"""How many units, images and individuals each class has, for each value of a field."""

import csv
import io
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from fewshot_studio.exchange.cells import escape
from fewshot_studio.labelling.counts import sightings
from fewshot_studio.labelling.units import units_of
from fewshot_studio.project.collection import browsing
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints, Mask
from fewshot_studio.wording import counted

NO_VALUE = "(none)"
By = str | Sequence[str] | None
"""The field or fields to count by."""


@dataclass(frozen=True)
class Tally:
    values: tuple[str | None, ...]
    """One for each field. None where the unit has none."""
    label: str
    units: int
    images: int
    count: int
    """The sum of the units' counts. A unit that has none counts as one, unless it is empty."""
    unchecked: int
    """The units whose class is only suggested, accepted or unverified."""

    @property
    def value(self) -> str | None:
        return self.values[0] if self.values else None


def fields_of(by: By) -> list[str]:
    return [*dict.fromkeys(filter(None, [by] if isinstance(by, str) else by or ()))]


def tally(store: Store, classes: Ints, chosen: Mask, by: By) -> list[Tally]:
    """Each sighting with a `chosen` frame counts once, under the first value that its unit has."""
    catalog, seen = store.catalog, sightings(store, classes)
    numbers, shown, individuals = seen.number, seen.class_id, seen.individuals
    ids = np.flatnonzero(chosen & (shown >= 0))
    ids = ids[np.unique(numbers[ids], return_index=True)[1]]
    is_checked = catalog.labelled & ~catalog.unverified
    is_unchecked = np.bincount(numbers, is_checked & (classes == shown)) == 0
    units, names, keys = units_of(store), [], []
    for field in fields_of(by):
        places, values = browsing.values_in_use(store, field)
        of_unit = np.full(len(places), -1)
        givers = units.firsts(np.flatnonzero(places[: len(units.leader)] >= 0))
        of_unit[units.leader[givers]] = places[givers]
        places = np.where(places >= 0, places, of_unit)[units.leader[ids]]
        names.append([*values, None])
        keys.append(places % (len(values) + 1))  # No value comes last.
    cell_of = np.zeros(len(ids), np.int64)
    for key in (*keys, shown[ids]):
        joined = cell_of * (key.max(initial=0) + 1) + key
        _, firsts, cell_of = np.unique(joined, return_index=True, return_inverse=True)
    weights = None, np.bincount(numbers)[numbers[ids]], individuals[ids], is_unchecked[numbers[ids]]
    sums = (np.bincount(cell_of, each).astype(np.int64).tolist() for each in weights)
    return [
        Tally(
            tuple(named[key[first]] for named, key in zip(names, keys, strict=True)),
            catalog.classes[shown[ids[first]]].name,
            *figures,
        )
        for first, *figures in zip(firsts.tolist(), *sums, strict=True)
    ]


def caveats(store: Store, by: By) -> list[str]:
    """What a reader of the table would not expect."""
    catalog, units = store.catalog, units_of(store)
    lost = int(np.count_nonzero(catalog.present & catalog.missing))
    text = f"Files that are missing or overwritten count too ({lost:,}), unless you search for"
    notes = [f"{text} “not is:missing”."] * bool(lost)
    leader = units.leader
    for field in fields_of(by) if units.joins_any else ():
        places = browsing.values_in_use(store, field)[0][: len(leader)]
        differs = (places != places[leader]) & (np.minimum(places, places[leader]) >= 0)
        if mixed := len(np.unique(leader[differs])):
            notes.append(
                f"Counted whole under the first of several values of “{field}”: "
                f"{counted(mixed, 'unit')}. To part them, choose other units."
            )
    return notes


def table(tallies: list[Tally], by: By) -> tuple[list[str], list[tuple[object, ...]]]:
    """The header, and a row for each tally."""
    header = [*fields_of(by), "class", "units", "images", "count", "unchecked"]
    return header, [(*values, *rest) for values, *rest in map(astuple, tallies)]


def as_csv(tallies: list[Tally], by: By) -> str:
    header, rows = table(tallies, by)
    escaped = ([escape(c) if isinstance(c, str) else c for c in row] for row in (header, *rows))
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(escaped)
    return text.getvalue()
