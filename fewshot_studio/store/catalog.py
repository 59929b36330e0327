"""The current classes and labels, replayed from the project's history into arrays."""

from collections import defaultdict
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.errors import InputError
from fewshot_studio.store.array_cache import Arrays
from fewshot_studio.store.classes import Class, checked_name
from fewshot_studio.store.database import Database, Ints, Mask
from fewshot_studio.store.indexes import Indexed
from fewshot_studio.store.states import Aside, Standing

_HISTORY_COLUMNS = {
    "image": ("image_id", "i8"),
    "class": ("coalesce(class_id, -1)", "i8"),
    "step": ("step_id", "i8"),
    "audit": ("coalesce(audit_id, 0)", "i4"),
    "standing": ("standing", "i1"),
    "origin": ("origin", "i1"),
    "aside": ("aside", "i1"),
    "reviewed": ("reviewed", "?"),
}
HISTORY = np.dtype([(name, kind) for name, (_, kind) in _HISTORY_COLUMNS.items()])
UNDONE_STEPS = "steps WHERE state IN ('undone', 'abandoned')"
_CLASS_ROWS = (
    "SELECT class_id, name, colour, key, deleted, merged_into, step_id "
    "FROM class_versions JOIN steps ON steps.id = step_id {} ORDER BY class_versions.id"
)
_NONE = np.zeros(0, np.int64)


class _Images(Indexed):
    """By image id: its content, whether its file is missing, its step, and when it last changed."""

    def __init__(self, database: Database) -> None:
        super().__init__(database, "images")

    def current(self) -> tuple[int, Arrays]:
        """The last change, and the arrays."""
        self._follow()
        return self._change, self._columns

    def _start(self, index: Arrays | None) -> None:
        self._columns = index or [np.zeros(1, kind) for kind in ("i8", "?", "i4", "i4")]
        self._change = int(self._columns[3].max())

    def _arrays(self) -> Arrays:
        return self._columns

    def _catch_up(self) -> int:
        [(last,)] = self._database.run("SELECT coalesce(max(change), 0) FROM images")
        if last == self._change:
            return 0
        source = f"images WHERE change > {self._change}" if self._change else "images"
        ids, contents, rest = self._database.integers(
            ["id", "content_id", "2 * coalesce(step_id, 0) + missing"], source
        )
        size, self._change = max(int(ids.max()) + 1, len(self._columns[0])), last
        self._columns = [_resized(each, size, 0) for each in self._columns]
        for column, new in zip(self._columns, (contents, rest & 1, rest >> 1, last), strict=True):
            column[ids] = new
        return len(ids)


class Catalog:
    """Arrays are indexed by image id. Ids start at 1, and entry 0 counts as removed.

    `refresh` replaces the public arrays and never edits them, so one that was read stays as it was.
    """

    classes: dict[int, Class]
    """The classes that exist, in order of creation."""
    standing: NDArray[np.int8]
    origin: NDArray[np.int8]
    aside: NDArray[np.int8]
    class_id: NDArray[Any]
    """The class of each label and accepted image; otherwise -1."""
    content_id: Ints
    missing: Mask
    added_in: Ints
    """The step whose undoing takes each image out of the project, or 0."""
    history: NDArray[Any]
    """Every label row ever written, undone ones included, with the fields of `HISTORY`."""
    current_row: NDArray[Any]
    """Each image's row in `history`, or -1. Later labels have higher rows."""
    becomes: Ints
    """`follow`, for every class id that there has been. The last entry takes -1 to -1."""
    file_changes: int
    """Rises whenever an image is added, or its file moves or changes."""

    def __init__(self, database: Database) -> None:
        self._database, self.images = database, _Images(database)
        self.generation = 0
        """Rises whenever images, classes or labels change."""
        self.removals = 0
        """Rises whenever an image is removed or brought back."""
        self._version = (-1, -1, -1)
        self._is_tentative = self._is_torn = False
        self._repeats = [(_NONE, _NONE)]  # In a list, which copies of the catalog share.
        self._forget()

    @property
    def size(self) -> int:
        """The length of an array that is indexed by image id."""
        return len(self.standing)

    @property
    def present(self) -> Mask:
        return self.aside != Aside.REMOVED.value

    @property
    def labelled(self) -> Mask:
        """The examples: every image with a class but the accepted ones."""
        return self.standing >= Standing.UNVERIFIED.value

    @property
    def accepted(self) -> Mask:
        return self.standing == Standing.ACCEPTED.value

    @property
    def unverified(self) -> Mask:
        """The examples that are still to be reviewed."""
        return self.standing == Standing.UNVERIFIED.value

    @property
    def classless_in_bulk(self) -> Mask:
        """Those that were said to be of no class many at a time, which an audit can check."""
        found = self.aside == Aside.NO_CLASS.value
        found[found] = self.history["standing"][self.current_row[found]] > 0
        return found

    @property
    def remaining(self) -> Mask:
        """Images that still await a class, the skipped ones included."""
        return self.awaits_class(slice(None))

    @property
    def open_to_guess(self) -> Mask:
        """Those whose class a guess may set: the remaining and the accepted."""
        return self.remaining | self.accepted

    @property
    def repeated(self) -> Ints:
        """The images whose file is identical to another's, removed ones included."""
        [(known, ids)], contents = self._repeats, self.content_id
        if known is not contents:
            ids = np.flatnonzero((np.bincount(contents)[contents] > 1) & (contents > 0))
            self._repeats[0] = contents, ids
        return ids

    def awaits_class(self, ids: Ints | slice) -> Mask:
        """`remaining`, for a few images."""
        has_none = self.standing[ids] == Standing.NONE.value
        return has_none & (self.aside[ids] <= Aside.SKIPPED.value)

    def shown_classes(self, best: Ints, ids: Ints | slice = slice(None)) -> Ints:
        """Each image's class, or else its suggestion in `best`, which is by image id; or -1."""
        suggested = self.follow(best[: self.size][ids])
        return np.where(self.awaits_class(ids), suggested, self.class_id[ids])

    def one_of_each(self, ids: Ints) -> Ints:
        """Of identical files, only the first. The order stays."""
        return ids[np.sort(np.unique(self.content_id[ids], return_index=True)[1])]

    def is_reviewed(self, ids: Ints) -> Mask:
        """For examples: whether a person gave or kept the label knowing that it was doubted."""
        return self.history["reviewed"][self.current_row[ids]]

    def is_done(self, steps: Ints) -> Mask:
        """Whether each step is in force, and not undone."""
        return ~np.isin(steps, self._undone)

    def names_ever(self, even_undone: bool = False) -> set[tuple[int, str]]:
        """Each class id with every name that its images have borne, also after a merge."""
        return _borne(self._database.run(_CLASS_ROWS.format(""))) if even_undone else self._borne()

    def former_names(self, since: int) -> dict[str, str]:
        """What each name has become, if it was renamed or merged away after the step `since`.

        With 0 for an unknown step, a name that is in use is taken as it stands.
        """
        names, ended = dict[int, str](), dict[str, str]()
        for class_id, name, _, _, deleted, _, step in self._class_rows:
            old, names[class_id] = names.get(class_id, name), name
            if (deleted or old != name) and step > since:
                heir = self.classes.get(self.becomes[class_id])
                ended.setdefault(old, heir.name if heir else old)
        return {old: new for old, new in ended.items() if since or old not in self._named}

    def is_taken_back(self, ids: Ints) -> Mask:
        """Whether the step that added each image has been undone."""
        return ~self.is_done(self.added_in[ids])

    def was_removed(self, ids: Ints) -> Mask:
        """Whether a person took each image out of the project. Not so for the id 0."""
        return (ids > 0) & (self.aside[ids] == Aside.REMOVED.value) & ~self.is_taken_back(ids)

    def find_class(self, name: str) -> Class | None:
        return self._named.get(name)

    def existing_class(self, name: object) -> Class:
        if (known := self.find_class(checked_name(name))) is None:
            raise InputError(f"There is no class named {name!r}.")
        return known

    def follow(self, class_ids: Ints) -> Ints:
        """What each class has become: itself, the class it was merged into, or -1."""
        return self.becomes[class_ids]

    def refresh(self) -> "Catalog":
        """Catch up with the file, working only on what is new."""
        with self._database.read():
            version = self._database.version()
            if self._is_torn or (self._is_tentative and version[2] != self._version[2]):
                self._forget()  # It holds part of a failed read, or of writes that were not kept.
            self._is_tentative = self._database.has_uncommitted or self._database.is_stand_in
            if version != self._version or self._is_torn:
                self._database.check()
                self._is_torn = True
                self._catch_up()
                self._version, self._is_torn = version, False
        return self

    def _forget(self) -> None:
        self.content_id, self.missing = np.zeros(1, np.int64), np.zeros(1, bool)
        self.added_in = np.zeros(1, np.int64)
        self.history = self._room = np.zeros(0, HISTORY)
        self.standing = self.origin = self.aside = np.zeros(1, np.int8)
        self.class_id = self.current_row = np.full(1, -1, np.int32)  # Each label copies them.
        self._undone: Ints = np.zeros(0, np.int64)
        self._class_rows: list[Any] = []
        self._class_stamp: object = None
        self.file_changes = self.last_label = 0
        self._replay_classes()
        self._derive(np.zeros(1, np.int64))

    def _catch_up(self) -> None:
        [undone] = self._database.integers(["id"], UNDONE_STEPS)
        flipped, self._undone = np.setxor1d(undone, self._undone, assume_unique=True), undone
        touched = np.concatenate([self._read_images(), self._replay(flipped), self._read_labels()])
        before = self.becomes[:-1]
        has_other_classes = self._read_classes(bool(len(flipped)))
        if not np.array_equal(before, self.becomes[: len(before)]):
            touched = np.append(touched, np.flatnonzero(self.current_row >= 0))
        if len(touched) or len(flipped) or has_other_classes:
            self._derive(touched)

    def _read_images(self) -> Ints:
        last, (self.content_id, self.missing, self.added_in, changed) = self.images.current()
        if last == self.file_changes:
            return _NONE
        ids, self.file_changes = np.flatnonzero(changed > self.file_changes), last
        self.current_row = _resized(self.current_row, len(changed), -1)
        return ids

    def _replay(self, steps: Ints) -> Ints:
        """Find the current row again for each image that undoing or redoing `steps` bears on."""
        if not len(steps):
            return _NONE
        images = self.history["image"]
        touched = np.isin(self.added_in, steps)
        touched[images[np.isin(self.history["step"], steps)]] = True
        self.current_row = np.where(touched, -1, self.current_row)
        self._take_up(np.flatnonzero(touched[images]))
        return np.flatnonzero(touched)

    def _read_labels(self) -> Ints:
        ids, *columns = self._database.integers(
            ["id", *(column for column, _ in _HISTORY_COLUMNS.values())],
            f"labels WHERE id > {self.last_label}",
        )
        if not len(ids):
            return _NONE
        start, stop, order = len(self.history), len(self.history) + len(ids), np.argsort(ids)
        if stop > len(self._room):
            self._room = _resized(self._room, stop + stop // 8 + 1024, 0)
        for name, column in zip(HISTORY.names or (), columns, strict=True):
            self._room[name][start:stop] = column[order]
        self.history, self.last_label = self._room[:stop], int(ids.max())
        self.current_row = self.current_row.copy()
        self._take_up(np.arange(start, stop))
        return columns[0]

    def _take_up(self, rows: Ints) -> None:
        rows = rows[self.is_done(self.history["step"][rows])]
        np.maximum.at(self.current_row, self.history["image"][rows], rows.astype(np.int32))

    def _read_classes(self, after_undo: bool) -> bool:
        stamp = self._database.run("SELECT max(id), total(step_id) FROM class_versions")
        if stamp == self._class_stamp and not after_undo:
            return False
        self._class_stamp = stamp
        rows = self._database.run(_CLASS_ROWS.format("WHERE state = 'done'"))
        last = self._database.last_id("classes")
        if rows == self._class_rows and last + 2 == len(self.becomes):
            return False
        self._class_rows = rows
        self._replay_classes(last)
        return True

    def _replay_classes(self, last_id: int = 0) -> None:
        newest = {row[0]: row for row in self._class_rows}
        self.classes = {id_: Class(*row[:4]) for id_, row in sorted(newest.items()) if not row[4]}
        self._named = {each.name: each for each in self.classes.values()}
        self._borne = cache(partial(_borne, self._class_rows))
        self.becomes = np.full(last_id + 2, -1)
        for class_id in newest:
            target, seen = class_id, set()
            while target in newest and target not in self.classes and target not in seen:
                seen.add(target)
                target = newest[target][5]
            self.becomes[class_id] = target if target in self.classes else -1

    def _derive(self, ids: Ints) -> None:
        """Work out the class and state of these images."""
        size = len(self.content_id)
        standing, origin, aside = (
            _resized(each, size, 0) for each in (self.standing, self.origin, self.aside)
        )
        class_id = _resized(self.class_id, size, -1)
        was_gone = aside[ids] == Aside.REMOVED.value
        standing[ids] = origin[ids] = aside[ids] = 0
        class_id[ids] = -1
        said = ids[self.current_row[ids] >= 0]
        rows = self.current_row[said]
        class_id[said] = classes = self.follow(self.history["class"][rows])
        standing[said] = np.where(classes < 0, 0, self.history["standing"][rows])
        origin[said], aside[said] = self.history["origin"][rows], self.history["aside"][rows]
        gone = ids[self.is_taken_back(ids) | (self.content_id[ids] == 0)]
        standing[gone], aside[gone], class_id[gone] = 0, Aside.REMOVED.value, -1
        self.standing, self.origin, self.aside, self.class_id = standing, origin, aside, class_id
        self.removals += bool((was_gone != (aside[ids] == Aside.REMOVED.value)).any())
        self.generation += 1


def _borne(class_rows: list[Any]) -> set[tuple[int, str]]:
    pairs, names, members = set(), dict[int, str](), defaultdict[int, set[int]](set)
    for class_id, name, _, _, _, merged_into, _ in class_rows:
        names[class_id], holder = name, merged_into or class_id
        members[holder] |= {class_id, *members[class_id]}
        pairs |= {(each, names.get(holder, name)) for each in members[holder]}
    return pairs


def _resized(array: NDArray[Any], size: int, fill: int) -> NDArray[Any]:
    """A copy that is at least as long."""
    copy = np.empty(size, array.dtype)
    # As bytes, because NumPy copies records a field at a time.
    copy[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    copy[len(array) :] = fill
    return copy
