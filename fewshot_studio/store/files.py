"""Which file each image is: its path, content and group."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from fewshot_studio.images import Crop, Source
from fewshot_studio.store.database import Database, Ids, Ints, chunks
from fewshot_studio.store.roots import Roots
from fewshot_studio.store.schema import contents, images, skipped


@dataclass(frozen=True)
class Fingerprint:
    sha256: bytes
    size: int
    modified_ns: int


@dataclass(frozen=True)
class ImageFile:
    id: int
    source: Source
    fingerprint: Fingerprint | None
    """None for an image that came as a vector."""
    group: str | None
    missing: bool

    @property
    def path(self) -> Path:
        """How the API names the image. A crop's path ends in its box."""
        return self.source.address


@dataclass(frozen=True)
class NewImage:
    source: Source
    root: int
    fingerprint: Fingerprint | None
    group: str | None = None


class Files:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.roots = Roots(database)

    def get(self, ids: Ids) -> Iterator[ImageFile]:
        """The images in the order given, read a chunk at a time."""
        for chunk in chunks(np.asarray(ids, np.int64)):
            found = {each.id: each for each in self._where(images.c.id.in_(chunk))}
            yield from (found[image] for image in chunk)

    def paths(self, ids: Ids) -> list[Path]:
        return [each.path for each in self.get(ids)]

    def names(self, ids: Ids) -> Iterator[str]:
        """Each image's path from its root's own name on. Quicker than `paths`."""
        query = select(images.c.id, images.c.root_id, images.c.path)
        for chunk in chunks(ids):
            with self._database.read() as connection:
                self.roots.refresh()
                rows = connection.execute(query.where(images.c.id.in_(chunk))).all()
            tops = {root: Path(self.roots.folder(root)).name for root in {row[1] for row in rows}}
            found = {image: f"{tops[root]}/{path}" for image, root, path in rows}
            yield from (found[image] for image in chunk)

    def with_content(self, hashes: Sequence[bytes]) -> Iterator[ImageFile]:
        for chunk in chunks(hashes):
            yield from self._where(contents.c.sha256.in_(chunk))

    def find(self, sources: Sequence[Source]) -> Ints:
        """Each image's id, removed ones included, or 0 where the project never had it."""
        self.roots.refresh()
        ids = np.zeros(len(sources), np.int64)
        wanted: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for place, source in enumerate(sources):
            for root, tail in self.roots.splits(str(source.path)):
                wanted[root][tail].append(place)
        for root, places in wanted.items():
            query = select(images.c.id, images.c.path, images.c.crop)
            for chunk in chunks(list(places)):
                with self._database.read() as connection:
                    found = query.where(images.c.root_id == root, images.c.path.in_(chunk))
                    for image, tail, crop in connection.execute(found):
                        ids[[p for p in places[tail] if _crop_text(sources[p]) == crop]] = image
        return ids

    def add(self, new: Sequence[NewImage], step: int | None = None) -> Ints:
        with self._database.write() as connection:
            first = (connection.scalar(select(func.max(images.c.id))) or 0) + 1
            rows = [
                {**row, "id": first + place, "group": image.group, "step_id": step}
                for place, (image, row) in enumerate(zip(new, self._rows(new), strict=True))
            ]
            if rows:
                connection.execute(insert(images).values(change=_next_change(connection)), rows)
        return np.arange(first, first + len(new))

    def replace(self, new: Mapping[int, NewImage]) -> None:
        """Give images another place or content. Their labels stay."""
        with self._database.write():
            self._update(dict(zip(new, self._rows(list(new.values())), strict=True)))

    def set_missing(self, missing: Mapping[int, bool]) -> None:
        self._update({image: {"missing": value} for image, value in missing.items()})

    def set_groups(self, groups: Mapping[int, str | None]) -> None:
        self._update({image: {"group": group} for image, group in groups.items()})

    def set_step(self, ids: Iterable[int], step: int | None) -> None:
        self._update({image: {"step_id": step} for image in ids})

    def roots_in_use(self, present: Ids) -> set[int]:
        used: set[int] = set()
        for chunk in chunks(present):
            with self._database.read() as connection:
                query = select(images.c.root_id).distinct().where(images.c.id.in_(chunk))
                used.update(connection.scalars(query))
        return used

    def skipped(self) -> list[tuple[Path, str]]:
        with self._database.read() as connection:
            rows = connection.execute(select(skipped).order_by(skipped.c.path))
            return [(Path(path), reason) for path, reason in rows]

    def skipped_count(self) -> int:
        return int(self._database.run("SELECT count(*) FROM skipped")[0][0])

    def note_skipped(self, failed: Iterable[tuple[Path, str]], fine: Iterable[Path] = ()) -> None:
        rows = [{"path": str(path), "reason": reason} for path, reason in failed]
        with self._database.write() as connection:
            for chunk in chunks([str(path) for path in fine] if self.skipped_count() else []):
                connection.execute(delete(skipped).where(skipped.c.path.in_(chunk)))
            if rows:
                connection.execute(insert(skipped).prefix_with("OR REPLACE"), rows)

    def _where(self, condition: Any) -> list[ImageFile]:
        query = select(images, contents.c.sha256).join(contents).where(condition)
        with self._database.read() as connection:
            self.roots.refresh()
            rows = connection.execute(query).all()
        return [
            ImageFile(
                row.id,
                Source(Path(self.roots.folder(row.root_id), row.path), _crop(row.crop)),
                Fingerprint(row.sha256, row.size, row.modified_ns) if row.sha256 else None,
                row.group,
                row.missing,
            )
            for row in rows
        ]

    def _rows(self, new: Sequence[NewImage]) -> list[dict[str, Any]]:
        return [
            {
                "root_id": image.root,
                "path": image.source.path.relative_to(self.roots.folder(image.root)).as_posix(),
                "crop": _crop_text(image.source),
                "content_id": self._content(image),
                "size": image.fingerprint and image.fingerprint.size,
                "modified_ns": image.fingerprint and image.fingerprint.modified_ns,
                "missing": False,
            }
            for image in new
        ]

    def _content(self, image: NewImage) -> int:
        """Identical files share one content, and so one embedding."""
        key = (image.fingerprint and image.fingerprint.sha256, _crop_text(image.source))
        run = self._database.run
        if known := run("SELECT id FROM contents WHERE sha256 = ? AND crop = ?", *key):
            return int(known[0][0])
        run("INSERT INTO contents (sha256, crop) VALUES (?, ?)", *key)
        return int(run("SELECT last_insert_rowid()")[0][0])

    def _update(self, changes: Mapping[int, Mapping[str, Any]]) -> None:
        if changes:
            with self._database.write() as connection:
                statement = update(images).where(images.c.id == bindparam("image"))
                connection.execute(
                    statement.values(change=_next_change(connection)),
                    [{**values, "image": int(image)} for image, values in changes.items()],
                )


def _next_change(connection: Connection) -> int:
    return (connection.scalar(select(func.max(images.c.change))) or 0) + 1


def _crop_text(source: Source) -> str:
    return ",".join(repr(float(side)) for side in source.crop or ())


def _crop(text: str) -> Crop | None:
    if not text:
        return None
    x, y, width, height = map(float, text.split(","))
    return x, y, width, height
