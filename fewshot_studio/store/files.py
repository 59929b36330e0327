"""Which file each image is: its path and content."""

import functools
import itertools
import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from fewshot_studio.images import Crop, Scale, Source
from fewshot_studio.store.catalog import Catalog
from fewshot_studio.store.database import Database, Ids, Ints, Mask, chunks
from fewshot_studio.store.roots import Aliases, Roots
from fewshot_studio.store.schema import contents, file_text, images, skipped, steps, stored_text
from fewshot_studio.store.settings import Settings
from fewshot_studio.store.signatures import Signatures

SCALE = "scale"
REPLACED = re.compile(r" \(replaced \d+\)(?=(\.[^.]*)?$)")
"""What `Files.vacate` adds to a name."""


@dataclass(frozen=True)
class Fingerprint:
    sha256: bytes
    size: int
    modified_ns: int
    changed_ns: int | None
    """A stamp that renaming changes, and no tool sets back. None in format 0001."""

    @classmethod
    def of(cls, sha256: bytes, status: os.stat_result) -> Self:
        return cls(sha256, status.st_size, status.st_mtime_ns, _changed(status))

    def fits_file(self, path: Path) -> bool | None:
        """Whether the file is untouched, going by its size and times. None if it is not there."""
        return _fits(path, self.size, self.modified_ns, self.changed_ns)


@dataclass(frozen=True)
class ImageFile:
    id: int
    source: Source
    fingerprint: Fingerprint | None
    """None for an image that came as a vector."""
    missing: bool
    root: int

    @property
    def path(self) -> Path:
        """How the API names the image. A crop's path ends in its box."""
        return self.source.address

    @property
    def content_key(self) -> str | None:
        """Names the pixels, wherever the file is."""
        if self.fingerprint is None:
            return None
        return f"{self.fingerprint.sha256.hex()}{self.source.crop or ''}{self.source.scale}"


@dataclass(frozen=True)
class NewImage:
    source: Source
    root: int
    fingerprint: Fingerprint | None


class Files:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.roots = Roots(database)
        self.signatures = Signatures(database)

    def get(self, ids: Ids) -> Iterator[ImageFile]:
        """The images in the order given, read a chunk at a time."""
        for chunk in chunks(np.asarray(ids, np.int64)):
            found = {each.id: each for each in self._where("images.id", chunk)}
            yield from (found[image] for image in chunk)

    def sources(self, ids: Ids) -> list[Source]:
        return [image.source for image in self.get(ids)]

    def paths(self, ids: Ids) -> list[Path]:
        return [Path(path) for chunk in chunks(ids, 9000) for path in self.addresses(chunk)[0]]

    def addresses(self, ids: Ids) -> tuple[list[str], list[str | None]]:
        """Each image's address, and its file's SHA-256 in hexadecimal. Quicker than `get`."""
        roots, inside, crops, hashes = self._texts(ids)
        starts = {root: str(Path(self.roots.folder(root), "_"))[:-1] for root in set(roots)}
        paths = [starts[root] + file_text(path) for root, path in zip(roots, inside, strict=True)]
        if os.sep != "/" or any(crops):
            paths = [
                path.replace("/", os.sep) + (crop and f"#xywh={crop}")
                for path, crop in zip(paths, crops, strict=True)
            ]
        return paths, list(hashes)

    def names(self, ids: Ids) -> Iterator[str]:
        """Each image's path from its root's own name on."""
        top = functools.cache(lambda root: Path(self.roots.folder(root)).name)
        for roots, inside, *_ in map(self._texts, chunks(ids, 9000)):
            yield from map("{}/{}".format, map(top, roots), map(file_text, inside))

    def in_path_order(self, ids: Ints) -> Ints:
        """By root, then by path. Images that came as vectors keep their order."""
        ordered = "(SELECT id FROM images WHERE size IS NOT NULL ORDER BY root_id, path, crop)"
        [files] = self._database.integers(["id"], ordered)
        return np.concatenate([files[np.isin(files, ids)], ids[~np.isin(ids, files)]])

    def changed_on_disk(self, ids: Ids) -> tuple[list[int], list[int]]:
        """The images whose files were touched or are back, and those whose files have just gone."""
        query = (
            "SELECT id, root_id, path, missing, size, modified_ns, changed_ns FROM images "
            "WHERE size IS NOT NULL AND id IN (SELECT value FROM json_each(?))"
        )
        touched, gone = [], []
        for chunk in chunks(np.asarray(ids, np.int64), 5000):
            rows = self._database.run(query, str(chunk))
            self.roots.refresh()
            for image, root, path, missing, *stamp in rows:
                fits = _fits(f"{self.roots.folder(root)}/{file_text(path)}", *stamp)
                if fits is None and not missing:
                    gone.append(image)
                elif fits is not None and (missing or not fits):
                    touched.append(image)
        return touched, gone

    def with_content(self, hashes: Sequence[bytes]) -> Iterator[ImageFile]:
        for chunk in chunks(hashes):
            yield from self._where("sha256", chunk)

    def find(self, sources: Sequence[Source], aliases: Aliases | None = None) -> Ints:
        """Each image's id, removed ones included, or 0 where the project never had it.

        A folder may be spelt in any way that leads to it.
        """
        ids = np.zeros(len(sources), np.int64)
        for place, image, crop in self._matches([each.path for each in sources], aliases):
            if _crop_text(sources[place]) == crop:
                ids[place] = image
        return ids

    def at(
        self, paths: Collection[Path], aliases: Aliases | None = None
    ) -> dict[Path, list[ImageFile]]:
        """For each of these files that the project has: its whole image, its crops, or both."""
        listed, held = list(paths), defaultdict(list)
        matches = sorted(self._matches(listed, aliases))
        for (place, *_), image in zip(matches, self.get([m[1] for m in matches]), strict=True):
            held[listed[place]].append(image)
        return dict(held)

    def spoken_of(self, catalog: Catalog, rows: Mask | slice = slice(None)) -> Mask:
        """By image id: whether it ever had a fact or a label among `rows`, even an undone one."""
        spoken_of = np.zeros(catalog.size, bool)
        spoken_of[catalog.history["image"][rows]] = True
        [ids] = self._database.integers(["image_id"], "facts WHERE image_id < ?", catalog.size)
        spoken_of[ids] = True
        return spoken_of

    def add(self, new: Sequence[NewImage], step: int | None = None) -> Ints:
        with self._database.write() as connection:
            first = self._database.last_id("images") + 1
            statement = insert(images).values(change=_next_change(connection), step_id=step)
            ids = itertools.count(first)
            for chunk in chunks(new):
                values = [{**row, "id": next(ids)} for row in self._rows(chunk)]
                connection.execute(statement, values)
        return np.arange(first, first + len(new))

    def replace(self, new: Mapping[int, NewImage]) -> None:
        """Give images another place or content. Their labels stay."""
        if new:
            with self._database.write():
                self._update(dict(zip(new, self._rows(list(new.values())), strict=True)))

    def vacate(self, old: Sequence[ImageFile]) -> dict[int, Path]:
        """Free these images' paths for others. They get paths that name no file."""
        numbers = {image.source.path: image.id for image in old}
        moved = {}
        for image in old:
            path = image.source.path
            vacant = path.with_name(f"{path.stem} (replaced {numbers[path]}){path.suffix}")
            source = Source(vacant, image.source.crop)
            moved[image.id] = NewImage(source, image.root, image.fingerprint)
        self.replace(moved)
        return {image: new.source.path for image, new in moved.items()}

    def retire(self, ids: Collection[int]) -> None:
        """Take images out of the project for good, as if their adding had been undone."""
        if ids:
            row = {"description": "", "time": time.time(), "position": 0, "state": "abandoned"}
            with self._database.write() as connection:
                self.set_step(ids, connection.execute(insert(steps), row).lastrowid)

    def set_missing(self, ids: Iterable[int]) -> None:
        self._update({image: {"missing": True} for image in ids})

    def set_step(self, ids: Iterable[int], step: int | None) -> None:
        self._update({image: {"step_id": step} for image in ids})

    def abandoned_roots(self, present: Mask) -> set[int]:
        """Those whose images have all left the project. `present` is by image id."""
        ids, roots = self._database.integers(["id", "root_id"], "images WHERE id < ?", len(present))
        return set(np.setdiff1d(roots, roots[present[ids]]).tolist())

    def skipped(self) -> list[tuple[Path, str]]:
        rows = self._database.rows(select(skipped).order_by(skipped.c.path))
        return [(Path(path), reason) for path, reason in rows]

    def skipped_count(self, reason: str | None = None) -> int:
        query = select(func.count()).select_from(skipped)
        return self._database.value(query.filter_by(reason=reason) if reason else query)

    def note_skipped(self, failed: Iterable[tuple[Path, str]], fine: Iterable[Path] = ()) -> None:
        rows = [{"path": str(path), "reason": reason} for path, reason in failed]
        with self._database.write() as connection:
            is_any = connection.scalar(select(skipped.c.path).limit(1))
            # On Windows, a project from another system has its paths with forward slashes.
            spelt = {s for path in fine for s in (str(path), path.as_posix())} if is_any else ()
            for chunk in chunks([*spelt]):
                connection.execute(delete(skipped).where(skipped.c.path.in_(chunk)))
            if rows:
                connection.execute(insert(skipped).prefix_with("OR REPLACE"), rows)

    def _matches(
        self, paths: Sequence[Path], aliases: Aliases | None
    ) -> Iterator[tuple[int, int, str]]:
        """(place in `paths`, image id, crop) for each image of these files."""
        self.roots.refresh()
        unmatched = np.ones(len(paths), bool)
        for spelling in (self.roots, aliases or Aliases(self.roots)):
            above = functools.cache(spelling.above)
            wanted: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
            for place in np.flatnonzero(unmatched).tolist():
                folder, name = os.path.split(paths[place])
                for root, start in above(folder):
                    wanted[root][start + name].append(place)
            query = "SELECT id, path, crop FROM images WHERE root_id = ? AND path IN ({})"
            for root, places in wanted.items():
                for chunk in chunks([*map(stored_text, places)]):
                    found = query.format(",".join("?" * len(chunk)))
                    for image, tail, crop in self._database.run(found, root, *chunk):
                        for place in places[file_text(tail)]:
                            unmatched[place] = False
                            yield place, image, crop

    def scale(self) -> Scale:
        """The one scale on which the project's images of more than eight bits are shown."""
        return Scale.of(Settings(self._database).get(SCALE, ()))

    def _texts(self, ids: Ids) -> Iterator[tuple[Any, ...]]:
        """Of at least one image, column by column: roots, paths, crops and hashes."""
        rows = self._database.run(
            "SELECT root_id, images.path, images.crop, nullif(lower(hex(sha256)), '') "
            "FROM json_each(?) wanted CROSS JOIN images ON images.id = wanted.value "
            "CROSS JOIN contents ON contents.id = content_id ORDER BY wanted.rowid",
            str(np.asarray(ids).tolist()),
        )
        self.roots.refresh()
        return zip(*rows, strict=True)

    def _where(self, column: str, wanted: Sequence[object]) -> list[ImageFile]:
        with self._database.read():
            self.roots.refresh()
            rows = self._database.run(
                "SELECT images.id, root_id, path, images.crop, missing, size, modified_ns, "
                "changed_ns, sha256 FROM images JOIN contents ON contents.id = content_id "
                f"WHERE {column} IN ({','.join('?' * len(wanted))})",
                *wanted,
            )
        scale = self.scale()
        folder = functools.cache(lambda root: Path(self.roots.folder(root)))
        return [
            ImageFile(
                image,
                Source(folder(root) / file_text(path), _crop(crop), scale),
                Fingerprint(sha256, *stamp) if sha256 else None,
                missing,
                root,
            )
            for image, root, path, crop, missing, *stamp, sha256 in rows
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
                "changed_ns": image.fingerprint and image.fingerprint.changed_ns,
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
            last = self._database.last_id("contents")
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


def _fits(path: str | Path, size: int, modified_ns: int, changed_ns: int | None) -> bool | None:
    try:
        now = os.stat(path)  # noqa: PTH116 - making a Path takes longer than the call
    except OSError:
        return None
    is_alike = now.st_size == size and now.st_mtime_ns == modified_ns
    return is_alike and changed_ns in (None, _changed(now))


def _changed(status: os.stat_result) -> int:
    """Windows gives no time of change, but a file that takes another's name has its own number."""
    return status.st_ino % 2**63 if sys.platform == "win32" else status.st_ctime_ns


def _next_change(connection: Connection) -> int:
    return (connection.scalar(select(func.max(images.c.change))) or 0) + 1


def _crop_text(source: Source) -> str:
    return ",".join(repr(float(side)) for side in source.crop) if source.crop else ""


def _crop(box: str) -> Crop | None:
    if not box:
        return None
    x, y, width, height = map(float, box.split(","))
    return x, y, width, height
