"""Brings files into a project, and keeps it in step with the files on disk."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from fewshot_studio.errors import InputError, ProjectError
from fewshot_studio.images import Source, absolute
from fewshot_studio.images.capture import Capture
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library import captures, trails
from fewshot_studio.project.library.reconciling import MISSING, AddReport, Reconciler, mark_missing
from fewshot_studio.project.library.signing import sign_labelled
from fewshot_studio.store import Aside, Store
from fewshot_studio.store.database import Ints, chunks
from fewshot_studio.store.files import Fingerprint, ImageFile, NewImage
from fewshot_studio.store.history import Edit
from fewshot_studio.store.roots import Aliases

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
_STAGE = "Checking files"
_BATCH = 64


@dataclass(frozen=True)
class Examined:
    """A file that was read, and what the project knew of it."""

    source: Source
    """As the project spells it."""
    known: ImageFile | None
    found: Fingerprint | str
    """The file's fingerprint, or why it cannot be read."""
    capture: Capture | None


def listed(paths: Paths) -> Iterable[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def source_of(path: PathLike) -> Source:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{path!r} is not a path.")
    if isinstance(path, Path) and path.is_absolute() and ".." not in path.parts:
        return Source.parse(path)  # Making it anew would take a third of `add_embeddings`.
    return Source.parse(absolute(path))


def ids_for(store: Store, paths: Iterable[PathLike]) -> Ints:
    """The ids of the pictures that are at these paths now. They must be in the project."""
    ids, absent = look_up(store, sources := [source_of(path) for path in paths])
    if len(absent):
        raise InputError(f"{sources[absent[0]].address} is not in the project.")
    return ids


def look_up(store: Store, sources: Sequence[Source]) -> tuple[Ints, Ints]:
    """The id of the picture that each is now, or 0; and the places of those not in the project."""
    changes, ids = store.catalog.file_changes, store.files.find(sources)
    with suppress(ProjectError):  # A read-only project can still be read.
        follow_files(store, ids[ids > 0])
    if store.catalog.file_changes != changes:
        ids = store.files.find(sources)
    return ids, np.flatnonzero(~store.catalog.present[ids])


def follow_files(store: Store, ids: Ints) -> bool:
    """Read the images' files again if they were touched. Returns whether a picture has changed."""
    if not (touched := store.files.changed_on_disk(ids)[0]):
        return False
    intake, before = Intake(store), store.catalog
    intake.write(intake.examine(store.files.sources(touched)), restore=False)
    was, now = ([c.content_id[ids], c.missing[ids], c.aside[ids]] for c in (before, store.catalog))
    return not np.array_equal(was, now)


class Intake:
    """`examine` reads files outside any transaction, and `write` records them in a short one."""

    def __init__(self, store: Store, report: AddReport | None = None) -> None:
        self._store = store
        self.report = report or AddReport()
        self._aliases = Aliases(store.files.roots)
        self._reconciler = Reconciler(store, self.report, self._aliases)

    def examine(self, sources: Sequence[Source]) -> list[Examined]:
        held = self._store.files.at({each.path for each in sources}, self._aliases)
        spelt = {path: images[0].source.path for path, images in held.items()}
        sources = [Source(spelt.get(each.path, each.path), each.crop) for each in sources]
        held = {spelt[path]: images for path, images in held.items()}
        seen = self._reconciler.read({each.path: held.get(each.path, []) for each in sources})
        known = {(path, i.source.crop): i for path, images in held.items() for i in images}
        read = ((s, known.get((s.path, s.crop)), seen[s.path]) for s in sources)
        return [Examined(source, image, now.found, now.capture) for source, image, now in read]

    def write(
        self,
        examined: Sequence[Examined],
        root: Path | None = None,
        edit: Edit | None = None,
        restore: bool = True,
        undoable: bool = True,
    ) -> Ints:
        """Each file's image id, or 0 if it was skipped. `root` is the folder that was added.

        Undoing the step of an `undoable` edit takes the new images out again. With `restore`,
        images that the user had removed come back, unless they only moved here with a folder.
        """
        store, files, report = self._store, self._store.files, self.report
        root_of = cache(partial(files.roots.ensure, whole=root is not None))
        readable = {e.source: e.found for e in examined if not isinstance(e.found, str)}
        failed = [(e.source.address, e.found) for e in examined if isinstance(e.found, str)]
        with store.database.write():
            folders = {source.path: root or source.path.parent for source in readable}
            self._reconciler.settle(folders, root_of)
            ids = files.find([each.source for each in examined], self._aliases)
            if restore:
                asked = ids[np.array([bool(e.known or not root) for e in examined], bool)]
                report.added += files.paths(restore_images(store, asked[asked > 0], edit, undoable))
            # A crop that has just left with its picture is no crop of the one that is there now.
            pairs = zip(examined, ids, strict=True)
            absent = (e.source for e, image in pairs if not (image or (e.known and e.source.crop)))
            new = {
                source: NewImage(source, root_of(root or source.path.parent), readable[source])
                for source in absent
                if source in readable
            }
            step = edit.step if edit and undoable and new else None
            made = dict(zip(new, files.add(list(new.values()), step), strict=True))
            if trails.give_back(store, {int(made[each]): new[each] for each in new}) and edit:
                edit.catalog = store.catalog  # What it writes next must heed their labels.
            shots = {made[e.source]: e.capture for e in examined if e.source in made and e.capture}
            contents = store.catalog.content_id[list(shots)].tolist()
            store.captures.add(dict(zip(contents, shots.values(), strict=True)))
            files.note_skipped(failed, [source.address for source in readable])
        report.added += [source.address for source in new]
        report.skipped += failed
        return np.array([made.get(e.source, i) for e, i in zip(examined, ids, strict=True)], int)


def restore_images(store: Store, ids: Ints, edit: Edit | None, undoable: bool = True) -> Ints:
    """Bring back those of the images that were removed, and return them."""
    catalog = store.catalog
    if not (edit and undoable):  # Undoing the step that first brought them must now leave them in.
        store.files.set_step(ids[catalog.present[ids] & (catalog.added_in[ids] > 0)].tolist(), None)
    gone = np.unique(ids[~catalog.present[ids]])
    if len(gone):
        # One that was removed keeps the step that added it, for undo to go back through.
        never_added = gone[store.catalog.is_taken_back(gone)]
        store.files.set_step(never_added.tolist(), edit.step if edit and undoable else None)
        removed = gone[~store.catalog.present[gone]]
        if edit:
            edit.set_aside(removed, Aside.NO)
        elif len(removed):
            with store.history.edit("Put images back") as own:
                own.set_aside(removed, Aside.NO)
    return gone


def check_files(store: Store, progress: OnProgress, report: AddReport | None = None) -> AddReport:
    """Notice which images' files have changed, gone or come back. It costs one `stat` a file."""
    catalog, report = store.catalog, report or AddReport()
    ids = np.flatnonzero(catalog.present)
    touched: list[int] = []
    for place, chunk in enumerate(chunks(ids, 20_000)):
        progress(Progress(_STAGE, 20_000 * place, len(ids)))
        differing, gone = store.files.changed_on_disk(chunk)
        touched += differing
        with suppress(ProjectError):  # A read-only project can still be read.
            mark_missing(store, gone)
    intake = Intake(store, report)
    for place, chunk in enumerate(chunks(touched, _BATCH)):
        progress(Progress(_STAGE, _BATCH * place, len(touched)))
        # One that an earlier batch displaced has no file to read.
        images = [i for i in store.files.get(chunk) if catalog.missing[i.id] or not i.missing]
        examined = intake.examine([image.source for image in images])
        try:
            intake.write(examined, restore=False)
        except ProjectError:
            if any(map(_is_other_content, examined)):
                raise
    with suppress(ProjectError):
        captures.read(store, progress)
    sign_labelled(store)
    report.missing = missing_paths(store)
    listed = {path for path, _ in store.files.skipped()}
    stale = [p for p in listed - {*report.missing} if _is_no_trouble(Source.parse(p).path)]
    if (unlisted := [(p, MISSING) for p in report.missing if p not in listed]) or stale:
        with suppress(ProjectError):
            store.files.note_skipped(unlisted, stale)
    return report


def missing_paths(store: Store) -> list[Path]:
    catalog = store.catalog
    return store.files.paths(np.flatnonzero(catalog.present & catalog.missing))


def _is_no_trouble(path: Path) -> bool:
    """Whether what was skipped is gone, or is a folder that can now be listed."""
    with suppress(OSError), os.scandir(path):
        return True
    return not os.path.lexists(path)


def _is_other_content(file: Examined) -> bool:
    was = file.known and file.known.fingerprint
    return bool(was and not isinstance(file.found, str) and was.sha256 != file.found.sha256)
