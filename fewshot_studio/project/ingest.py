"""Brings images into a project, and keeps it in step with the files on disk."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.images import Source, UnreadableImage, absolute, content_hash, probe
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.store import Status, Store
from fewshot_studio.store.database import Ints, chunks
from fewshot_studio.store.files import Fingerprint, ImageFile, NewImage
from fewshot_studio.store.history import Edit

PathLike = str | os.PathLike[str]
MISSING = "The file is missing. Add the folder that it moved to, and it is found by content."


@dataclass
class AddReport:
    added: list[Path] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    """Files that could not be read, each with the reason."""
    relinked: list[Path] = field(default_factory=list)
    """New places of images that had gone missing. They keep their labels."""
    changed: list[Path] = field(default_factory=list)
    """Images whose content is new. They keep their labels and are embedded again."""
    missing: list[Path] = field(default_factory=list)


def source_of(path: PathLike) -> Source:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{path!r} is not a path.")
    return Source.parse(absolute(Path(path)))


def fingerprint(path: Path, known: Fingerprint | None = None) -> Fingerprint | str:
    """The file's fingerprint, or why it cannot be read. An untouched file is not read again."""
    try:
        status = path.stat()
        if known and (known.size, known.modified_ns) == (status.st_size, status.st_mtime_ns):
            return known
        probe(path)
        return Fingerprint(content_hash(path), status.st_size, status.st_mtime_ns)
    except UnreadableImage as error:
        return str(error)
    except OSError as error:
        return f"{error.strerror}."


@dataclass(frozen=True)
class Examined:
    """A file that was read, and what the project knew of it."""

    source: Source
    known: ImageFile | None
    found: Fingerprint | str


class Intake:
    """Files are read outside any transaction, and written in a short one."""

    def __init__(self, store: Store, report: AddReport | None = None) -> None:
        self._store = store
        self.report = report or AddReport()
        self._lost: dict[bytes, list[ImageFile]] = {}

    def examine(self, sources: Sequence[Source]) -> list[Examined]:
        files = self._store.files
        ids = files.find(sources)
        known = {each.id: each for each in files.get(ids[ids > 0])}

        def read(source: Source, image: int) -> Examined:
            before = known.get(image)
            return Examined(source, before, fingerprint(source.path, before and before.fingerprint))

        with ThreadPoolExecutor(4, "scan") as threads:
            examined = list(threads.map(read, sources, ids.tolist()))
        self._look_for_lost(examined)
        return examined

    def write(
        self,
        examined: Sequence[Examined],
        root: Path | None = None,
        edit: Edit | None = None,
        restore: bool = True,
    ) -> Ints:
        """Each file's image id, or 0 if it was skipped. `root` is the folder that was added.

        With `edit`, undoing its step takes the new images out again. With `restore`, images that
        the user had removed come back.
        """
        store, report = self._store, self.report
        with store.database.write():
            # Another process may have added some since they were examined.
            ids = store.files.find([each.source for each in examined])
            new: dict[Source, NewImage] = {}
            replaced: dict[int, NewImage] = {}
            failed = []
            roots: dict[Path, int] = {}
            for place, each in enumerate(examined):
                source, known, found = each.source, each.known, each.found
                if isinstance(found, str):
                    failed.append((source.address, found))
                elif not ids[place] or (known and (found != known.fingerprint or known.missing)):
                    folder = root or source.path.parent
                    if folder not in roots:
                        roots[folder] = store.files.roots.ensure(folder, whole=root is not None)
                    image = NewImage(source, roots[folder], found)
                    if known:
                        replaced[known.id] = self._refreshed(known, image)
                    elif moved := self._relinked(image):
                        replaced.update(moved)
                        ids[place] = next((i for i in moved if moved[i].source == source), 0)
                    else:
                        new[source] = image
            store.files.replace(replaced)
            if restore:
                report.added += store.files.paths(self.restore(ids[ids > 0], edit))
            added = store.files.add(list(new.values()), edit.step if edit else None)
            made = dict(zip(new, added, strict=True))
            fine = [each.source.address for each in examined if not isinstance(each.found, str)]
            store.files.note_skipped(failed, fine)
        report.added += [source.address for source in new]
        report.skipped += failed
        return np.array([made.get(e.source, i) for e, i in zip(examined, ids, strict=True)], int)

    def _refreshed(self, known: ImageFile, image: NewImage) -> NewImage:
        before = known.fingerprint
        if not before:
            return NewImage(image.source, image.root, None)  # It keeps the user's own vector.
        if image.fingerprint and before.sha256 != image.fingerprint.sha256:
            self.report.changed.append(known.path)
        return image

    def _look_for_lost(self, examined: Iterable[Examined]) -> None:
        hashes = {
            each.found.sha256
            for each in examined
            if not each.known and not isinstance(each.found, str)
        }.difference(self._lost)
        self._lost.update({sha256: [] for sha256 in hashes})
        for twin in self._store.files.with_content(list(hashes)):
            if twin.fingerprint and not os.path.exists(twin.source.path):  # noqa: PTH110
                self._lost[twin.fingerprint.sha256].append(twin)

    def _relinked(self, image: NewImage) -> dict[int, NewImage]:
        """The lost images that this file is: the whole image, its crops, or both."""
        assert image.fingerprint
        lost, path = self._lost[image.fingerprint.sha256], image.source.path
        if not lost or image.source.crop:
            return {}
        was = max((each.source.path for each in lost), key=lambda old: _shared_tail(old, path))
        moved = {
            each.id: NewImage(Source(path, each.source.crop), image.root, image.fingerprint)
            for each in lost
            if each.source.path == was
        }
        self._store.files.note_skipped([], [each.path for each in lost if each.id in moved])
        lost[:] = [each for each in lost if each.id not in moved]
        self.report.relinked += [each.source.address for each in moved.values()]
        return moved

    def restore(self, ids: Ints, edit: Edit | None) -> Ints:
        """Bring back those of the images that were removed, and return them."""
        store = self._store
        gone = np.unique(ids[~store.catalog.present[ids]])
        if len(gone):
            store.files.set_step(gone.tolist(), edit.step if edit else None)
            removed = gone[~store.catalog.present[gone]]
            if edit:
                edit.set(removed, Status.UNLABELLED)
            elif len(removed):
                with store.history.edit("Put images back") as own:
                    own.set(removed, Status.UNLABELLED)
        return gone


def _shared_tail(one: Path, other: Path) -> int:
    return len(os.path.commonprefix([one.parts[::-1], other.parts[::-1]]))  # noqa: RUF071


def check_files(store: Store, report: AddReport, progress: OnProgress) -> None:
    """Notice which images' files have changed, gone or come back."""
    ids = np.flatnonzero(store.catalog.present)
    intake, done = Intake(store, report), 0
    for chunk in chunks(ids):
        progress(Progress("Checking files", done, len(ids)))
        done += len(chunk)
        touched, gone = [], []
        for image in store.files.get(chunk):
            if not image.fingerprint:
                continue
            found = fingerprint(image.source.path, image.fingerprint)
            if isinstance(found, str) and not os.path.exists(image.source.path):  # noqa: PTH110
                report.missing.append(image.path)
                gone += [] if image.missing else [image]
            elif found != image.fingerprint or image.missing:
                touched.append(Examined(image.source, image, found))
        if touched:
            intake.write(touched, restore=False)
        if gone:
            with store.database.write():
                store.files.set_missing({image.id: True for image in gone})
                store.files.note_skipped([(image.path, MISSING) for image in gone])


def ids_for(store: Store, paths: Iterable[PathLike]) -> Ints:
    """The ids of images that must be in the project."""
    sources = [source_of(path) for path in paths]
    ids = store.files.find(sources)
    for place in np.flatnonzero(~store.catalog.present[ids])[:1]:
        raise InputError(f"{sources[place].address} is not in the project.")
    return ids
