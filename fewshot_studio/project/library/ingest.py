"""Brings images into a project, and keeps it in step with the files on disk."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.images import Source, UnreadableImage, absolute, content_hash, probe
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library.renames import follow_renames, likeliest
from fewshot_studio.store import Aside, Store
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
    if isinstance(path, Path) and path.is_absolute() and ".." not in path.parts:
        return Source.parse(path)  # Making it anew would take a third of `add_embeddings`.
    return Source.parse(absolute(os.fspath(path)))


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

    @property
    def is_changed(self) -> bool:
        before = self.known and self.known.fingerprint
        return bool(
            before and not isinstance(self.found, str) and before.sha256 != self.found.sha256
        )


class Intake:
    """Files are read outside any transaction, and written in a short one."""

    def __init__(self, store: Store, report: AddReport | None = None) -> None:
        self._store = store
        self.report = report or AddReport()
        self.suspects_renames = False
        """Whether it met a known file that has changed, perhaps by taking another's name."""
        self._lost: dict[bytes, list[ImageFile]] = {}

    def examine(self, sources: Sequence[Source]) -> list[Examined]:
        files = self._store.files
        ids = files.find(sources)
        known = {each.id: each for each in files.get(ids[ids > 0])}

        def read(source: Source, image: int) -> Examined:
            before = known.get(image)
            return Examined(
                source, before, fingerprint(source.path, before.fingerprint if before else None)
            )

        with ThreadPoolExecutor(4, "scan") as threads:
            examined = list(threads.map(read, sources, ids.tolist()))
        self.suspects_renames |= any(each.is_changed for each in examined)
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
            placed: dict[Source, int] = {}
            failed = []
            root_of = cache(partial(store.files.roots.ensure, whole=root is not None))
            for each, image_id in zip(examined, ids.tolist(), strict=True):
                source, known, found = each.source, each.known, each.found
                if isinstance(found, str):
                    failed.append((source.address, found))
                elif known and known.id == image_id:
                    # One with no fingerprint came as a vector, which must not be lost.
                    if known.fingerprint and (found != known.fingerprint or known.missing):
                        replaced[known.id] = NewImage(source, known.root, found)
                        report.changed += [known.path] * each.is_changed
                elif not image_id and source not in placed:
                    image = NewImage(source, root_of(root or source.path.parent), found)
                    moved = self._relinked(image)
                    replaced.update(moved)
                    placed.update({to.source: moved_id for moved_id, to in moved.items()})
                    if not moved:
                        new[source] = image
            store.files.replace(replaced)
            new = {source: image for source, image in new.items() if source not in placed}
            ids = np.array(
                [placed.get(e.source, i) for e, i in zip(examined, ids, strict=True)], int
            )
            if restore:
                report.added += store.files.paths(self.restore(ids[ids > 0], edit))
            added = store.files.add(list(new.values()), edit.step if edit else None)
            made = dict(zip(new, added, strict=True))
            fine = [each.source.address for each in examined if not isinstance(each.found, str)]
            store.files.note_skipped(failed, fine)
        report.added += [source.address for source in new]
        report.skipped += failed
        return np.array([made.get(e.source, i) for e, i in zip(examined, ids, strict=True)], int)

    def _look_for_lost(self, examined: Iterable[Examined]) -> None:
        hashes = {
            each.found.sha256
            for each in examined
            if not each.known and not isinstance(each.found, str)
        }.difference(self._lost)
        self._lost.update({sha256: [] for sha256 in hashes})
        for twin in self._store.files.with_content(list(hashes)):
            assert twin.fingerprint
            if (stamp := _stamp(twin.source.path)) is None:
                self._lost[twin.fingerprint.sha256].append(twin)
            else:
                self.suspects_renames |= stamp != (
                    twin.fingerprint.size,
                    twin.fingerprint.modified_ns,
                )

    def _relinked(self, image: NewImage) -> dict[int, NewImage]:
        """The lost images that this file is: the whole image, its crops, or both."""
        assert image.fingerprint
        lost, path = self._lost.get(image.fingerprint.sha256), image.source.path
        if not lost or not any(image.source.crop in (None, each.source.crop) for each in lost):
            return {}
        was = likeliest(
            [e.source.path for e in lost if image.source.crop in (None, e.source.crop)], path
        )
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
            # One that was removed keeps the step that added it, for undo to go back through.
            never_added = gone[store.catalog.is_taken_back(gone)]
            store.files.set_step(never_added.tolist(), edit.step if edit else None)
            removed = gone[~store.catalog.present[gone]]
            if edit:
                edit.set_aside(removed, Aside.NO)
            elif len(removed):
                with store.history.edit("Put images back") as own:
                    own.set_aside(removed, Aside.NO)
        return gone


def _stamp(path: PathLike) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - making a Path takes longer than the call
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def check_files(store: Store, report: AddReport, progress: OnProgress) -> None:
    """Notice which images' files have changed, gone or come back."""
    for step in checking_files(store, report):
        progress(step)


def checking_files(store: Store, report: AddReport) -> Iterator[Progress]:
    ids = np.flatnonzero(store.catalog.present)
    intake, done = Intake(store, report), 0
    changed: list[Examined] = []
    for chunk in chunks(ids):
        yield Progress("Checking files", done, len(ids))
        touched: list[int] = []
        gone: list[int] = []
        for image, path, before in store.files.stamps(chunk):
            if (now := _stamp(path)) != before:
                (touched if now else gone).append(image)
        _mark_missing(store, gone)
        for place, part in enumerate(chunks(touched, 64)):
            yield Progress("Checking files", done + 64 * place, len(ids))
            examined = intake.examine([image.source for image in store.files.get(part)])
            changed += [each for each in examined if each.is_changed]
            intake.write([each for each in examined if not each.is_changed], restore=False)
        done += len(chunk)
    if changed:
        pairs = [(e.known, e.found) for e in changed if e.known and not isinstance(e.found, str)]
        with store.database.write():
            renamed, displaced = follow_renames(store, pairs)
            _mark_missing(store, displaced)
        report.relinked += renamed
        # A file whose image has left for another name is new, and waits for a scan.
        examined = intake.examine([each.source for each in changed])
        intake.write([each for each in examined if each.known], restore=False)
    report.missing = missing_paths(store)


def missing_paths(store: Store) -> list[Path]:
    catalog = store.catalog
    return store.files.paths(np.flatnonzero(catalog.present & catalog.missing))


def _mark_missing(store: Store, ids: list[int]) -> None:
    if ids:
        with store.database.write():
            store.files.set_missing(dict.fromkeys(ids, True))
            store.files.note_skipped([(path, MISSING) for path in store.files.paths(ids)])


def ids_for(store: Store, paths: Iterable[PathLike]) -> Ints:
    """The ids of images that must be in the project."""
    sources = [source_of(path) for path in paths]
    ids = store.files.find(sources)
    for place in np.flatnonzero(~store.catalog.present[ids])[:1]:
        raise InputError(f"{sources[place].address} is not in the project.")
    return ids
