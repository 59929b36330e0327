"""Pairs identical files from two places, by how alike their paths end."""

from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

from fewshot_studio.accents import WORD


class PathsByHash:
    """Paths, each with its file's hash. A lookup is quick however many files are identical."""

    def __init__(self) -> None:
        self._by_ending: dict[tuple[bytes | str, ...], dict[Path, None]] = defaultdict(dict)
        self._by_words: dict[bytes, dict[object, list[Path]]] = {}
        self._removed: set[Path] = set()
        self._came_from: dict[Path, Path] = {}
        """By new folder: the old one, as a file with no twin has shown."""

    def add(self, sha256: bytes, path: Path, is_removed: bool = False) -> None:
        """A renamed file is not taken for one that `is_removed`, while there are others."""
        if is_removed:
            self._removed.add(path)
        if path not in self._by_ending.get((sha256,), ()):
            self._by_words.pop(sha256, None)
        for ending in _endings(sha256, path):
            self._by_ending[ending][path] = None

    def discard(self, sha256: bytes, path: Path) -> bool:
        """Whether it was there."""
        if path not in self._by_ending.get((sha256,), ()):
            return False
        for ending in _endings(sha256, path):
            del self._by_ending[ending][path]
            if not self._by_ending[ending]:
                del self._by_ending[ending]
        return True

    def closest(self, sha256: bytes, path: Path) -> Path | None:
        found = map(self._by_ending.get, reversed(_endings(sha256, path)))
        return next((next(reversed(places)) for places in found if places), None)

    def take(self, wanted: dict[Path, bytes]) -> dict[Path, Path]:
        """Give each wanted path a place of its hash, while they last. The best fits go first."""
        keys = {p: _endings(h, p) for p, h in wanted.items() if (h,) in self._by_ending}
        taken: dict[Path, Path] = {}
        counts = Counter(wanted.values())
        for path in keys:
            if counts[wanted[path]] == len(twins := self._by_ending[wanted[path],]) == 1:
                self._came_from[path.parent] = next(iter(twins)).parent
        for path in keys:
            folder = self._came_from.get(path.parent)
            if folder and self.discard(wanted[path], folder / path.name):
                taken[path] = folder / path.name
        for length in reversed(range(_DEPTH + 1)):
            if not length:
                fits = {p: self._take_renamed(wanted[p], p) for p in keys if p not in taken}
                taken |= {path: place for path, place in fits.items() if place}
            for path, endings in keys.items():
                if path not in taken and (places := self._by_ending.get(endings[length])):
                    taken[path] = next(reversed(places))
                    self.discard(wanted[path], taken[path])
        return taken

    def _take_renamed(self, sha256: bytes, path: Path) -> Path | None:
        """Among identical files, a name that only gained or lost words at an end tells which."""
        if sha256 not in self._by_words:
            if len(places := self._by_ending.get((sha256,), ())) < 2:
                return None
            index = self._by_words[sha256] = defaultdict[object, list[Path]](list)
            for place in places:
                folders: list[object] = [place.parent, place.parent.name, None]
                if place in self._removed:  # It fits only where its folder's other files went.
                    folders = [(place.parent,)]
                for folder, (cut, words) in product(folders, _shortened(place)):
                    index[folder, cut, words].append(place)
        whole, *shorter = (words for _, words in _shortened(path))
        wanted = [(False, whole), *((False, words) for words in shorter), (True, whole)]
        was = self._came_from.get(path.parent)
        folders = [was or path.parent, (was,), path.parent.name, None]
        for folder, (cut, words) in product(folders, wanted):
            fits = self._by_words[sha256].get((folder, cut, words))
            while fits:
                if self.discard(sha256, place := fits.pop()):
                    return place
        return None


_DEPTH = 6


def _endings(sha256: bytes, path: Path) -> list[tuple[bytes | str, ...]]:
    parts = (*path.parts[::-1], *[""] * _DEPTH)
    return [(sha256, *parts[:length]) for length in range(_DEPTH + 1)]


def _shortened(path: Path) -> list[tuple[bool, tuple[str, ...]]]:
    """A name's words, then ever fewer from either end, each with whether any were cut."""
    words = tuple(WORD.findall(path.stem.casefold()))
    parts = (part for n in range(1, len(words)) for part in (words[n:], words[:-n]))
    return [(False, words), *((True, part) for part in parts)]
