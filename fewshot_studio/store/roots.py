"""The folders that image paths are relative to, wherever they are today."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import insert, select, update

from fewshot_studio.images import UnreadableImage, content_hash
from fewshot_studio.images.finding import folder_identity
from fewshot_studio.store.database import Database
from fewshot_studio.store.schema import contents, file_text, images, roots

_SAMPLE, _HASHED = 20, 3


class Roots:
    """Each root is stored both absolute and relative to the project file. If those disagree,
    something was moved, and the place that holds the root's images is the true one.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._rollbacks = database.rollbacks
        self._folders: dict[int, str] = {}
        self._ids: dict[str, list[int]] = {}
        self._moved: dict[int, str] = {}

    def refresh(self) -> None:
        with self._database.read():
            if self._rollbacks != self._database.rollbacks:
                self._rollbacks, self._folders, self._ids = self._database.rollbacks, {}, {}
            query = "SELECT id, path, relative FROM roots WHERE id > ? ORDER BY id"
            for root, *stored in self._database.run(query, next(reversed(self._folders), 0)):
                self._remember(root, self._locate(root, *map(file_text, stored)))

    def folder(self, root_id: int) -> str:
        return self._folders[root_id]

    @property
    def folders(self) -> Mapping[int, str]:
        """By id, oldest first."""
        return self._folders

    def above(self, folder: str) -> list[tuple[int, str]]:
        """Each root that holds `folder`, nearest first, with what its files' paths start with."""
        found, start = [(root_id, "") for root_id in self._ids.get(folder, ())], ""
        while (split := os.path.split(folder))[1]:
            folder, start = split[0], f"{split[1]}/{start}"
            found += [(root_id, start) for root_id in self._ids.get(folder, ())]
        return found

    def ensure(self, folder: Path, *, whole: bool) -> int:
        with self._database.write() as connection:
            self.refresh()
            if known := self._ids.get(str(folder)):
                if whole:
                    connection.execute(update(roots).where(roots.c.id == known[0]), {"whole": True})
                return known[0]
            row = {**_spellings(str(folder), self._database.path), "whole": whole}
            root_id: int = connection.execute(insert(roots), row).lastrowid
            self._remember(root_id, str(folder))
            return root_id

    def whole_folders(self) -> dict[int, Path]:
        ids = self._database.rows(select(roots.c.id).where(roots.c.whole))
        self.refresh()
        return {root_id: Path(self._folders[root_id]) for (root_id,) in ids}

    def record_moves(self) -> None:
        """Store where moved roots were found, so that they can be found after the next move."""
        if self._moved:
            _write(self._database, self._moved, self._database.path)
            self._moved = {}

    def write_into(self, copy: Database, place: Path) -> None:
        """Tell a copy of the project, which goes to `place`, where the roots are today."""
        self.refresh()
        _write(copy, self._folders, place)

    def _remember(self, root_id: int, folder: str) -> None:
        self._folders[root_id] = folder
        self._ids.setdefault(folder, []).append(root_id)

    def _locate(self, root_id: int, path: str, relative: str | None) -> str:
        beside = os.path.normpath(self._database.path.parent / relative) if relative else path
        if beside == path:
            return path
        files = select(images.c.path, images.c.size, contents.c.sha256).join(contents)
        files = files.where(images.c.root_id == root_id)
        sample = self._database.rows(files.where(~images.c.missing).limit(_SAMPLE))
        sample = sample or self._database.rows(files.limit(_SAMPLE))
        found = {place: _likeness(place, sample or [("", None, None)]) for place in (beside, path)}
        if not any(map(any, found.values())):
            return path  # Perhaps on a drive that is unplugged: both spellings stay as they are.
        self._moved[root_id] = max(found, key=found.__getitem__)
        return self._moved[root_id]


class Aliases:
    """Finds the other spellings of a folder, such as links to it, that lie under a root.

    It remembers the disk as it first saw it, so keep one only for the length of a job.
    """

    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        self._indexed = 0
        self._by_identity: dict[object, list[str]] = {}
        self._ancestors: dict[str, list[tuple[object, str]]] = {}

    def above(self, folder: str) -> list[tuple[int, str]]:
        """As `Roots.above`, for the other spellings."""
        if folder not in self._ancestors:
            real = Path(os.path.realpath(folder))
            self._ancestors[folder] = (
                [
                    (identity, os.path.relpath(real, each))
                    for each in (real, *real.parents)
                    if (identity := folder_identity(each))
                ]
                if folder_identity(folder)
                else []
            )
        if self._ancestors[folder] and self._indexed < len(folders := self._roots.folders):
            for root in islice(folders.values(), self._indexed, None):
                self._by_identity.setdefault(folder_identity(root), []).append(root)
            self._indexed = len(folders)
        others = (
            os.path.normpath(f"{root}/{tail}")
            for identity, tail in self._ancestors[folder]
            for root in self._by_identity.get(identity, ())
        )
        found = (each for other in others if other != folder for each in self._roots.above(other))
        return list(dict.fromkeys(found))


def _write(file: Database, folders: Mapping[int, str], place: Path) -> None:
    with file.write() as connection:
        for root, folder in folders.items():
            connection.execute(update(roots).where(roots.c.id == root), _spellings(folder, place))


def _spellings(folder: str, project: Path) -> dict[str, str | None]:
    """A root's row, for a project file at that path."""
    if Path(folder).anchor != project.anchor:
        return {"path": folder, "relative": None}
    return {"path": folder, "relative": Path(os.path.relpath(folder, project.parent)).as_posix()}


def _likeness(folder: str, files: Sequence[Any]) -> tuple[int, int, int]:
    """How many files are there by content, by size and by name. Folders may share the last two.

    Nearly all count as all, so that a copied project keeps to its own images when a few have gone.
    """
    same = sized = named = 0
    for name, size, sha256 in files:
        with suppress(OSError, UnreadableImage):
            fits = (path := Path(folder, name)).stat().st_size == size
            named, sized = named + 1, sized + fits
            same += fits and sized <= _HASHED and content_hash(path) == sha256
    most = len(files) - len(files) // 4
    return min(same, _HASHED // 2 + 1, most), min(sized, most), min(named, most)
