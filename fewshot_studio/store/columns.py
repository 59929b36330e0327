"""A value for each image, in forms that are quick to load, search and sort by the million."""

import re
from bisect import bisect, bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.accents import folded
from fewshot_studio.store.array_cache import Arrays
from fewshot_studio.store.database import Ids, Ints, Mask, chunks
from fewshot_studio.store.indexes import MOST_LAG
from fewshot_studio.store.numbers import GROUPED, as_number
from fewshot_studio.store.schema import file_text
from fewshot_studio.store.times import DATED, as_dates

END = b"\xff"
"""Parts texts, as UTF-8 never holds this byte."""
_DIGITS = re.compile(rb"(\d+)")
_AT_ONCE = 50_000


def no_ints() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Texts:
    """Many texts as one run of UTF-8, each with `END` on both sides."""

    _data: NDArray[np.uint8] = field(default_factory=lambda: np.frombuffer(END, np.uint8))
    _ends: Ints = field(default_factory=lambda: np.zeros(1, np.int64))
    _ranked: Ints = field(default_factory=no_ints)
    """The `ranks` that the first of them had, before the rest were added."""

    def extended(self, texts: Iterable[str]) -> "Texts":
        new = np.frombuffer(b"".join(_bytes(text) + END for text in texts), np.uint8)
        ends = np.append(self._ends, np.flatnonzero(new == END[0]) + len(self._data))
        return Texts(np.append(self._data, new), ends, vars(self).get("ranks", self._ranked))

    def arrays(self, *, ranked: bool = False) -> Arrays:
        return self._data, self._ends, self.ranks if ranked else self._ranked

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, places: Ints) -> NDArray[Any]:
        if len(places) > len(self):
            return np.array(self.tolist(), object)[places]
        data, spans = self._data.data, np.c_[self._ends[places] + 1, self._ends[places + 1]]
        return np.array([file_text(bytes(data[a:b])) for a, b in spans.tolist()], object)

    def tolist(self) -> list[str]:
        return [*map(file_text, self._data.tobytes().split(END)[1:-1])]

    def containing(self, text: str, at_start: bool = False) -> Mask:
        if not text:
            return np.ones(len(self), bool)
        wanted, data = END * at_start + _bytes(text), self._data
        # From the end backwards, as names mostly begin alike.
        starts = np.flatnonzero(data[len(wanted) - 1 :] == wanted[-1])
        for place in reversed(range(len(wanted) - 1)):
            starts = starts[data[place:][starts] == wanted[place]]
        found = np.zeros(len(self), bool)
        found[self._ends.searchsorted(starts, "right") - 1] = True
        return found

    def equal_to(self, text: str) -> Mask:
        return self.containing(text, True) & (np.diff(self._ends) == len(_bytes(text)) + 1)

    def compared_with(self, text: str) -> Ints:
        """-1, 0 or 1, as each sorts before the text, equals it or sorts after it."""
        key, order = Texts().extended([text])._key(0), inverse(self.ranks)
        first, last = (find(order, key, key=self._key) for find in (bisect_left, bisect))
        return (self.ranks >= last).astype(int) - (self.ranks < first)

    @cached_property
    def ranks(self) -> Ints:
        """Each text's place when sorted with 2 before 10."""
        first = len(self._ranked)
        if first == len(self):
            return self._ranked
        if len(self) - first > MOST_LAG:
            parts = (self._keys(n, n + _AT_ONCE) for n in range(0, len(self), _AT_ONCE))
            keys = [*chain.from_iterable(parts)]
            return inverse(np.array(sorted(range(len(keys)), key=keys.__getitem__)))
        new = sorted(zip(self._keys(first, len(self)), range(first, len(self)), strict=True))
        order = inverse(self._ranked)
        places = [bisect(order, key, key=self._key) for key, _ in new]
        return inverse(np.insert(order, places, [number for _, number in new]))

    def _key(self, place: int) -> bytes:
        return self._keys(place, place + 1)[0]

    def _keys(self, start: int, stop: int) -> list[bytes]:
        """Numbers are padded in one pass, several times quicker than a text at a time."""
        run = self._data[self._ends[start] + 1 : self._ends[min(stop, len(self))]]
        parts = _DIGITS.split(run.tobytes())
        parts[1::2] = (digits.zfill(20) for digits in parts[1::2])
        return b"".join(parts).split(END)


@dataclass(frozen=True, eq=False)
class Column:
    """A value, or none, for each image id."""

    codes: Ints
    """Each image's place in `values`, or -1."""
    values: Texts | NDArray[Any]
    """Distinct texts, numbers or times. Some may belong to no image."""
    read_as: tuple[Texts, NDArray[np.float64]] | None = None
    """`folded` and `numbers`, where they are already known."""

    @classmethod
    def from_array(cls, values: NDArray[Any], known: Mask) -> "Column":
        """For times or 64-bit integers."""
        ids = np.flatnonzero(known)
        numbers = values.view(np.int64)[ids]
        order = stable_order(numbers)
        ids, numbers = ids[order], numbers[order]
        is_new = np.diff(numbers, prepend=numbers[:1] - 1) != 0
        codes = np.full(len(values), -1)
        codes[ids] = np.cumsum(is_new) - 1
        return cls(codes, numbers[is_new].view(values.dtype))

    def of(self, ids: Ids) -> list[Any]:
        """The images' values, with None where one has none."""
        codes = self.codes[np.asarray(ids, np.int64)]
        found = np.full(len(codes), None)
        found[codes >= 0] = self.values[codes[codes >= 0]].astype(object)
        return list(found)

    def spread(self, by_value: NDArray[Any], otherwise: Any) -> NDArray[Any]:
        """An array by image id, from one that runs along `values`."""
        return np.append(by_value, np.array([otherwise], by_value.dtype))[self.codes]

    @property
    def times(self) -> NDArray[np.datetime64] | None:
        """`values`, if they are times. They are then in order."""
        values = self.values
        return values if isinstance(values, np.ndarray) and values.dtype.kind == "M" else None

    @cached_property
    def dates(self) -> NDArray[np.datetime64] | None:
        """`values` as times, if they are times or texts that spell them."""
        if not isinstance(values := self.values, Texts):
            return self.times
        return as_dates(values.tolist()) if any(map(DATED.match, self._some)) else None

    @property
    def has_unclear_dates(self) -> bool:
        """Whether most values look like dates that cannot be read, nor be compared as text."""
        odd = (each for each in map(str, self._some) if not each[:4].isdigit())
        return self.dates is None and 2 * len([*filter(DATED.match, odd)]) > len(self._some)

    @cached_property
    def _some(self) -> NDArray[Any]:
        return self.values[np.arange(0, len(self.values), len(self.values) // 50 + 1)]

    @cached_property
    def folded(self) -> Texts:
        """`values` as `folded` text, for searching."""
        if self.read_as:
            return self.read_as[0]
        return Texts().extended(folded(str(value)) for value in self.values.tolist())

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """`values` as numbers, with NaN for those that are none.

        Beside 950, 1,200 is over a thousand, unless another value has decimals after a comma.
        """
        values = self.values
        found = self.read_as[1] if self.read_as else np.array([*map(as_number, values.tolist())])
        if isinstance(values, Texts) and (found >= 100).any():
            is_marked = self.folded.containing(",")
            places = np.flatnonzero(is_marked)
            texts = (text for part in chunks(places) for text in values[np.array(part)])
            if (found[~is_marked] >= 100).any() and all(map(GROUPED.fullmatch, texts)):
                found = np.where(is_marked & (abs(found) < 1000), np.round(1000 * found), found)
        return found


def shuffled(ids: Ints) -> Ints:
    """Always in the same order, of which any first part stands for the whole."""
    return ids[stable_order(ids * 2654435761 % 2**32)]


def stable_order(keys: Ints) -> Ints:
    """A stable argsort. Sorting plain integers that end in their places is ten times faster."""
    bits, least = len(keys).bit_length(), keys.min(initial=2**62)
    if int(keys.max(initial=least)) - int(least) >= 2 ** (63 - bits):
        return np.argsort(keys, kind="stable")
    packed = np.subtract(keys, least, dtype=np.int64)
    packed <<= bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= 2**bits - 1
    return packed


def inverse(order: Ints) -> Ints:
    """Each entry's place in an order of them all."""
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return places


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
