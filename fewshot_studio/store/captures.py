"""Each picture's capture time and camera. They belong to its content, so they follow the file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.images.capture import Capture
from fewshot_studio.store.database import Database, Ints
from fewshot_studio.store.facts import texts_array

_NO_TIME = int(np.iinfo(np.int64).min)  # NumPy reads it as NaT.


@dataclass(frozen=True, eq=False)
class Captured:
    """Arrays by content id."""

    is_read: NDArray[np.bool_]
    taken: NDArray[np.datetime64]
    """In milliseconds. NaT where the file gives no time."""
    camera: Ints
    """A place in `cameras`, or -1."""
    cameras: NDArray[Any]


class Captures:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last, self._rollbacks = 0, -1

    def add(self, captures: Mapping[int, Capture]) -> None:
        """By content id. What is already known stays."""
        if not captures:
            return
        times = np.array([each.taken for each in captures.values()], "M8[ms]").astype(np.int64)
        rows = [
            (content, None if time == _NO_TIME else time, capture.camera)
            for (content, capture), time in zip(captures.items(), times.tolist(), strict=True)
        ]
        with self._database.write() as connection:
            connection.exec_driver_sql(
                "INSERT OR IGNORE INTO cameras (name) VALUES (?)",
                [(camera,) for camera in dict.fromkeys(row[2] for row in rows)],
            )
            connection.exec_driver_sql(
                "INSERT OR IGNORE INTO captures (content_id, taken, camera_id) "
                "VALUES (?, ?, (SELECT id FROM cameras WHERE name = ? AND name != ''))",
                rows,
            )

    def current(self) -> Captured:
        """The same object for as long as there is no new content or capture."""
        database = self._database
        with database.read():
            if self._rollbacks != database.rollbacks:
                self._last, self._rollbacks = 0, database.rollbacks
                self._known = Captured(
                    np.zeros(0, bool), np.zeros(0, "M8[ms]"), np.zeros(0, np.int64), texts_array([])
                )
            [(size,)] = database.run("SELECT coalesce(max(id), 0) + 1 FROM contents")
            ids, contents, times, cameras = database.integers(
                ["id", "content_id", f"coalesce(taken, {_NO_TIME})", "coalesce(camera_id, 0)"],
                f"captures WHERE id > {self._last}",
            )
            old = self._known
            if len(ids) or size != len(old.is_read):
                more = size - len(old.is_read)
                new = Captured(
                    np.append(old.is_read, np.zeros(more, bool)),
                    np.append(old.taken, np.full(more, "NaT", "M8[ms]")),
                    np.append(old.camera, np.full(more, -1)),
                    texts_array(
                        row[0] for row in database.run("SELECT name FROM cameras ORDER BY id")
                    ),
                )
                new.is_read[contents], new.taken[contents] = True, times.view("M8[ms]")
                new.camera[contents] = cameras - 1
                self._known, self._last = new, int(ids.max(initial=self._last))
            return self._known
