"""Write what imported rows say besides a class: fields, tags, notes, counts and units."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import Row
from fewshot_studio.labelling import units
from fewshot_studio.labelling.counts import COUNT, set_counts
from fewshot_studio.project.exchange.statuses import ASIDES
from fewshot_studio.store import Aside, Standing, Store
from fewshot_studio.store.facts import PROJECT, Kind
from fewshot_studio.store.history import Edit
from fewshot_studio.store.notes import NOTE
from fewshot_studio.store.tags import STORED

_FOLDER_FIELD = re.compile(r"folder\d*", re.IGNORECASE)
"""These follow from where an image is, and so are never imported."""

Values = dict[int, Any]
Setter = Callable[[list[int], list[Any]], int]


@dataclass
class Written:
    fields: list[str] = field(default_factory=list)
    """Those that changed. Also "note" and "count"."""
    tags: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Why any others were refused."""
    outdated: int = 0
    """How many values were left out, because they have since been changed in the project."""


def write_facts(
    store: Store, edit: Edit, rows: Sequence[tuple[int, Row]], earlier: list[int] | None
) -> Written:
    """For (image id, row) pairs. An empty cell changes nothing.

    Give `earlier` for rows that may be out of date, as our own exports are. A value that the image
    once had then undoes no later change, but for those in these steps, which the same file made.
    """
    fields: dict[str, Values] = defaultdict(dict)
    tags: dict[str, Values] = defaultdict(dict)
    for image, row in rows:
        for name, text in row.fields.items():
            fields[name][image] = text
        for name, has in row.tags.items():
            tags[name][image] = has
    ids, written = [PROJECT, *(image for image, _ in rows)], Written()
    replaced = {} if earlier is None else store.facts.replaced(ids, earlier)

    def write(name: str, fact: tuple[Kind, str], setter: Setter, values: Values) -> list[str]:
        """The name, if anything changed."""
        for image, old in replaced.get(fact, ()):
            new = values.get(image)
            if new is not None and old == (STORED[new] if fact[0] is Kind.TAG else str(new)):
                del values[image]
                written.outdated += 1
        try:
            return [name] if values and setter(list(values), list(values.values())) else []
        except InputError as error:
            written.failures.append(f"“{name[:40]}” cannot be imported. {error}")
            return []

    def said(attribute: str) -> Values:
        return {image: v for image, row in rows if (v := getattr(row, attribute)) is not None}

    for name, values in fields.items():
        if not _FOLDER_FIELD.fullmatch(name):
            # A field that was deleted has no spelling, and so comes back whole.
            fact = Kind.FIELD, store.facts.spelling(Kind.FIELD, name) or ""
            if fact[1] and earlier is not None:
                replaced[fact] = replaced.get(fact, []) + store.fields.overruled(fact[1], [*values])
            written.fields += write(name, fact, partial(store.fields.set, edit, name), values)
    has_old_fields = written.outdated > 0
    written.fields += write("note", NOTE, partial(store.notes.set_texts, edit), said("note"))
    written.fields += write("count", COUNT, partial(set_counts, store, edit), said("count"))
    for name, values in tags.items():
        written.tags += write(name, (Kind.TAG, name), partial(store.tags.set, edit, name), values)
    # Units follow from times and fields, so they are out of date where those are.
    if (named := said("unit")) and not has_old_fields:
        rules = [text for _, text in replaced.get(units.RULE, ())]
        units.restore(store, edit, list(named), list(named.values()), rules)
    _set_aside(edit, [(image, row) for image, row in rows if row.aside and row.untouched])
    return written


def _set_aside(edit: Edit, rows: Sequence[tuple[int, Row]]) -> None:
    """Only images of which nothing was ever said here."""
    for word, aside in ASIDES.items():
        ids = np.array([image for image, row in rows if row.aside == word], np.int64)
        _, standing, now = edit.state_of(ids)
        is_new = edit.catalog.current_row[np.where(ids < edit.catalog.size, ids, 0)] < 0
        edit.set_aside(ids[is_new & (standing == Standing.NONE) & (now == Aside.NO)], aside)
