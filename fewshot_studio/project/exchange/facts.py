"""Write what imported rows say besides a class: fields, tags, notes, counts and units."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import Row
from fewshot_studio.exchange.spelling import is_respelt
from fewshot_studio.labelling import units
from fewshot_studio.labelling.claims import IMPORT_LABELS
from fewshot_studio.labelling.counts import COUNT, set_counts
from fewshot_studio.project.exchange.statuses import ASIDES
from fewshot_studio.store import Aside, Standing, Store
from fewshot_studio.store.facts import PROJECT, TAKEN, Kind
from fewshot_studio.store.fields import is_built_in
from fewshot_studio.store.history import Edit
from fewshot_studio.store.notes import NOTE
from fewshot_studio.store.tags import STORED
from fewshot_studio.store.times import parse_times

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


@dataclass(frozen=True)
class Age:
    """Of rows that may be out of date, as our own exports are."""

    since: Mapping[int, int]
    """By image: the step after which its row was exported, where that is known."""
    own_steps: Sequence[int]
    """Those in which earlier versions of the same file changed something."""


def write_facts(
    store: Store, edit: Edit, rows: Sequence[tuple[int, Row]], age: Age | None
) -> Written:
    """For (image id, row) pairs. An empty cell changes nothing.

    With an `age`, a value that the image has lost since is left out, as it is no edit.
    """
    fields: dict[str, Values] = defaultdict(dict)
    tags: dict[str, Values] = defaultdict(dict)
    for image, row in rows:
        for name, text in row.fields.items():
            fields[name][image] = text
        for name, has in row.tags.items():
            tags[name][image] = has
    written = Written()

    def write(name: str, fact: tuple[Kind, str], setter: Setter, values: Values) -> list[str]:
        """The name, if anything changed."""
        ids = [*values]
        if age and fact[1]:
            texts = {i: str(STORED[v] if fact[0] is Kind.TAG else v) for i, v in values.items()}
            new = _differing(store, fact, texts)
            lost = _lost(store, edit, fact, new, age)
            ids = [i for i in new if not any(is_respelt(texts[i], x) for x in lost.get(i, ()))]
            written.outdated += len(new) - len(ids)
        try:
            if fact == (Kind.FIELD, TAKEN) and 0 < len(ids) < len(values):
                # The other dates may tell whether the day or the month comes first.
                values = dict(zip(values, parse_times([*values.values()]), strict=True))
            return [name] if ids and setter(ids, [values[image] for image in ids]) else []
        except InputError as error:
            written.failures.append(f"“{name[:40]}” cannot be imported. {error}")
            return []

    def said(attribute: str) -> Values:
        return {image: v for image, row in rows if (v := getattr(row, attribute)) is not None}

    # Units follow from times and fields, so they are out of date once those are changed.
    named = said("unit")
    has_other_units = named and not units.fits(store, units.rule_of(store), named)
    for name, values in fields.items():
        if not _FOLDER_FIELD.fullmatch(name):
            # A field that was deleted has no spelling, and so comes back whole.
            spelt = name if is_built_in(name) else store.facts.spelling(Kind.FIELD, name)
            fact = Kind.FIELD, spelt or ""
            written.fields += write(name, fact, partial(store.fields.set, edit, name), values)
    has_old_fields = written.outdated > 0
    written.fields += write("note", NOTE, partial(store.notes.set_texts, edit), said("note"))
    written.fields += write("count", COUNT, partial(set_counts, store, edit), said("count"))
    for name, values in tags.items():
        written.tags += write(name, (Kind.TAG, name), partial(store.tags.set, edit, name), values)
    if has_other_units and not has_old_fields:
        rules = _lost(store, edit, units.RULE, [PROJECT], age).get(PROJECT, []) if age else []
        units.restore(store, edit, [*named], [*named.values()], rules)
    _set_aside(edit, [(image, row) for image, row in rows if row.aside and row.untouched])
    return written


def _differing(store: Store, fact: tuple[Kind, str], texts: dict[int, str]) -> list[int]:
    """The images that do not have their text already, in any spelling."""
    column = store.fields.column(fact[1]) if fact[0] is Kind.FIELD else store.facts.column(*fact)
    cells = zip(texts.items(), column.of([*texts]), strict=True)
    return [image for (image, text), now in cells if now is None or not is_respelt(text, str(now))]


def _lost(
    store: Store, edit: Edit, fact: tuple[Kind, str], ids: list[int], age: Age
) -> dict[int, list[str]]:
    """The texts that each image has lost since its row was exported, unless to the same file."""
    past = store.facts.past(*fact, ids)
    own = store.fields.column(fact[1], given=False) if past and fact[0] is Kind.FIELD else None
    first = dict(zip(past, own.of([*past]), strict=True)) if own else {}
    imports = {*edit.steps_described(IMPORT_LABELS)}  # One that was undone can be made again.
    is_done, lost = cache(lambda step: bool(edit.catalog.is_done(np.array(step)))), {}
    for image, rows in past.items():
        since = age.since.get(image, 0) if image else min(age.since.values(), default=0)
        done = [(step, text) for step, text in rows if is_done(step)]
        if done and done[-1][0] not in age.own_steps:
            before = [None, *(text for _, text in done)]
            texts = [text for text, (step, _) in zip(before, done, strict=False) if step > since]
            if not (since and is_done(since)):
                texts += [text for step, text in rows if not is_done(step) and step not in imports]
            lost[image] = [str(each) for text in texts if (each := text or first.get(image))]
    return lost


def _set_aside(edit: Edit, rows: Sequence[tuple[int, Row]]) -> None:
    """Only images of which nothing was ever said here."""
    for word, aside in ASIDES.items():
        ids = np.array([image for image, row in rows if row.aside == word], np.int64)
        _, standing, now = edit.state_of(ids)
        is_new = edit.catalog.current_row[np.where(ids < edit.catalog.size, ids, 0)] < 0
        edit.set_aside(ids[is_new & (standing == Standing.NONE) & (now == Aside.NO)], aside)
