"""`fewshot-studio note`."""

from pathlib import Path
from typing import Annotated

import typer

from fewshot_studio.cli.arguments import ProjectFile, path_argument
from fewshot_studio.project import Project


def note(
    project: ProjectFile,
    image: Annotated[Path, path_argument("An image of the project.")],
    text: Annotated[str | None, typer.Argument(help="The note. An empty one clears it.")] = None,
    count: Annotated[str | None, typer.Option(help="How many individuals it shows.")] = None,
    unit: Annotated[bool, typer.Option("--unit", help="Write to the whole unit.")] = False,
) -> None:
    """Write an image's note or count, then print them with its fields and tags."""
    with Project.open(project) as opened:
        collection = opened.collection
        if count is not None:
            collection.count(image, count, unit=unit)
        if text is not None:
            collection.note(image, text, unit=unit)
        for name, value in collection.describe(image).items():
            print(f"{name}: {value}")
