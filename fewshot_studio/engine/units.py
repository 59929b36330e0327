"""Joins the frames of each unit into the one view of it that is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Flags, Floats, Ints, sums_by, unit
from fewshot_studio.engine.study import Packed, Placed

_KEENNESS, _CONTRAST = 5, 4
_ALIKE = 0.5  # The mean cosine from which frames show one scene.
_FRAMES_AT_ONCE = 2048

Weigh = Callable[[Placed, Ints], Floats]
"""Given frames and each one's unit, says how much it counts beside the others of that unit."""
Emptiness = Callable[[Placed], Floats]
"""How far the background's score leads the best of the other classes."""


def evenly(frames: Placed, units: Ints) -> Floats:
    return np.ones(len(frames), np.float32)


def least_empty(emptiness: Emptiness) -> Weigh:
    """Puts the weight on each unit's least empty frames: an animal may be in only one."""
    return lambda frames, _: np.exp(-_KEENNESS * np.clip(emptiness(frames), -2, 2))


def looking_again(weigh: Weigh, emptiness: Emptiness, sample: Placed, sampled: Ints) -> Weigh:
    """As `weigh`, but a unit that then looks empty is seen through its least empty frame alone.

    The frames share their scene, so what sets that one apart from the rest counts several times
    over, as far as it goes beyond what is usual in the `sample`. The rest get negative weights.
    """
    gaps = _lowest_and_gaps(emptiness(sample), sampled)[1][np.bincount(sampled) > 1]
    usual = np.median(gaps) if len(gaps) else 0

    def weigh_again(frames: Placed, units: Ints) -> Floats:
        is_lowest, gaps = _lowest_and_gaps(emptiness(frames), units)
        contrast = _CONTRAST * np.maximum(1 - 2 * usual / gaps, 0)
        apart = is_lowest * ((1 + contrast) / np.bincount(units, is_lowest))[units]
        apart -= (contrast / np.bincount(units))[units]
        weights = weigh(frames, units)
        return np.where((emptiness(frames.merged(units, weights)) < 0)[units], weights, apart)

    return weigh_again


def _lowest_and_gaps(values: Floats, units: Ints) -> tuple[Flags, NDArray[np.float64]]:
    """Whether each value is its unit's lowest, and how far that lies below each unit's mean."""
    means = np.bincount(units, values) / np.bincount(units)
    lowest = np.full(len(means), np.inf, values.dtype)
    np.minimum.at(lowest, units, values)
    return values == lowest[units], np.maximum(means - lowest, 1e-6)


@dataclass(frozen=True, eq=False)
class Units:
    number: Ints
    """Each row's unit, from 0 without gaps."""
    count: int

    @classmethod
    def of(cls, keys: Ints | None, rows: int) -> "Units":
        """Rows with equal `keys`, which are not negative, make a unit."""
        if keys is not None:
            is_used = np.bincount(keys) > 0
            if (count := int(np.count_nonzero(is_used))) < rows:
                return cls((np.cumsum(is_used) - 1)[keys], count)
        return cls(np.arange(rows), rows)

    @property
    def joins_any(self) -> bool:
        return self.count < len(self.number)

    def seen_in(self, placed: Placed | Packed, units: Ints | slice, weigh: Weigh) -> Placed:
        """A row for each of `units`: the weighted mean of its frames."""
        if not self.joins_any:
            return placed[units]
        numbers, back = np.unique(np.r_[units], return_inverse=True)  # Each is merged only once.
        starts, parts = self._runs[1], []
        filled = np.cumsum(starts[numbers + 1] - starts[numbers]) // _FRAMES_AT_ONCE
        for some in np.split(numbers, np.flatnonzero(np.diff(filled)) + 1):
            rows, places = self.frames_of(some)
            frames = placed[rows]
            parts.append(frames.merged(places, weigh(frames, places)))
        return Placed.stacked(parts)[back]

    def examples_of(self, rows: Ints, is_empty: Flags, placed: Placed | Packed) -> Ints:
        """Which labelled `rows` make one example: a unit's, but not an empty one's unlike views.

        Each of those is known to be empty. Their mean would hide how much empty frames vary, and
        then the oddest of any unit would pass for a find.
        """
        numbers = self.number[rows]
        if self.joins_any:
            _, places, sizes = np.unique(numbers[is_empty], return_inverse=True, return_counts=True)
            sums = sums_by(places, unit(placed[rows[is_empty]].whole), len(sizes))
            is_unlike = (sums**2).sum(axis=1) - sizes < _ALIKE * sizes * (sizes - 1)
            numbers[is_empty] += is_unlike[places] * self.count * (1 + np.arange(len(places)))
        return numbers

    def frames_of(self, units: Ints) -> tuple[Ints, Ints]:
        """The units' rows, and each one's place in `units`."""
        order, starts = self._runs
        sizes = starts[units + 1] - starts[units]
        places = np.repeat(np.arange(len(units)), sizes)
        shifts = starts[units] - np.cumsum(sizes) + sizes
        return order[np.arange(len(places)) + shifts[places]], places

    def first_frames(self, wanted: Flags, draws: NDArray[np.float64]) -> Flags:
        """`wanted`, with only the one of lowest draw left in each unit."""
        if not self.joins_any:
            return wanted
        lowest = np.full(self.count, np.inf)
        np.minimum.at(lowest, self.number, np.where(wanted, draws, np.inf))
        rows = np.flatnonzero(wanted & (draws == lowest[self.number]))
        first = np.full(self.count, len(wanted))
        np.minimum.at(first, self.number[rows], rows)
        return np.bincount(first, minlength=len(wanted) + 1)[:-1] > 0

    @cached_property
    def _runs(self) -> tuple[Ints, Ints]:
        """All rows, unit by unit, and where each unit starts among them."""
        sizes = np.bincount(self.number, minlength=self.count)
        return np.argsort(self.number, kind="stable"), np.append(0, np.cumsum(sizes))
