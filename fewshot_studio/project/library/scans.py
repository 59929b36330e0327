"""Walks folders into the project, a batch at a time. A queued scan outlives the process."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from fewshot_studio.errors import ProjectError
from fewshot_studio.images import UnreadableImage, content_hash, find_files
from fewshot_studio.labelling.claims import claim
from fewshot_studio.labelling.decisions import Decision, Verb, apply
from fewshot_studio.labelling.readings import Past, Reading, stay_removed
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library import arrivals, captures, trails
from fewshot_studio.project.library.copies import hand_over_to_copies
from fewshot_studio.project.library.ingest import Examined, Intake, check_files, missing_paths
from fewshot_studio.project.library.listing import Item, Listed, is_folder, listing
from fewshot_studio.project.library.reconciling import AddReport
from fewshot_studio.store import Origin, Read, Standing, Store
from fewshot_studio.store.classes import checked_name
from fewshot_studio.store.database import Ints, chunks
from fewshot_studio.store.history import Edit

Wanted = Sequence[tuple[Path, str | None]]
"""Files and folders, each with the class that its images are examples of, or None."""

SPREAD_SAMPLE = "spread sample"
"""The setting that holds the range of ids of the last large drop's sample."""

_SAMPLE, _ENOUGH = 400, 100
_BATCH = 64
_SECONDS_A_WRITE = 0.15


@dataclass(frozen=True)
class Scan:
    items: Sequence[Item]
    step: int | None = None
    origin: Origin = Origin.PERSON
    undoable: bool = False
    """Whether undoing the step also takes the images out of the project."""
    restore: bool = True
    """Whether images that the user removed, or whose adding was undone, come back."""
    only: Callable[[Path], bool] | None = None
    """Which files to take, if not all."""

    @property
    def makes_examples(self) -> bool:
        return any(item.name for item in self.items)


def begin(store: Store, wanted: Wanted, origin: Origin, undoable: bool) -> Scan:
    """Make the classes and the undo step that the scan will write to."""
    named = [(path, None if name is None else checked_name(name)) for path, name in wanted]
    names = list(dict.fromkeys(name for _, name in named if name))
    if not names and not undoable:
        return Scan([Item(path) for path, _ in wanted])
    with store.history.edit(Read.EXAMPLES if names else "Add images") as edit:
        # Reading the same folders again must not bring back a class that was renamed or deleted.
        former = {name for _, name in edit.catalog.names_ever() if origin is Origin.IMPORT}
        ids: dict[str | None, int] = {
            name: edit.class_named(name)
            for name in names
            if name not in former or edit.catalog.find_class(name)
        }
        items = [Item(path, name, ids.get(name, -1)) for path, name in named]
        return Scan(items, edit.step, origin, undoable)


def run(store: Store, scan: Scan, progress: OnProgress) -> AddReport:
    report = AddReport()
    for step in _advance(store, scan, report):
        progress(step)
    return report


def add_new(store: Store, paths: Sequence[Path], progress: OnProgress) -> AddReport:
    """Add files and folders, but leave out the images that the user has removed."""
    return run(store, Scan([Item(path) for path in paths], origin=Origin.IMPORT), progress)


def rescan(store: Store, progress: OnProgress) -> AddReport:
    """Take in new files under the folders that were added, then check the known ones."""
    report = run(store, Scan(_watched(store), restore=False), progress)
    _settle(store, check_files(store, progress, report))
    arrivals.note(store)
    return report


def follow(store: Store, progress: OnProgress) -> AddReport:
    """Check the known files, and look in the folders for the missing ones' pictures alone."""
    report, catalog = check_files(store, progress), store.catalog
    missing = store.files.get(np.flatnonzero(catalog.present & catalog.missing))
    lost = [image.fingerprint for image in missing if image.fingerprint]
    sizes, hashes = {each.size for each in lost}, {each.sha256 for each in lost}

    def is_lost(path: Path) -> bool:
        try:
            return path.stat().st_size in sizes and content_hash(path) in hashes
        except (OSError, UnreadableImage):
            return False

    if lost:
        scan = Scan(_watched(store), restore=False, only=is_lost)
        with suppress(ProjectError):  # A read-only project can still be read.
            report.relinked += run(store, scan, progress).relinked
    return _settle(store, report)


def has_moved_here(store: Store, folder: Path) -> bool:
    """Whether it mostly holds missing images' files, and no folder's name could be a new label."""
    missing = store.files.get(np.flatnonzero(store.catalog.present & store.catalog.missing))
    homes = defaultdict[tuple[str, int], set[str]](set)
    for each in missing:
        if each.fingerprint:
            homes[each.source.path.name, each.fingerprint.size].add(each.source.path.parent.name)
    files, found, albums = [*find_files([folder])] if homes else [], 0, set().union(*homes.values())
    albums -= {each.name for each in store.catalog.classes.values()}
    for path in files:
        with suppress(OSError):
            was = homes.get((path.name, path.stat().st_size))
            if path.parent != folder and path.parent.name not in (was or albums):
                return False
            found += bool(was)
    return 2 * found > len(files)


def _settle(store: Store, report: AddReport) -> AddReport:
    """Only a file that was sought in vain leaves its label to a copy."""
    if not report.missing:
        return report
    with suppress(ProjectError):
        report.relinked += (heirs := hand_over_to_copies(store))
        report.added = sorted(set(report.added).difference(heirs)) if heirs else report.added
    report.missing = missing_paths(store)
    return report


def _watched(store: Store) -> list[Item]:
    roots, unwanted = store.files.roots, store.files.abandoned_roots(store.catalog.present)
    unwanted -= {root for folder in trails.folders_left(store) for root, _ in roots.above(folder)}
    folders = {path for root, path in roots.whole_folders().items() if root not in unwanted}
    return [Item(folder) for folder in sorted(folders) if is_folder(folder)]


def enqueue(store: Store, wanted: Wanted, origin: Origin = Origin.PERSON) -> None:
    """Record an undoable scan for `run_queued`. Reads no image, so it returns at once."""
    with store.database.write():
        scan = begin(store, wanted, origin, undoable=True)
        assert scan.step
        items = [(str(item.path), item.class_id, item.name) for item in scan.items]
        store.scans.add(scan.step, {"items": items, "origin": origin.name.lower()})


def clear_queue(store: Store) -> None:
    for scan_id in store.scans.steps():
        _dequeue(store, scan_id)


def run_queued(store: Store, progress: OnProgress, patience: float = 0) -> AddReport:
    """Run scans until none is queued. Examples overtake a scan that is under way.

    A large drop waits up to `patience` seconds for another process to embed some of its sample.
    """
    report = AddReport()
    running: dict[int, tuple[Scan, Iterator[Progress]]] = {}
    while ids := store.scans.steps():
        for scan_id in set(ids).difference(running):
            scan = _load(store, scan_id)
            running[scan_id] = scan, _advance(store, scan, report, patience)
        scan_id = min(ids, key=lambda each: not running[each][0].makes_examples)
        if step := next(running[scan_id][1], None):
            progress(step)
        else:
            _dequeue(store, scan_id)
            del running[scan_id]
    return report


def _load(store: Store, step: int) -> Scan:
    if (request := store.scans.request(step)) is None:
        return Scan([])
    items = [Item(Path(path), name, class_id) for path, class_id, name in request["items"]]
    return Scan(items, step, Origin[request["origin"].upper()], undoable=True)


def _dequeue(store: Store, step: int) -> None:
    with store.database.write():
        if store.scans.remove(step):
            store.history.drop_if_empty(step)


def _advance(
    store: Store, scan: Scan, report: AddReport, patience: float = 0
) -> Iterator[Progress]:
    groups = yield from listing(store, scan.items, report, only_new=not scan.restore)
    if only := scan.only:
        groups = [replace(g, sources=[s for s in g.sources if only(s.path)]) for g in groups]
    total = sum(len(group.sources) for group in groups)
    if scan.origin is Origin.IMPORT:
        groups = [replace(group, class_id=_class_before(store, group)) for group in groups]
    # Only the window shows images while they are still being added.
    sample, groups = _split_off_sample(groups) if scan.undoable else ([], groups)
    intake, done, written = Intake(store, report), 0, 0.0
    if sample:
        first = store.catalog.size
        count = sum(len(group.sources) for group in sample)
        store.settings.update({SPREAD_SAMPLE: (first, first + count)})
    for group in (*sample, *groups):
        waiting: list[Examined] = []
        for batch in chunks(group.sources, _BATCH):
            waiting += intake.examine(batch)
            if batch[-1] is group.sources[-1] or time.monotonic() - written > _SECONDS_A_WRITE:
                if not _write(store, scan, group, intake, waiting):
                    return
                waiting, written = [], time.monotonic()
            done += len(batch)
            yield Progress("Adding images", done, total)
        if group.root and scan.restore:
            store.files.roots.ensure(group.root, whole=True)  # Even if it held nothing new.
        if sample and group is sample[-1]:
            deadline = time.monotonic() + patience
            while time.monotonic() < deadline and _embedded_from(store, first) < _ENOUGH:
                time.sleep(0.1)  # Reading on would take half of a small machine.
                yield Progress("Adding images", done, total)
    with suppress(ProjectError):  # A read-only project can still be read.
        yield from captures.reading(store)
    if scan.restore:  # A rescan goes on to the files that were overwritten.
        arrivals.note(store)
    store.keep_indexes()
    if scan.step is not None and not scan.undoable:
        store.history.drop_if_empty(scan.step)


def _embedded_from(store: Store, first: int) -> int:
    contents, vectors = store.catalog.content_id[first:], store.vectors
    return max((int(vectors.has(each, contents).sum()) for each in vectors.spaces()), default=0)


def _split_off_sample(groups: list[Listed]) -> tuple[list[Listed], list[Listed]]:
    """Evenly spaced files from a large drop, so that the first page covers it, and the rest."""
    stride = sum(len(group.sources) for group in groups if not group.name) // _SAMPLE
    if stride < 3:
        return [], groups
    sample, rest, passed = [], [], 0
    for group in groups:
        sources = list(group.sources)
        if not group.name:
            chosen = slice(-passed % stride, None, stride)
            some = sources[chosen]
            order = np.random.default_rng(0).permutation(len(some))  # So its start is spread too.
            sample.append(replace(group, sources=[some[place] for place in order]))
            passed += len(sources)
            del sources[chosen]
        rest.append(replace(group, sources=sources))
    return sample, rest


def _class_before(store: Store, group: Listed) -> int:
    """The class that the folder was read into before, whatever has become of it since."""
    catalog = store.catalog
    namesakes = [class_id for class_id, name in catalog.names_ever() if name == group.name]
    if set(namesakes) <= {group.class_id}:
        return group.class_id
    past = Past.of_classes(catalog, store.files.find(group.sources))
    classes = catalog.history["class"][past.rows[past.were_read(store)]]
    classes = classes[np.isin(classes, namesakes)]
    return int(classes[-1]) if len(classes) else group.class_id


def _write(store: Store, scan: Scan, group: Listed, intake: Intake, files: list[Examined]) -> bool:
    """Whether the scan is still wanted."""
    if scan.origin is Origin.IMPORT:  # That an image was removed is a later decision too.
        known = np.array([each.known.id if each.known else 0 for each in files])
        files = [*compress(files, ~stay_removed(store, known, bool(group.name)))]
    if scan.step is None:
        intake.write(files, group.root, restore=scan.restore)
        return True
    with store.history.extend(scan.step) as edit:
        if store.history.state(scan.step) == "abandoned":
            return False
        history = edit.catalog.history
        ids = intake.write(files, group.root, edit, undoable=scan.undoable)
        if group.name:
            # A scan that resumes, or runs long, leaves alone what was decided since it began.
            decided = history["image"][history["step"] >= edit.step]
            _label(store, edit, scan, group, np.setdiff1d(ids[ids > 0], decided))
    return True


def _label(store: Store, edit: Edit, scan: Scan, group: Listed, ids: Ints) -> None:
    assert group.name
    catalog, name = edit.catalog, group.name
    if group.class_id >= 0:
        if (became := catalog.classes.get(int(catalog.follow(np.array(group.class_id))))) is None:
            return
        name = became.name
    if scan.origin is Origin.PERSON:
        apply(edit, Decision(Verb.NAME, ids, name))
    else:
        claim(Reading(store, edit, Read.EXAMPLES), ids, [name] * len(ids), Standing.LABEL)
