"""`fewshot-studio whats-new`."""

from pathlib import Path
from typing import Annotated

import typer

from fewshot_studio.cli.console import note, showing_progress
from fewshot_studio.project import Project


def whats_new(project: Annotated[Path, typer.Argument(help="A project file.")]) -> None:
    """Take in the images that are new in the project's folders, and say what they seem to be."""
    with Project.open(project) as opened, showing_progress() as progress:
        news = opened.collection.whats_new(progress)
    note(news.summary())
