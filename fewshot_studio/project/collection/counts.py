"""How many units, images and individuals each class has, for each value of a field."""

import csv
import html
import io
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.exchange.cells import escape
from fewshot_studio.labelling.counts import sightings
from fewshot_studio.labelling.units import units_of
from fewshot_studio.project.collection import browsing
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints

NO_VALUE = "(none)"
_MOST_BARS, _MOST_CLASSES = 60, 12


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


def tally(store: Store, classes: Ints, chosen: NDArray[np.bool_], by: str | None) -> list[Tally]:
    """Each sighting with a `chosen` frame counts once, under its unit's first frame's value."""
    catalog, seen = store.catalog, sightings(store, classes)
    numbers, shown, individuals = seen.number, seen.class_id, seen.individuals
    ids = np.flatnonzero(chosen & (shown >= 0))
    ids = ids[np.unique(numbers[ids], return_index=True)[1]]
    places, values = browsing.values_in_use(store, by) if by else (np.full(len(classes), -1), [])
    is_unchecked = np.bincount(numbers, catalog.labelled & (classes == shown)) == 0

    width, places = int(classes.max()) + 2, places[units_of(store).leader[ids]]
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


def plot(tallies: list[Tally], colours: dict[str, str], by: str | None, noun: str) -> str:
    """An SVG chart with a bar for each value of the field, divided by class."""
    totals: dict[str, int] = {}
    for each in tallies:
        totals[each.label] = totals.get(each.label, 0) + each.units
    common = sorted(totals, key=totals.__getitem__, reverse=True)[:_MOST_CLASSES]
    bars: dict[str, dict[str | None, int]] = {}
    for each in tallies:
        bar = bars.setdefault((each.value or NO_VALUE) if by else each.label, {})
        part = each.label if each.label in common or not by else None
        bar[part] = bar.get(part, 0) + each.units
    title = f"{noun.capitalize()} by {by or 'class'}"
    if len(bars) > _MOST_BARS:
        title += f" (the first {_MOST_BARS} of {len(bars):,})"
        bars = dict(list(bars.items())[:_MOST_BARS])

    left, span, step = 170.0, 440, 24
    longest = max((sum(bar.values()) for bar in bars.values()), default=1)
    parts, y = [_text(12, 22, title, 'font-weight="bold"')], 36.0
    legend = [*common, *[None] * (len(totals) > len(common))] if by else []
    for place, name in enumerate(legend):
        x, row = 12.0 + 165 * (place % 4), y + 20 * (place // 4)
        parts += [
            _box(x, row, 12, 12, colours.get(name or "")),
            _text(x + 17, row + 11, name or "Other classes"),
        ]
    y += 20 * -(-len(legend) // 4) + 6
    for value, bar in bars.items():
        parts.append(_text(left - 8, y + 14, value, 'text-anchor="end"'))
        x = left
        for name in (each for each in legend or bar if each in bar):
            width = span * bar[name] / longest
            parts.append(_box(x, y, max(width - 1, 1), step - 5, colours.get(name or "")))
            x += width
        parts.append(_text(x + 6, y + 14, f"{sum(bar.values()):,}"))
        y += step
    size = f'width="680" height="{y + 10:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
        f'<rect {size} fill="white"/>{"".join(parts)}</svg>'
    )


def _box(x: float, y: float, width: float, height: float, colour: str | None) -> str:
    fill = colour or "#999999"
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def _text(x: float, y: float, text: str, more: str = "") -> str:
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(shown) > 24 and "bold" not in more:
        shown = f"{shown[:7]}…{shown[-16:]}"
    return f'<text x="{x:.1f}" y="{y:.1f}" {more}>{html.escape(shown)}</text>'
