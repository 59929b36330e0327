"""Pairs identical files from two places, by how alike their paths end."""

from collections import defaultdict
from pathlib import Path

from fewshot_studio.accents import WORD


class PathsByHash:
    """Paths, each with its file's hash. A lookup is quick however many files are identical."""

    def __init__(self) -> None:
        self._by_ending: dict[tuple[bytes | str, ...], dict[Path, None]] = defaultdict(dict)

    def add(self, sha256: bytes, path: Path) -> None:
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
        for length in reversed(range(_DEPTH + 1)):
            if not length:
                taken |= self._take_renamed({p: wanted[p] for p in keys if p not in taken})
            for path, endings in keys.items():
                if path not in taken and (places := self._by_ending.get(endings[length])):
                    taken[path] = next(reversed(places))
                    self.discard(wanted[path], taken[path])
        return taken

    def _take_renamed(self, wanted: dict[Path, bytes]) -> dict[Path, Path]:
        """Among identical files, a name that only gained or lost words at an end tells which."""
        taken: dict[Path, Path] = {}
        whole, parts = defaultdict(list), defaultdict(list)
        for sha256 in set(wanted.values()):
            places = self._by_ending.get((sha256,), ())
            for place in places if len(places) > 1 else ():
                own, *shorter = _shortened(place)
                whole[sha256, own].append(place)
                for each in shorter:
                    parts[sha256, each].append(place)
        for path, sha256 in wanted.items() if whole else ():
            names = _shortened(path)
            for fits in (*(whole.get((sha256, n)) for n in names), parts.get((sha256, names[0]))):
                while fits and path not in taken:
                    if self.discard(sha256, place := fits.pop()):
                        taken[path] = place
        return taken


_DEPTH = 6


def _endings(sha256: bytes, path: Path) -> list[tuple[bytes | str, ...]]:
    parts = (*path.parts[::-1], *[""] * _DEPTH)
    return [(sha256, *parts[:length]) for length in range(_DEPTH + 1)]


def _shortened(path: Path) -> list[tuple[str, ...]]:
    """A name's words, then ever fewer of them from either end."""
    words = tuple(WORD.findall(path.stem))
    return [words, *(part for n in range(1, len(words)) for part in (words[n:], words[:-n]))]
