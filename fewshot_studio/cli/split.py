"""`fewshot-studio split`."""

from typing import Annotated

import typer

from fewshot_studio.cli.arguments import ProjectFile
from fewshot_studio.cli.console import note, showing_progress
from fewshot_studio.errors import InputError
from fewshot_studio.project import Project
from fewshot_studio.wording import counted


def split(
    project: ProjectFile,
    name: Annotated[str, typer.Argument(help="The class to split.")],
    into: Annotated[list[str] | None, typer.Argument(help="A name for each part.")] = None,
    parts: Annotated[int, typer.Option(help="How many parts to propose.")] = 2,
) -> None:
    """Propose how a class divides. Run it again with a name for each part to split it."""
    if into and parts not in (2, len(into)):
        raise InputError(f"{parts} parts need as many names, not {len(into)}.")
    with Project.open(project) as opened, showing_progress() as progress:
        if opened.encoder:
            opened.embed(progress)
        if into:
            opened.collection.split_class(name, into)
            note(f"Split {name} into {', '.join(into)}.")
            return
        proposed = opened.collection.propose_split(name, parts, progress)
    for place, paths in enumerate(proposed):
        print(f"Part {place + 1}, {counted(len(paths), 'image')}. The most typical:")
        print(*(f"  {path}" for path in paths[:5]), sep="\n")
