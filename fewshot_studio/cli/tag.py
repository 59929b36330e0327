"""`fewshot-studio tag`."""

from pathlib import Path
from typing import Annotated

import typer

from fewshot_studio.cli.arguments import ProjectFile, path_argument
from fewshot_studio.cli.console import note, showing_progress
from fewshot_studio.errors import InputError
from fewshot_studio.project import Project
from fewshot_studio.wording import counted


def tag(
    project: ProjectFile,
    name: Annotated[str, typer.Argument(help="The tag.")],
    images: Annotated[list[Path] | None, path_argument("The images that have it.")] = None,
    no: Annotated[bool, typer.Option("--no", help="These images do not have it.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Leave these images undecided.")] = False,
) -> None:
    """Tag images. With no image, print each undecided one's probability, the highest first."""
    if (no and clear) or ((no or clear) and not images):
        raise InputError("Give either --no or --clear, with the images that it is meant for.")
    with Project.open(project) as opened, showing_progress() as progress:
        if images:
            opened.tag(name, dict.fromkeys(images, None if clear else not no))
            answer = "undecided" if clear else "no" if no else "yes"
            note(f"{name}: {answer} for {counted(len(images), 'image')}.")
            return
        opened.store.tags.existing(name)
        if opened.encoder:
            opened.embed(progress)
        chances = opened.tag_suggestions(name, progress)
    for path in sorted(chances, key=chances.__getitem__, reverse=True):
        print(f"{chances[path]:.3f}\t{path}")
    if not chances:
        note("There are no suggestions. They need an image with the tag, and an undecided one.")
