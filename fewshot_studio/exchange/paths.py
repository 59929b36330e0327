"""Look up files by the end of their path, as a label file spells it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from fewshot_studio.exchange.names import folded

Parts = tuple[str, ...]

_SPELT_OUT = re.compile(r"\\u(dc[89a-f][0-9a-f]|00[01][0-9a-f])")
_URL = re.compile(r"([a-z][a-z0-9+]+)://[^/]*(/[^?]*)", re.IGNORECASE)
_SERVED = re.compile(r"/local-files/?\?d=([^&]*)")


def spellings(name: str) -> list[str]:
    """The paths that `name` may mean: as written, then tidied."""
    tidy = name.strip()
    if len(tidy) > 1 and tidy[0] == tidy[-1] and tidy[0] in "\"'":
        tidy = tidy[1:-1]
    if served := _SERVED.search(tidy):
        return [unquote(served[1], errors="surrogateescape")]
    if url := _URL.match(tidy):
        return [re.sub(r"^/(?=[A-Za-z]:)", "", unquote(url[2], errors="surrogateescape"))]
    restored = _SPELT_OUT.sub(lambda match: chr(int(match[1], 16)), name)
    tidy = tidy.replace("\\", "/")
    tidy = os.path.expanduser(tidy) if tidy.startswith("~/") else tidy  # noqa: PTH111
    return list(dict.fromkeys((name, restored, tidy)))


def split(path: str) -> Parts:
    return tuple(
        part for part in folded(path).replace("\\", "/").split("/") if part not in ("", ".", "..")
    )


class PathIndex:
    """Finds paths by their last parts, whatever the letter case, with or without the suffix."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = paths
        self._by_ending: dict[tuple[int, bool], dict[Parts, list[Path]]] = {}
        self._folders: set[str] | None = None

    def longest_ending(self, parts: Parts) -> tuple[list[Path], int]:
        """The paths that share the most of their ending with `parts`, and how many parts."""
        for bare in (False, True):
            found: list[Path] = []
            depth = 0
            while depth < len(parts) and len(found) != 1:
                if not (deeper := self._index(depth + 1, bare).get(parts[-depth - 1 :])):
                    break
                found, depth = deeper, depth + 1
            if len(found) == 1:
                above = reversed(split(str(found[0]))[:-depth])
                for ours, theirs in zip(above, reversed(parts[:-depth]), strict=False):
                    if ours != theirs:
                        break
                    depth += 1
            if found:
                return found, depth
        return [], 0

    def has_folder(self, name: str) -> bool:
        """Whether any image lies directly in a folder of this folded name."""
        if self._folders is None:
            self._folders = {part for path in self._paths for part in split(str(path))[-2:-1]}
        return name in self._folders

    def _index(self, depth: int, bare: bool) -> dict[Parts, list[Path]]:
        if (depth, bare) not in self._by_ending:
            index = defaultdict(list)
            for path in self._paths:
                text = str(path)
                index[split(text.removesuffix(path.suffix) if bare else text)[-depth:]].append(path)
            self._by_ending[depth, bare] = index
        return self._by_ending[depth, bare]
