"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fewshot_studio.cli.console import note_unused
from fewshot_studio.errors import StudioError
from fewshot_studio.exchange import NO_CLASS, ColumnError, EncodingError, examples_in
from fewshot_studio.exchange.splits import Split, listed_classes
from fewshot_studio.images import absolute


def path(text: str) -> Path:
    """A shell leaves the `~` of `--out=~/a.csv` as it is. Other paths print as they were typed."""
    if not text:
        raise typer.BadParameter("it is empty.")
    return absolute(text) if str(text).startswith("~") else Path(text)


def path_argument(help: str) -> Any:
    return typer.Argument(help=help, parser=path)


def path_option(help: str) -> Any:
    return typer.Option(help=help, parser=path)


ProjectFile = Annotated[Path, path_argument("A project file.")]
ClassFolders = Annotated[Path, path_argument("Has a folder of images for each class.")]
EncoderName = Annotated[str, typer.Option(help="A name or a model folder.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same episodes.")]
LabelColumn = Annotated[
    str | None,
    typer.Option(
        help="Where the classes are, if that is unclear: a table's header, a level of folders "
        'such as "level 2", or none.'
    ),
]
ClassList = Annotated[
    Path | None, path_option("A text file of the class folders to use, one a line, within FOLDER.")
]
SplitName = Annotated[Split, typer.Option(help="The part to use, if FOLDER has several splits.")]


def class_files(
    folder: Path, classes: Path | None, label_column: str | None, split: Split
) -> dict[str, list[Path]]:
    if classes:
        note_unused(label_column=label_column)
        return listed_classes(folder, classes)
    return examples_in(folder, label_column, split=split)


def with_flags(error: StudioError) -> str:
    """The message, and for an unclear reading also the flags that settle it."""
    if isinstance(error, ColumnError):
        file = "--file-column and " * (NO_CLASS not in error.choices)
        return f"{error} Say which with {file}--label-column."
    return f"{error}" + " See --encoding of import-labels." * isinstance(error, EncodingError)
