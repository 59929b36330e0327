"""Keeps a data set's own splits apart, so that nothing is trained on its test images."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.levels import Levels, Parts, split_named
from fewshot_studio.exchange.rows import LabelFile, Row
from fewshot_studio.exchange.text import read_text
from fewshot_studio.images import find_files

Split = Literal["train", "val", "test", "all"]
_RANKS = [None, "train", "val", "test"]

log = logging.getLogger(__name__)


def splits_of(rows: Sequence[Row], labels: LabelFile) -> dict[Path, set[str | None]]:
    """Each file's splits, by its folders and by its table. The one that holds it out counts."""
    paths, found = [Path(row.names[-1]) for row in rows], defaultdict(set)
    classes = defaultdict(set)
    for path, row in zip(paths, rows, strict=True):
        classes[path.parent].add(row.label)
    by_folder = _folder_splits(classes, labels.root or labels.folder)
    # A site named `Val` among others is no split.
    are_splits = all(each.isalpha() and split_named(each) for each in labels.sites)
    sites = set() if are_splits else labels.sites
    named = ([split_named(each) for each in row.places if each not in sites] for row in rows)
    # A table may mark only what is held out.
    listed: list[str | None] = [max(["train", *each], key=_RANKS.index) for each in named]
    # What is said of every image, as by `train_images` or `test_and_train.csv`, splits nothing.
    told = [each for each in (listed, [by_folder.get(p.parent) for p in paths]) if len({*each}) > 1]
    for path, *splits in zip(paths, *told, strict=True):
        found[path].add(max(splits, key=_RANKS.index, default=None))
    return found


def _folder_splits(classes: Mapping[Path, set[str | None]], root: Path) -> dict[Path, str | None]:
    """By the innermost folder that `Levels` takes for a split, or that holds several classes."""
    places = {each: each.relative_to(root).parts for each in classes if each.is_relative_to(root)}
    levels, below = Levels.of(places.values()), defaultdict[Parts, set[str | None]](set)
    for folder, parts in places.items():
        for depth in range(len(parts)):
            below[parts[: depth + 1]] |= classes[folder]
    wide = {parts: split_named(parts[-1]) for parts, names in below.items() if len(names) > 1}
    with_train = {parts[:-1] for parts, split in wide.items() if split == "train"}
    wide = {parts: split for parts, split in wide.items() if split and parts[:-1] in with_train}

    def of(parts: Parts) -> str | None:
        inwards = (wide.get(parts[:depth]) for depth in range(len(parts), 0, -1))
        return next(filter(None, inwards), None) or levels.split_of(parts)

    return {folder: of(parts) for folder, parts in places.items()}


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
