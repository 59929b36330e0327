"""`fewshot-studio counts`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fewshot_studio.cli.arguments import ProjectFile, path_option
from fewshot_studio.cli.console import note, showing_progress
from fewshot_studio.errors import InputError
from fewshot_studio.project import Project
from fewshot_studio.project.collection.counts import as_csv, caveats
from fewshot_studio.project.exchange.exporting import unembedded_note
from fewshot_studio.staging import new_file


def counts(
    project: ProjectFile,
    by: Annotated[
        list[str] | None, typer.Option(help="A field; or date, month or hour. Repeat for several.")
    ] = None,
    where: Annotated[str, typer.Option(help="Count only what this search finds.")] = "",
    plot: Annotated[Path | None, path_option("An SVG file to draw them in.")] = None,
) -> None:
    """Print each class's units, images and individuals as CSV. Suggestions count too.

    The column "unchecked" says how many of the units are only suggested, accepted or unverified.
    """
    if plot and plot.suffix.lower() != ".svg":
        raise InputError("The plot is an SVG file, so end its name in .svg.")
    with Project.open(project) as opened, showing_progress() as progress:
        opened.collection.read_captures(progress)
        tallies = opened.collection.tally(by, where)
        for line in unembedded_note(opened, slice(None)):
            note(f"{line} They are not counted.")
        note(*caveats(opened.store, by))
        if plot:
            with new_file(plot) as scratch:
                scratch.write_text(opened.collection.plot(tallies, by), encoding="utf-8")
    sys.stdout.write(as_csv(tallies, by))
