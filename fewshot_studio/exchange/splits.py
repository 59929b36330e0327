"""Keeps a data set's own splits apart, so that nothing is trained on its test images."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.levels import Levels, split_named
from fewshot_studio.exchange.rows import LabelFile, Row
from fewshot_studio.exchange.text import read_text
from fewshot_studio.images import find_files

Split = Literal["train", "val", "test", "all"]

log = logging.getLogger(__name__)


def splits_of(rows: Sequence[Row], labels: LabelFile) -> dict[Path, set[str | None]]:
    """Each file's splits: by its folders, or else by a column or the name of its table."""
    root, paths = labels.root or labels.folder, [Path(row.names[-1]) for row in rows]
    folders = {path.parent for path in paths}
    places = {each: each.relative_to(root).parts for each in folders if each.is_relative_to(root)}
    levels, found = Levels.of(places.values()), defaultdict(set)
    by_folder = {folder: levels.split_of(parts) for folder, parts in places.items()}
    named = ((split_named(each) for each in row.places if each not in labels.sites) for row in rows)
    listed = [next(filter(None, each), None) for each in named]
    otherwise = "train" if any(listed) else None  # A table may mark only what is held out.
    for path, split in zip(paths, listed, strict=True):
        found[path].add(by_folder.get(path.parent) or split or otherwise)
    return found


def in_split(splits: Mapping[Path, set[str | None]], wanted: Split, folder: Path) -> set[Path]:
    """The images of a split, or all if there are no others. `val` stands in for `test`.

    An image of no split can be trained on, and one that is also in another cannot.
    """
    present = set().union(*splits.values()) - {None}
    if len(present) < 2:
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
