"""Figures with their confidence intervals."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Measure:
    value: float
    interval: float = 0.0
    """Half the width of its 95% confidence interval."""
    samples: tuple[float, ...] = field(default=(), repr=False)
    """Its value in each episode, where it is their mean."""

    def less(self, other: "Measure") -> "Measure":
        """The difference from another method's measure on the same episodes."""
        return mean_of(np.subtract(self.samples, other.samples))


def mean_over(measures: Iterable[Measure]) -> Measure:
    """Of measures that were taken on different episodes."""
    values, intervals = np.array([(each.value, each.interval) for each in measures]).T
    return Measure(float(values.mean()), float(np.linalg.norm(intervals)) / len(values))


def mean_of(values: ArrayLike) -> Measure:
    """Over episodes, with Student's interval."""
    from scipy.special import stdtrit

    array = np.asarray(values, float)
    error = array.std(ddof=1) / len(array) ** 0.5
    interval = float(stdtrit(len(array) - 1, 0.975) * error)
    return Measure(float(array.mean()), interval, tuple(array.tolist()))
