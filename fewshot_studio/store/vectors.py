"""Embeddings, each stored once for its content, under the exact recipe that made it."""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, insert, select, update

from fewshot_studio.store.blobs import Blobs, Space
from fewshot_studio.store.database import Database, Ids, Ints, Mask
from fewshot_studio.store.schema import embeddings, spaces


class Vectors:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.blobs = Blobs(database, embeddings.c.vector)

    def space(self, encoder: str) -> Space | None:
        """The space that the encoder last wrote to."""
        return next((each for each in self.spaces() if each.encoder == encoder), None)

    def spaces(self) -> list[Space]:
        """Every space, the last written to first."""
        rows = self._database.rows(select(*spaces.c[:5]).order_by(spaces.c.used.desc()))
        return [Space(*row) for row in rows]

    def revision(self) -> object:
        """Differs whenever a vector or patch is stored, or another space comes into use."""
        columns = "id) FROM embeddings", "id) FROM patches", "used) FROM spaces"
        newest = self._database.run("SELECT " + ", ".join(f"(SELECT max({c})" for c in columns))
        return newest, self._database.rollbacks

    def use_space(self, encoder: str, weights: str, preprocessing: str, width: int) -> Space:
        recipe = {"encoder": encoder, "weights": weights, "preprocessing": preprocessing}
        for last in self.spaces()[:1]:  # A read-only project need not be copied for this.
            if last == Space(last.id, encoder, weights, preprocessing, width):
                return last
        with self._database.write() as connection:
            used = (connection.scalar(select(func.max(spaces.c.used))) or 0) + 1
            known = connection.scalar(select(spaces.c.id).filter_by(**recipe, width=width))
            if known:
                connection.execute(update(spaces).where(spaces.c.id == known), {"used": used})
            else:
                row = {**recipe, "width": width, "used": used}
                known = connection.execute(insert(spaces), row).lastrowid
        return Space(known, encoder, weights, preprocessing, width)

    def has(self, space: Space | None, content_ids: Ints) -> Mask:
        """Which of the contents are embedded."""
        return self.blobs.has(space, content_ids)

    def put(
        self, space: Space, content_ids: Ids, vectors: NDArray[np.float32], runtime: str
    ) -> None:
        vectors = np.ascontiguousarray(vectors, "<f4").reshape(len(content_ids), space.width)
        if not np.isfinite([vectors.min(initial=0), vectors.max(initial=0)]).all():
            raise ValueError("A vector that holds NaN or infinity is never stored.")
        self.blobs.put(space, content_ids, vectors.view(np.uint8), runtime=runtime)

    def load(self, space: Space, content_ids: Ints) -> NDArray[np.float32]:
        """(n, width), for contents that are embedded."""
        return self.blobs.load(space, content_ids).reshape(-1, 4 * space.width).view("<f4")
