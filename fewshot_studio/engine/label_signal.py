"""Asks of the labels whether alike images share a class, and in which features they do.

The measure is the marginal likelihood of a Gaussian process: how well each label is predicted
from those before it, in any order. Unlike leaving one out, it is not misled by a queue that chose
each image for being hard to predict from the others.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, Ints, ranks_within
from fewshot_studio.engine.study import Placed

_DETAIL_SHARES = np.linspace(0, 0.9, 5)

# How much of a label the features explain, and how likely each is before any label is seen.
_STRENGTHS, _EXPECTED = np.array([0, 0.6, 0.85, 0.95]), np.array([0.4, 0.2, 0.2, 0.2])
_UNEVENNESS = 0.3
"""The variance of an intercept. Without one, labels that are mostly of one class pass for noise."""
_MOST_ASKED = 240


@dataclass(frozen=True)
class Signal:
    detail_share: float
    """How much the images' oddest patches should count beside the whole."""
    absent: float
    """The chance that the labels have nothing to do with the features."""


def weigh(examples: Placed, classes: Ints, presumed: float) -> Signal:
    """From examples in a scattered order. A class's only example tells nothing, and is left out.

    The details have the `presumed` share until the labels can tell.
    """
    shares = _DETAIL_SHARES[: None if examples.detail.shape[1] else 1]
    asked = _sample(classes)
    names, numbers = np.unique(classes[asked], return_inverse=True)
    if len(names) < 2:
        return Signal(presumed, 0)
    targets = np.eye(len(names))[numbers] - 1 / len(names)
    whole, detail = (each[asked] @ each[asked].T for each in (examples.whole, examples.detail))
    fits = np.array([_likelihoods((1 - each) * whole + each * detail, targets) for each in shares])
    belief = _EXPECTED * np.exp(fits - fits.max())
    belief /= belief.sum()
    return Signal(round(float(belief.sum(axis=1) @ shares), 1), float(belief[:, 0].sum()))


def _sample(classes: Ints) -> Ints:
    """Several examples each of as many classes as there is room for."""
    rows = np.flatnonzero(np.bincount(classes)[classes] > 1)
    _, firsts, numbers = np.unique(classes[rows], return_index=True, return_inverse=True)
    order = np.lexsort((firsts[numbers], ranks_within(numbers) // 4))
    return rows[order[:_MOST_ASKED]]


def _likelihoods(kernel: Floats, targets: NDArray[np.float64]) -> list[float]:
    """The log likelihood at each of the strengths, with the scale that suits it best."""
    # Not SciPy's solvers: they bring a second set of threads, which contends with NumPy's.
    count, classes = targets.shape
    scaled = kernel.astype(np.float64) / max(float(kernel.diagonal().mean()), 1e-6)
    found = []
    for strength in _STRENGTHS:
        root = np.linalg.cholesky(strength * scaled + (1 - strength) * np.eye(count) + _UNEVENNESS)
        surprises = np.linalg.solve(root, targets)
        each = count / 2 * np.log(np.square(surprises).sum()) + np.log(root.diagonal()).sum()
        found.append(-(classes - 1) * float(each))
    return found
