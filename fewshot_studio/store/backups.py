"""Rotating backups, kept in the user's data folder so that a project stays one file.

A backup is a project file that lacks only what can be made again from the images.
"""

import os
import re
import time
import uuid
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from fewshot_studio.errors import ProjectError
from fewshot_studio.locations import data_folder
from fewshot_studio.store import project_file
from fewshot_studio.store.database import Database
from fewshot_studio.store.settings import Settings

KEPT = 10
APART_SECONDS = 600
_LARGE_BYTES = 32 << 20
_LARGE_APART_SECONDS = 24 * 3600
_KEPT_BYTES = 2 << 30
_MARK = "backup"


def folder_of(database: Database) -> Path:
    identity = re.sub(r"\W", "", str(Settings(database).get("id")))[:8]
    return data_folder("backups") / f"{database.path.stem[:40]}-{identity}"


def before_upgrade(database: Database) -> Path:
    """A whole copy, in whatever format the file has. Rotation never removes it."""
    path = data_folder("before-upgrade") / f"{folder_of(database).name} {_now()}.fewshot"
    project_file.copy_whole(database, path)
    return path


def make(database: Database) -> Path:
    """Back the project up. A large backup of today is brought up to date, which is far quicker."""
    is_there = database.follow_move()
    folder = folder_of(database)
    path = folder / f"{_now()}.fewshot"
    if not is_there:  # It was deleted, and only this connection can still read it.
        project_file.copy_whole(database, path)
    elif updated := _update(database, folder):
        return updated
    else:
        project_file.copy(database, path, as_backup=True)
        if path.stat().st_size > _LARGE_BYTES:
            _mark(database, path, time.time())
    with suppress(FileNotFoundError):  # Another process is rotating them too.
        _rotate(folder)
    return path


def _update(database: Database, folder: Path) -> Path | None:
    mark = Settings(database).get(_MARK)
    if not mark or not 0 <= time.time() - mark["begun"] < _LARGE_APART_SECONDS:
        return None
    path = folder / Path(mark["name"]).name
    with suppress(ProjectError), closing(Database(path, foreign_keys=False)) as backup:
        if Settings(backup).get(_MARK) == mark:
            project_file.catch_up(backup, database, as_backup=True)
            _mark(database, path, mark["begun"])
            return path
    return None


def _mark(database: Database, path: Path, begun: float) -> None:
    """Equal marks show that the project grew from the backup, and is no copy gone its own way."""
    mark = {_MARK: {"name": path.name, "begun": begun, "token": uuid.uuid4().hex}}
    with suppress(ProjectError), closing(Database(path)) as backup:
        Settings(backup).update(mark)
        Settings(database).update(mark)


def _now() -> str:
    return datetime.now().strftime("%Y-%m-%d %H.%M.%S.%f")


def _rotate(folder: Path) -> None:
    backups = sorted(folder.glob("*.fewshot"), key=os.path.getmtime)
    # A burst of short sessions must not push out the older backups.
    if len(backups) > 2 and time.time() - backups[-3].stat().st_mtime < APART_SECONDS:
        backups.pop(-2).unlink(missing_ok=True)
    kept = max(2, min(KEPT, _KEPT_BYTES // backups[-1].stat().st_size))
    for old in backups[:-kept]:
        old.unlink(missing_ok=True)
