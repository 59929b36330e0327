"""Edits to classes and labels, grouped in steps that can be undone and redone."""

import copy
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, func, insert, select, update

from fewshot_studio.errors import InputError
from fewshot_studio.store import classes as rules
from fewshot_studio.store import schema
from fewshot_studio.store.catalog import Catalog
from fewshot_studio.store.classes import Class
from fewshot_studio.store.database import Database, Ids, Ints
from fewshot_studio.store.schema import class_versions, file_text, steps
from fewshot_studio.store.states import Aside, Origin, Read, Standing

# Each label runs these, and building a statement takes longer than running it.
_NEW_STEP = insert(steps)
_CHANGE_STEP = update(steps).where(steps.c.id == bindparam("step"))
_ABANDON_UNDONE = update(steps).where(steps.c.state == "undone").values(state="abandoned")
_TOP = select(func.max(steps.c.position))
_REVISION = func.printf("r%x", steps.c.time * 1e6)
"""Names a step in any copy of the project and in no other, in a way that spreadsheets keep."""


class Edit:
    """Writes into one undo step, inside one transaction."""

    def __init__(
        self, connection: Connection, catalog: Catalog, description: str, step: int | None = None
    ) -> None:
        self.connection, self._description, self._step = connection, description, step
        self.catalog = copy.copy(catalog)
        """As it was when the edit began."""
        self._classes = {each.name: each for each in catalog.classes.values()}
        self._put_back: Ints = np.zeros(0, np.int64)

    @property
    def step(self) -> int:
        """Made when first needed, so that an edit that writes nothing costs nobody their redo."""
        if self._step is None:
            row = {"description": self._description, "time": time.time(), "state": "done"}
            position = _new_top(self.connection)
            self._step = self.connection.execute(_NEW_STEP, row | {"position": position}).lastrowid
        return self._step

    def describe(self, description: str) -> None:
        """Name the step anew, once it is known what it did."""
        self._description = description
        if self._step is not None:
            self.connection.execute(_CHANGE_STEP, {"step": self._step, "description": description})

    def steps_that_read(self, *kinds: Read) -> list[int]:
        """With 0, which stands for what an image had from the start."""
        wanted = steps.c.description.in_(kinds)
        return [0, *self.connection.scalars(select(steps.c.id).where(wanted))]

    def state_of(self, ids: Ints) -> tuple[Ints, NDArray[np.int8], NDArray[np.int8]]:
        """Each image's class, `Standing` and `Aside` when the edit began.

        Those that the edit added or put back have no class, and are not aside.
        """
        catalog = self.catalog
        known = np.where(ids < catalog.size, ids, 0)
        is_new = catalog.is_taken_back(known) | (known != ids) | np.isin(ids, self._put_back)
        aside = np.where(is_new, np.int8(Aside.NO), catalog.aside[known])
        return catalog.class_id[known], catalog.standing[known], aside

    def give(
        self,
        images: Ids,
        classes: Ids | int,
        standing: Standing,
        origin: Origin,
        audit: int | None = None,
        reviewed: bool = False,
    ) -> None:
        """Give images one class, or a class each. `labelling` holds the rules for doing so."""
        each = np.broadcast_to(classes, len(images)).tolist()
        self._append(images, each, (audit, int(standing), int(origin), 0, reviewed))

    def set_aside(
        self,
        images: Ids,
        aside: Aside,
        audit: int | None = None,
        in_bulk: bool = False,
        origin: Origin = Origin.PERSON,
    ) -> None:
        """Take images' classes away. With `Aside.NO` they await a class again."""
        if aside is Aside.NO:
            self._put_back = np.append(self._put_back, images)
        state = int(Standing.CONFIRMED) * in_bulk, int(origin), int(aside)
        self._append(images, [None] * len(images), (audit, *state, 0))

    def _append(self, images: Ids, classes: list[int | None], rest: tuple[object, ...]) -> None:
        if len(images):
            rest = (self.step, time.time(), *rest)
            self.connection.exec_driver_sql(
                "INSERT INTO labels (image_id, class_id, step_id, time, audit_id, standing, "
                "origin, aside, reviewed) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(*pair, *rest) for pair in zip(np.asarray(images).tolist(), classes, strict=True)],
            )

    def class_named(self, name: object) -> int:
        """The class's id. Makes the class if it is new."""
        known = self._classes.get(rules.checked_name(name))
        return (known or self.add_class(name)).id

    def add_class(self, name: object) -> Class:
        text, others = self._claim(name), self._classes.values()
        if len(others) >= rules.MAX_CLASSES:
            raise InputError(f"A project holds at most {rules.MAX_CLASSES:,} classes.")
        class_id = self.connection.execute(insert(schema.classes)).lastrowid
        key = rules.free_key(text, others)
        return self._write(Class(class_id, text, rules.free_colour(others), key))

    def change_class(
        self, old: Class, name: str | None = None, colour: str | None = None, key: str | None = None
    ) -> Class:
        """A class that held the new key gets this one's old key."""
        del self._classes[old.name]
        new = Class(
            old.id,
            old.name if name is None else self._claim(name),
            old.colour if colour is None else rules.checked_colour(colour),
            old.key if key is None else rules.checked_key(key),
        )
        for other in [each for each in self._classes.values() if new.key and each.key == new.key]:
            self._write(replace(other, key=old.key))
        self._classes[new.name] = new
        return new if new == old else self._write(new)

    def delete_class(self, old: Class, merge_into: Class | None = None) -> None:
        """Its images go to `merge_into`, or become unlabelled."""
        if old == merge_into:
            raise InputError("A class cannot be merged into itself.")
        self._write(old, deleted=True, merged_into=merge_into.id if merge_into else None)
        del self._classes[old.name]

    def _claim(self, name: object) -> str:
        if (text := rules.checked_name(name)) in self._classes:
            raise InputError(f"There is already a class named {text!r}.")
        return text

    def _write(self, new: Class, deleted: bool = False, merged_into: int | None = None) -> Class:
        row = {"class_id": new.id, "name": new.name, "colour": new.colour, "key": new.key}
        self.connection.execute(
            insert(class_versions),
            {**row, "step_id": self.step, "deleted": deleted, "merged_into": merged_into},
        )
        self._classes[new.name] = new
        return new


class History:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database, self._catalog = database, catalog

    @contextmanager
    def edit(self, description: str) -> Iterator[Edit]:
        """A new step. It is on disk when the block ends, and an exception leaves no trace of it."""
        with self._writing() as connection:
            yield Edit(connection, self._catalog, description)

    @contextmanager
    def extend(self, step: int, *, to_top: bool = False) -> Iterator[Edit]:
        """More writes in an earlier step. With `to_top`, it becomes the next to be undone."""
        with self._writing() as connection:
            if to_top:
                _move_to_top(connection, step)
            yield Edit(connection, self._catalog, "", step)

    def copy_past(self, heirs: Mapping[int, Sequence[int]]) -> None:
        """Give each image's heirs its labels and facts, in steps that are then undone for all."""
        labels = "class_id, step_id, time, standing, origin, aside, reviewed"
        run, wanted = self._database.run, "image_id IN (SELECT value FROM json_each(?))"
        with self._database.write():
            for table, kept in (("labels", labels), ("facts", "name_id, value_id, step_id")):
                copy = f"INSERT INTO {table} (image_id, {kept}) SELECT ?, {kept} FROM {table}"
                query = f"SELECT id, image_id FROM {table} WHERE {wanted} ORDER BY id"
                for row, image in run(query, str([*heirs])):
                    for heir in heirs[image]:
                        run(f"{copy} WHERE id = ?", heir, row)

    def state(self, step: int) -> str:
        """`done`, `undone` (it can be redone) or `abandoned`."""
        return str(self._database.value(select(steps.c.state).where(steps.c.id == step)))

    def revision(self) -> str | None:
        """A name for the newest step that is in force."""
        newest = select(_REVISION).where(steps.c.state == "done").order_by(steps.c.id.desc())
        return self._database.value(newest.limit(1))

    def revisions(self) -> dict[str | None, int]:
        """Each step, by the name that `revision` gives it."""
        return {row[0]: row[1] for row in self._database.rows(select(_REVISION, steps.c.id))}

    def drop_if_empty(self, step: int) -> None:
        """Take a step that changed nothing out of the undo order."""
        with self._database.write() as connection:
            for table in (class_versions, schema.labels, schema.images, schema.facts):
                found = select(table.c.id).where(table.c.step_id == step)
                if connection.scalar(found.order_by(table.c.id.desc()).limit(1)):
                    return
            connection.execute(update(steps).where(steps.c.id == step).values(state="abandoned"))

    def next_undo(self) -> str | None:
        """The description of the step that `undo` would take back."""
        return step[1] if (step := self._next("done")) else None

    def next_redo(self) -> str | None:
        return step[1] if (step := self._next("undone")) else None

    def undo(self) -> str | None:
        return self._flip("done", "undone")

    def redo(self) -> str | None:
        return self._flip("undone", "done")

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        self._catalog.refresh()  # Mostly before taking the lock, so that no other writer waits.
        with self._database.write() as connection:
            self._catalog.refresh()
            yield connection

    def _next(self, state: str) -> tuple[int, str] | None:
        # The plus sign keeps SQLite on the index that gives the order.
        which = (
            "+state = ? ORDER BY position DESC"
            if state == "done"
            else "state = ? ORDER BY position"
        )
        found = self._database.run(
            f"SELECT id, description FROM steps WHERE {which} LIMIT 1", state
        )
        return (found[0][0], file_text(found[0][1])) if found else None

    def _flip(self, old: str, new: str) -> str | None:
        with self._database.write() as connection:
            if (step := self._next(old)) is None:
                return None
            connection.execute(update(steps).where(steps.c.id == step[0]).values(state=new))
        return step[1]


def _new_top(connection: Connection) -> int:
    """The next place in the undo order. What could have been redone no longer can."""
    connection.execute(_ABANDON_UNDONE)
    return (connection.scalar(_TOP) or 0) + 1


def _move_to_top(connection: Connection, step: int) -> None:
    position = select(steps.c.position).where(steps.c.id == step).scalar_subquery()
    later = select(steps.c.id).where(steps.c.position > position, steps.c.state == "done")
    if above := connection.scalar(later.order_by(steps.c.position).limit(1)):
        # Later steps may use classes that this one made, so those keep their place in the order.
        made_here = class_versions.c.step_id == step
        connection.execute(update(class_versions).where(made_here).values(step_id=above))
    top = _new_top(connection)
    connection.execute(update(steps).where(steps.c.id == step).values(position=top))
