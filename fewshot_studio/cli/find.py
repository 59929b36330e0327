"""`fewshot-studio find`."""

from contextlib import suppress
from typing import Annotated

import typer

from fewshot_studio.cli.arguments import ProjectFile
from fewshot_studio.errors import InputError
from fewshot_studio.project import Project
from fewshot_studio.project.collection.search import term


def find(
    project: ProjectFile,
    query: Annotated[
        list[str] | None, typer.Argument(help="Such as: not class:empty is:night")
    ] = None,
    order: Annotated[str | None, typer.Option(help="The field to sort by.")] = None,
) -> None:
    """Print the images that match a search by field, class, tag or note."""
    with Project.open(project) as opened:
        search = " ".join(_requoted(opened, each) for each in query or ())
        for path in opened.collection.find(search, order):
            print(path)


def _requoted(project: Project, argument: str) -> str:
    """The shell takes the quotes off `site:"north ridge"`, but also off a whole search."""
    name, _, value = argument.partition(":")
    with suppress(InputError):
        if " " in value and project.collection.find(whole := term(name, value)):
            return whole
    return argument
