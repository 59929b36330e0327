"""Tie the rows of a label file to images.

In order of trust: the path itself, the content, then the end of the path. A row that fits several
images, or disagrees with another row, is never guessed at.
"""

# Paths are strings here: `Path` objects would take most of the time of a large import.
# ruff: noqa: PTH113, PTH118, PTH120, PTH202

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from os.path import dirname, getsize, isdir, isfile, join, normpath
from pathlib import Path, PureWindowsPath
from typing import Literal

from fewshot_studio.accents import folded
from fewshot_studio.exchange import sites
from fewshot_studio.exchange.paths import Parts, PathIndex, spellings, split
from fewshot_studio.exchange.rows import LabelFile, Row
from fewshot_studio.images import Crop, Source, UnreadableImage, content_hash, probe
from fewshot_studio.progress import OnProgress, ignore_progress, reporting

Outcome = Literal["matched", "new", "missing", "ambiguous", "unusable"]
"""A "new" row names an image that is on disk but was not among the known ones."""

_FEW = 20
"""A name that more images have than this is not looked into."""


@dataclass(slots=True)
class Match:
    """What became of one row."""

    row: Row
    outcome: Outcome
    source: Source | None = None
    reason: str = ""

    def withdraw(self, outcome: Outcome, reason: str) -> None:
        self.outcome, self.source, self.reason = outcome, None, reason


def match_rows(
    labels: LabelFile,
    known: Mapping[Path, bytes | None],
    progress: OnProgress = ignore_progress,
    roots: Collection[Path] = (),
    beyond: bool = True,
    sizes: Collection[int] | None = None,
    index: PathIndex | None = None,
) -> list[Match]:
    """One match for each row.

    `known` has each image file's SHA-256, where it has one, and `roots` are the folders that they
    were added with. With `beyond`, a row may also name a file that is on disk but not known.
    `sizes` are those of the known files: a file of another size is not read to look for its twin.
    An `index` of them can serve many label files.
    """
    matcher = _Matcher(labels, known, roots, beyond, sizes, index or PathIndex(known))
    matches = [matcher.match(row) for row in reporting(progress, "Matching rows", labels.rows, 200)]
    matcher.withdraw_outbid()
    matcher.withdraw_unplaced(matches)
    labels.notes += [note for note in matcher.notes if note not in labels.notes]
    flag_disagreements(matches)
    return matches


class _Matcher:
    def __init__(
        self,
        labels: LabelFile,
        known: Mapping[Path, bytes | None],
        roots: Collection[Path],
        beyond: bool,
        sizes: Collection[int] | None,
        index: PathIndex,
    ) -> None:
        self._folder, self._sites, self._beyond = str(labels.folder), labels.sites, beyond
        self._digests, self._sizes, self._probes = known, sizes, labels.root is None
        self._index, self._known = index, index.paths
        self._roots = {split(f"{root}/file")[:-1] for root in roots}
        self._heights: dict[Parts, int] = {}
        self._is_folder = cache(isdir)
        self._loose: list[tuple[Match, str, int]] = []
        self._reached: set[str] = set()
        """The folders in which some row found its file by the path itself."""
        self._strays: list[tuple[Match, str, str]] = []
        """Rows that found a camera's file name away from their table: where, and where not."""
        self._best_depth: dict[str, int] = defaultdict(int)
        self._exported = {(row.name, row.sha256) for row in labels.rows if row.sha256}
        self._classes = {folded(row.label) for row in labels.rows if row.label}
        self._unplaced: dict[tuple[int, Parts], tuple[str, str]] = {}
        """By row and image: the row's site, and a folder of the image that may be another site."""
        self.notes: list[str] = []

    @cached_property
    def _by_content(self) -> dict[bytes | None, Path]:
        paths = sorted(self._digests, key=self._has_own_row)
        return {digest: path for path in reversed(paths) if (digest := self._digests[path])}

    def _has_own_row(self, path: Path) -> bool:
        return (str(path), self._digests[path]) in self._exported

    def match(self, row: Row) -> Match:
        if row.problem:
            return Match(row, "unusable", reason=row.problem)
        spelt = [_without_crop(text, row.crop) for name in row.names for text in spellings(name)]
        places = [(normpath(join(self._folder, text)), crop) for text, crop in spelt]
        if row.places and not row.sha256 and self._lies_at_another_site(row):
            places = [at for at, (text, _) in zip(places, spelt, strict=True) if dirname(text)]
        for place, crop in places:
            path = self._known.get(place)
            if path and (not row.sha256 or self._digests[path] in (None, row.sha256)):
                self._best_depth[dirname(place)] = len(place)
                self._reached.add(dirname(place))
                return Match(row, "matched", Source(path, crop))
        if row.sha256 and row.sha256 in self._by_content:
            return Match(row, "matched", Source(self._twin(row.sha256, spelt[0][0]), spelt[0][1]))
        for place, crop in places if self._beyond else ():
            if place in self._known or not (self._is_folder(dirname(place)) and isfile(place)):
                continue
            try:
                is_original = row.sha256 and place == places[0][0]
                may_be_twin = self._sizes is None or getsize(place) in self._sizes
                digest = content_hash(Path(place)) if is_original or may_be_twin else None
                if is_original and digest != row.sha256:
                    continue  # Another picture has taken its name.
                twin = self._twin(digest, place) if digest in self._by_content else None
                if twin and (row.sha256 or isfile(twin)):  # Or it moved here, and will be relinked.
                    return Match(row, "matched", Source(twin, crop))
                self._reached.add(dirname(place))
                if self._probes:  # A whole folder's files are left for the import to check.
                    probe(Path(place))
                return Match(row, "new", Source(Path(place), crop))
            except (UnreadableImage, OSError) as error:
                return Match(row, "unusable", reason=str(error))
        matches = (self._by_ending(row, text, crop) for text, crop in spelt)
        first = next(matches)
        if first.outcome != "missing":
            return first
        return next((match for match in matches if match.outcome != "missing"), first)

    def withdraw_outbid(self) -> None:
        """`b/1.jpg` is not `a/1.jpg` if other rows name the folder `a` better.

        Nor is it if `a` was added, and other rows call the folders that were added by their names.
        Nor is `1.jpg`, in a table that lies in `b` and finds its other images there.
        """
        best = self._best_depth
        names_roots = any(n > (self._height(split(f"{f}/file")) or n) for f, n in best.items())
        for match, place, depth in self._loose:
            if depth < best[dirname(place)] or (
                names_roots and depth == self._height(split(place))
            ):
                match.withdraw("missing", _elsewhere(place))
        for match, place, expected in self._strays:
            if expected in self._reached:
                match.withdraw("missing", _elsewhere(place))

    def withdraw_unplaced(self, matches: list[Match]) -> None:
        """A row for the site `south` is not about `north/1.jpg` merely for its file name."""
        if not self._unplaced:
            return
        if sites.are_mixed([(site, own) for (_, own), (site, _) in self._unplaced.items()]):
            return
        for match in matches:
            place = str(match.source.path) if match.source else ""
            if doubt := self._unplaced.get((id(match.row), split(place))):
                match.withdraw(
                    "ambiguous",
                    f"It is from “{doubt[0]}”, but {place} is in “{doubt[1]}”. If that is the "
                    "same site, give it one name in both.",
                )

    def _lies_at_another_site(self, row: Row) -> bool:
        """Whether the table lies in one site's folder, and the row is from another's."""
        home = split(self._folder)[-1]
        others = self._sites.intersection(row.places) if home not in row.places else set()
        return home in self._sites and any(map(self._index.has_folder, others))

    def _twin(self, digest: bytes | None, name: str) -> Path:
        """Of the files with this content, one with no row of its own, named most like `name`."""
        named = (self._known[place] for place in self._index.longest_ending(split(name))[0][:100])
        twins = [*(p for p in named if self._digests[p] == digest), self._by_content[digest]]
        return min(twins, key=self._has_own_row)

    def _by_ending(self, row: Row, name: str, crop: Crop | None) -> Match:
        parts = split(name)
        found, depth = self._index.longest_ending(parts)
        if depth < 2 and (uploaded := self._index.uploaded(name)):
            found, depth, parts = uploaded, 1, parts[-1:]
        if not found:
            return Match(row, "missing", reason="No image has this name.")
        if len(found) > 1 and row.places:
            found = self._index.below(found, row.places)
        fitting = [place for place in found[:_FEW] if self._fits(row, parts, depth, place)]
        if not fitting:
            return Match(row, "missing", reason=_elsewhere(found[0]))
        found = fitting + found[_FEW:]
        if 1 < len(found) <= _FEW:
            spelt = PureWindowsPath(name).name
            paths = {place: self._known[place] for place in found}
            found = [place for place, p in paths.items() if spelt in (p.name, p.stem)] or found
        if len(found) > 1:
            reason = f"It fits {len(found):,} images, such as {found[0]} and {found[1]}."
            return Match(row, "ambiguous", reason=reason)
        [place] = found
        if row.sha256 and self._digests[self._known[place]]:
            return Match(row, "missing", reason=f"{place} has this name, but other content.")
        match = Match(row, "matched", Source(self._known[place], crop))
        self._best_depth[dirname(place)] = max(depth, self._best_depth[dirname(place)])
        if depth < len(parts):
            match.reason = "Matched by the end of its path."
            self._loose.append((match, place, depth))
        elif not place.startswith(join(self._folder, "")):
            own = split(place)
            if sites.COUNTER.fullmatch(own[-1]) and set(own).isdisjoint(row.places):
                self._strays.append((match, place, dirname(normpath(join(self._folder, name)))))
        return match

    def _height(self, own: Parts) -> int:
        """How many parts of a path lie below the folder that was added. 0 if none was."""
        if (folder := own[:-1]) not in self._heights:
            below = (len(own) - end for end in range(len(own)) if own[:end] in self._roots)
            self._heights[folder] = next(below, 0)
        return self._heights[folder]

    def _fits(self, row: Row, parts: Parts, depth: int, place: str) -> bool:
        """Whether nothing that the row says of the image's folders contradicts `place`.

        The two paths agree in their last `depth` parts. They may differ above the folder that was
        added, which can have moved, unless the row names another folder that we know there.
        """
        own = split(place)
        if depth < len(parts):
            if depth < self._height(own):
                return False
            if self._index.has_folder(parts[-depth - 1], depth):
                return False
        if absent := self._sites.intersection(row.places).difference(own):
            other_sites = self._sites.intersection(own).difference(row.places)
            if other_sites or any(map(self._index.has_folder, absent)):
                return False
            return not any(self._is_at_another(site, row, own, parts) for site in sorted(absent))
        return True

    def _is_at_another(self, site: str, row: Row, own: Parts, named: Parts) -> bool:
        """Whether a folder of the image is a sister of `site`. Notes those that only may be."""
        height = self._height(own) or 1
        explained = {*row.places, folded(row.label or "")}
        below = [name for name in own[-height:-1] if name not in explained]
        names = (*below, *{*own[-height - 1 : -height]} - explained)
        verdicts = {sites.is_another(site, name, name in below) for name in names} - {None}
        for name in (each for each in below if not verdicts and each not in named):
            if name not in self._classes and sites.may_be_another(site, name, own[-1]):
                self._unplaced[id(row), own] = site, name
            elif not self.notes:
                self.notes.append(
                    f"No folder is named “{site}”, so its rows were matched by file name alone, "
                    f"such as in “{name}”. Check that these are the same images."
                )
        return verdicts == {True}


def _without_crop(name: str, crop: Crop | None) -> tuple[str, Crop | None]:
    if "#" not in name:
        return name, crop
    source = Source.parse(name)
    return str(source.path), source.crop or crop


def _elsewhere(place: str) -> str:
    return f"{place} has this name, but it is in another folder."


def flag_disagreements(matches: list[Match]) -> None:
    """Rows that give one image different classes. An edit outranks a row that was left as
    exported, and a person's row a guess.
    """
    by_image = defaultdict(list)
    for match in matches:
        if match.source and match.row.label is not None:
            by_image[match.source].append(match)
    for claims in by_image.values():
        if len(claims) == 1:
            continue
        surest = min(match.row.doubt for match in claims)
        rivals = [match for match in claims if match.row.doubt == surest]
        rows = {match.row.label: match.row for match in rivals}
        if len(rows) > 1:
            first, second, *_ = rows.values()
            for match in claims:
                other = second if match.row.label == first.label else first
                match.withdraw(
                    "ambiguous",
                    f"The same image is “{other.label}” at {other.where}. "
                    "If both are right, import the labels as tags (--tags).",
                )
