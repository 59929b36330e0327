"""What the commands that read labels share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import NO_CLASS, ColumnError, EncodingError

LabelColumn = Annotated[
    str | None,
    typer.Option(
        help="Where the classes are, if that is unclear: a table's header, a level of folders "
        'such as "level 2", or none.'
    ),
]


@contextmanager
def naming_flags() -> Iterator[None]:
    """Add to an unclear reading's message the flag that settles it."""
    try:
        yield
    except ColumnError as error:
        flags = (
            "--label-column" if NO_CLASS in error.choices else "--file-column and --label-column"
        )
        raise InputError(f"{error} Say which with {flags}.") from None
    except EncodingError as error:
        raise InputError(f"{error} See --encoding of import-labels.") from None
