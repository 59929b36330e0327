"""`fewshot-studio sort`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from fewshot_studio.cli.arguments import LabelColumn, path_argument, path_option
from fewshot_studio.cli.console import note, note_skipped, showing_progress
from fewshot_studio.cli.projects import working_in
from fewshot_studio.encoders import DEFAULT_ENCODER
from fewshot_studio.errors import InputError
from fewshot_studio.exchange import LABEL_SUFFIXES, examples_in
from fewshot_studio.exchange.writing import check_export
from fewshot_studio.images import find_files
from fewshot_studio.labelling.units import units_of
from fewshot_studio.project import Project
from fewshot_studio.project.exchange import sorting
from fewshot_studio.wording import counted


def sort(
    examples: Annotated[
        Path, path_argument("Class folders, a labelled data set, or a saved project.")
    ],
    images: Annotated[Path, path_argument("The folder to sort, at any depth.")],
    out: Annotated[Path, path_option("The CSV file to write. It must not exist.")],
    encoder: Annotated[
        str | None, typer.Option(help=f"[default: the project's, or {DEFAULT_ENCODER}]")
    ] = None,
    method: Annotated[str | None, typer.Option(help="[default: the project's, or auto]")] = None,
    project: Annotated[
        Path | None, path_option("Keep the work in this project, new or not.")
    ] = None,
    label_column: LabelColumn = None,
    gap: Annotated[
        float | None,
        typer.Option(min=0, help="Sort bursts whole: the most seconds between frames."),
    ] = None,
    by: Annotated[str | None, typer.Option(help="Sort images that share this field whole.")] = None,
) -> None:
    """Suggest a class for each image, and write a table of them.

    With a saved project as EXAMPLES, any number of images stream past it and are not added.
    """
    for path in (examples, images):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    check_export(out, "csv")
    if examples.is_file() and examples.suffix.lower() in LABEL_SUFFIXES:
        raise InputError(f"As EXAMPLES, give the folder that holds {examples.name} and its images.")
    with showing_progress() as progress, tempfile.TemporaryDirectory() as scratch:
        if examples.is_file():
            if encoder or method or project or label_column or by or gap is not None:
                raise InputError(
                    "A saved project sorts with its own encoder and method, one image at a time. "
                    "Give only --out; `embed` changes a project's encoder and method."
                )
            with Project.open(examples) as opened:
                report = sorting.sort_past(opened, images, out, progress)
        else:
            _check_folders(examples, images, label_column)
            file = project or Path(scratch, "sort.fewshot")
            with working_in(file, encoder, method, backups=bool(project)) as opened:
                before = opened.store.catalog
                added = opened.exchange.add_examples(examples, progress, label_column)
                note(*sorting.left_behind(before, opened.store.catalog))
                note(*sorting.withdraw_deleted(opened, examples, images))
                report = sorting.sort_within(opened, images, out, progress, gap, by)
                skipped = list(dict(added.skipped + report.skipped).items())
                report.skipped, gone = sorting.without_examples(opened, skipped)
                report.notes += gone
                if by or gap is not None:  # Setting the units has logged their warnings.
                    logged = units_of(opened.store).warnings
                    report.notes = [each for each in report.notes if each not in logged]
                for name in opened.classes_without_examples():
                    note(f"The class {name} has no example, so no image was given to it.")
    note_skipped(report.skipped)
    note(*report.notes, f"Sorted {counted(report.written, 'image')} into {report.path}.")


def _check_folders(examples: Path, images: Path, label_column: str | None) -> None:
    """Ahead of the work, so that a wrong folder leaves no project behind."""
    classes = examples_in(examples, label_column, warn=False)  # Adding them will.
    taught = {path.resolve() for paths in classes.values() for path in paths}
    if not any(find_files([images])):
        raise InputError(f"There is no readable image in {images}.")
    if all(path.resolve() in taught for path in find_files([images])):
        raise InputError(
            f"Nothing is left to sort: {examples} gives every image in {images} a class. "
            "Keep the images to sort outside the examples."
        )
