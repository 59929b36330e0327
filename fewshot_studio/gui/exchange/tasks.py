"""What the import and export dialogs ask their worker to do. Imports no Qt."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import ColumnError, EncodingError, ExportReport, Outcome, ReadOptions
from fewshot_studio.labelling import Ints
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.exchange import ReviewReport, reviewing

WORKER = "exchange"
ROWS_SHOWN = 1000
Cells = tuple[str, ...]


@dataclass
class Glance:
    """As much of a preview as a dialog shows, or why there is none."""

    format: str = ""
    counts: Counter[Outcome] = field(default_factory=Counter)
    rows: dict[Outcome, list[Cells]] = field(default_factory=dict)
    """The first of each outcome: place, name, class, and the image or what is wrong."""
    notes: list[str] = field(default_factory=list)
    suggestions: int = 0
    headers: list[str] = field(default_factory=list)
    file_column: str | None = None
    label_column: str | None = None
    min_confidence: float | None = None
    problem: str = ""
    wants_encoding: bool = False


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


def preview(project: Project, progress: OnProgress, path: Path, options: ReadOptions) -> Glance:
    try:
        found = project.exchange.preview(path, progress=progress, **asdict(options))
    except InputError as error:
        return Glance(
            problem=str(error),
            headers=error.headers if isinstance(error, ColumnError) else [],
            wants_encoding=isinstance(error, EncodingError),
        )
    rows: dict[Outcome, list[Cells]] = {outcome: [] for outcome in get_args(Outcome)}
    for match in found.matches:
        if len(shown := rows[match.outcome]) < ROWS_SHOWN:
            result = str(match.source.address) if match.source else match.reason
            shown.append((match.row.where, match.row.name, match.row.label or "", result))
    file, taken = found.file, (match.row for match in found.matches if match.source)
    return Glance(
        file.format,
        found.counts(),
        rows,
        found.notes,
        sum(row.status == "suggestion" and row.label is not None for row in taken),
        file.headers,
        file.file_column,
        file.label_column,
        file.min_confidence,
    )


def import_labels(
    project: Project, progress: OnProgress, path: Path, options: ReadOptions, how: dict[str, bool]
) -> Imported:
    found = project.exchange.preview(path, progress=progress, **asdict(options))
    report = project.exchange.import_labels(found, progress=progress, **how)
    rows = [(row, f"Skipped: {reason}") for row, reason in report.skipped]
    rows += [(str(p), f"Changed from “{was}” to “{now}”.") for p, was, now in report.changed]
    return Imported(report.summary(), [*rows], report.notes, report.unverified > 0)


def review_order(project: Project, progress: OnProgress) -> tuple[Ints, Ints]:
    return reviewing.order(project)[:2]


def review_report(project: Project, progress: OnProgress) -> ReviewReport:
    return project.exchange.review_report()
