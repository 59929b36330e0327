"""Joins the frames of each unit into the one view of it that is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Flags, Floats, Ints
from fewshot_studio.engine.study import Packed, Placed

_KEENNESS = 10

Weigh = Callable[[Placed], Floats]
"""Says how much each frame counts beside the others of its unit."""


def evenly(frames: Placed) -> Floats:
    return np.ones(len(frames), np.float32)


def least_empty(emptiness: Callable[[Placed], Floats]) -> Weigh:
    """Puts the weight on each unit's least empty frames: an animal may be in only one."""
    return lambda frames: np.exp(-_KEENNESS * np.clip(emptiness(frames), -1, 2))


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
        rows, places = self.frames_of(np.r_[units])
        frames = placed[rows]
        return frames.merged(places, weigh(frames))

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
