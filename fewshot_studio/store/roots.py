"""The folders that image paths are relative to, wherever they are today."""

import os
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from sqlalchemy import insert, select, update

from fewshot_studio.images.finding import folder_identity
from fewshot_studio.store.database import Database
from fewshot_studio.store.schema import file_text, images, roots

_SAMPLE = 20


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
            row = {**self._spellings(str(folder)), "whole": whole}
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
            with self._database.write() as connection:
                for root_id, folder in self._moved.items():
                    change = update(roots).where(roots.c.id == root_id)
                    connection.execute(change, self._spellings(folder))
            self._moved = {}

    def _remember(self, root_id: int, folder: str) -> None:
        self._folders[root_id] = folder
        self._ids.setdefault(folder, []).append(root_id)

    def _spellings(self, folder: str) -> dict[str, str | None]:
        project = self._database.path.parent
        if Path(folder).anchor != project.anchor:
            return {"path": folder, "relative": None}
        return {"path": folder, "relative": Path(os.path.relpath(folder, project)).as_posix()}

    def _locate(self, root_id: int, path: str, relative: str | None) -> str:
        beside = os.path.normpath(self._database.path.parent / relative) if relative else path
        if beside == path:
            return path
        files = select(images.c.path, images.c.size).where(images.c.root_id == root_id)
        sample = self._database.rows(files.where(~images.c.missing).limit(_SAMPLE))
        sample = sample or self._database.rows(files.limit(_SAMPLE))
        sizes: dict[str, int | None] = {row.path: row.size for row in sample} or {"": None}
        found = {
            place: sum(_likeness(Path(place, name), size) for name, size in sizes.items())
            for place in (beside, path)
        }
        if not any(found.values()):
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


def _likeness(path: Path, size: int | None) -> int:
    """Two folders may use the same file names, so a file of the right size counts for more."""
    try:
        return 1 + _SAMPLE * (path.stat().st_size == size)
    except OSError:
        return 0
