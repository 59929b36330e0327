"""Which file each image is: its path and content."""

import functools
import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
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
    missing: bool
    root: int
    group = None

    @property
    def path(self) -> Path:
        """How the API names the image. A crop's path ends in its box."""
        return self.source.address

    @property
    def content_key(self) -> str | None:
        """Names the pixels, wherever the file is."""
        if self.fingerprint is None:
            return None
        return f"{self.fingerprint.sha256.hex()}{self.source.crop or ''}"


@dataclass(frozen=True)
class NewImage:
    source: Source
    root: int
    fingerprint: Fingerprint | None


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

    def stamps(self, ids: Ids) -> list[tuple[int, str, tuple[int, int] | None]]:
        """For a chunk of images: the id, path, and size and time, of each that came as a file.

        A file that was missing has no size and time.
        """
        columns = images.c["id", "root_id", "path", "size", "modified_ns", "missing"]
        query = select(*columns).where(images.c.id.in_(ids), images.c.size.is_not(None))
        with self._database.read() as connection:
            self.roots.refresh()
            rows = connection.execute(query).all()
        return [
            (image, f"{self.roots.folder(root)}/{path}", None if missing else (size, time))
            for image, root, path, size, time, missing in rows
        ]

    def with_content(self, hashes: Sequence[bytes]) -> Iterator[ImageFile]:
        for chunk in chunks(hashes):
            yield from self._where(contents.c.sha256.in_(chunk))

    def find(self, sources: Sequence[Source]) -> Ints:
        """Each image's id, removed ones included, or 0 where the project never had it."""
        self.roots.refresh()
        ids = np.zeros(len(sources), np.int64)
        wanted: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        above = functools.cache(lambda folder: list(self.roots.above(folder)))
        for place, source in enumerate(sources):
            folder, name = os.path.split(source.path)
            for root, start in above(folder):
                wanted[root][start + name].append(place)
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
            statement = insert(images).values(change=_next_change(connection), step_id=step)
            ids = itertools.count(first)
            for chunk in chunks(new):
                values = [{**row, "id": next(ids)} for row in self._rows(chunk)]
                connection.execute(statement, values)
        return np.arange(first, first + len(new))

    def replace(self, new: Mapping[int, NewImage]) -> None:
        """Give images another place or content. Their labels stay."""
        with self._database.write():
            self._update(dict(zip(new, self._rows(list(new.values())), strict=True)))

    def set_missing(self, missing: Mapping[int, bool]) -> None:
        self._update({image: {"missing": value} for image, value in missing.items()})

    def set_step(self, ids: Iterable[int], step: int | None) -> None:
        self._update({image: {"step_id": step} for image in ids})

    def abandoned_roots(self, present: NDArray[np.bool_]) -> set[int]:
        """Those whose images have all left the project. `present` is by image id."""
        ids, roots = self._database.integers(["id", "root_id"], "images WHERE id < ?", len(present))
        return set(np.setdiff1d(roots, roots[present[ids]]).tolist())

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
        columns = images.c["id", "root_id", "path", "crop", "missing", "size", "modified_ns"]
        query = select(*columns, contents.c.sha256).join_from(images, contents).where(condition)
        with self._database.read() as connection:
            self.roots.refresh()
            rows: Sequence[Any] = connection.execute(query).all()
        folder = functools.cache(lambda root: Path(self.roots.folder(root)))
        return [
            ImageFile(
                image,
                Source(folder(root) / path, _crop(crop)),
                Fingerprint(sha256, size, time) if sha256 else None,
                missing,
                root,
            )
            for image, root, path, crop, missing, size, time, sha256 in rows
        ]

    def _rows(self, new: Sequence[NewImage]) -> list[dict[str, Any]]:
        depth = functools.cache(lambda root: len(Path(self.roots.folder(root)).parts))
        return [
            {
                "root_id": image.root,
                "path": "/".join(image.source.path.parts[depth(image.root) :]),
                "crop": _crop_text(image.source),
                "content_id": content,
                "size": image.fingerprint and image.fingerprint.size,
                "modified_ns": image.fingerprint and image.fingerprint.modified_ns,
                "missing": False,
            }
            for image, content in zip(new, self._contents(new), strict=True)
        ]

    def _contents(self, new: Sequence[NewImage]) -> list[int]:
        """Identical files share one content, and so one embedding."""
        keys = [
            (i.fingerprint.sha256 if i.fingerprint else None, _crop_text(i.source)) for i in new
        ]
        known: dict[tuple[bytes | None, str], int] = {}
        ids, fresh = [], []
        with self._database.write() as connection:
            for chunk in chunks([sha256 for sha256, _ in keys if sha256]):
                rows = connection.execute(select(contents).where(contents.c.sha256.in_(chunk)))
                known.update({(sha256, crop): content for content, sha256, crop in rows})
            last = connection.scalar(select(func.max(contents.c.id))) or 0
            for key in keys:
                if key[0] is None or key not in known:
                    known[key] = last = last + 1
                    fresh.append((last, *key))
                ids.append(known[key])
            if fresh:
                statement = "INSERT INTO contents (id, sha256, crop) VALUES (?, ?, ?)"
                connection.exec_driver_sql(statement, fresh)
        return ids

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
    return ",".join(repr(float(side)) for side in source.crop) if source.crop else ""


def _crop(text: str) -> Crop | None:
    if not text:
        return None
    x, y, width, height = map(float, text.split(","))
    return x, y, width, height
