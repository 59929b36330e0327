"""What each file's picture looked like, by the file's hash. See `images.likeness`."""

from collections.abc import Mapping, Sequence

from sqlalchemy import insert, select

from fewshot_studio.store.database import Database, chunks
from fewshot_studio.store.schema import signatures


class Signatures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, hashes: Sequence[bytes]) -> dict[bytes, bytes]:
        query = select(signatures.c.sha256, signatures.c.data)
        parts = (query.where(signatures.c.sha256.in_(chunk)) for chunk in chunks(hashes))
        return {sha256: data for part in parts for sha256, data in self._database.rows(part)}

    def put(self, by_hash: Mapping[bytes, bytes]) -> None:
        if rows := [{"sha256": sha256, "data": data} for sha256, data in by_hash.items()]:
            self._database.change(insert(signatures).prefix_with("OR IGNORE"), rows)

    def lacking(self, ids: list[int]) -> list[int]:
        """Of a chunk of images, those that came as files and have no signature."""
        query = (
            "SELECT images.id FROM json_each(?) wanted CROSS JOIN images ON images.id = value "
            "JOIN contents ON contents.id = content_id LEFT JOIN signatures USING (sha256) "
            "WHERE size IS NOT NULL AND signatures.id IS NULL ORDER BY wanted.rowid"
        )
        return [image for (image,) in self._database.run(query, str(ids))]
