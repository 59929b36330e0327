"""Rotating backups, kept in the user's data folder so that a project stays one file."""

import os
import re
import shutil
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from fewshot_studio.locations import data_folder
from fewshot_studio.store import project_file
from fewshot_studio.store.database import Database
from fewshot_studio.store.settings import Settings

KEPT = 10
KEPT_PROJECTS = 100
APART_SECONDS = 600


def folder_of(database: Database) -> Path:
    identity = re.sub(r"\W", "", str(Settings(database).get("id")))[:8]
    return data_folder("backups") / f"{database.path.stem[:40]}-{identity}"


def before_upgrade(database: Database) -> Path:
    """A whole copy, in whatever format the file has. Rotation never removes it."""
    path = data_folder("before-upgrade") / f"{folder_of(database).name} {_now()}.fewshot"
    with project_file.new_file(path) as scratch:
        database.run("VACUUM INTO CAST(? AS TEXT)", os.fsencode(scratch))
    return path


def make(database: Database) -> Path:
    """A copy with everything but the embeddings, which are large and can be made again."""
    path = folder_of(database) / f"{_now()}.fewshot"
    project_file.copy(database, path, as_backup=True)
    with suppress(FileNotFoundError):  # Another process is rotating them too.
        _rotate(path.parent)
    return path


def _now() -> str:
    return datetime.now().strftime("%Y-%m-%d %H.%M.%S.%f")


def _rotate(folder: Path) -> None:
    backups = sorted(folder.glob("*.fewshot"), key=os.path.getmtime)
    # A burst of short sessions must not push out the older backups.
    if len(backups) > 2 and time.time() - backups[-3].stat().st_mtime < APART_SECONDS:
        backups.pop(-2).unlink(missing_ok=True)
    for old in backups[:-KEPT]:
        old.unlink(missing_ok=True)
    for left_by_a_kill in folder.glob(".*.fewshot-partial"):
        if time.time() - left_by_a_kill.stat().st_mtime > APART_SECONDS:
            left_by_a_kill.unlink(missing_ok=True)
    for old in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-KEPT_PROJECTS]:
        shutil.rmtree(old, ignore_errors=True)
