"""`fewshot-studio units`."""

from dataclasses import asdict
from typing import Annotated

import typer

from fewshot_studio.cli.arguments import ProjectFile
from fewshot_studio.cli.console import note, showing_progress
from fewshot_studio.errors import InputError
from fewshot_studio.labelling.units import rule_of
from fewshot_studio.project import Project


def units(
    project: ProjectFile,
    gap: Annotated[float | None, typer.Option(help="Join frames this many seconds apart.")] = None,
    by: Annotated[str | None, typer.Option(help="A shared field, or near-duplicates.")] = None,
    off: Annotated[bool, typer.Option("--off", help="Decide each image on its own.")] = False,
) -> None:
    """Choose which images are decided together. With no option, describe the present units."""
    if off and (gap is not None or by):
        raise InputError("--off goes with neither --gap nor --by.")
    with Project.open(project) as opened, showing_progress() as progress:
        opened.collection.read_captures(progress)
        if off or by or gap is not None:
            report = opened.set_units(gap, by)  # It logs its warnings.
        else:
            report = opened.collection.try_units(**asdict(rule_of(opened.store)))
            note(*report.warnings)
    note(report.summary())
