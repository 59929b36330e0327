"""Each picture's capture time and camera. They belong to its content, so they follow the file."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.images.capture import Capture
from fewshot_studio.store.array_cache import Arrays
from fewshot_studio.store.columns import no_ints
from fewshot_studio.store.database import Database, Ints, Mask
from fewshot_studio.store.indexes import Indexed

_NO_TIME = int(np.iinfo(np.int64).min)  # NumPy reads it as NaT.


@dataclass(frozen=True, eq=False)
class Captured:
    """Arrays by content id."""

    is_read: Mask
    taken: NDArray[np.datetime64]
    """In milliseconds. NaT where the file gives no time."""
    camera: Ints
    """A place in `cameras`, or -1."""
    cameras: list[str]


class Captures(Indexed):
    def __init__(self, database: Database) -> None:
        super().__init__(database, "captures")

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
        with self._database.lock:
            self._follow()
            return self._known

    def _start(self, index: Arrays | None) -> None:
        index = index or (np.array(0), np.zeros(0, bool), np.zeros(0, "M8[ms]"), no_ints())
        last, is_read, taken, camera = index
        self._last, self._known = int(last), Captured(is_read, taken, camera, self._cameras())

    def _arrays(self) -> Arrays:
        return np.array(self._last), self._known.is_read, self._known.taken, self._known.camera

    def _catch_up(self) -> int:
        ids, contents, times, cameras = self._database.integers(
            ["id", "content_id", f"coalesce(taken, {_NO_TIME})", "coalesce(camera_id, 0)"],
            f"captures WHERE id > {self._last}",
        )
        old = self._known
        if (more := self._database.last_id("contents") + 1 - len(old.is_read)) or len(ids):
            new = Captured(
                np.append(old.is_read, np.zeros(more, bool)),
                np.append(old.taken, np.full(more, "NaT", "M8[ms]")),
                np.append(old.camera, np.full(more, -1)),
                self._cameras(),
            )
            new.is_read[contents], new.taken[contents] = True, times.view("M8[ms]")
            new.camera[contents] = cameras - 1
            self._known, self._last = new, int(ids.max(initial=self._last))
        return len(ids)

    def _cameras(self) -> list[str]:
        return [name for (name,) in self._database.run("SELECT name FROM cameras ORDER BY id")]
