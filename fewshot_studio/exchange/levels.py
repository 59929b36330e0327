"""Which level of a tree of folders holds the classes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from fewshot_studio.exchange import headers as known
from fewshot_studio.exchange.headers import key

Parts = tuple[str, ...]
"""A folder's path from the top."""

_SPLIT = re.compile(rf"(?<![a-z])(?:{known.SPLIT_WORD})(?:ing)?(?=set|data|im|label|[^a-z]|$)")
_KINDS = {"tra": "train", "val": "val", "dev": "val", "tes": "test", "eva": "test", "hol": "test"}
_FILLER = re.compile(r"(seg|set|data|dataset|ds|split|images?|imgs?|\d)*")


@dataclass(frozen=True)
class Levels:
    """The folders that hold images, without the levels that only split or wrap a data set."""

    parts: dict[Parts, Parts]
    """Each folder's path, and what is left of it."""

    @classmethod
    def of(cls, folders: Iterable[Parts]) -> "Levels":
        return cls(_stripped(set(folders), "", is_top=True))

    @property
    def depth(self) -> int:
        return max(map(len, self.parts.values()), default=0)

    def names(self, level: int) -> list[str]:
        found = {parts[level] for parts in self.parts.values() if len(parts) > level}
        return sorted(name for name in found if not known.UNLABELLED.fullmatch(key(name)))

    def class_of(self, folder: Parts, level: int) -> str | None:
        """A folder that held no image when the levels were found goes by the one above it."""
        while folder and folder not in self.parts:
            folder = folder[:-1]
        parts = self.parts.get(folder, ())
        if len(parts) <= level or known.UNLABELLED.fullmatch(key(parts[level])):
            return None
        return parts[level]

    def split_of(self, folder: Parts) -> str | None:
        """By the innermost of its levels that only split the data set."""
        dropped = (Counter(folder) - Counter(self.parts.get(folder, folder))).keys()
        return next(filter(None, (split_named(n) for n in reversed(folder) if n in dropped)), None)

    def class_level(self) -> int | None:
        """The one level that can hold the classes. None if several can, or none looks it."""
        fitting: list[int] = []
        for level in range(self.depth):
            if _may_be_classes(self.names(level)) and (not fitting or self._is_rival(level)):
                fitting.append(level)
        if len(fitting) != 1:
            return None
        [level] = fitting
        names, below = self.names(level), range(level + 1, self.depth)
        is_serial = len({re.sub(r"\d+$", "", name) for name in names}) == 1 < len(names)
        from_cameras = any(_most(self.names(each), known.CARD_FOLDER) for each in below)
        holds_split = any(
            len(parts) > level + 1 and _split_remainder(parts[level]) == ""
            for parts in self.parts.values()
        )
        wraps = any(known.IMAGES.fullmatch(key(name)) for name in names)
        numbers_sites = is_serial and self._is_everywhere(level + 1)
        return None if from_cameras or numbers_sites or holds_split or wraps else level

    def _is_rival(self, level: int) -> bool:
        """Whether a deeper level is more than a few sub-folders within classes."""
        parents = defaultdict(set)
        for parts in self.parts.values():
            if len(parts) > level:
                parents[parts[level]].add(parts[:level])
        repeats = sum(len(above) > 1 for above in parents.values()) > 1
        return len(parents) > 1 and (repeats or self._is_everywhere(level))

    def _is_everywhere(self, level: int) -> bool:
        """Whether each folder above this level has sub-folders, and some hold nothing else."""
        deep = {parts[:level] for parts in self.parts.values() if len(parts) > level}
        shallow = {parts for parts in self.parts.values() if len(parts) == level}
        return shallow < deep


def _stripped(folders: set[Parts], parent: str, is_top: bool) -> dict[Parts, Parts]:
    inside: dict[str, set[Parts]] = defaultdict(set)
    for parts in folders - {()}:
        inside[parts[0]].add(parts[1:])
    is_wrapper = False
    if len(inside) == 1:
        [(name, below)] = inside.items()
        is_wrapper = bool(known.CONTAINER.fullmatch(key(name))) or name == parent
        is_wrapper |= is_top and () not in below
    is_dropped = is_wrapper or _are_splits(inside)
    result: dict[Parts, Parts] = {(): ()} if () in folders else {}
    for name, below in inside.items():
        for parts, left in _stripped(below, name, is_top and is_wrapper).items():
            result[name, *parts] = left if is_dropped else (name, *left)
    return result


def _are_splits(inside: dict[str, set[Parts]]) -> bool:
    """`train` beside `test` is a split; `train` beside `bus`, and `test_tube`, are classes."""
    remainders = {name: _split_remainder(name) for name in inside}
    named = [name for name in inside if not known.UNLABELLED.fullmatch(key(name))]
    kinds = {remainders[name] for name in named}
    if kinds == {""} or (len(named) > 1 and len(kinds) == 1 and None not in kinds):
        return True
    splits = [name for name in inside if remainders[name] == ""]
    return len(splits) > 1 and any(inside[name] != {()} for name in splits)


def split_named(name: str) -> str | None:
    """The one split that a name speaks of: "train", "val" or "test"."""
    kinds = {_KINDS.get(word[:3]) for word in _SPLIT.findall(name.lower())} - {None}
    return "train" if kinds == {"train", "val"} else kinds.pop() if len(kinds) == 1 else None


def _split_remainder(name: str) -> str | None:
    """What a split's name says besides its split. None if the name is no split's."""
    rest, count = _SPLIT.subn("", name.lower(), count=1)
    if not count:
        return None
    return "" if _FILLER.fullmatch(key(rest)) else key(rest)


def _may_be_classes(names: Collection[str]) -> bool:
    return bool(names) and not _most(names, known.CARD_FOLDER, known.DATE_FOLDER, known.SITE_FOLDER)


def _most(names: Collection[str], *patterns: re.Pattern[str]) -> bool:
    return 2 * sum(any(p.fullmatch(key(name)) for p in patterns) for name in names) > len(names)
