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
_NONE = np.zeros(0, np.int64)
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
        self.removals = 0
        """Rises whenever an image is removed or brought back."""
        self._version = (-1, -1, -1)
        self._is_tentative = self._is_torn = False
        self._forget()

    @property
    def present(self) -> NDArray[np.bool_]:
        return self.status != Status.REMOVED.value

    @property
    def labelled(self) -> NDArray[np.bool_]:
        """The examples: labels from a person or an import, never accepted suggestions."""
        return (self.status >= Status.PERSON.value) & (self.status <= Status.UNVERIFIED.value)

    @property
    def unverified(self) -> NDArray[np.bool_]:
        """The examples that are still to be reviewed."""
        return self.status == Status.UNVERIFIED.value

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

    def is_taken_back(self, ids: Ints) -> NDArray[np.bool_]:
        """Whether the step that added each image has been undone."""
        return np.isin(self._images["step"][ids], self._undone)

    def find_class(self, name: str) -> Class | None:
        return self._named.get(name)

    def follow(self, class_ids: Ints) -> Ints:
        """What each class has become: itself, the class it was merged into, or -1."""
        return self._becomes[class_ids]

    def refresh(self) -> "Catalog":
        """Catch up with the file, working only on what is new."""
        with self._database.read():
            version = self._database.version()
            if self._is_torn or (self._is_tentative and version[2] != self._version[2]):
                self._forget()  # It holds part of a failed read, or a write that was rolled back.
            self._is_tentative = self._database.has_uncommitted
            if version != self._version or self._is_torn:
                self._is_torn = True
                self._catch_up()
                self._version, self._is_torn = version, False
        return self

    def _forget(self) -> None:
        self._images = np.zeros(1, _IMAGE)
        self.history = self._room = np.zeros(0, HISTORY)
        self.status, self.class_id = np.zeros(1, np.int8), np.full(1, -1)
        self.current_row = np.full(1, -1)
        self._undone: Ints = np.zeros(0, np.int64)
        self._class_rows: list[Any] = []
        self._last_change = self._last_label = 0
        self._replay_classes()
        self._derive(np.zeros(1, np.int64))

    def _catch_up(self) -> None:
        [undone] = self._database.integers(["id"], "steps WHERE state IN ('undone', 'abandoned')")
        flipped, self._undone = np.setxor1d(undone, self._undone), undone
        touched = np.concatenate([self._read_images(), self._replay(flipped), self._read_labels()])
        before = self._becomes[:-1]
        has_other_classes = self._read_classes()
        if not np.array_equal(before, self._becomes[: len(before)]):
            touched = np.append(touched, np.flatnonzero(self.current_row >= 0))
        if len(touched) or len(flipped) or has_other_classes:
            self._derive(touched)

    def _read_images(self) -> Ints:
        [(last,)] = self._database.run("SELECT coalesce(max(change), 0) FROM images")
        if last == self._last_change:
            return _NONE
        source = f"images WHERE change > {self._last_change}" if self._last_change else "images"
        columns = self._database.integers(
            ["id", "content_id", "missing", "coalesce(step_id, 0)"], source
        )
        ids, self._last_change = columns[0], last
        size = max(int(ids.max()) + 1, len(self._images))
        self._images = _resized(self._images, size, 0)
        self.current_row = _resized(self.current_row, size, -1)
        for name, column in zip(_IMAGE.names or (), columns, strict=True):
            self._images[name][ids] = column
        return ids

    def _replay(self, steps: Ints) -> Ints:
        """Find the current row again for each image that undoing or redoing `steps` bears on."""
        if not len(steps):
            return _NONE
        images = self.history["image"]
        touched = np.isin(self._images["step"], steps)
        touched[images[np.isin(self.history["step"], steps)]] = True
        self.current_row = np.where(touched, -1, self.current_row)
        self._take_up(np.flatnonzero(touched[images]))
        return np.flatnonzero(touched)

    def _read_labels(self) -> Ints:
        status = f"CASE source {_STATUS_NUMBER} ELSE 0 END"
        ids, *columns = self._database.integers(
            [
                "id",
                "image_id",
                "coalesce(class_id, -1)",
                status,
                "step_id",
                "coalesce(audit_id, 0)",
            ],
            f"labels WHERE id > {self._last_label}",
        )
        if not len(ids):
            return _NONE
        start, stop, order = len(self.history), len(self.history) + len(ids), np.argsort(ids)
        if stop > len(self._room):
            self._room = _resized(self._room, stop + stop // 8 + 1024, 0)
        for name, column in zip(HISTORY.names or (), columns, strict=True):
            self._room[name][start:stop] = column[order]
        self.history, self._last_label = self._room[:stop], int(ids.max())
        self.current_row = self.current_row.copy()
        self._take_up(np.arange(start, stop))
        return columns[0]

    def _take_up(self, rows: Ints) -> None:
        rows = rows[~np.isin(self.history["step"][rows], self._undone)]
        np.maximum.at(self.current_row, self.history["image"][rows], rows)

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

    def _derive(self, ids: Ints) -> None:
        """Work out the status and class of these images."""
        status = _resized(self.status, len(self._images), 0)
        class_id = _resized(self.class_id, len(self._images), -1)
        was_gone = status[ids] == Status.REMOVED.value
        status[ids], class_id[ids] = Status.UNLABELLED.value, -1
        said = ids[self.current_row[ids] >= 0]
        rows = self.current_row[said]
        given = self.history["class"][rows]
        class_id[said] = classes = self.follow(given)
        status[said] = np.where((given >= 0) & (classes < 0), 0, self.history["status"][rows])
        gone = ids[self.is_taken_back(ids) | (self._images["id"][ids] == 0)]
        status[gone], class_id[gone] = Status.REMOVED.value, -1
        self.status, self.class_id = status, class_id
        self.content_id, self.missing = self._images["content"], self._images["missing"]
        self.removals += bool((was_gone != (status[ids] == Status.REMOVED.value)).any())
        self.generation += 1


def _resized(array: NDArray[Any], size: int, fill: int) -> NDArray[Any]:
    """A copy that is at least as long."""
    copy = np.empty(size, array.dtype)
    # As bytes, because NumPy copies records a field at a time.
    copy[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    copy[len(array) :] = fill
    return copy
