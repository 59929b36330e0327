"""Named values on images, with undo. Fields, tags, notes and counts are all stored this way.

Like labels, facts are append-only rows, and the newest row of a step that is done is the current
one. A row with no image says something of the project as a whole, and is read as image 0.
"""

import enum
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, select

from fewshot_studio.errors import InputError
from fewshot_studio.store import classes
from fewshot_studio.store.catalog import UNDONE_STEPS
from fewshot_studio.store.database import Database, Ids, Ints, chunks
from fewshot_studio.store.history import Edit
from fewshot_studio.store.schema import fact_names, fact_values, file_text

MAX_TEXT_LENGTH = 32_767  # What a spreadsheet's cell holds.
PROJECT = 0
"""Stands for the project where an image id is expected."""


class Kind(enum.StrEnum):
    """Files hold these values, so never rename one."""

    FIELD = "field"
    TAG = "tag"
    NOTE = "note"
    RULE = "rule"


@dataclass(frozen=True, eq=False)
class Column:
    """A value, or none, for each image id."""

    codes: Ints
    """Each image's place in `values`, or -1."""
    values: NDArray[Any]
    """Distinct texts, numbers or times. Some may belong to no image."""

    @classmethod
    def from_array(cls, values: NDArray[Any], known: NDArray[np.bool_]) -> "Column":
        codes = np.full(len(values), -1)
        distinct, codes[known] = np.unique(values[known], return_inverse=True)
        return cls(codes, distinct)

    def of(self, ids: Ids) -> list[Any]:
        """The images' values, with None where one has none."""
        codes = self.codes[np.asarray(ids, np.int64)]
        found = np.full(len(codes), None)
        found[codes >= 0] = self.values[codes[codes >= 0]].astype(object)
        return list(found)

    def spread(self, by_value: NDArray[Any], otherwise: Any) -> NDArray[Any]:
        """An array by image id, from one that runs along `values`."""
        return np.append(by_value, np.array([otherwise], by_value.dtype))[self.codes]

    @cached_property
    def folded(self) -> NDArray[Any]:
        """`values` as text in lower case, for searching."""
        texts = [str(v).casefold().encode(errors="replace").decode() for v in self.values.tolist()]
        return np.array(texts, np.dtypes.StringDType())

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """`values` as numbers, with NaN for those that are none. A decimal comma is read too."""
        return np.fromiter(map(as_number, self.values.tolist()), float)


def as_number(value: object) -> float:
    try:
        return float(str(value).replace(",", ".").replace("_", " "))
    except ValueError:
        return np.nan


def checked_text(value: object) -> str | None:
    """The value as text without outer spaces, or None if that leaves nothing."""
    text = "" if value is None else str(value).replace("\0", "").strip()
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"A note or a field's value has at most {MAX_TEXT_LENGTH:,} characters.")
    return text or None


def checked_name(name: object, noun: str) -> str:
    """Tags and fields are named by the rules for classes."""
    try:
        return classes.checked_name(name)
    except InputError as error:
        raise InputError(str(error).replace("class", noun, 1)) from None


def texts_array(texts: Iterable[str]) -> NDArray[Any]:
    return np.array(list(texts), object)


def _no_ints() -> Ints:
    return np.zeros(0, np.int64)


@dataclass
class _Rows:
    """All that was ever written under one name, oldest first."""

    last: int = 0
    images: Ints = field(default_factory=_no_ints)
    codes: Ints = field(default_factory=_no_ints)
    steps: Ints = field(default_factory=_no_ints)
    value_ids: Ints = field(default_factory=_no_ints)
    values: NDArray[Any] = field(default_factory=lambda: texts_array([]))
    undone: Ints = field(default_factory=_no_ints)
    column: Column | None = None
    version: object = None


class Facts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._version = (-1, -1, -1)
        self._names: dict[tuple[str, str], int] = {}
        self._rows: dict[int, _Rows] = {}
        self._undone = _no_ints()
        self._blank = Column(np.full(1, -1), texts_array([]))

    def names(self, kind: Kind) -> list[str]:
        """Those that have a value somewhere, in the order of their first use."""
        with self._database.read():
            self._refresh()
            ever = [name for of_kind, name in self._names if of_kind == kind]
            return [name for name in ever if self.column(kind, name).codes.max() >= 0]

    def spelling(self, kind: Kind, name: str) -> str | None:
        """The name among `names` that differs from this one in letter case at most."""
        with self._database.read():
            self._refresh()
            alike = [n for k, n in self._names if k == kind and n.casefold() == name.casefold()]
            return next((n for n in alike if self.column(kind, n).codes.max() >= 0), None)

    def revision(self) -> int:
        """Rises with each write. Undo and redo raise the catalog's generation instead."""
        return int(self._database.run("SELECT coalesce(max(id), 0) FROM facts")[0][0])

    def column(self, kind: Kind, name: str) -> Column:
        """The same object for as long as nothing in it changes."""
        with self._database.read():
            self._refresh()
            if (name_id := self._names.get((kind, name))) is None:
                return self._blank
            rows = self._rows.setdefault(name_id, _Rows())
            if rows.version != self._version:
                self._catch_up(name_id, rows)
            assert rows.column
            return rows.column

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
                "INSERT INTO facts (name_id, image_id, value_id, step_id) VALUES (?, ?, ?, ?)",
                [(name_id, i or None, value_ids[text], edit.step) for i, text in changes.items()],
            )
        return len(changes)

    def clear(self, edit: Edit, kind: Kind, name: str) -> None:
        ids = np.flatnonzero(self.column(kind, name).codes >= 0)
        self.set(edit, kind, name, ids, [None] * len(ids))

    def copy(self, edit: Edit, from_ids: Ids, to_ids: Ids) -> None:
        """Give images the facts of others, where they have none of their own."""
        sources, targets = np.asarray(from_ids, np.int64), np.asarray(to_ids, np.int64)
        for kind in Kind:
            for name in self.names(kind):
                column = self.column(kind, name)
                free = column.codes[targets] < 0
                self.set(edit, kind, name, targets[free], column.of(sources[free]))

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
            self._rows = {}  # They may hold a write that was rolled back.
        rows = self._database.run("SELECT id, kind, name FROM fact_names ORDER BY id")
        self._names = {(kind, name): name_id for name_id, kind, name in rows}
        [undone] = self._database.integers(["id"], UNDONE_STEPS)
        [(size,)] = self._database.run("SELECT coalesce(max(id), 0) + 1 FROM images")
        if size != len(self._blank.codes):
            self._blank = Column(np.full(size, -1), texts_array([]))
        self._undone, self._version = np.sort(undone), version

    def _catch_up(self, name_id: int, rows: _Rows) -> None:
        ids, *new = self._database.integers(
            ["id", "coalesce(image_id, 0)", "coalesce(value_id, 0)", "coalesce(step_id, 0)"],
            f"facts WHERE name_id = {name_id} AND id > {rows.last}",
        )
        if len(ids):
            self._read_values(name_id, rows)
            images, value_ids, steps = np.array(new)[:, np.argsort(ids, kind="stable")]
            places = np.full(rows.value_ids.max(initial=0) + 1, -1)
            places[rows.value_ids] = np.arange(len(rows.value_ids))
            codes = places[value_ids]
            rows.images, rows.codes = np.append(rows.images, images), np.append(rows.codes, codes)
            rows.steps, rows.last = np.append(rows.steps, steps), int(ids.max())
        flipped, size = np.setxor1d(rows.undone, self._undone), len(self._blank.codes)
        if (
            len(ids)
            or rows.column is None
            or len(rows.column.codes) != size
            or (len(flipped) and np.isin(rows.steps, flipped).any())
        ):
            live = np.flatnonzero(~np.isin(rows.steps, self._undone))
            newest = np.full(size, -1)
            np.maximum.at(newest, rows.images[live], live)
            rows.column = Column(np.append(rows.codes, -1)[newest], rows.values)
        rows.undone, rows.version = self._undone, self._version

    def _read_values(self, name_id: int, rows: _Rows) -> None:
        last = int(rows.value_ids[-1]) if len(rows.value_ids) else 0
        # Adding 0 keeps SQLite on the primary key, which reads only what is new.
        # One text is quicker to read than rows, and UTF-8 never holds the byte that parts them.
        [(numbers, texts)] = self._database.run(
            "SELECT group_concat(id), CAST(group_concat(text, x'ff') AS BLOB) FROM fact_values "
            "WHERE name_id + 0 = ? AND id > ?",
            name_id,
            last,
        )
        if numbers:
            order = np.argsort(ids := np.fromstring(numbers, np.int64, sep=","), kind="stable")
            rows.value_ids = np.append(rows.value_ids, ids[order])
            rows.values = np.append(
                rows.values, texts_array(map(file_text, texts.split(b"\xff")))[order]
            )
