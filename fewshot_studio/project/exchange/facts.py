"""Write what imported rows say besides a class: fields, tags, notes, counts and units."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.accents import composed
from fewshot_studio.errors import InputError
from fewshot_studio.exchange import Row
from fewshot_studio.exchange.spelling import fragile_parts, is_respelt, unformatted
from fewshot_studio.labelling import units
from fewshot_studio.labelling.counts import COUNT, set_counts
from fewshot_studio.labelling.readings import Past, Reading
from fewshot_studio.project.exchange.statuses import ASIDES
from fewshot_studio.store import Aside, Origin, Read, Store
from fewshot_studio.store.facts import PROJECT, TAKEN, Kind
from fewshot_studio.store.fields import MAX_FIELDS
from fewshot_studio.store.notes import NOTE
from fewshot_studio.store.tags import STORED
from fewshot_studio.store.times import parse_times
from fewshot_studio.wording import counted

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
    overwritten: int = 0
    """How many notes lost some of their text."""
    respelt: list[tuple[str, str]] = field(default_factory=list)
    """(cell, value) for each that differs only in zeros, lost letters or thousands separators."""
    disputed: Counter[str] = field(default_factory=Counter)
    """By field: how many images have rows that differ in it."""

    def notes(self) -> list[str]:
        notes, insist = [*self.failures], "To insist, choose “none” as the class column."
        for name, count in self.disputed.most_common(3):
            notes.append(f"Left out, as their rows differ: “{name}” of {counted(count, 'image')}.")
        if self.outdated:
            notes.append(
                f"Changed here since, and so kept: {counted(self.outdated, 'value')} of tags, "
                f"notes, counts or fields. {insist}"
            )
        if self.overwritten:
            notes.append(f"The file's text replaced {counted(self.overwritten, 'note')}.")
        for cell, value in self.respelt[:1]:
            notes.append(
                f"Taken as a spreadsheet's spelling, and not an edit: “{cell}” for “{value}” "
                f"({counted(len(self.respelt), 'such cell')}). {insist}"
            )
        return notes


def write_facts(reading: Reading, rows: Sequence[tuple[int, Row]]) -> Written:
    """For (image id, row) pairs. An empty cell changes nothing.

    A value that is from before a later change is left out, unless only fields are read.
    """
    store, edit, insists = reading.store, reading.edit, reading.kind is Read.FIELDS
    tags: dict[tuple[str, str], Values] = defaultdict(dict)
    renamed = cache(partial(store.tags.renamed, catalog=edit.catalog))
    cells = defaultdict(list)
    for image, row in rows:
        for name, text in row.fields.items():
            cells[name].append((image, text))
        for typed, has in row.tags.items():
            former = composed(typed)
            name = renamed(former, reading.since[image]) if reading.since else former
            tags[former, name][image] = has
    if len(cells) > MAX_FIELDS:
        raise InputError(f"A project holds at most {MAX_FIELDS:,} fields, not {len(cells):,}.")
    written = Written()

    def agreed(name: str, pairs: list[tuple[int, Any]]) -> Values:
        values = dict(pairs)
        if disputed := {image for image, value in pairs if value != values[image]}:
            written.disputed[name] = len(disputed)
        return {image: value for image, value in values.items() if image not in disputed}

    fields = {name: agreed(name, pairs) for name, pairs in cells.items()}

    def write(name: str, fact: tuple[Kind, str], setter: Setter, values: Values) -> list[str]:
        """The name, if anything changed."""
        try:
            if (is_time := fact == (Kind.FIELD, TAKEN)) and not reading.since:
                values = _as_times(values)
            ids = [*values] if insists else _news(reading, fact, values, written)
            if is_time and reading.since and ids:  # A spreadsheet may have made them all unclear.
                values = _as_times(values)
            return [name] if ids and setter(ids, [values[image] for image in ids]) else []
        except InputError as error:
            written.failures.append(f"“{name[:40]}” cannot be imported. {error}")
            return []

    def said(attribute: str) -> Values:
        pairs = [(image, v) for image, row in rows if (v := getattr(row, attribute)) is not None]
        return agreed(attribute, pairs)

    # Units follow from times and fields, so they are out of date once those are changed.
    named = said("unit")
    has_other_units = named and not units.fits(store, units.rule_of(store), named)
    for name, values in fields.items():
        if not _FOLDER_FIELD.fullmatch(name):
            fact = Kind.FIELD, store.fields.spelt(name)
            if reading.since:  # The column knows every value that it has had.
                plain = unformatted(values.values(), store.facts.column(*fact).values.tolist())
                values = {image: plain.get(cell, cell) for image, cell in values.items()}
                written.respelt += plain.items()
            written.fields += write(name, fact, partial(store.fields.set, edit, name), values)
    has_old_fields = written.outdated > 0

    def set_notes(ids: list[int], texts: list[Any]) -> int:
        before = zip(store.facts.column(*NOTE).of(ids), texts, strict=True)
        written.overwritten = sum(old is not None and str(old) not in new for old, new in before)
        return store.notes.set_texts(edit, ids, texts)

    written.fields += write("note", NOTE, set_notes, said("note"))
    written.fields += write("count", COUNT, partial(set_counts, store, edit), said("count"))
    for (former, name), values in tags.items():
        if former != name and not insists:  # What the row left with is in the former name's past.
            for each in (name, former):
                values = {i: values[i] for i in _news(reading, (Kind.TAG, each), values, written)}
        written.tags += write(name, (Kind.TAG, name), partial(store.tags.set, edit, name), values)
    may_be_old = reading.since or reading.kind is Read.EXAMPLES
    if has_other_units and not has_old_fields and not (may_be_old and _has_own_units(store)):
        units.restore(store, edit, named)
    for word, aside in ASIDES.items():  # Only for images of which nothing was ever said here.
        if ids := [image for image, row in rows if row.aside == word and row.untouched]:
            blank = np.array(ids)[store.catalog.current_row[ids] < 0]
            edit.set_aside(blank, aside, None, aside is Aside.NO_CLASS, Origin.IMPORT)
    return written


def _has_own_units(store: Store) -> bool:
    """Whether a rule that was set here stands. Bursts change with each frame that comes or goes."""
    _, _, steps, _ = store.facts.past(*units.RULE, [PROJECT])
    is_imported = str(units.rule_of(store).by).lower() == units.UNIT_FIELD
    return bool(store.catalog.is_done(steps).any()) and not is_imported


def _as_times(values: Values) -> Values:
    """All at once, as the other dates may tell whether the day or the month comes first."""
    return dict(zip(values, parse_times([*values.values()]), strict=True))


def _news(reading: Reading, fact: tuple[Kind, str], values: Values, written: Written) -> list[int]:
    """The images whose value they neither have nor have lost since. `written` counts the rest."""
    store, exported = reading.store, bool(reading.since)
    cells = {i: str(STORED[v] if fact[0] is Kind.TAG else v) for i, v in values.items()}
    column = store.fields.column(fact[1]) if fact[0] is Kind.FIELD else store.facts.column(*fact)
    held = zip(cells.items(), column.of([*cells]), strict=True)
    other = {i: now and str(now) for (i, cell), now in held if now is None or cell != str(now)}
    if exported and not other:
        return []
    # A spreadsheet drops the zeros or letters of a whole column, and a person those of a few cells.
    fragile = cache(fragile_parts)
    pairs = ((cells[i], now) for i, now in other.items() if now and fragile(now))
    dropped = [pair for pair in pairs if is_respelt(*pair)]
    votes = Counter(
        part for i, cell in cells.items() if dropped and i not in other for part in fragile(cell)
    )
    losses = Counter(part for cell, now in dropped for part in fragile(now) - fragile(cell))

    def is_edited(cell: str, text: str) -> bool:
        gone = fragile(text) - fragile(cell)
        return bool(gone) and all(votes[part] >= max(losses[part], 1) for part in gone)

    def is_same(cell: str, text: str) -> bool:
        return is_respelt(cell, text) and not is_edited(cell, text) if exported else cell == text

    written.respelt += [pair for pair in dropped if exported and not is_edited(*pair)]
    new = {i for i, now in other.items() if now is None or not is_same(cells[i], now)}
    past, texts = _past(reading, fact, [*(new if exported else cells)])
    is_old = reading.outdated(past, exported=exported) & np.isin(past.images, [*new])
    old = zip(past.images[is_old].tolist(), texts[is_old], strict=True)
    lost = {image for image, text in old if text and is_same(cells[image], str(text))}
    written.outdated += len(lost)
    if not exported:
        reading.agree(past, np.setdiff1d([*cells], [*other]))
    return sorted(new - lost)


def _past(reading: Reading, fact: tuple[Kind, str], ids: list[int]) -> tuple[Past, NDArray[Any]]:
    """With each row's value. Before a field was given, or once it is cleared, it is the file's."""
    store = reading.store
    rows, images, steps, given = store.facts.past(*fact, ids)
    first = np.unique(images)
    rows, steps = (np.append(np.zeros_like(first), each) for each in (rows, steps))
    images = np.append(first, images)
    texts = np.array([None] * len(first) + given.of(np.arange(len(given.codes))), object)
    if fact[0] is Kind.FIELD and len(images):
        unset = np.flatnonzero(~texts.astype(bool))
        texts[unset] = store.fields.column(fact[1], given=False).of(images[unset])
    is_import = np.isin(steps, reading.edit.steps_that_read(*Read))
    return Past("facts", rows, images, steps, is_import), texts
