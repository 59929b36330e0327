"""Sorts a folder into a table: inside a project, or past one that stays as it is."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.novelty import NOVEL
from fewshot_studio.engine.outlook import Outlook
from fewshot_studio.errors import InputError
from fewshot_studio.exchange import ExportReport, Record, csv_file
from fewshot_studio.exchange.records import COLUMNS
from fewshot_studio.images import Source, UnreadableImage, absolute, content_hash, find_files
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.collection import STACKS, Collection
from fewshot_studio.project.exchange import Exchange, exporting
from fewshot_studio.project.exchange.classifier_file import portable_engine
from fewshot_studio.project.library import scans
from fewshot_studio.project.library.listing import copies_among
from fewshot_studio.project.parts import Parts
from fewshot_studio.store import Catalog, Origin, Read
from fewshot_studio.wording import class_counts, counted, percent

_HOMES = "examples by folder"
"""The setting that holds the ids of the examples that each folder last gave to a sort."""
_CHUNK = 512

Skipped = list[tuple[Path, str]]


class _Tally:
    """Counts the suggestions, so that a person who knows the folder can tell if they are off."""

    def __init__(self) -> None:
        self._sizes: Counter[int] = Counter()
        self._novel = 0

    def add(self, outlook: Outlook) -> None:
        self._sizes.update(outlook.best[outlook.best >= 0].tolist())
        self._novel += int(outlook.is_novel(slice(None)).sum())

    def notes(self, catalog: Catalog) -> list[str]:
        sizes = {catalog.classes[each].name: size for each, size in self._sizes.items()}
        unlike = (
            f" Of those, {self._novel:,} read “Unlike any class” (novelty over {NOVEL})."
            * bool(self._novel)
        )
        return [f"Suggested: {class_counts(sizes)}.{unlike}"] * bool(sizes)


def sort_within(
    project: Parts,
    images: Path,
    out: Path,
    progress: OnProgress,
    gap: float | None = None,
    by: str | None = None,
) -> ExportReport:
    """Add `images` to the project, so that the method learns from them, and write their rows.

    `gap` and `by` set the project's units first.
    """
    _check_examples(project)
    scans.add_new(project.store, [absolute(images)], progress)
    scans.follow(project.store, progress)
    if by == STACKS:
        project.embedder.embed(progress)
    if gap is not None or by:
        Collection(project).set_units(gap, by)
    project.embedder.embed(progress)
    _check_examples(project, embedded=True)
    ids = project.store.files.find([Source(path) for path in find_files([images])])
    ids = ids[project.embedder.embedded()[ids]]
    if not len(ids):
        raise _nothing_in(images, project.store.files.skipped())
    report = Exchange(project).export(out, include="suggestions", ids=ids, progress=progress)
    report.skipped += project.store.files.skipped()
    tally, catalog = _Tally(), project.store.catalog
    tally.add(project.assist.outlook_at(ids[catalog.remaining[ids]]))
    report.notes += tally.notes(catalog)
    if (found := project.assist.accuracy()) and found.measured:
        report.notes.append(
            f"Likely {percent(found.low)} to {percent(found.high)} of the suggestions are right, "
            "if the examples are typical. Only an audit proves it."
        )
    return report


def left_behind(before: Catalog, now: Catalog) -> list[str]:
    """A note for each class whose examples began a new one, as when their folder is renamed."""
    was, new = before.class_id, now.class_id[: before.size]
    moved = (was >= 0) & (new >= 0) & ~np.isin(new, [*before.classes])
    return [
        f"Examples of “{now.classes[old].name}” are now “{now.classes[young].name}”, which leaves "
        f"{counted(left, 'label')} behind. If it is one class, merge the two in the window."
        for old, young in sorted({*zip(was[moved].tolist(), new[moved].tolist(), strict=True)})
        if (left := int(np.count_nonzero(new == old)))
    ]


def withdraw_deleted(project: Parts, examples: Path, images: Path) -> list[str]:
    """Take out the examples that left the folder, unless more was said of them. Returns a note.

    A wrong example that was deleted would go on teaching, and pass its label to any copy.
    """
    files, folder = project.store.files, absolute(examples)
    with project.store.history.edit(Read.EXAMPLES) as edit:
        history = edit.catalog.history
        is_read = np.isin(history["step"], edit.steps_that_read(Read.EXAMPLES))
        is_own = files.spoken_of(edit.catalog, ~is_read | (history["origin"] != Origin.IMPORT))
        read = [*files.get(np.flatnonzero(edit.catalog.labelled & ~is_own))]
        inside = {each.id for each in read if each.source.path.is_relative_to(folder)}
        gone = [each for each in read if each.id in inside and _is_deleted(each.source.path)]
        # One that was put back among the `images` may have been followed there already.
        homes = project.store.settings.get(_HOMES, {})
        left = set(homes.get(str(folder), ())) - inside
        there = (i for i in read if i.id in left and i.source.path.is_relative_to(absolute(images)))
        moved = [i for i in there if not i.source.path.resolve().is_relative_to(folder.resolve())]
        homes = {home: sorted(set(ids) - inside) for home, ids in homes.items()}
        project.store.settings.update({_HOMES: homes | {str(folder): sorted(inside)}})
        gone += moved
        files.vacate(moved)
        files.retire([each.id for each in gone])
        files.note_skipped([], [each.path for each in gone])
    words = f"Gone from the folder, and so no longer used: {counted(len(gone), 'example')}."
    return [words] * bool(gone)


def _is_deleted(path: Path) -> bool:
    """A file in a folder that may not be read is not."""
    with suppress(PermissionError):
        return not path.exists()
    return False


def without_examples(project: Parts, skipped: Skipped) -> tuple[Skipped, list[str]]:
    """What was truly skipped, and a note on the missing files whose vectors still teach."""
    catalog = project.store.catalog
    ids = np.flatnonzero(catalog.labelled & catalog.missing)
    kept = set(project.store.files.paths(ids[project.embedder.embedded()[ids]]))
    notes = [
        f"Still learnt from, though the file is missing: {counted(len(kept), 'example')}, such as "
        f"{first}. To drop them, search the window for is:missing, and use Remove from project."
        for first in sorted(kept)[:1]
    ]
    return [each for each in skipped if each[0] not in kept], notes


def sort_past(project: Parts, images: Path, out: Path, progress: OnProgress) -> ExportReport:
    """Write a row for each image without adding it. Memory does not grow with their number."""
    _check_examples(project)
    engine, report = portable_engine(project, progress), ExportReport(absolute(out))
    tally = _Tally()
    records = _judged(project, engine, images, report, tally, progress)
    csv_file.save(report.path, COLUMNS, map(Record.cells, records))
    is_measured = project.assist.outlook_at(project.assist.ids[:1]).measured
    if exporting.has_rivals(project.store.catalog) and not is_measured:
        report.notes.append(exporting.unmeasured(project))
    report.notes += tally.notes(project.store.catalog)
    return report


def _judged(
    project: Parts,
    engine: Engine,
    images: Path,
    report: ExportReport,
    tally: _Tally,
    progress: OnProgress,
) -> Iterator[Record]:
    classes, skipped = project.store.catalog.classes, report.skipped
    files = find_files([images], lambda *failure: skipped.append(failure))
    copies = copies_among(project.store, find_files([images]))
    if not copies.is_exported(root := absolute(images)):
        files = (file for file in files if not copies.is_spare(file, root))
    has_rivals = exporting.has_rivals(project.store.catalog)
    sources, done = map(Source, files), 0
    while chunk := list(islice(sources, _CHUNK)):
        found = project.embedder.embed_outside(chunk, progress)
        skipped += [(chunk[place].path, reason) for place, reason in found.failures.items()]
        if found.places:
            outlook = engine.outlook_of(found.vectors, found.patches)
            tally.add(outlook)
            for row, place in enumerate(found.places):
                name = classes[int(outlook.best[row])].name
                path = chunk[place].path
                try:
                    sha256 = content_hash(path).hex()
                except UnreadableImage as error:
                    skipped.append((path, str(error)))
                    continue
                confidence = round(float(outlook.confidence[row]), 6) if has_rivals else None
                novelty = round(float(outlook.novelty[row]), 6)
                report.statuses["suggestion"] += 1
                yield Record(str(path), name, confidence, "suggestion", novelty, sha256=sha256)
        done += len(chunk)
        progress(Progress(f"Sorted {done:,} images"))
    if not report.written:
        raise _nothing_in(images, skipped)


def _check_examples(project: Parts, embedded: bool = False) -> None:
    examples = np.flatnonzero(project.store.catalog.labelled)
    if not np.any(project.embedder.embedded()[examples] if embedded else examples):
        raise InputError("There are no examples to learn from: no class has a readable image.")


def _nothing_in(images: Path, skipped: Skipped) -> InputError:
    inside = (f" {path}: {why}" for path, why in skipped if path.is_relative_to(absolute(images)))
    return InputError(f"There is no readable image in {images}.{next(inside, '')}")
