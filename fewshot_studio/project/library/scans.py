"""Walks folders into the project, a batch at a time. A queued scan outlives the process."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlalchemy import delete, insert, select

from fewshot_studio.errors import InputError
from fewshot_studio.images import Source, class_folders, find_files
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library import arrivals, captures
from fewshot_studio.project.library.ingest import (
    MISSING,
    AddReport,
    Examined,
    Intake,
    check_files,
    checking_files,
    missing_paths,
)
from fewshot_studio.store import Origin, Standing, Store
from fewshot_studio.store.database import chunks
from fewshot_studio.store.schema import scans

Wanted = Sequence[tuple[Path, str | None]]
"""Files and folders, each with the class that its images are examples of, or None."""

_BATCH = 64
_SECONDS_A_WRITE = 0.15


@dataclass(frozen=True)
class Scan:
    items: Sequence[tuple[Path, int]]
    """Files and folders, each with a class id or -1."""
    step: int | None = None
    origin: Origin = Origin.PERSON
    undoable: bool = False
    """Whether undoing the step also takes the images out of the project."""
    restore: bool = True

    @property
    def makes_examples(self) -> bool:
        return any(class_id >= 0 for _, class_id in self.items)


def from_class_folders(folder: Path) -> Wanted:
    """Each sub-folder as a class, and loose files as images to sort."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    if not (named := class_folders(folder)):
        raise InputError(f"{folder} has no class folders. Put each class's examples in a folder.")
    return [(path, name) for name, path in named.items()]


def begin(store: Store, wanted: Wanted, origin: Origin, undoable: bool) -> Scan:
    """Make the classes and the undo step that the scan will write to."""
    names = list(dict.fromkeys(name for _, name in wanted if name is not None))
    if not names and not undoable:
        return Scan([(path, -1) for path, _ in wanted])
    with store.history.edit("Add examples" if names else "Add images") as edit:
        ids = {name: edit.class_named(name) for name in names}
        items = [(path, -1 if name is None else ids[name]) for path, name in wanted]
        return Scan(items, edit.step, origin, undoable)


def run(store: Store, scan: Scan, progress: OnProgress) -> AddReport:
    report = AddReport()
    for step in _advance(store, scan, report):
        progress(step)
    return report


def rescan(store: Store, progress: OnProgress) -> AddReport:
    """Take in new files under the folders that were added, then check the known ones."""
    unwanted = store.files.abandoned_roots(store.catalog.present)
    folders = {
        path for root, path in store.files.roots.whole_folders().items() if root not in unwanted
    }
    items = [(folder, -1) for folder in sorted(folders) if _is_folder(folder)]
    report = run(store, Scan(items, restore=False), progress)
    check_files(store, report, progress)
    gone = [
        path for path, _ in store.files.skipped() if not os.path.lexists(Source.parse(path).path)
    ]
    store.files.note_skipped([(path, MISSING) for path in report.missing], gone)
    return report


def enqueue(store: Store, wanted: Wanted, origin: Origin = Origin.PERSON) -> None:
    """Record an undoable scan for `run_queued`. Reads no image, so it returns at once."""
    with store.database.write() as connection:
        scan = begin(store, wanted, origin, undoable=True)
        request = {"items": [(str(p), c) for p, c in scan.items], "origin": origin.name.lower()}
        connection.execute(insert(scans), {"step_id": scan.step, "request": request})


def queued(store: Store) -> list[int]:
    """Each scan is known by its undo step."""
    with store.database.read() as connection:
        return list(connection.scalars(select(scans.c.step_id).order_by(scans.c.step_id)))


def clear_queue(store: Store) -> None:
    for scan_id in queued(store):
        _dequeue(store, scan_id)


def run_queued(store: Store, progress: OnProgress) -> AddReport:
    """Run scans until none is queued. Examples overtake a scan that is under way."""
    report = AddReport()
    running: dict[int, tuple[Scan, Iterator[Progress]]] = {}
    while ids := queued(store):
        for scan_id in set(ids).difference(running):
            scan = _load(store, scan_id)
            running[scan_id] = scan, _advance(store, scan, report)
        scan_id = min(ids, key=lambda each: not running[each][0].makes_examples)
        if step := next(running[scan_id][1], None):
            progress(step)
        else:
            _dequeue(store, scan_id)
            del running[scan_id]
    return report


def _load(store: Store, scan_id: int) -> Scan:
    with store.database.read() as connection:
        row = connection.execute(select(scans).where(scans.c.step_id == scan_id)).first()
    if row is None:
        return Scan([])
    items = [(Path(path), class_id) for path, class_id in row.request["items"]]
    return Scan(items, row.step_id, Origin[row.request["origin"].upper()], undoable=True)


def _dequeue(store: Store, scan_id: int) -> None:
    with store.database.write() as connection:
        if connection.execute(delete(scans).where(scans.c.step_id == scan_id)).rowcount:
            store.history.drop_if_empty(scan_id)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises where access is denied


def _advance(store: Store, scan: Scan, report: AddReport) -> Iterator[Progress]:
    found: dict[tuple[Path | None, int], list[Source]] = {}
    unlisted: list[tuple[Path, str]] = []
    total = 0
    for path, class_id in scan.items:
        sources = found.setdefault((path if _is_folder(path) else None, class_id), [])
        for file in find_files([path], on_error=lambda *failure: unlisted.append(failure)):
            sources.append(Source(file))
            if (total := total + 1) % 1000 == 0:
                yield Progress("Finding images", total)
    if unlisted:
        store.files.note_skipped(unlisted)
        report.skipped += unlisted

    catalog = store.catalog
    # A scan that resumes must not label again what the user has since corrected.
    labelled_before = np.zeros(catalog.size + 1, bool)
    labelled_before[catalog.history["image"][catalog.history["step"] == scan.step]] = True
    intake, is_checked, done, written = Intake(store, report), False, 0, 0.0

    def write(examined: list[Examined], root: Path | None, class_id: int) -> bool:
        """Whether the scan is still wanted."""
        if scan.step is None:
            intake.write(examined, root, restore=scan.restore)
            return True
        with store.history.extend(scan.step) as edit:
            if store.history.state(scan.step) == "abandoned":
                return False
            ids = intake.write(examined, root, edit if scan.undoable else None)
            if class_id >= 0:
                ids = ids[(ids > 0) & ~labelled_before.take(ids, mode="clip")]
                edit.give(ids, class_id, Standing.LABEL, scan.origin)
        return True

    for (root, class_id), sources in found.items():
        waiting: list[Examined] = []
        for batch in chunks(sources, _BATCH):
            waiting += intake.examine(batch)
            if intake.suspects_renames and not is_checked:
                yield from checking_files(store, report)
                intake, is_checked = Intake(store, report), True
                waiting = intake.examine([each.source for each in waiting])
            if batch[-1] is sources[-1] or time.monotonic() - written > _SECONDS_A_WRITE:
                if not write(waiting, root, class_id):
                    return
                waiting, written = [], time.monotonic()
            done += len(batch)
            yield Progress("Adding images", done, total)
        if root and scan.restore:
            store.files.roots.ensure(root, whole=True)  # Even if it held nothing new, this time.
    yield from captures.reading(store)
    arrivals.note(store)
    if is_checked:
        report.missing = missing_paths(store)
    if scan.step is not None and not scan.undoable:
        store.history.drop_if_empty(scan.step)
