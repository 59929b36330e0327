"""How many units, images and individuals each class has, for each value of a field."""

import csv
import io
from dataclasses import astuple, dataclass

import numpy as np

from fewshot_studio.exchange.cells import escape
from fewshot_studio.labelling.counts import sightings
from fewshot_studio.labelling.units import units_of
from fewshot_studio.project.collection import browsing
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints, Mask

NO_VALUE = "(none)"


@dataclass(frozen=True)
class Tally:
    value: str | None
    """The field's value. None where there is none, or no field was chosen."""
    label: str
    units: int
    images: int
    count: int
    """The sum of the units' counts. A unit that has none counts as one, unless it is empty."""
    unchecked: int
    """The units whose class is only suggested or accepted."""


def tally(store: Store, classes: Ints, chosen: Mask, by: str | None) -> list[Tally]:
    """Each sighting with a `chosen` frame counts once, under the first value that its unit has."""
    catalog, seen = store.catalog, sightings(store, classes)
    numbers, shown, individuals = seen.number, seen.class_id, seen.individuals
    ids = np.flatnonzero(chosen & (shown >= 0))
    ids = ids[np.unique(numbers[ids], return_index=True)[1]]
    places, values = browsing.values_in_use(store, by) if by else (np.full(len(classes), -1), [])
    is_unchecked = np.bincount(numbers, catalog.labelled & (classes == shown)) == 0

    units, of_unit = units_of(store), np.full(len(places), -1)
    givers = units.firsts(np.flatnonzero(places[: len(units.leader)] >= 0))
    of_unit[units.leader[givers]] = places[givers]
    places = np.where(places >= 0, places, of_unit)[units.leader[ids]]
    width = int(classes.max()) + 2
    keys = places % (len(values) + 1) * width + shown[ids]  # No value comes last.
    cells, cell_of = np.unique(keys, return_inverse=True)
    weights = None, np.bincount(numbers)[numbers[ids]], individuals[ids], is_unchecked[numbers[ids]]
    sums = (np.bincount(cell_of, each).astype(np.int64).tolist() for each in weights)
    names = [*values, None]
    return [
        Tally(names[cell // width], catalog.classes[cell % width].name, *figures)
        for cell, *figures in zip(cells.tolist(), *sums, strict=True)
    ]


def table(tallies: list[Tally], by: str | None) -> tuple[list[str], list[tuple[object, ...]]]:
    """The header, and a row for each tally."""
    header = [*filter(None, [by]), "class", "units", "images", "count", "unchecked"]
    return header, [row if by else row[1:] for row in map(astuple, tallies)]


def as_csv(tallies: list[Tally], by: str | None) -> str:
    header, rows = table(tallies, by)
    escaped = ([escape(c) if isinstance(c, str) else c for c in row] for row in (header, *rows))
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(escaped)
    return text.getvalue()
