"""The current classes and labels, replayed from the project's history into arrays."""

import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.store.classes import Class
from fewshot_studio.store.database import Database, Ints


class Status(enum.IntEnum):
    """What was last said of an image. Files hold the names, so never rename one."""

    UNLABELLED = 0
    PERSON = 1
    IMPORT = 2
    UNVERIFIED = 3
    """An imported label that is still to be reviewed."""
    ACCEPTED = 4
    SKIPPED = 5
    NO_CLASS = 6
    REMOVED = 7


HISTORY = np.dtype(
    [("image", "i8"), ("class", "i8"), ("status", "i1"), ("step", "i8"), ("audit", "i4")]
)
_IMAGE = np.dtype([("id", "i8"), ("content", "i8"), ("missing", "?"), ("step", "i8")])
_STATUS_NUMBER = " ".join(f"WHEN '{status.name.lower()}' THEN {status.value}" for status in Status)


class Catalog:
    """Arrays are indexed by image id. Ids start at 1, and entry 0 counts as removed.

    `refresh` replaces the public arrays and never edits them, so one that was read stays as it was.
    """

    classes: dict[int, Class]
    """The classes that exist, in order of creation."""
    status: NDArray[np.int8]
    class_id: Ints
    """The class of each label and accepted image; otherwise -1."""
    content_id: Ints
    missing: NDArray[np.bool_]
    history: NDArray[Any]
    """Every label row ever written, undone ones included, with the fields of `HISTORY`."""
    current_row: Ints
    """Each image's row in `history`, or -1. Later labels have higher rows."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.generation = 0
        """Rises whenever images, classes or labels change."""
        self._version: tuple[int, int, int] | None = None
        self._forget()

    @property
    def present(self) -> NDArray[np.bool_]:
        return self.status != Status.REMOVED.value

    @property
    def labelled(self) -> NDArray[np.bool_]:
        """The examples: labels from a person or an import, never accepted suggestions."""
        return (self.status >= Status.PERSON.value) & (self.status <= Status.UNVERIFIED.value)

    @property
    def remaining(self) -> NDArray[np.bool_]:
        """Images that still await a class."""
        return self.awaits_class(slice(None))

    def awaits_class(self, ids: Ints | slice) -> NDArray[np.bool_]:
        """`remaining`, for a few images."""
        status = self.status[ids]
        return (status == Status.UNLABELLED.value) | (status == Status.SKIPPED.value)

    @property
    def file_changes(self) -> int:
        """Rises whenever an image is added, or its file moves or changes."""
        return self._last_change

    def find_class(self, name: str) -> Class | None:
        return self._named.get(name)

    def follow(self, class_ids: Ints) -> Ints:
        """What each class has become: itself, the class it was merged into, or -1."""
        return self._becomes[class_ids]

    def refresh(self) -> "Catalog":
        """Catch up with the file, reading only what is new."""
        with self._database.read():
            version = self._database.version()
            if version == self._version:
                return self
            if self._version and version[2] != self._version[2]:
                self._forget()
            self._version = (-1, -1, version[2] - 1)  # Start afresh if a read below fails.
            undone = self._column("SELECT id FROM steps WHERE state IN ('undone', 'abandoned')")
            replay = not np.array_equal(undone, self._undone)
            self._undone = undone
            if any([self._read_images(), self._read_labels(replay), self._read_classes(), replay]):
                self._derive()
            self._version = version
        return self

    def _forget(self) -> None:
        self._images = np.zeros(1, _IMAGE)
        self.history = np.zeros(0, HISTORY)
        self.current_row = np.full(1, -1)
        self._undone: Ints = np.zeros(0, np.int64)
        self._class_rows: list[Any] = []
        self._last_change = self._last_label = 0
        self._replay_classes()
        self._derive()

    def _column(self, query: str) -> Ints:
        return np.sort(np.array(self._database.run(query), np.int64).ravel())

    def _read_images(self) -> bool:
        [(last,)] = self._database.run("SELECT coalesce(max(change), 0) FROM images")
        if last == self._last_change:
            return False
        query = "SELECT id, content_id, missing, coalesce(step_id, 0) FROM images WHERE change > ?"
        rows = np.array(self._database.run(query, self._last_change), _IMAGE)
        growth = max(rows["id"].max() + 1 - len(self._images), 0)
        self._images = np.concatenate([self._images, np.zeros(growth, _IMAGE)])
        self._images[rows["id"]] = rows
        self.current_row = np.append(self.current_row, np.full(growth, -1))
        self._last_change = last
        return True

    def _read_labels(self, replay: bool) -> bool:
        query = (
            f"SELECT image_id, coalesce(class_id, -1), CASE source {_STATUS_NUMBER} END, step_id, "
            "coalesce(audit_id, 0) FROM labels WHERE id > ? ORDER BY id"
        )
        new = np.array(self._database.run(query, self._last_label), HISTORY)
        if not len(new) and not replay:
            return False
        [(self._last_label,)] = self._database.run("SELECT coalesce(max(id), 0) FROM labels")
        start = 0 if replay else len(self.history)
        self.history = np.concatenate([self.history, new])
        current = np.full(len(self._images), -1) if replay else self.current_row.copy()
        rows = start + np.flatnonzero(~np.isin(self.history["step"][start:], self._undone))
        np.maximum.at(current, self.history["image"][rows], rows)
        self.current_row = current
        return True

    def _read_classes(self) -> bool:
        rows = self._database.run(
            "SELECT class_id, name, colour, key, deleted, merged_into FROM class_versions "
            "JOIN steps ON steps.id = step_id WHERE state = 'done' ORDER BY class_versions.id"
        )
        [(last,)] = self._database.run("SELECT coalesce(max(id), 0) FROM classes")
        if rows == self._class_rows and last + 2 == len(self._becomes):
            return False
        self._class_rows = rows
        self._replay_classes(last)
        return True

    def _replay_classes(self, last_id: int = 0) -> None:
        newest = {row[0]: row for row in self._class_rows}
        self.classes = {id_: Class(*row[:4]) for id_, row in sorted(newest.items()) if not row[4]}
        self._named = {each.name: each for each in self.classes.values()}
        self._becomes = np.full(last_id + 2, -1)  # The last entry takes -1 to -1.
        for class_id in newest:
            target, seen = class_id, set()
            while target in newest and target not in self.classes and target not in seen:
                seen.add(target)
                target = newest[target][5]
            self._becomes[class_id] = target if target in self.classes else -1

    def _derive(self) -> None:
        said = np.flatnonzero(self.current_row >= 0)
        rows = self.history[self.current_row[said]]
        classes = self.follow(rows["class"])
        status = np.zeros(len(self._images), np.int8)
        status[said] = np.where((rows["class"] >= 0) & (classes < 0), 0, rows["status"])
        class_id = np.full(len(self._images), -1)
        class_id[said] = classes
        gone = np.isin(self._images["step"], self._undone) | (self._images["id"] == 0)
        status[gone], class_id[gone] = Status.REMOVED.value, -1
        self.status, self.class_id = status, class_id
        self.content_id, self.missing = self._images["content"], self._images["missing"]
        self.generation += 1
