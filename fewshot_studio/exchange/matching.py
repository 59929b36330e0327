"""Tie the rows of a label file to images.

In order of trust: the path itself, the content, then the end of the path. A row that fits several
images, or disagrees with another row, is never guessed at.
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from fewshot_studio.exchange.paths import Parts, PathIndex, spellings, split
from fewshot_studio.exchange.rows import LabelFile, Row
from fewshot_studio.images import Source, UnreadableImage, absolute, content_hash, probe
from fewshot_studio.progress import OnProgress, Progress, ignore_progress

Outcome = Literal["matched", "new", "missing", "ambiguous", "unusable"]
"""A "new" row names an image that is on disk but was not among the known ones."""


@dataclass(slots=True)
class Match:
    """What became of one row."""

    row: Row
    outcome: Outcome
    source: Source | None = None
    reason: str = ""


def match_rows(
    labels: LabelFile, known: Mapping[Path, bytes | None], progress: OnProgress = ignore_progress
) -> list[Match]:
    """One match for each row. `known` has each image file's SHA-256, where it has one."""
    matcher = _Matcher(labels.folder, known)
    matches = []
    for done, row in enumerate(labels.rows):
        if done % 200 == 0:
            progress(Progress("Matching rows", done, len(labels.rows)))
        matches.append(matcher.match(row))
    matcher.withdraw_outbid()
    _flag_disagreements(matches)
    return matches


class _Matcher:
    def __init__(self, folder: Path, known: Mapping[Path, bytes | None]) -> None:
        self._folder = folder
        self._known = known
        self._index = PathIndex(known)
        self._loose: list[tuple[Match, Path, int]] = []
        self._best_depth: dict[Path, int] = {}

    @cached_property
    def _by_content(self) -> dict[bytes | None, list[Path]]:
        paths = defaultdict(list)
        for path, digest in self._known.items():
            if digest:
                paths[digest].append(path)
        return dict(paths)

    def match(self, row: Row) -> Match:
        if row.problem:
            return Match(row, "unusable", reason=row.problem)
        spelt = [Source.parse(spelling) for name in row.names for spelling in spellings(name)]
        places = [Source(absolute(self._folder / s.path), s.crop or row.crop) for s in spelt]
        for place in places:
            if place.path in self._known:
                self._best_depth[place.path.parent] = len(place.path.parts)
                return Match(row, "matched", place)
        parts = split(str(spelt[0].path))
        on_disk = next((place for place in places if os.path.isfile(place.path)), None)  # noqa: PTH113
        try:
            digest = row.sha256 or (on_disk and self._known and content_hash(on_disk.path)) or None
            if same := self._by_content.get(digest):
                return self._by_twin(row, same, parts, places[0])
            if on_disk:
                probe(on_disk.path)
                return Match(row, "new", on_disk)
        except UnreadableImage as error:
            return Match(row, "unusable", reason=str(error))
        matches = (self._by_ending(row, source) for source in spelt)
        first = next(matches)
        if first.outcome != "missing":
            return first
        return next((match for match in matches if match.outcome != "missing"), first)

    def withdraw_outbid(self) -> None:
        """`b/1.jpg` is not `a/1.jpg` if other rows name the folder `a` better."""
        for match, path, depth in self._loose:
            if depth < self._best_depth[path.parent]:
                match.outcome, match.source = "missing", None
                match.reason = f"Only {path} has this name, and it is in another folder."

    def _by_twin(self, row: Row, same: list[Path], parts: Parts, place: Source) -> Match:
        """Of files with the row's content, the one that is named most like it."""
        if len(same) > 1:
            named, _ = self._index.longest_ending(parts)
            digest = self._known[same[0]]
            same = [path for path in named[:100] if self._known[path] == digest] or same
        return Match(row, "matched", Source(same[0], place.crop))

    def _by_ending(self, row: Row, source: Source) -> Match:
        parts = split(str(source.path))
        found, depth = self._index.longest_ending(parts)
        if not found:
            return Match(row, "missing", reason="No image has this name.")
        if 1 < len(found) < 100:
            exact = [path for path in found if source.path.name in (path.name, path.stem)]
            found = exact or found
        if len(found) > 1:
            reason = f"It fits {len(found):,} images, such as {found[0]} and {found[1]}."
            return Match(row, "ambiguous", reason=reason)
        path = found[0]
        if depth == 1 < len(parts) and self._index.has_folder(parts[-2]):
            reason = f"Only {path} has this name, and it is in another folder."
            return Match(row, "missing", reason=reason)
        if row.sha256 and self._known[path]:
            return Match(row, "missing", reason=f"{path} has this name, but other content.")
        match = Match(row, "matched", Source(path, source.crop or row.crop))
        self._best_depth[path.parent] = max(depth, self._best_depth.get(path.parent, 0))
        if depth < len(parts):
            match.reason = "Matched by the end of its path."
            self._loose.append((match, path, depth))
        return match


def _flag_disagreements(matches: list[Match]) -> None:
    """Rows that give one image different classes. A person's row outranks a suggestion."""
    by_image = defaultdict(list)
    for match in matches:
        if match.source and match.row.label is not None:
            by_image[match.source].append(match)
    for claims in by_image.values():
        rivals = [match for match in claims if match.row.status != "suggestion"] or claims
        rows = {match.row.label: match.row for match in rivals}
        if len(rows) > 1:
            first, second, *_ = rows.values()
            for match in claims:
                other = second if match.row.label == first.label else first
                match.outcome, match.source = "ambiguous", None
                match.reason = f"The same image is “{other.label}” at {other.where}."
