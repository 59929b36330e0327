"""`fewshot-studio import-labels`."""

from pathlib import Path
from typing import Annotated

import typer

from fewshot_studio.cli.arguments import LabelColumn, ProjectFile, path_argument
from fewshot_studio.cli.console import note, note_unused, showing_progress
from fewshot_studio.errors import InputError
from fewshot_studio.project import Project
from fewshot_studio.project.exchange import ImportPreview, ImportReport, previewing

_FILE_HELP = "A table, another tool's label file, or a folder. It may hold fields and no classes."


def import_labels(
    project: ProjectFile,
    file: Annotated[Path, path_argument(_FILE_HELP)],
    unverified: Annotated[
        bool, typer.Option("--unverified", help="Mark the labels for review.")
    ] = False,
    suggestions: Annotated[
        bool, typer.Option("--suggestions", help="Take the file's suggestions too, as unverified.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the rows match, and change nothing.")
    ] = False,
    file_column: Annotated[str | None, typer.Option(help="The header of the file names.")] = None,
    label_column: LabelColumn = None,
    tags: Annotated[
        bool | None,
        typer.Option(help="Take the labels as tags. [default: if many images have several]"),
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="For a table that is not Unicode.")] = None,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, help="Leave out MegaDetector boxes below this.")
    ] = None,
) -> None:
    """Read labels into a project, as one undo step. Rows that match no image are listed."""
    if not project.exists():
        raise InputError(
            f"There is no project at {project}. Make one from a folder of images with: "
            f"fewshot-studio embed {project} IMAGES"
        )
    with Project.open(project) as opened, showing_progress() as progress:
        preview = opened.exchange.preview(
            file,
            file_column=file_column,
            label_column=label_column,
            encoding=encoding,
            min_confidence=min_confidence,
            tags=tags,
            progress=progress,
        )
        note_unused(
            min_confidence=min_confidence is not None and preview.file.min_confidence is None,
            unverified=unverified and preview.file.as_tags,
        )
        if dry_run:
            _show_preview(preview, previewing.warning(opened.store, preview))
            return
        if not any(match.source for match in preview.matches):
            raise InputError(_why_nothing_matches(preview, file))
        report = opened.exchange.import_labels(
            preview, unverified=unverified, suggestions=suggestions, progress=progress
        )
    _show_report(report)


def _why_nothing_matches(preview: ImportPreview, file: Path) -> str:
    if not preview.matches:
        return " ".join([f"{file} has no rows to import.", *preview.notes])
    first = preview.matches[0]
    return (
        f"No row of {file} can be imported. The first, {first.row.where} ({first.row.name}), is "
        f"{first.outcome}: {first.reason} --dry-run lists them all."
    )


def _show_preview(preview: ImportPreview, warning: str) -> None:
    for match in preview.matches:
        if not match.source:
            note(f"{match.outcome.title()}: {match.row.where} ({match.row.name}): {match.reason}")
    note(*preview.reading(), *preview.notes, *filter(None, [warning]))
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in preview.counts().items())
    note(f"{preview.file.format}: {counts or 'no rows'}.")


def _show_report(report: ImportReport) -> None:
    for row, reason in report.skipped:
        note(f"Skipped {row}: {reason}")
    for path, before, after in report.changed:
        note(f"Changed {path} from “{before}” to “{after}”.")
    note(*report.notes, report.summary())
    if report.suggestions:
        note("To take the suggestions as unverified labels, use --suggestions.")
