"""`fewshot-studio find`."""

from typing import Annotated

import typer

from fewshot_studio.cli.arguments import ProjectFile
from fewshot_studio.project import Project


def find(
    project: ProjectFile,
    query: Annotated[
        list[str] | None, typer.Argument(help="Such as: not class:empty is:night")
    ] = None,
    order: Annotated[str | None, typer.Option(help="The field to sort by.")] = None,
) -> None:
    """Print the images that match a search by field, class, tag or note."""
    with Project.open(project) as opened:
        for path in opened.collection.find(" ".join(query or ()), order):
            print(path)
