"""Equal-sized rows of bytes, one for each content in a space: embeddings, or patch features."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column

from fewshot_studio.store.array_cache import Arrays
from fewshot_studio.store.database import Database, Ids, Ints, Mask, chunks
from fewshot_studio.store.indexes import Indexed

Bytes = NDArray[np.uint8]
_BYTES_A_READ = 1 << 19  # It stays in the processor's cache, and keeps no writer waiting.
_IDS_A_READ = 50_000


@dataclass(frozen=True)
class Space:
    """One encoder with one set of weights and one preprocessing. Only its own vectors compare."""

    id: int
    encoder: str
    weights: str
    preprocessing: str
    width: int


class Blobs:
    def __init__(self, database: Database, column: Column[bytes]) -> None:
        self._database, self._column, self._table = database, column, column.table.name
        self.indexed = cache(partial(_Rows, database, self._table))

    def has(self, space: Space | None, content_ids: Ints) -> Mask:
        """Which of the contents have a row."""
        return self.rows_of(space, content_ids) > 0 if space else np.zeros(len(content_ids), bool)

    def put(self, space: Space, content_ids: Ids, rows: Bytes, **shared: str) -> None:
        """A content that has a row keeps it. `shared` fills the table's other columns."""
        ids = np.asarray(content_ids, np.int64)
        assert len(ids) == len(rows)
        names = ("space_id", "content_id", self._column.name, *shared)
        marks = ", ".join("?" * len(names))
        statement = f"INSERT OR IGNORE INTO {self._table} ({', '.join(names)}) VALUES ({marks})"
        with self._database.write() as connection:
            for places in chunks(range(len(ids))):
                values = [
                    (space.id, int(ids[n]), rows[n].tobytes(), *shared.values()) for n in places
                ]
                connection.exec_driver_sql(statement, values)

    def load(self, space: Space, content_ids: Ints) -> Bytes:
        """(n, size), for contents that have a row. It reads small blocks, in the file's order."""
        rows = self.rows_of(space, content_ids)
        assert rows.all(), "a content has no row"
        order, whole = np.argsort(rows, kind="stable"), np.empty((0, 0), np.uint8)
        rows, start, count = rows[order], 0, 16
        # Joining the blobs inside SQLite saves making a Python object for each.
        joined = f"group_concat(id), CAST(group_concat({self._column.name}, '') AS BLOB)"
        while len(wanted := rows[start : start + count]):
            if wanted[-1] - wanted[0] < 1.3 * len(wanted):
                which = f"id BETWEEN {wanted[0]} AND {wanted[-1]} AND +space_id = {space.id}"
            else:
                which = f"id IN ({','.join(map(str, wanted.tolist()))})"
            [(ids, data)] = self._database.run(f"SELECT {joined} FROM {self._table} WHERE {which}")
            found = np.fromstring(ids, np.int64, sep=",")
            block = np.frombuffer(data, np.uint8).reshape(len(found), -1)
            if not np.array_equal(found, wanted):
                sorter = np.argsort(found)
                block = block[sorter[np.searchsorted(found, wanted, sorter=sorter)]]
            if not start:
                whole = np.empty((len(rows), block.shape[1]), np.uint8)
            whole[order[start : start + count]] = block
            start, count = start + count, min(_BYTES_A_READ // block.shape[1] + 1, 4096)
        return whole

    def rows_of(self, space: Space, content_ids: Ints) -> Ints:
        """Each content's row in the table, or 0. Those stored later have higher rows."""
        with self._database.lock:
            return self.indexed(space.id).current().take(content_ids, mode="clip")


class _Rows(Indexed):
    """The rows of one space, by content id. The last entry is always 0."""

    def __init__(self, database: Database, table: str, space: int) -> None:
        super().__init__(database, f"{table} {space}")
        self._source = f"{table} WHERE space_id = {space} AND id > ?"

    def current(self) -> Ints:
        self._follow()
        return self._rows

    def _start(self, index: Arrays | None) -> None:
        [self._rows] = index or [np.zeros(1, np.int64)]
        self._last = int(self._rows.max())

    def _arrays(self) -> Arrays:
        return [self._rows]

    def _catch_up(self) -> int:
        newer = f"(SELECT id, content_id FROM {self._source} ORDER BY id LIMIT {_IDS_A_READ})"
        count = 0
        while True:
            ids, contents = self._database.integers(["id", "content_id"], newer, self._last)
            if not len(ids):
                return count
            shortfall = max(int(contents.max()) + 2 - len(self._rows), 0)
            if shortfall or not self._rows.flags.writeable:
                self._rows = np.pad(self._rows, (0, shortfall and shortfall + _IDS_A_READ // 10))
            self._rows[contents] = ids
            self._last, count = int(ids.max()), count + len(ids)
