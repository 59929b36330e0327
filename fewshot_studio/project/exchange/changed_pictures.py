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

    A box that has moved since, as its picture was turned, is not followed.
    """
    later, current = trails.retouches(store), set(known.values())
    for row in rows:
        if row.sha256 and row.sha256 in later:
            hashes = [each for each in (row.sha256, *later[row.sha256]) if each in current]
            own = known.get((source := Source.parse(row.name)).path)
            if source.crop and row.sha256 not in current:
                now = store.files.with_content(hashes)
                hashes = hashes if source.crop in (each.source.crop for each in now) else []
            row.sha256 = own if own in hashes else next(iter(hashes), row.sha256)


def follow_drawings(store: Store, matches: list[Match]) -> None:
    """A PNG that an export drew, of a crop or an unusual file, stands for its image."""
    unknown = [match for match in matches if match.outcome in ("new", "missing")]
    drawn, catalog = trails.drawings(store) if unknown else {}, store.catalog
    for match in unknown if drawn else ():
        digest = match.row.sha256
        if match.source and match.source.path.suffix.lower() == ".png":
            with suppress(UnreadableImage):
                digest = content_hash(match.source.path)
        if digest and (image := drawn.get(digest)):
            if catalog.present[image]:
                [match.source] = store.files.sources([image])
                match.outcome, match.reason = "matched", ""
            elif catalog.aside[image] == Aside.REMOVED:
                match.withdraw("unusable", REMOVED)
    if drawn:
        flag_disagreements(matches)
