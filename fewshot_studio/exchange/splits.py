"""Keeps a data set's own splits apart, so that nothing is trained on its test images."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.levels import split_named
from fewshot_studio.exchange.rows import Row
from fewshot_studio.exchange.text import read_text
from fewshot_studio.images import find_files

Split = Literal["train", "val", "test", "all"]

log = logging.getLogger(__name__)


def split_of(row: Row, folder: Path) -> str | None:
    """By the table that lists it, or else by its folders. A class may be named `train`."""
    path = Path(row.names[-1])
    parts = [*path.parent.relative_to(folder).parts][::-1] if path.is_relative_to(folder) else []
    if row.label in parts:
        parts.remove(row.label)
    return next(filter(None, map(split_named, (*row.places, *reversed(parts)))), None)


def in_split(splits: Mapping[Path, set[str | None]], wanted: Split, folder: Path) -> set[Path]:
    """The images of a split, or all if there are no others. `val` stands in for `test`.

    An image of no split can be trained on, and one that is also in another cannot.
    """
    present = set().union(*splits.values()) - {None}
    if wanted == "all" or len(present) < 2:
        return set(splits)
    name = "val" if wanted == "test" and wanted not in present else wanted
    if name not in present:
        raise InputError(f"{folder} has splits, but no labelled images in “{name}”.")
    if name == "train":
        kept = {path for path, own in splits.items() if own <= {name, None}}
    else:
        kept = {path for path, own in splits.items() if name in own}
    log.warning("Only the split “%s” is used: %d of %d images.", name, len(kept), len(splits))
    return kept


def listed_classes(folder: Path, listing: Path) -> dict[str, list[Path]]:
    """The files under each of the folders inside `folder` that `listing` has a line for."""
    lines = read_text(listing).splitlines()
    names = [Path(name).as_posix() for name in map(str.strip, lines) if name]
    if missing := [name for name in names if not (folder / name).is_dir()]:
        raise InputError(f"{listing} names {missing[0][:80]!r}, which is no folder in {folder}.")
    return {name: list(find_files([folder / name])) for name in names}
