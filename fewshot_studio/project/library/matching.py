"""Pairs identical files from two places, by how alike their paths end."""

from collections import defaultdict
from pathlib import Path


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
            for path, endings in keys.items():
                if path not in taken and (places := self._by_ending.get(endings[length])):
                    taken[path] = next(reversed(places))
                    self.discard(wanted[path], taken[path])
        return taken


_DEPTH = 6


def _endings(sha256: bytes, path: Path) -> list[tuple[bytes | str, ...]]:
    parts = (*path.parts[::-1], *[""] * _DEPTH)
    return [(sha256, *parts[:length]) for length in range(_DEPTH + 1)]
