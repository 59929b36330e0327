"""What each file's picture looked like, by the file's hash. See `images.likeness`."""

from collections.abc import Mapping, Sequence

from sqlalchemy import insert, select

from fewshot_studio.store.database import Database, chunks
from fewshot_studio.store.schema import contents, images, signatures


class Signatures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, hashes: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        query = select(signatures.c.sha256, signatures.c.data)
        for chunk in chunks(hashes):
            with self._database.read() as connection:
                rows = connection.execute(query.where(signatures.c.sha256.in_(chunk)))
                found.update((row.sha256, row.data) for row in rows)
        return found

    def put(self, by_hash: Mapping[bytes, bytes]) -> None:
        if rows := [{"sha256": sha256, "data": data} for sha256, data in by_hash.items()]:
            with self._database.write() as connection:
                connection.execute(insert(signatures).prefix_with("OR IGNORE"), rows)

    def lacking(self, ids: list[int]) -> list[int]:
        """Of a chunk of images, those that came as files and have no signature."""
        is_signed = select(signatures.c.id).where(signatures.c.sha256 == contents.c.sha256).exists()
        query = select(images.c.id).join_from(images, contents)
        query = query.where(images.c.id.in_(ids), images.c.size.is_not(None), ~is_signed)
        with self._database.read() as connection:
            found = set(connection.scalars(query))
        return [image for image in ids if image in found]
