"""`fewshot-studio undo`."""

from typing import Annotated

import typer

from fewshot_studio.cli.arguments import ProjectFile
from fewshot_studio.cli.console import note
from fewshot_studio.project import Project


def undo(
    project: ProjectFile,
    redo: Annotated[bool, typer.Option("--redo", help="Make the change again instead.")] = False,
) -> None:
    """Take back the last change to classes, labels, fields, tags or notes, wherever it was made."""
    with Project.open(project) as opened:
        step = opened.redo() if redo else opened.undo()
    verb = "redo" if redo else "undo"
    note(f"{verb.capitalize()}ne: {step}." if step else f"There is nothing to {verb}.")
