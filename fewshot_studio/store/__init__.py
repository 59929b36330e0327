"""The project file: one SQLite database, through SQLAlchemy and Alembic."""

import copy
from contextlib import suppress
from pathlib import Path

from fewshot_studio.errors import ProjectError
from fewshot_studio.store import backups, project_file, schema
from fewshot_studio.store.artifacts import Artifacts
from fewshot_studio.store.captures import Captures
from fewshot_studio.store.catalog import Catalog
from fewshot_studio.store.classes import Class
from fewshot_studio.store.database import Database
from fewshot_studio.store.facts import Facts
from fewshot_studio.store.fields import Fields
from fewshot_studio.store.files import Files
from fewshot_studio.store.history import History
from fewshot_studio.store.notes import Notes
from fewshot_studio.store.places import Places
from fewshot_studio.store.settings import Settings
from fewshot_studio.store.states import Aside, Origin, Standing
from fewshot_studio.store.tags import Tags
from fewshot_studio.store.vectors import Vectors

__all__ = ["Aside", "Catalog", "Class", "Origin", "Standing", "Store"]


class Store:
    """An open project file and its parts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = database = Database(path)
        self._catalog = Catalog(database)
        self.history = History(database, self._catalog)
        self.files = Files(database)
        self.vectors = Vectors(database)
        self.settings = Settings(database)
        self.artifacts = Artifacts(database)
        self.places, self.captures = Places(database, self.files.roots), Captures(database)
        self.facts = facts = Facts(database)
        self.fields, self.tags, self.notes = Fields(self), Tags(facts), Notes(facts)
        try:
            if project_file.checked_revision(database) != schema.REVISION:
                backups.before_upgrade(database)
                project_file.upgrade(path)
            self._catalog.refresh()
            self.files.roots.refresh()
            with suppress(ProjectError):  # A read-only project can still be read.
                self.files.roots.record_moves()
        except BaseException:
            database.close()
            raise

    @property
    def catalog(self) -> Catalog:
        """The classes and labels as they are in the file now. It does not follow later changes."""
        with self.database.lock:
            return copy.copy(self._catalog.refresh())

    def close(self) -> None:
        self.database.close()
