"""Equal-sized rows of bytes, one for each content in a space: embeddings, or patch features."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column

from fewshot_studio.store.database import Database, Ids, Ints, chunks

Bytes = NDArray[np.uint8]
_BYTES_A_READ = 1 << 19  # It stays in the processor's cache, and keeps no writer waiting.
_IDS_A_READ = 50_000


class Blobs:
    def __init__(self, database: Database, column: Column[bytes]) -> None:
        self._database, self._column, self._table = database, column, column.table.name
        self._rollbacks = database.rollbacks
        self._rows: dict[int, tuple[int, Ints]] = {}

    def has(self, space: int, content_ids: Ints) -> NDArray[np.bool_]:
        return self.rows_of(space, content_ids) > 0

    def put(self, space: int, content_ids: Ids, rows: Bytes, **shared: str) -> None:
        """A content that has a row keeps it. `shared` fills the table's other columns."""
        ids = np.asarray(content_ids, np.int64)
        assert len(ids) == len(rows)
        names = ("space_id", "content_id", self._column.name, *shared)
        marks = ", ".join("?" * len(names))
        statement = f"INSERT OR IGNORE INTO {self._table} ({', '.join(names)}) VALUES ({marks})"
        with self._database.write() as connection:
            for places in chunks(range(len(ids))):
                values = [(space, int(ids[n]), rows[n].tobytes(), *shared.values()) for n in places]
                connection.exec_driver_sql(statement, values)

    def load(self, space: int, content_ids: Ints) -> Bytes:
        """(n, size), for contents that have a row."""
        whole = np.empty((0, 0), np.uint8)
        for places, block in self.stream(space, content_ids):
            if not len(whole):
                whole = np.empty((len(content_ids), block.shape[1]), np.uint8)
            whole[places] = block
        return whole

    def stream(self, space: int, content_ids: Ints) -> Iterator[tuple[Ints, Bytes]]:
        """Small read-only blocks, each with its places in `content_ids`, in the file's order."""
        rows = self.rows_of(space, content_ids)
        assert rows.all(), "a content has no row"
        order = np.argsort(rows, kind="stable")
        rows, start, count = rows[order], 0, 16
        # Joining the blobs inside SQLite saves making a Python object for each.
        joined = f"group_concat(id), CAST(group_concat({self._column.name}, '') AS BLOB)"
        while len(wanted := rows[start : start + count]):
            if wanted[-1] - wanted[0] < 1.3 * len(wanted):
                which = f"id BETWEEN {wanted[0]} AND {wanted[-1]} AND +space_id = {space}"
            else:
                which = f"id IN ({','.join(map(str, wanted.tolist()))})"
            [(ids, data)] = self._database.run(f"SELECT {joined} FROM {self._table} WHERE {which}")
            found = np.fromstring(ids, np.int64, sep=",")
            block = np.frombuffer(data, np.uint8).reshape(len(found), -1)
            if not np.array_equal(found, wanted):
                sorter = np.argsort(found)
                block = block[sorter[np.searchsorted(found, wanted, sorter=sorter)]]
            yield order[start : start + count], block
            start, count = start + count, min(_BYTES_A_READ // block.shape[1] + 1, 4096)

    def rows_of(self, space: int, content_ids: Ints) -> Ints:
        """Each content's row in the table, or 0."""
        newer = (
            f"(SELECT id, content_id FROM {self._table} WHERE space_id = ? AND id > ? "
            f"ORDER BY id LIMIT {_IDS_A_READ})"
        )
        with self._database.lock:
            if self._rollbacks != self._database.rollbacks:
                self._rollbacks, self._rows = self._database.rollbacks, {}
            last, rows = self._rows.get(space, (0, np.zeros(0, np.int64)))
            while True:
                ids, contents = self._database.integers(["id", "content_id"], newer, space, last)
                if not len(ids):
                    break
                last, rows = int(ids.max()), _grown(rows, contents)
                rows[contents] = ids
            rows = _grown(rows, content_ids)
            self._rows[space] = last, rows
            return rows[content_ids]


def _grown(rows: Ints, ids: Ints) -> Ints:
    shortfall = int(ids.max(initial=0)) + 1 - len(rows)
    return np.pad(rows, (0, max(shortfall, len(rows) // 2))) if shortfall > 0 else rows
