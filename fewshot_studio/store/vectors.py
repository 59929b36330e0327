"""Embeddings, each stored once for its content, under the exact recipe that made it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, insert, select, update

from fewshot_studio.store.database import Database, Ids, Ints, chunks
from fewshot_studio.store.schema import spaces

_NEWER = (
    "(SELECT id, content_id FROM embeddings WHERE space_id = ? AND id > ? ORDER BY id LIMIT 50000)"
)


@dataclass(frozen=True)
class Space:
    """One encoder with one set of weights and one preprocessing. Only its own vectors compare."""

    id: int
    encoder: str
    weights: str
    preprocessing: str
    width: int


class Vectors:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[int, tuple[int, NDArray[np.bool_]]] = {}

    def space(self, encoder: str) -> Space | None:
        """The space that the encoder last wrote to."""
        query = select(*spaces.c[:5]).where(spaces.c.encoder == encoder)
        with self._database.read() as connection:
            row = connection.execute(query.order_by(spaces.c.used.desc())).first()
        return Space(*row) if row else None

    def use_space(self, encoder: str, weights: str, preprocessing: str, width: int) -> Space:
        recipe = {"encoder": encoder, "weights": weights, "preprocessing": preprocessing}
        with self._database.write() as connection:
            used = (connection.scalar(select(func.max(spaces.c.used))) or 0) + 1
            known = connection.scalar(select(spaces.c.id).filter_by(**recipe, width=width))
            if known:
                connection.execute(update(spaces).where(spaces.c.id == known), {"used": used})
            else:
                row = {**recipe, "width": width, "used": used}
                known = connection.execute(insert(spaces), row).lastrowid
        return Space(known, encoder, weights, preprocessing, width)

    def has(self, space: Space | None, content_ids: Ints) -> NDArray[np.bool_]:
        """Which of the contents are embedded. Not for use inside a write."""
        if space is None:
            return np.zeros(len(content_ids), bool)
        last, known = self._known.get(space.id, (0, np.zeros(0, bool)))
        while True:
            ids, new = self._database.integers(["id", "content_id"], _NEWER, space.id, last)
            if not len(ids):
                break
            last, known = int(ids.max()), _grown(known, new)
            known[new] = True
        known = _grown(known, content_ids)
        self._known[space.id] = last, known
        return known[content_ids]

    def put(
        self, space: Space, content_ids: Ids, vectors: NDArray[np.float32], runtime: str
    ) -> None:
        ids, vectors = np.asarray(content_ids, np.int64), np.asarray(vectors, "<f4")
        assert len(ids) == len(vectors)
        with self._database.write() as connection:
            for places in chunks(range(len(ids))):
                connection.exec_driver_sql(
                    "INSERT OR IGNORE INTO embeddings (space_id, content_id, runtime, vector) "
                    "VALUES (?, ?, ?, ?)",
                    [(space.id, int(ids[n]), runtime, vectors[n].tobytes()) for n in places],
                )

    def load(self, space: Space, content_ids: Ints) -> NDArray[np.float32]:
        """(n, width), for contents that are embedded."""
        vectors = np.empty((len(content_ids), space.width), np.float32)
        done = 0
        for chunk in chunks(content_ids):
            query = (
                "SELECT content_id, vector FROM embeddings "
                f"WHERE space_id = ? AND content_id IN ({','.join('?' * len(chunk))})"
            )
            found = dict(self._database.run(query, space.id, *chunk))
            flat = np.frombuffer(b"".join(found[content] for content in chunk), "<f4")
            vectors[done : done + len(chunk)] = flat.reshape(len(chunk), -1)
            done += len(chunk)
        return vectors


def _grown(known: NDArray[np.bool_], ids: Ints) -> NDArray[np.bool_]:
    shortfall = int(ids.max(initial=0)) + 1 - len(known)
    return np.pad(known, (0, shortfall)) if shortfall > 0 else known
