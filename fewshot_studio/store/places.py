"""Each image's folder and file name, as arrays by image id."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.store.database import Database, Ints
from fewshot_studio.store.roots import Roots
from fewshot_studio.store.schema import file_text

_ROWS_A_READ = 50_000
# One text is several times quicker to read than rows. No path has two slashes in a row.
_JOINED = "group_concat(id), CAST(group_concat(root_id || '/' || path, '//') AS BLOB)"
_NAME = re.compile("/([^/]*)//")
_DIGITS = re.compile(r"(\d+)")


@dataclass(frozen=True, eq=False)
class Placed:
    folder: Ints
    """Each image's place in `folders`. Two images share it only if they lie in the same folder."""
    folders: list[tuple[str, ...]]
    """The parts of each folder's path, from the name of the folder that was added."""
    names: NDArray[Any]
    """Each image's file name, in lower case."""

    @cached_property
    def order(self) -> Ints:
        """All ids in a file manager's order: by folder, then by name."""
        folders = natural_ranks(np.array([_folded("/".join(f)) for f in self.folders], object))
        order = np.argsort(ranks := np.append(folders, -1)[self.folder], kind="stable")
        # A few folders at a time, as a million names would take 200 MB more.
        starts = np.unique(ranks[order].searchsorted(ranks[order[::_ROWS_A_READ]]))
        for ids in np.split(order, starts[1:]):
            ids[:] = ids[np.lexsort((natural_ranks(self.names[ids]), ranks[ids]))]
        return order

    @cached_property
    def rank(self) -> Ints:
        """Each image's place in `order`."""
        return np.argsort(self.order)

    def containing(self, text: str) -> NDArray[np.bool_]:
        """The images with this text in their folder's path or file name, in any letter case."""
        wanted = _folded(text).replace("\\", "/")
        folders = [_folded("/".join(parts)) + "/" for parts in self.folders]
        found = np.array([*(wanted in each for each in folders), False])[self.folder]
        end, slash, start = wanted.rpartition("/")
        if not slash:
            return found | (np.strings.find(self.names, wanted) >= 0)
        leads_in = np.array([*(each.endswith(f"{end}/") for each in folders), False])
        return found | (leads_in[self.folder] & np.strings.startswith(self.names, start))


def natural_ranks(texts: NDArray[Any]) -> Ints:
    """Each text's place when sorted with 2 before 10. Equal texts share a place."""
    listed = texts.tolist()
    distinct = sorted(dict.fromkeys(listed))
    # All are padded in one pass, which is several times quicker than one text at a time.
    parts = _DIGITS.split("\0".join(text.replace("\0", "") for text in distinct))
    parts[1::2] = (digits.zfill(20) for digits in parts[1::2])
    keys = dict(zip(distinct, "".join(parts).split("\0"), strict=False))
    order = sorted(distinct, key=keys.__getitem__)
    places = dict(zip(order, range(len(distinct)), strict=True))
    return np.fromiter(map(places.__getitem__, listed), np.int64, len(listed))


def _folded(text: str) -> str:
    return text.casefold().encode(errors="replace").decode()


class Places:
    def __init__(self, database: Database, roots: Roots) -> None:
        self._database, self._roots = database, roots
        self._rollbacks = -1

    def current(self) -> Placed:
        """The same object for as long as no image is added or moved."""
        with self._database.lock:
            if self._rollbacks != self._database.rollbacks:
                self._rollbacks, self._change = self._database.rollbacks, 0
                self._known = Placed(np.full(1, -1), [], np.array([""], np.dtypes.StringDType()))
                self._under_roots: dict[str, int] = {}
                self._on_disk: dict[PurePath, tuple[int, int]] = {}
                """Each folder's code, and how deep it lies in the folder that was added."""
            [(change, last)] = self._database.run(
                "SELECT coalesce((SELECT max(change) FROM images), 0), (SELECT max(id) FROM images)"
            )
            if change != self._change:
                self._known, self._change = self._caught_up(last), change
            return self._known

    def _caught_up(self, last: int) -> Placed:
        more = last + 1 - len(self._known.folder)
        folder = np.append(self._known.folder, np.full(more, -1))
        names = np.append(self._known.names, np.full(more, "", np.dtypes.StringDType()))
        for start in range(0, last, _ROWS_A_READ):
            part = f"images WHERE id > {start} AND id <= {min(start + _ROWS_A_READ, last)}"
            part += f" AND change > {self._change}" if self._change else ""
            with self._database.read():
                self._roots.refresh()
                [(numbers, paths)] = self._database.run(f"SELECT {_JOINED} FROM {part}")
            if paths is None:
                continue
            ids, parts = (
                np.fromstring(numbers, np.int64, sep=","),
                _NAME.split(file_text(paths) + "//"),
            )
            for each in dict.fromkeys(folders := parts[:-1:2]):
                self._under_roots[each] = self._folder_code(each)
            folder[ids] = [*map(self._under_roots.__getitem__, folders)]
            names[ids] = _folded("/".join(parts[1::2])).split("/")
        return Placed(folder, self._short_paths(), names)

    def _folder_code(self, rooted: str) -> int:
        """`rooted` is a root's id, and then the path from that root."""
        if (code := self._under_roots.get(rooted)) is not None:
            return code
        root, _, inside = rooted.partition("/")
        new = len(self._on_disk), len(PurePath(inside).parts)
        return self._on_disk.setdefault(PurePath(self._roots.folder(int(root)), inside), new)[0]

    def _short_paths(self) -> list[tuple[str, ...]]:
        """Added folders of one name, such as two cards' DCIM, are told apart by their parents."""
        split = [
            (p.parts[: len(p.parts) - n], p.parts[len(p.parts) - n :])
            for p, (_, n) in self._on_disk.items()
        ]
        unnamed, names = {top for top, _ in split}, dict[tuple[str, ...], str]()
        for depth in range(1, 2 + max(map(len, unnamed), default=0)):
            ends = Counter(top[-depth:] for top in unnamed)
            names |= {top: "/".join(top[-depth:]) for top in unnamed if ends[top[-depth:]] == 1}
            unnamed.difference_update(names)
        return [(names[top], *inside) for top, inside in split]
