"""The project file: one SQLite database, through SQLAlchemy and Alembic."""

import copy
from contextlib import suppress
from pathlib import Path

from fewshot_studio.errors import ProjectError
from fewshot_studio.store import backups, indexes, project_file, schema
from fewshot_studio.store.artifacts import Artifacts
from fewshot_studio.store.audits import Audits
from fewshot_studio.store.blobs import Blobs
from fewshot_studio.store.captures import Captures
from fewshot_studio.store.catalog import Catalog
from fewshot_studio.store.classes import Class
from fewshot_studio.store.facts import Facts
from fewshot_studio.store.fields import Fields
from fewshot_studio.store.files import Files
from fewshot_studio.store.growth import Growth
from fewshot_studio.store.history import History
from fewshot_studio.store.notes import Notes
from fewshot_studio.store.places import Places
from fewshot_studio.store.scans import Scans
from fewshot_studio.store.settings import Settings
from fewshot_studio.store.states import Aside, Origin, Read, Standing
from fewshot_studio.store.tags import Tags
from fewshot_studio.store.vectors import Vectors

__all__ = ["Aside", "Catalog", "Class", "Origin", "Read", "Standing", "Store"]


class Store:
    """An open project file and its parts."""

    def __init__(self, path: Path) -> None:
        database, self.was_upgraded = project_file.open_newest(path, backups.before_upgrade)
        self.database = database
        database.check = Growth(database).check
        self._catalog = Catalog(database)
        self.history = History(database, self._catalog)
        self.files = Files(database)
        self.vectors, self.patches = Vectors(database), Blobs(database, schema.patches.c.data)
        """Patch features are kept as the encoder packed them."""
        self.scans = Scans(database)
        self.settings = Settings(database)
        self.artifacts = Artifacts(database)
        self.audits = Audits(database)
        self.places, self.captures = Places(database, self.files.roots), Captures(database)
        self.facts = facts = Facts(database)
        self.fields = Fields(database, self._catalog, facts, self.places, self.captures)
        self.tags, self.notes = Tags(facts), Notes(facts)
        database.on_commit = self.keep_indexes
        try:
            self._catalog.refresh()
            self.files.roots.refresh()
            with suppress(ProjectError):  # A read-only project can still be read.
                self.files.roots.record_moves()
            self._backed_up = database.version()
        except BaseException:
            database.close()
            raise

    @property
    def path(self) -> Path:
        """Where the project is now. It may have been renamed since it was opened."""
        if not self.database.closed:
            self.database.follow_move()
        return self.database.path

    @property
    def catalog(self) -> Catalog:
        """The classes and labels as they are in the file now. It does not follow later changes."""
        with self.database.lock:
            return copy.copy(self._catalog.refresh())

    def back_up(self) -> None:
        """Make a backup, if any process has changed the file since it was opened or backed up."""
        if self.database.is_stand_in:
            return
        if self.database.version() != self._backed_up or not self.database.follow_move():
            backups.make(self.database)
            self._backed_up = self.database.version()

    def keep_indexes(self, written: int | None = None) -> None:
        """Bring a large project's indexes up to date. Call this after many small writes.

        Closing calls it, and so does each write. One of few rows, as `written` says, leaves them.
        """
        if written is not None and written < indexes.MOST_LAG:
            return
        with suppress(OSError, ProjectError):  # They only save time.
            images = self.database.last_id("images")
            if images >= indexes.FEWEST_IMAGES and (written or images) >= images // 20:
                tables = self.vectors.blobs, self.patches
                rows = [t.indexed(space.id) for space in self.vectors.spaces() for t in tables]
                fields = self.places, self.captures, *self.facts.indexed()
                for each in (self._catalog.images, *rows, *fields):
                    each.keep()

    def close(self) -> None:
        try:
            self.keep_indexes()
        finally:
            self.database.close()
