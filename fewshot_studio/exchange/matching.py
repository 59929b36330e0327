"""Tie the rows of a label file to images.

In order of trust: the path itself, the content, then the end of the path. A row that fits several
images, or disagrees with another row, is never guessed at.
"""

# Paths are strings here: `Path` objects would take most of the time of a large import.
# ruff: noqa: PTH113, PTH118, PTH120

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os.path import dirname, isfile, join, normpath
from pathlib import Path, PureWindowsPath
from typing import Literal

from fewshot_studio.exchange.paths import PathIndex, spellings, split
from fewshot_studio.exchange.rows import LabelFile, Row
from fewshot_studio.images import Crop, Source, UnreadableImage, content_hash, probe
from fewshot_studio.progress import OnProgress, Progress, ignore_progress

Outcome = Literal["matched", "new", "missing", "ambiguous", "unusable"]
"""A "new" row names an image that is on disk but was not among the known ones."""

_FEW = 100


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
        self._folder = str(folder)
        self._digests = known
        self._known = {str(path): path for path in known}
        self._index = PathIndex(self._known)
        self._loose: list[tuple[Match, str, int]] = []
        self._best_depth: dict[str, int] = defaultdict(int)

    @cached_property
    def _by_content(self) -> dict[bytes | None, Path]:
        return {digest: path for path, digest in reversed(list(self._digests.items())) if digest}

    def match(self, row: Row) -> Match:
        if row.problem:
            return Match(row, "unusable", reason=row.problem)
        spelt = [_without_crop(text, row.crop) for name in row.names for text in spellings(name)]
        places = [(normpath(join(self._folder, text)), crop) for text, crop in spelt]
        for place, crop in places:
            if path := self._known.get(place):
                self._best_depth[dirname(place)] = len(place)
                return Match(row, "matched", Source(path, crop))
        on_disk = next((Source(Path(place), crop) for place, crop in places if isfile(place)), None)
        try:
            digest = row.sha256 or (content_hash(on_disk.path) if on_disk and self._known else None)
            if digest in self._by_content:
                return Match(row, "matched", Source(self._twin(digest, spelt[0][0]), spelt[0][1]))
            if on_disk:
                probe(on_disk.path)
                return Match(row, "new", on_disk)
        except UnreadableImage as error:
            return Match(row, "unusable", reason=str(error))
        matches = (self._by_ending(row, text, crop) for text, crop in spelt)
        first = next(matches)
        if first.outcome != "missing":
            return first
        return next((match for match in matches if match.outcome != "missing"), first)

    def withdraw_outbid(self) -> None:
        """`b/1.jpg` is not `a/1.jpg` if other rows name the folder `a` better."""
        for match, place, depth in self._loose:
            if depth < self._best_depth[dirname(place)]:
                match.outcome, match.source, match.reason = "missing", None, _elsewhere(place)

    def _twin(self, digest: bytes | None, name: str) -> Path:
        """Of the files with this content, the one that is named most like `name`."""
        named = (self._known[place] for place in self._index.longest_ending(split(name))[0][:_FEW])
        return next((p for p in named if self._digests[p] == digest), self._by_content[digest])

    def _by_ending(self, row: Row, name: str, crop: Crop | None) -> Match:
        parts = split(name)
        found, depth = self._index.longest_ending(parts)
        if not found:
            return Match(row, "missing", reason="No image has this name.")
        if 1 < len(found) < _FEW:
            spelt = PureWindowsPath(name).name
            paths = {place: self._known[place] for place in found}
            found = [place for place, p in paths.items() if spelt in (p.name, p.stem)] or found
        if len(found) > 1:
            reason = f"It fits {len(found):,} images, such as {found[0]} and {found[1]}."
            return Match(row, "ambiguous", reason=reason)
        [place] = found
        if depth == 1 < len(parts) and parts[-2] in self._index.folders:
            return Match(row, "missing", reason=_elsewhere(place))
        if row.sha256 and self._digests[self._known[place]]:
            return Match(row, "missing", reason=f"{place} has this name, but other content.")
        match = Match(row, "matched", Source(self._known[place], crop))
        self._best_depth[dirname(place)] = max(depth, self._best_depth[dirname(place)])
        if depth < len(parts):
            match.reason = "Matched by the end of its path."
            self._loose.append((match, place, depth))
        return match


def _without_crop(name: str, crop: Crop | None) -> tuple[str, Crop | None]:
    if "#" not in name:
        return name, crop
    source = Source.parse(name)
    return str(source.path), source.crop or crop


def _elsewhere(place: str) -> str:
    return f"Only {place} has this name, and it is in another folder."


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
