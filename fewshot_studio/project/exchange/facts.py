"""Write what imported rows say besides a class: fields, tags, notes, counts and units."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import Row
from fewshot_studio.labelling import units
from fewshot_studio.labelling.counts import set_counts
from fewshot_studio.project.exchange.statuses import ASIDES
from fewshot_studio.store import Aside, Standing, Store
from fewshot_studio.store.history import Edit

_FOLDER_FIELD = re.compile(r"folder\d*", re.IGNORECASE)
"""These follow from where an image is, and so are never imported."""

Values = dict[int, Any]


def write_facts(
    store: Store, edit: Edit, rows: Sequence[tuple[int, Row]]
) -> tuple[list[str], list[str], list[str]]:
    """For (image id, row) pairs. An empty cell changes nothing.

    Returns the fields and the tags that changed, and why any others were refused.
    """
    fields: dict[str, Values] = defaultdict(dict)
    tags: dict[str, Values] = defaultdict(dict)
    for image, row in rows:
        for name, text in row.fields.items():
            fields[name][image] = text
        for name, has in row.tags.items():
            tags[name][image] = has
    failures = []

    def write(name: str, setter: Callable[[list[int], list[Any]], int], values: Values) -> bool:
        try:
            return bool(values and setter(list(values), list(values.values())))
        except InputError as error:
            failures.append(f"“{name[:40]}” cannot be imported. {error}")
            return False

    def said(attribute: str) -> Values:
        return {image: v for image, row in rows if (v := getattr(row, attribute)) is not None}

    changed = [
        name
        for name, values in fields.items()
        if not _FOLDER_FIELD.fullmatch(name)
        and write(name, partial(store.fields.set, edit, name), values)
    ]
    for name, setter in (("note", store.notes.set_texts), ("count", partial(set_counts, store))):
        changed += [name] * write(name, partial(setter, edit), said(name))
    tagged = [n for n, values in tags.items() if write(n, partial(store.tags.set, edit, n), values)]
    if named := said("unit"):
        units.restore(store, edit, list(named), list(named.values()))
    _set_aside(edit, [(image, row) for image, row in rows if row.aside and row.untouched])
    return changed, tagged, failures


def _set_aside(edit: Edit, rows: Sequence[tuple[int, Row]]) -> None:
    """Only images of which nothing was ever said here."""
    for word, aside in ASIDES.items():
        ids = np.array([image for image, row in rows if row.aside == word], np.int64)
        _, standing, now = edit.state_of(ids)
        is_new = edit.catalog.current_row[np.where(ids < edit.catalog.size, ids, 0)] < 0
        edit.set_aside(ids[is_new & (standing == Standing.NONE) & (now == Aside.NO)], aside)
