"""Each image's folder and file name, as arrays by image id."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import PurePath

import numpy as np

from fewshot_studio.accents import composed, folded
from fewshot_studio.store.array_cache import Arrays
from fewshot_studio.store.columns import Texts, inverse, stable_order
from fewshot_studio.store.database import Database, Ints, Mask, chunks
from fewshot_studio.store.indexes import Indexed
from fewshot_studio.store.roots import Roots
from fewshot_studio.store.schema import file_text

_ROWS_A_READ = 50_000
# One text is several times quicker to read than rows. No path has two slashes in a row.
_JOINED = "group_concat(id), CAST(group_concat(root_id || '/' || path, '//') AS BLOB)"
_NAME = re.compile("/([^/]*)//")


@dataclass(frozen=True, eq=False)
class Placed:
    folder: Ints
    """Each image's place in `folders`. Two images share it only if they lie in the same folder."""
    folders: list[tuple[str, ...]]
    """The parts of each folder's path, from the name of the folder that was added."""
    name: Ints
    """Each image's place in `names`."""
    names: Texts
    """File names, `folded`."""
    is_crop: Mask

    @cached_property
    def order(self) -> Ints:
        """All ids in a file manager's order: by folder, then by name."""
        folders = np.append(Texts().extended(self._paths).ranks, -1) * len(self.names)
        return stable_order(folders[self.folder] + self.names.ranks[self.name])

    @cached_property
    def rank(self) -> Ints:
        """Each image's place in `order`."""
        return inverse(self.order)

    def files(self, ids: Ints, keys: Ints) -> Ints:
        """For each image: the place in `ids` of the first with its key and file, as crops share."""
        firsts = np.arange(len(ids))
        if self.is_crop[ids].any():
            seen: dict[tuple[int, int, str], int] = {}
            files = zip(keys, self.folder[ids], self.names[self.name[ids]], strict=True)
            firsts[:] = [seen.setdefault(file, place) for place, file in enumerate(files)]
        return firsts

    def containing(self, text: str) -> Mask:
        """The images with this text in their folder's path or file name, in any letter case."""
        wanted, folders = folded(text).replace("\\", "/"), [f"{p}/" for p in self._paths]
        end, slash, start = wanted.rpartition("/")
        found = self.names.containing(start, at_start=bool(slash))[self.name]
        if slash:
            found &= np.array([*(each.endswith(f"{end}/") for each in folders), False])[self.folder]
        return found | np.array([*(wanted in each for each in folders), False])[self.folder]

    @cached_property
    def _paths(self) -> list[str]:
        return [folded("/".join(parts)) for parts in self.folders]


class Places(Indexed):
    def __init__(self, database: Database, roots: Roots) -> None:
        super().__init__(database, "places")
        self._roots = roots
        self._known: Placed | None = None

    def current(self) -> Placed:
        """The same object for as long as no image is added or moved."""
        with self._database.lock:
            self._follow()
            self._known = self._known or self._placed()
            return self._known

    def _start(self, index: Arrays | None) -> None:
        blank = *Texts().extended([""]).arrays(), *Texts().arrays()
        index = index or (np.array(0), np.full(1, -1), np.zeros(1, int), np.zeros(1, bool), *blank)
        change, self._folder, self._name, self._is_crop, *texts = index
        self._change, self._names = int(change), Texts(*texts[:3])
        self._rooted = {each: code for code, each in enumerate(Texts(*texts[3:]).tolist())}
        """Each folder's code, by its root's id and then its path from that root."""
        self._known = None

    def _arrays(self) -> Arrays:
        texts = *self._names.arrays(ranked=True), *Texts().extended(self._rooted).arrays()
        return np.array(self._change), self._folder, self._name, self._is_crop, *texts

    def _catch_up(self) -> int:
        [(change,)] = self._database.run("SELECT coalesce(max(change), 0) FROM images")
        changed, crops = self._database.integers(
            ["id", "CASE WHEN crop != '' THEN id END"], f"images WHERE change > {self._change}"
        )
        if not len(changed):
            return 0
        more, rooted = max(changed.max() + 1 - len(self._folder), 0), self._rooted
        folder, name = np.pad(self._folder, (0, more)), np.pad(self._name, (0, more))
        names = self._names
        for chunk in chunks(np.sort(changed), _ROWS_A_READ):
            [(numbers, paths)] = self._database.run(
                f"SELECT {_JOINED} FROM images WHERE id IN (SELECT value FROM json_each(?))",
                str(chunk),
            )
            ids = np.fromstring(numbers, np.int64, sep=",")
            parts = _NAME.split(file_text(paths) + "//")
            folder[ids] = [rooted.setdefault(each, len(rooted)) for each in parts[:-1:2]]
            new = np.array([*map(folded, parts[1::2])], object)
            is_renamed = new != names[name[ids]]
            name[ids[is_renamed]] = len(names) + np.arange(np.count_nonzero(is_renamed))
            names = names.extended(new[is_renamed])
        self._folder, self._name, self._names = folder, name, names
        self._is_crop = np.pad(self._is_crop, (0, more))
        self._is_crop[crops] = True
        self._change, self._known = change, None
        return len(changed)

    def _placed(self) -> Placed:
        """One folder may lie under two roots. Added folders of one name, such as two cards'
        DCIM, are told apart by their parents.
        """
        self._roots.refresh()
        parts_of = cache(lambda root: PurePath(self._roots.folder(int(root))).parts)
        split = [(parts_of(root), inside) for root, *inside in (r.split("/") for r in self._rooted)]
        firsts: dict[tuple[str, ...], int] = {}
        used, codes = np.flatnonzero(np.bincount(self._folder[1:])), np.full(len(split) + 1, -1)
        same = [firsts.setdefault((*split[n][0], *split[n][1]), n) for n in used.tolist()]
        kept, codes[used] = np.unique(np.array(same, np.int64), return_inverse=True)
        unnamed, names = {split[n][0] for n in kept}, dict[tuple[str, ...], str]()
        for depth in range(1, 2 + max(map(len, unnamed), default=0)):
            ends = Counter(top[-depth:] for top in unnamed)
            names |= {top: "/".join(top[-depth:]) for top in unnamed if ends[top[-depth:]] == 1}
            unnamed.difference_update(names)
        folders = [(*map(composed, (names[split[n][0]], *split[n][1])),) for n in kept]
        return Placed(codes[self._folder], folders, self._name, self._names, self._is_crop)
