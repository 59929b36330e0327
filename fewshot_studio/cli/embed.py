"""`fewshot-studio embed`."""

from pathlib import Path
from typing import Annotated

import typer

from fewshot_studio.cli.arguments import path_argument
from fewshot_studio.cli.console import note, note_skipped, showing_progress
from fewshot_studio.cli.projects import working_in
from fewshot_studio.errors import InputError
from fewshot_studio.project.exchange.sorting import without_examples
from fewshot_studio.project.library import scans
from fewshot_studio.wording import counted


def embed(
    project: Annotated[Path, path_argument("A project file; made if IMAGES are given.")],
    images: Annotated[list[Path] | None, path_argument("Files or folders to add.")] = None,
    encoder: Annotated[str | None, typer.Option(help="Switch the project to this encoder.")] = None,
    method: Annotated[str | None, typer.Option(help="Switch the project to this method.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(help="A Dask scheduler's address; its workers do the embedding.")
    ] = None,
) -> None:
    """Embed a project's images that are new or have changed. It can be stopped and run again."""
    for path in images or []:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    with (
        working_in(project, encoder, method, bool(images)) as opened,
        showing_progress() as progress,
    ):
        scans.run_queued(opened.store, progress)
        opened.add_images(images or [], progress)
        report = opened.embed(progress, scheduler=scheduler)
        skipped, gone = without_examples(opened, opened.skipped())
    note_skipped(skipped)
    runtime = f" with {report.runtime}" if report.runtime else ""
    note(*gone, f"Embedded {counted(report.embedded, 'image')}{runtime}.")
