"""Named values on images, with undo. Fields, tags, notes and counts are all stored this way.

Like labels, facts are append-only rows, and the newest row of a step that is done is the current
one. A row with no image says something of the project as a whole, and is read as image 0.
"""

import enum
import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

import numpy as np
from sqlalchemy import insert, select

from fewshot_studio.accents import folded
from fewshot_studio.errors import InputError
from fewshot_studio.store.array_cache import Arrays
from fewshot_studio.store.catalog import UNDONE_STEPS
from fewshot_studio.store.columns import END, Column, Texts, no_ints, stable_order
from fewshot_studio.store.database import Database, Ids, Ints, chunks
from fewshot_studio.store.history import Edit
from fewshot_studio.store.indexes import Indexed
from fewshot_studio.store.numbers import as_number
from fewshot_studio.store.schema import fact_names, fact_values, file_text

MAX_TEXT_LENGTH = 32_767  # What a spreadsheet's cell holds.
PROJECT = 0
"""Stands for the project where an image id is expected."""
TAKEN = "taken"
"""The one field that holds times. Its column's `numbers` are milliseconds from 1970."""
_INSERT = "INSERT INTO facts (name_id, image_id, value_id, step_id) VALUES (?, ?, ?, ?)"


class Kind(enum.StrEnum):
    """Files hold these values, so never rename one."""

    FIELD = "field"
    TAG = "tag"
    NOTE = "note"
    RULE = "rule"


def checked_text(value: object) -> str | None:
    """The value as text without outer spaces, or None if that leaves nothing."""
    is_blank = value is None or (isinstance(value, float | np.floating) and math.isnan(value))
    text = "" if is_blank else str(value).replace("\0", "").strip()
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"A note or a field's value has at most {MAX_TEXT_LENGTH:,} characters.")
    return text or None


class _Named(Indexed):
    """All that was written under one name: a column from its index, and the rows since."""

    def __init__(self, database: Database, name_id: int, holds_times: bool) -> None:
        super().__init__(database, f"facts {name_id}")
        self._name_id, self._holds_times = name_id, holds_times

    def column(self) -> Column:
        self._follow()
        return self._column

    def past(self, wanted: Ids) -> tuple[Ints, Ints, Ints, Column]:
        self._follow()
        rows = self._rows_after(0)
        ids, images, value_ids, steps = rows[:, np.isin(rows[1], wanted)]
        return ids, images, steps, Column(self._codes(value_ids), self._values)

    def _follow(self) -> None:
        with self._database.read():
            super()._follow()

    def _start(self, index: Arrays | None) -> None:
        none, blank = no_ints(), Texts().arrays()
        index = index or (np.array(0), *[none] * 4, np.zeros(0), *blank, *blank)
        last, self._base, self._base_steps, self._undone, self._value_ids, numbers, *texts = index
        self._last, self._rows = int(last), np.zeros((3, 0), np.int64)
        self._values, self._folded, self._numbers = Texts(*texts[:3]), Texts(*texts[3:]), numbers
        self._column = Column(none, self._values)

    def _arrays(self) -> Arrays:
        steps = np.union1d(self._base_steps, self._rows[2])
        texts = *self._values.arrays(), *self._folded.arrays(ranked=not self._holds_times)
        known = self._column.codes, steps, self._undone, self._value_ids, self._numbers
        return np.array(self._last), *known, *texts

    def _catch_up(self) -> int:
        [undone] = self._database.integers(["id"], UNDONE_STEPS)
        flipped = np.setxor1d(undone, self._undone, assume_unique=True)
        if np.isin(flipped, self._base_steps).any():  # The index does not say what came before.
            self._start(None)
        ids, images, value_ids, steps = self._rows_after(self._last)
        if len(ids):
            self._read_values(value_ids)
            new = np.array([images, self._codes(value_ids), steps])
            self._rows, self._last = np.hstack([self._rows, new]), int(ids.max())
        (images, codes, steps), self._undone = self._rows, undone
        size = self._database.last_id("images") + 1
        is_flipped = len(flipped) and np.isin(steps, flipped).any()
        if len(ids) or is_flipped or size != len(self._column.codes):
            current = self._base
            if len(images) or len(current) < size:
                live = np.flatnonzero(~np.isin(steps, undone))
                live = live[stable_order(images[live])]
                newest = live[np.diff(images[live], append=-1) != 0]
                current = np.append(current, np.full(size - len(current), -1))
                current[images[newest]] = codes[newest]
            self._column = Column(current, self._values, (self._folded, self._numbers))
        return len(ids)

    def _rows_after(self, last: int) -> Ints:
        """In order, as four arrays: ids, images, value ids and steps."""
        rows = self._database.integers(
            ["id", "coalesce(image_id, 0)", "coalesce(value_id, 0)", "coalesce(step_id, 0)"],
            f"facts WHERE name_id = {self._name_id} AND id > {last}",
        )
        return np.array(rows)[:, stable_order(rows[0])]

    def _codes(self, value_ids: Ints) -> Ints:
        return np.where(value_ids > 0, self._value_ids.searchsorted(value_ids), -1)

    def _read_values(self, used: Ints) -> None:
        """A value is written with the first row that uses it, so new ones have higher ids."""
        [(numbers, joined)] = self._database.run(
            "SELECT group_concat(id), CAST(group_concat(text, x'ff') AS BLOB) FROM fact_values "
            "WHERE id IN (SELECT value FROM json_each(?))",
            str(sorted(set(used[used > self._value_ids.max(initial=0)].tolist()))),
        )
        if numbers:
            order = stable_order(ids := np.fromstring(numbers, np.int64, sep=","))
            new = [*map(file_text, np.array(joined.split(END), object)[order])]
            read = np.array(new, "M8[ms]") if self._holds_times else [*map(as_number, new)]
            self._value_ids = np.append(self._value_ids, ids[order])
            self._values = self._values.extended(new)
            self._folded = self._folded.extended(map(folded, new))
            self._numbers = np.append(self._numbers, np.array(read, float))


class Facts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._version = (-1, -1, -1)
        self._names: dict[tuple[str, str], int] = {}
        self._named: dict[int, _Named] = {}
        self._blank = Column(no_ints(), Texts())

    def names(self, kind: Kind) -> list[str]:
        """Those that have a value somewhere, in the order of their first use."""
        with self._database.read():
            self._refresh()
            ever = [name for of_kind, name in self._names if of_kind == kind]
            return [name for name in ever if self.column(kind, name).codes.max() >= 0]

    def count_ever(self) -> int:
        """How many names of any kind have been used."""
        return self._database.last_id("fact_names")

    def spelling(self, kind: Kind, name: str) -> str | None:
        """The name among `names` that differs from this one in letter case at most."""
        with self._database.read():
            self._refresh()
            alike = [n for k, n in self._names if k == kind and folded(n) == folded(name)]
            return next((n for n in alike if self.column(kind, n).codes.max() >= 0), None)

    def revision(self) -> int:
        """Rises with each write. Undo and redo raise the catalog's generation instead."""
        return self._database.last_id("facts")

    def column(self, kind: Kind, name: str) -> Column:
        """The same object for as long as nothing in it changes."""
        with self._database.read():
            self._refresh()
            name_id = self._names.get((kind, name))
            return self._named[name_id].column() if name_id else self._blank

    def past(self, kind: Kind, name: str, ids: Ids) -> tuple[Ints, Ints, Ints, Column]:
        """All that was ever written for these images, in order: ids, images, steps and texts."""
        with self._database.read():
            self._refresh()
            if name_id := self._names.get((kind, name)):
                return self._named[name_id].past(ids)
            return no_ints(), no_ints(), no_ints(), Column(no_ints(), Texts())

    def has_replaced(self) -> bool:
        """Whether any value that was once written is no longer in force."""
        with self._database.read():
            self._refresh()
            columns = (each.column() for each in self._named.values())
            return self.revision() > sum(int((each.codes >= 0).sum()) for each in columns)

    def indexed(self) -> list[Indexed]:
        with self._database.read():
            self._refresh()
            return list(self._named.values())

    def set(self, edit: Edit, kind: Kind, name: str, ids: Ids, texts: Sequence[str | None]) -> int:
        """Give each image its text, or clear it with None. Returns how many changed."""
        wanted = dict(zip(np.asarray(ids, np.int64).tolist(), texts, strict=True))
        before = self.column(kind, name).of(list(wanted))
        pairs = zip(wanted.items(), before, strict=True)
        changes = {image: text for (image, text), old in pairs if text != old}
        if changes:
            row = {"kind": kind.value, "name": name}
            name_id = self._names.get((kind, name))
            name_id = name_id or edit.connection.execute(insert(fact_names), row).lastrowid
            value_ids = self._value_ids(edit, name_id, changes.values())
            edit.connection.exec_driver_sql(
                _INSERT,
                [(name_id, i or None, value_ids[text], edit.step) for i, text in changes.items()],
            )
        return len(changes)

    def clear(self, edit: Edit, kind: Kind, name: str) -> None:
        ids = np.flatnonzero(self.column(kind, name).codes >= 0)
        self.set(edit, kind, name, ids, [None] * len(ids))

    def differences(self) -> Callable[[int, int], bool]:
        """Tells whether two images now have different values under some name."""
        with self._database.read():
            self._refresh()
            columns = [each.column().codes for each in self._named.values()]
        return lambda one, other: any(0 <= c[one] != c[other] >= 0 for c in columns)

    def join(self, heirs: Mapping[int, int], gone: Container[int]) -> None:
        """Give each image's heir the history of both, so that the later word and undo hold.

        What was cleared on an image that is `gone` clears nothing on the other.
        """
        query = (
            "SELECT name_id, image_id, value_id, step_id FROM facts "
            "WHERE image_id IN (SELECT value FROM json_each(?)) ORDER BY step_id, id"
        )
        with self._database.write() as connection:
            self._refresh()
            rows = self._database.run(query, str([*heirs, *heirs.values()]))
            held = {name: self._named[name].column().codes for name in {row[0] for row in rows}}
            rows.sort(key=lambda row: row[1] not in gone or bool(held[row[0]][row[1]] >= 0))
            taking = {heirs[row[1]] for row in rows if row[1] in heirs}
            rows = [(name, heirs.get(image, image), *rest) for name, image, *rest in rows]
            if rows := [row for row in rows if row[1] in taking]:
                connection.exec_driver_sql(_INSERT, rows)

    def _value_ids(
        self, edit: Edit, name_id: int, texts: Iterable[str | None]
    ) -> dict[str | None, int | None]:
        distinct = [text for text in dict.fromkeys(texts) if text is not None]
        found: dict[str | None, int | None] = {None: None}
        query = select(fact_values.c.text, fact_values.c.id).where(fact_values.c.name_id == name_id)
        for chunk in chunks(distinct):
            rows = [{"name_id": name_id, "text": text} for text in chunk]
            edit.connection.execute(insert(fact_values).prefix_with("OR IGNORE"), rows)
            stored = edit.connection.execute(query.where(fact_values.c.text.in_(chunk)))
            found.update((row.text, row.id) for row in stored)
        return found

    def _refresh(self) -> None:
        if (version := self._database.version()) == self._version:
            return
        if version[2] != self._version[2]:
            self._named = {}  # A name that was rolled back leaves its id to another.
        rows = self._database.run("SELECT id, kind, name FROM fact_names ORDER BY id")
        self._names = {(kind, name): name_id for name_id, kind, name in rows}
        for key, name_id in self._names.items():
            if name_id not in self._named:
                self._named[name_id] = _Named(self._database, name_id, key == (Kind.FIELD, TAKEN))
        if (size := self._database.last_id("images") + 1) != len(self._blank.codes):
            self._blank = Column(np.broadcast_to(-1, size), Texts())
        self._version = version
