"""Rotating backups, kept in the user's data folder so that a project stays one file."""

import os
import re
import shutil
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

from fewshot_studio.locations import data_folder
from fewshot_studio.store import project_file, schema
from fewshot_studio.store.database import Database
from fewshot_studio.store.settings import Settings

KEPT = 10
KEPT_PROJECTS = 100
APART_SECONDS = 600


def folder_of(database: Database) -> Path:
    identity = re.sub(r"\W", "", str(Settings(database).get("id")))[:8]
    return data_folder("backups") / f"{database.path.stem[:40]}-{identity}"


def before_upgrade(database: Database) -> Path:
    """A whole copy, which rotation never removes."""
    path = data_folder("before-upgrade") / f"{folder_of(database).name} {_now()}.fewshot"
    project_file.copy(database, path)
    return path


def make(database: Database) -> Path:
    """A copy with everything but the embeddings, which are large and can be made again."""
    path = folder_of(database) / f"{_now()}.fewshot"
    with (
        project_file.new_file(path) as scratch,
        closing(Database(scratch, foreign_keys=False)) as backup,
    ):
        project_file.make_tables(backup)
        backup.run("ATTACH CAST(? AS TEXT) AS live", os.fsencode(database.path))
        backup.run("BEGIN")
        for table in schema.metadata.tables.values():
            if table is not schema.embeddings:
                columns = ", ".join(f'"{column.name}"' for column in table.columns)
                backup.run(
                    f"INSERT INTO main.{table.name} ({columns}) "
                    f"SELECT {columns} FROM live.{table.name}"
                )
        backup.run("COMMIT")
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
    for old in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-KEPT_PROJECTS]:
        shutil.rmtree(old, ignore_errors=True)
