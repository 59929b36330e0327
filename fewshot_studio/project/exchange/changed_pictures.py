"""Ties rows to pictures whose bytes are not those that the rows name."""

from contextlib import suppress
from pathlib import Path

from fewshot_studio.exchange import Match, Row
from fewshot_studio.exchange.matching import flag_disagreements
from fewshot_studio.images import Source, UnreadableImage, content_hash
from fewshot_studio.project.library import trails
from fewshot_studio.store import Aside, Store

REMOVED = "The image has since been removed, and stays so. Add it to insist."


def follow_retouches(store: Store, rows: list[Row], known: dict[Path, bytes | None]) -> None:
    """Give an exported row the hash that its picture has now. A file under its name comes first.

    A box is not followed if it was cut off, or if another has since moved to its very place.
    """
    later, current = trails.retouches(store), set(known.values())
    former = trails.former_boxes(store)
    for row in rows:
        if row.sha256 and row.sha256 in later:
            hashes = [each for each in (row.sha256, *later[row.sha256]) if each in current]
            own = known.get((source := Source.parse(row.name)).path)
            if source.crop and row.sha256 not in current:
                now = ((i.source.crop, former[i.id]) for i in store.files.with_content(hashes))
                meant = {box for box, earlier in now if source.crop in (box, *earlier)}
                hashes = hashes if len(meant) == 1 else []
            row.sha256 = own if own in hashes else next(iter(hashes), row.sha256)


def follow_drawings(store: Store, matches: list[Match]) -> None:
    """A PNG that an export drew, of a crop or an unusual file, stands for its image."""
    unknown = [match for match in matches if match.outcome in ("new", "missing")]
    if not unknown or not (drawn := trails.drawings(store)):
        return
    catalog, named = store.catalog, {match.source for match in matches}
    for match in unknown:
        if match.source and match.source.crop:
            continue  # It is a box on the drawing.
        digest = match.row.sha256
        if match.source and match.source.path.suffix.lower() == ".png":
            with suppress(UnreadableImage):
                digest = content_hash(match.source.path)
        if digest and (images := drawn.get(digest)):
            if here := store.files.sources([each for each in images if catalog.present[each]]):
                named.add(source := min(here, key=named.__contains__))
                match.source, match.outcome, match.reason = source, "matched", ""
            elif Aside.REMOVED in catalog.aside[images]:
                match.withdraw("unusable", REMOVED)
    flag_disagreements(matches)
