"""The classifier: ridge regression from features to classes, which is also a Gaussian process.

It has a closed form, so it is quick, does not depend on the order of the labels, and gives each
example's scores as they would be had it been left out, all for the price of one fit.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, Ints, sums_by

NOISE = 0.1
"""The ridge penalty, or the variance of a label's noise."""
_LARGEST_SHARE, _MOST_HEED, _LUCK = (0.4, 0.65), 0.8, 1.2
_SHOTS, _HEED_OF_PLACES = (1, 8), (0.4, 1)
_OFF_CENTRE = (0.15, 0.5)


@dataclass(frozen=True)
class Scorer:
    """Features (m, width) to scores (m, classes): near 1 for a class's members, else near 0."""

    weights: Floats
    bias: Floats

    def __call__(self, features: Floats) -> Floats:
        # Each class is left contiguous in memory, which makes maxima over classes fast.
        return (self.weights.T @ features.T + self.bias[:, None]).T


class Fit:
    """To `examples` (n, width) of `classes` (n,), numbered from 0, each with a weight up to 1.

    Features are centred on the pool, so the intercepts are the classes' shares of it. They are
    estimated from where the examples lie in the pool, and not from how many each class has, because
    labels are no random sample. Only the `labelled` share of the pool is known to follow them.
    """

    def __init__(
        self, examples: Floats, classes: Ints, weights: Floats, labelled: float, is_cored: bool
    ) -> None:
        self.examples, self.classes, self.weights = examples, classes, weights
        self.labelled, self.is_cored = labelled, is_cored
        self.count = count = int(classes.max()) + 1
        self._gain = gain = ridge_gain(examples, weights)
        known = gain.sum(axis=0)
        unexplained, towards = 1 - examples @ known, sums_by(classes, gain, count).T
        central = _centrality(examples, classes)

        def scorer(heed: float) -> tuple[Scorer, Floats]:
            says = _says_in_shares(weights, unexplained, classes, 1 if is_cored else heed, central)
            shares = (np.bincount(classes, says) + (1 - says.sum()) / count).astype(np.float32)
            return Scorer(towards - np.outer(known, shares), shares), says

        # Were a wholly labelled pool's shares fixed, the other labels would give away each one.
        self._plain, says = scorer(labelled)
        leverage = np.einsum("nw,nw->n", examples, gain) + says * unexplained
        self._leverage = np.minimum(leverage, 0.999)
        # Such a pool is a set of examples, though, whose numbers say little of images to come.
        plain = self._plain if labelled < 1 else scorer(0)[0]

        # A class's scores shrink the fewer examples it has, and the more rivals. Dividing by the
        # root of its usual score compares classes by angle; the rest brings all back to about 1.
        own = np.einsum("nw,nw->n", examples, plain.weights.T[classes]) + plain.bias[classes]
        usual = np.bincount(classes, own * weights) / np.bincount(classes, weights)
        usual = np.maximum(usual, 0.01)
        self._lift = ((usual * usual.mean()) ** -0.5).astype(np.float32)
        # Leaving an example out shrinks its class's scores further, which no other image meets.
        self._regained = 1 + np.maximum(1 - usual, 0) / np.maximum(np.bincount(classes) - 1, 1)
        self.scores = Scorer(plain.weights * self._lift, plain.bias * self._lift)

    def held_out(self, rows: Ints | slice = slice(None)) -> Floats:
        """(rows, classes): the scores of these examples, had each been left out."""
        scores, leverage = self._plain(self.examples[rows]), self._leverage[rows]
        own = np.arange(len(scores)), self.classes[rows]
        scores[own] = (scores[own] - leverage) * self._regained[own[1]]
        return scores * self._lift / (1 - leverage[:, None])

    def influence(self, feature: Floats) -> Floats:
        """(n,): how much of each example's label goes into the scores of one image."""
        return self._gain @ feature


def _centrality(examples: Floats, classes: Ints) -> float:
    """From 0 to 1: whether the class with most labels lies round the pool's mean, unlike the rest.

    That tells a class which fills the pool from one that was merely labelled first.
    """
    sizes, squares = np.bincount(classes), np.bincount(classes, np.square(examples).sum(axis=1))
    pairs = np.square(sums_by(classes, examples, len(sizes))).sum(axis=1) - squares
    # The mean product of two examples is that of the class's mean with itself, free of their noise.
    off = np.where(sizes > 1, pairs / np.maximum(sizes * (sizes - 1), 1), squares / 2).clip(0)
    own = off[sizes.argmax()]
    return float(np.interp(own * (len(off) - 1) / (off.sum() - own + 1e-6), _OFF_CENTRE, (1, 0)))


def _says_in_shares(
    weights: Floats, unexplained: Floats, classes: Ints, heed: float, central: float
) -> Floats:
    """How much each label counts in the classes' shares. An even split has the rest.

    The weights of generalised least squares show where the examples lie, and are trusted more as
    those grow in number. The part of them that only echoes the labels' counts gets `heed`, or more
    if a `central` class fills the pool: among classes of like size, that part is noise.
    """
    says = weights * unexplained / NOISE
    says /= max(float(says.sum()), 1)
    by_count = weights * says.sum() / weights.sum()
    shares, counts = np.bincount(classes, says), np.bincount(classes, by_count)
    counts -= counts.mean()
    echo = np.clip(shares @ counts / (counts @ counts + 1e-9), 0, 1)
    filling = np.interp(shares.max() - _LUCK / len(classes), _LARGEST_SHARE, (0, _MOST_HEED))
    trust = np.interp(len(classes) / len(shares), _SHOTS, _HEED_OF_PLACES)
    trust, heed = max(trust + (1 - trust) * heed, filling), max(heed, filling * central)
    return (trust * says - (trust - heed) * echo * by_count).astype(np.float32)


def ridge_gain(inputs: Floats, weights: NDArray[np.floating]) -> Floats:
    """(n, width), such that `gain.T @ targets` are the regression's coefficients."""
    count, width = inputs.shape
    roots = np.sqrt(weights, dtype=np.float32)[:, None]
    scaled = roots * inputs
    gram = scaled @ scaled.T if count < width else scaled.T @ scaled
    inverse = np.linalg.inv(gram + NOISE * np.eye(len(gram), dtype=np.float32))
    return roots * (inverse @ scaled if count < width else scaled @ inverse)
