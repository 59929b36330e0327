"""Notices that an open project was overwritten in place, as a restore or a sync may do.

All that is held in memory assumes that the file only grows from what was seen.
"""

from fewshot_studio.errors import ProjectError
from fewshot_studio.store.database import Database

_MARKS = """SELECT
    (SELECT time FROM steps WHERE id = ?),
    (SELECT time FROM steps ORDER BY id DESC LIMIT 1),
    (SELECT coalesce(max(id), 0) FROM steps),
    (SELECT coalesce(max(change), 0) FROM images),
    (SELECT coalesce(max(id), 0) FROM embeddings),
    (SELECT coalesce(max(id), 0) FROM patches)"""


class Growth:
    def __init__(self, database: Database) -> None:
        self._database, self._is_broken = database, False
        self._step_time, self._lasts = None, [0, 0, 0, 0]

    def check(self) -> None:
        """Hold the database's lock."""
        database = self._database
        [(seen_time, step_time, *lasts)] = database.run(_MARKS, self._lasts[0])
        has_shrunk = any(now < was for now, was in zip(lasts, self._lasts, strict=True))
        self._is_broken |= has_shrunk or seen_time != self._step_time
        if self._is_broken:
            raise ProjectError(
                f"{database.path} was overwritten with another copy while open, so nothing more "
                "is saved. Close it and open it again. Its backups may have labels that it lacks."
            )
        if not (database.has_uncommitted or database.is_stand_in):
            self._step_time, self._lasts = step_time, lasts
