"""What the import and export dialogs ask their worker to do."""

import io
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

from PIL import ImageOps

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import (
    ColumnError,
    EncodingError,
    ExportReport,
    LabelFile,
    NoClassesError,
    Outcome,
)
from fewshot_studio.exchange.folders import TITLE as FOLDERS
from fewshot_studio.exchange.records import EXAMPLES
from fewshot_studio.images import Source, UnreadableImage, load_image
from fewshot_studio.images.cards import holds_cards
from fewshot_studio.progress import OnProgress, reporting
from fewshot_studio.project import Project
from fewshot_studio.project.exchange import ImportPreview, ReviewReport, previewing
from fewshot_studio.project.library.scans import has_moved_here

WORKER = "exchange"
ROWS_SHOWN = 1000
CLASSES_SHOWN = 40
PICTURES_A_CLASS = 6
Cells = tuple[str, ...]


@dataclass
class Sample:
    """A class or a tag as a file gives it."""

    name: str
    is_tag: bool
    labels: int
    guesses: int
    images: list[Source]
    """A few, spread over all of them."""


@dataclass
class Glance:
    """As much of a preview as a dialog shows, or why there is none."""

    file: LabelFile = field(default_factory=lambda: LabelFile("", Path(), []))
    """How it was read, without its rows."""
    counts: Counter[Outcome] = field(default_factory=Counter)
    rows: dict[Outcome, list[Cells]] = field(default_factory=dict)
    """The first of each outcome: place, name, class, and the image or what is wrong."""
    notes: list[str] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    """The largest classes and tags."""
    kinds: int = 0
    """How many classes and tags there are in all."""
    suggestions: int = 0
    problem: str = ""
    warning: str = ""
    wants_encoding: bool = False
    is_only_images: bool = False
    """Whether it is a folder that says nothing about its images."""

    @property
    def is_from_folders(self) -> bool:
        return self.file.format == FOLDERS or (self.file.label_column or "").startswith("level ")


@dataclass(frozen=True)
class Imported:
    summary: str
    rows: list[Cells]
    """What was skipped or changed: the row or image, and what became of it."""
    notes: list[str]
    has_unverified: bool


def export(
    project: Project, progress: OnProgress, target: Path, options: dict[str, Any]
) -> ExportReport:
    return project.exchange.export(target, progress=progress, **options)


def preview_drop(project: Project, progress: OnProgress, folder: Path, as_classes: bool) -> Glance:
    """The folders of a library that has only moved are no news, and must not pass for classes."""
    glance = preview(project, progress, folder, {})
    has_table = glance.file.headers or (glance.file.format and not glance.is_from_folders)
    has_moved = not (as_classes or has_table) and has_moved_here(project.store, folder)
    return Glance(is_only_images=True) if has_moved else glance


def preview(project: Project, progress: OnProgress, path: Path, options: dict[str, Any]) -> Glance:
    try:
        found = project.exchange.preview(path, progress=progress, **options)
    except ColumnError as error:
        is_cards = not error.headers and path.is_dir() and holds_cards(path)
        choices = LabelFile("", path, [], headers=error.headers, choices=error.choices)
        return Glance(choices, problem=str(error), is_only_images=is_cards)
    except InputError as error:
        return Glance(
            problem=str(error),
            wants_encoding=isinstance(error, EncodingError),
            is_only_images=isinstance(error, NoClassesError),
        )
    rows: dict[Outcome, list[Cells]] = {outcome: [] for outcome in get_args(Outcome)}
    for match in found.matches:
        if len(shown := rows[match.outcome]) < ROWS_SHOWN:
            row = match.row
            said = row.label or ", ".join(name for name, has in row.tags.items() if has)
            said += f" ({row.status})" * bool(row.label and row.status != "label")
            result = str(match.source.address) if match.source else match.reason
            shown.append((row.where, row.name, said, result))
    file, samples = found.file, _samples(found)
    return Glance(
        replace(file, rows=[]),
        found.counts(),
        rows,
        [*found.reading(), *found.notes],
        samples[:CLASSES_SHOWN],
        len(samples),
        sum(row.status == "suggestion" and row.label is not None for row in found.rows),
        warning=previewing.warning(project.store, found),
        is_only_images=file.format == FOLDERS and (len(samples) < 2 or holds_cards(path)),
    )


def pictures(
    project: Project, progress: OnProgress, images: list[Source], side: int
) -> list[bytes]:
    """Each image as a square JPEG, or as no bytes if it cannot be read."""
    made: list[bytes] = []
    for source in reporting(progress, "Reading images", images):
        data = io.BytesIO()
        try:
            ImageOps.fit(load_image(source, at_least=side), (side, side)).save(data, "JPEG")
        except UnreadableImage:
            data = io.BytesIO()
        made.append(data.getvalue())
    return made


def import_labels(
    project: Project, progress: OnProgress, path: Path, options: dict[str, Any]
) -> Imported:
    report = project.exchange.import_labels(path, progress=progress, **options)
    rows = [(row, f"Skipped: {reason}") for row, reason in report.skipped]
    rows += [(str(p), f"Changed from “{was}” to “{now}”.") for p, was, now in report.changed]
    return Imported(report.summary(), [*rows], report.notes, report.unverified > 0)


def _samples(preview: ImportPreview) -> list[Sample]:
    members: dict[tuple[str, bool], list[tuple[Source, bool]]] = defaultdict(list)
    for match in preview.matches:
        if match.source:
            row = match.row
            if row.label:
                members[row.label, False].append((match.source, row.status in EXAMPLES))
            for name in (name for name, has in row.tags.items() if has):
                members[name, True].append((match.source, True))
    samples = []
    for (name, is_tag), images in members.items():
        labels = sum(is_sure for _, is_sure in images)
        shown = [each for each in images if each[1]] or images  # Guesses are mostly left out.
        spread = shown[:: max(len(shown) // PICTURES_A_CLASS, 1)][:PICTURES_A_CLASS]
        samples.append(Sample(name, is_tag, labels, len(images) - labels, [s for s, _ in spread]))
    return sorted(samples, key=lambda each: (each.is_tag, -each.labels - each.guesses, each.name))


def review_report(project: Project, progress: OnProgress) -> ReviewReport:
    return project.exchange.review_report()
