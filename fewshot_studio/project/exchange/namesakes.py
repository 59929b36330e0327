"""Keeps a row that has no hash off the picture that has since taken its picture's file name."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import Match, Row
from fewshot_studio.images import Source, UnreadableImage, content_hash
from fewshot_studio.images.likeness import is_same_picture, signature
from fewshot_studio.progress import OnProgress, reporting
from fewshot_studio.project.library import trails
from fewshot_studio.store import Store
from fewshot_studio.store.facts import TAKEN
from fewshot_studio.store.files import REPLACED
from fewshot_studio.store.times import time_readings

_CLOCK = re.compile(r"\d\d?:\d\d[\d:.\s]*([ap]m)?", re.IGNORECASE)
_GONE = "By its time it is about another picture that had this name, and is not in the project."
_UNCLEAR = (
    "It may be about another picture that had this name. Keep the column sha256, or to insist, "
    "keep only “path” and “label”."
)


def rematch(store: Store, matches: list[Match], is_export: bool) -> None:
    """Where a name has had several pictures, the one that was taken at the row's time is meant.

    If no time tells, an export's row is left out, and another table means the file as it is now.
    """
    by_name = [(m, m.source) for m in matches if m.source and not m.row.sha256]
    if not by_name or not (holders := _holders(store, {source.path for _, source in by_name})):
        return
    named, present = {m.source.path for m in matches if m.source}, store.catalog.present
    images, taken = list(set().union(*holders.values())), defaultdict[int, set[datetime]](set)
    paths = {i.id: i.source.path for i in store.files.get([each for each in images if each])}
    unnamed = {image for image, path in paths.items() if path not in named}
    for given in (True, False):
        for image, time in zip(
            images, store.fields.column(TAKEN, given=given).of(images), strict=True
        ):
            taken[image].update((time, time.replace(second=0)) if time else ())
    for match, source in by_name:
        if not (ids := holders.get(source.path)):
            continue
        said, own = _times(match.row), ids[-1]
        fitting = {each for each in ids if not said.isdisjoint(taken[each])}
        # A picture with a row of its own is not this row's, unless nothing else was taken then.
        meant = {each for each in fitting or ids if each == own or each in unnamed} or fitting
        if own in meant and (len(meant) == 1 or not is_export):
            continue
        if len(meant) > 1:
            match.withdraw("ambiguous", _UNCLEAR)
        elif present[image := meant.pop()]:
            match.source = Source(paths[image], source.crop)
        else:
            match.withdraw("missing", _GONE)


def _holders(store: Store, paths: set[Path]) -> dict[Path, list[int]]:
    """For each of these paths that other images may have had: they, and last its own or 0.

    They were replaced there, or bear its file name where pictures of its folder went.
    """
    catalog, left = store.catalog, trails.folders_left(store)
    present, vacated = catalog.present, [p for p in paths if left and str(p.parent) in left]
    ids = np.flatnonzero(~present | catalog.missing | bool(vacated))
    found, at = defaultdict[Path, list[int]](list), defaultdict[str, dict[str, int]](dict)
    for image in store.files.get(ids[ids > 0]):
        name, is_replaced = REPLACED.subn("", image.source.path.name)
        if is_replaced and (path := image.source.path.with_name(name)) in paths:
            found[path].append(image.id)
        elif present[image.id] and not is_replaced and not image.source.crop:
            at[name][str(image.source.path.parent)] = image.id
    onward = cache(partial(_onward, left))
    for path in vacated:
        found[path] += map(at[path.name].__getitem__, at[path.name].keys() & onward(path.parent))
    own = store.files.find([*map(Source, found)]).tolist()
    return {path: [*found[path], image] for path, image in zip(found, own, strict=True)}


def _onward(left: dict[str, list[str]], start: Path) -> set[str]:
    """The other folders that pictures went to from this one, in any number of moves."""
    reached, new = set[str](), {str(start)}
    while new := {each for folder in new for each in left.get(folder, ())} - reached:
        reached |= new
    return reached - {str(start)}


def _times(row: Row) -> set[datetime | None]:
    """Those in one cell, and those of a day in one and a clock's time in another."""
    found, cells = set[datetime | None](), row.fields.values()
    days = [cell.removesuffix(" 00:00:00") for cell in cells]  # As pandas writes a day.
    for cell in (
        *cells,
        *(f"{day} {at}" for at in filter(_CLOCK.fullmatch, cells) for day in days),
    ):
        with suppress(InputError):
            found.update((":" in cell and time_readings(cell)) or ())
    return found


def heed_former_hashes(
    rows: list[Row], known: dict[Path, bytes | None], progress: OnProgress
) -> None:
    """Tie another project's row to its hash, where the file is plainly another picture."""
    rows = [row for row in rows if row.former_sha256 and not row.sha256]
    paths, digests = [Source.parse(row.name).path for row in rows], dict(known) if rows else {}
    for path in reporting(progress, "Matching rows", {*paths}.difference(known), 50):
        with suppress(OSError, UnreadableImage):
            digests[path] = content_hash(path)
    holders = {digest: path for path, digest in digests.items()}
    claimed = {row.former_sha256 for row in rows}
    for row, path in zip(rows, paths, strict=True):
        if (now := digests.get(path)) != row.former_sha256:
            is_other = now in claimed
            with suppress(UnreadableImage):
                if not is_other and (holder := holders.get(row.former_sha256)):
                    is_other = not is_same_picture(signature(holder), path)
            row.sha256 = row.former_sha256 if is_other else None
