"""Arrays that follow a growing table, and that a large project need not read from SQLite again.

An index is such arrays as they were at one moment, in the cache. Its name is a random token, which
is then written to the project. A file that holds the token has therefore grown from that moment,
and the rows that are newer are all that is left to read. So an index may lag, but is never wrong.
"""

import uuid
from abc import ABC, abstractmethod

from fewshot_studio.store import array_cache
from fewshot_studio.store.array_cache import Arrays
from fewshot_studio.store.database import Database
from fewshot_studio.store.settings import Settings

FEWEST_IMAGES = 20_000
"""A smaller project is read quickly enough without indexes."""
MOST_LAG = 500
"""So many rows, and an index is made anew."""
_VERSION = 3  # Raise it with any change to what an index holds.


class Indexed(ABC):
    def __init__(self, database: Database, name: str) -> None:
        self._database, self._setting = database, f"index {_VERSION} {name}"
        self._basis: object = None
        self._version: object = None
        self._lag = 0

    def keep(self) -> None:
        """Save a new index if the last one lags. Raises `OSError`."""
        settings, token = Settings(self._database), uuid.uuid4().hex
        with self._database.lock:
            self._follow()
            if self._lag >= MOST_LAG and self._database.is_writable():
                array_cache.save(token, self._arrays())
                array_cache.remove(str(settings.get(self._setting)))
                settings.update({self._setting: token})

    def _follow(self) -> None:
        """Catch up with the file, from its newest index on. Hold the database's lock."""
        if (version := self._database.version()) == self._version:
            return
        token = Settings(self._database).get(self._setting)
        # What is held may come from a write that was rolled back, or a read that failed half-way.
        basis, self._basis, self._version = self._basis, None, None
        if basis != (token, self._database.rollbacks):
            self._start(array_cache.load(str(token)) if token else None)
            self._lag = 0
        self._lag += self._catch_up()
        self._basis, self._version = (token, self._database.rollbacks), version

    @abstractmethod
    def _start(self, index: Arrays | None) -> None:
        """Take up what `_arrays` gave, or begin with nothing."""

    @abstractmethod
    def _catch_up(self) -> int:
        """Read the newer rows, and say how many there were."""

    @abstractmethod
    def _arrays(self) -> Arrays: ...
