"""Look up files by the end of their path, as a label file spells it.

Paths are strings here: `Path` objects would take most of the time of a large import.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import unquote

from fewshot_studio.accents import folded
from fewshot_studio.exchange.levels import split_named

Parts = tuple[str, ...]

_SPELT_OUT = re.compile(r"\\u(dc[89a-f][0-9a-f]|00[01][0-9a-f])")
_URL = re.compile(r"([a-z][a-z0-9+]+)://[^/]*(/[^?]*)", re.IGNORECASE)
_SERVED = re.compile(r"/local-files/?\?d=([^&]*)")
_UPLOADED = re.compile(
    r"(?:^|/)upload/(?:\d+/)?(?:[0-9a-f]{8}-([^/]+)|([^/]+?)(?:_[A-Za-z0-9]{7})?(\.\w+))$"
)


def spellings(name: str) -> list[str]:
    """The paths that `name` may mean: as written, then tidied."""
    tidy = name.strip()
    if len(tidy) > 1 and tidy[0] == tidy[-1] and tidy[0] in "\"'":
        tidy = tidy[1:-1]
    if served := _SERVED.search(tidy):
        return [unquote(served[1], errors="surrogateescape")]
    if url := _URL.match(tidy):
        path = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(url[2], errors="surrogateescape"))
        return [path, tidy]  # A vector may have the whole address as its name.
    restored = _SPELT_OUT.sub(lambda match: chr(int(match[1], 16)), name)
    tidy = tidy.replace("\\", "/")
    tidy = os.path.expanduser(tidy) if tidy.startswith("~/") else tidy  # noqa: PTH111
    return list(dict.fromkeys((name, restored, tidy)))


def split(path: str) -> Parts:
    """The folded names of a path's folders and file."""
    folder, _, name = path.replace("\\", "/").rpartition("/")
    return (*_split_folder(folder), folded(name))


@lru_cache(maxsize=4096)
def _split_folder(folder: str) -> Parts:
    return tuple(part for part in folded(folder).split("/") if part not in ("", ".", ".."))


def _as_uploaded(name: str) -> str:
    return re.sub(r"[^-\w.]", "", folded(unquote(name)).strip().replace(" ", "_"))


class PathIndex:
    """Finds paths by their last parts, whatever the letter case, with or without the suffix."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = {str(path): path for path in paths}
        self._by_ending: dict[tuple[int, bool], dict[Parts, list[str]]] = {}

    def uploaded(self, name: str) -> list[str]:
        """The paths that Label Studio may have renamed to `name` when they were uploaded."""
        if not (match := _UPLOADED.search(name)):
            return []
        whole = self._by_upload.get(_as_uploaded(name.rpartition("/")[2]))
        return whole or self._by_upload.get(_as_uploaded(match[1] or match[2] + match[3]), [])

    def below(self, paths: list[str], folders: Parts) -> list[str]:
        """Those of `paths` that lie below each of the `folders` that any of them lies below."""
        for name in folders:
            paths = list(self._below.get(name, set()).intersection(paths)) or paths
        return sorted(paths)

    def has_folder(self, name: str, height: int | None = None) -> bool:
        """Whether a folder has this folded name; with `height`, that many levels above a file."""
        heights = self._folder_heights.get(name, ())
        return bool(heights) if height is None else height in heights

    @cached_property
    def _folder_heights(self) -> dict[str, set[int]]:
        heights = defaultdict(set)
        for parts in {split(path)[:-1] for path in self.paths}:
            for height, name in enumerate(reversed(parts), 1):
                heights[name].add(height)
        return heights

    @cached_property
    def _below(self) -> dict[str, set[str]]:
        below = defaultdict(set)
        by_folder = defaultdict(list)
        for path in self.paths:
            by_folder[split(path)[:-1]].append(path)
        for parts, paths in by_folder.items():
            for name in {*parts, *filter(None, map(split_named, parts[-2:]))}:
                below[name].update(paths)
        return below

    @cached_property
    def _by_upload(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self.paths:
            index[_as_uploaded(split(path)[-1])].append(path)
        return index

    def longest_ending(self, parts: Parts) -> tuple[list[str], int]:
        """The paths that share the most of their ending with `parts`, and how many parts."""
        for bare in (False, True):
            found: list[str] = []
            depth = 0
            while depth < len(parts) and len(found) != 1:
                if not (deeper := self._index(depth + 1, bare).get(parts[-depth - 1 :])):
                    break
                found, depth = deeper, depth + 1
            if len(found) == 1:
                own = split(found[0])
                while depth < min(len(own), len(parts)) and own[-depth - 1] == parts[-depth - 1]:
                    depth += 1
            if found:
                return found, depth
        return [], 0

    def _index(self, depth: int, bare: bool) -> dict[Parts, list[str]]:
        if (depth, bare) not in self._by_ending:
            index = defaultdict(list)
            for path in self.paths:
                name = os.path.splitext(path)[0] if bare else path  # noqa: PTH122
                index[split(name)[-depth:]].append(path)
            self._by_ending[depth, bare] = index
        return self._by_ending[depth, bare]
