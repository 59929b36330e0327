"""Joins the frames of each unit into the one view of it that is judged."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Flags, Floats, Ints
from fewshot_studio.engine.study import Placed

_KEENNESS = 10


@dataclass(frozen=True)
class Units:
    number: Ints
    """Each row's unit, from 0 without gaps."""
    count: int
    weights: Floats
    """How much each row counts beside the other frames of its unit."""

    @classmethod
    def of(cls, keys: Ints | None, rows: int) -> "Units":
        """Rows with equal `keys` make a unit."""
        weights = np.ones(rows, np.float32)
        if keys is not None:
            distinct, number = np.unique(keys, return_inverse=True)
            if len(distinct) < rows:
                return cls(number, len(distinct), weights)
        return cls(np.arange(rows), rows, weights)

    @property
    def joins_any(self) -> bool:
        return self.count < len(self.number)

    def led_by_lowest(self, emptiness: Floats) -> "Units":
        """With the weight on each unit's least empty frames: an animal may be in only one."""
        weights = np.exp(-_KEENNESS * np.clip(emptiness, -1, 2))
        return replace(self, weights=weights)

    def seen_in(self, placed: Placed, units: Ints | slice) -> Placed:
        """A row for each of `units`: the weighted mean of its frames."""
        if not self.joins_any:
            return placed[units]
        rows, places, shares = self.frames_of(np.r_[units])
        return placed[rows].merged(places, shares)

    def frames_of(self, units: Ints) -> tuple[Ints, Ints, Floats]:
        """The units' rows; each one's place in `units`; and its share of its unit's weight."""
        order, starts = self._runs
        sizes = starts[units + 1] - starts[units]
        places = np.repeat(np.arange(len(units)), sizes)
        rows = order[np.arange(len(places)) + (starts[units] - np.cumsum(sizes) + sizes)[places]]
        weights = self.weights[rows]
        return rows, places, (weights / np.bincount(places, weights)[places]).astype(np.float32)

    def first_frames(self, wanted: Flags, draws: NDArray[np.float64]) -> Flags:
        """`wanted`, with only the one of lowest draw left in each unit."""
        if not self.joins_any:
            return wanted
        rows = np.flatnonzero(wanted)
        lowest = np.full(self.count, np.inf)
        np.minimum.at(lowest, self.number[rows], draws[rows])
        rows = rows[draws[rows] == lowest[self.number[rows]]]
        first = np.zeros(len(wanted), bool)
        first[rows[np.unique(self.number[rows], return_index=True)[1]]] = True
        return first

    @cached_property
    def _runs(self) -> tuple[Ints, Ints]:
        """All rows, unit by unit, and where each unit starts among them."""
        sizes = np.bincount(self.number, minlength=self.count)
        return np.argsort(self.number, kind="stable"), np.append(0, np.cumsum(sizes))
