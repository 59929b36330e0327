"""The classifier: ridge regression from features to classes, which is also a Gaussian process.

It has a closed form, so it is quick, does not depend on the order of the labels, and gives each
example's scores as they would be had it been left out, all for the price of one fit.
"""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.engine.arrays import Floats, Ints, ridge_gain, sums_by
from fewshot_studio.engine.shares import Filling, says_in_shares, shares_of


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

    Only the `labelled` share of the pool is known to follow the labels' counts.
    """

    def __init__(
        self,
        examples: Floats,
        classes: Ints,
        weights: Floats,
        labelled: float,
        filling: Filling,
        is_cored: bool,
    ) -> None:
        self.examples, self.classes, self.weights = examples, classes, weights
        self.labelled, self.filling, self.is_cored = labelled, filling, is_cored
        self.count = count = int(classes.max()) + 1
        self._gain = gain = ridge_gain(examples, weights)
        known = gain.sum(axis=0)
        unexplained, towards = 1 - examples @ known, sums_by(classes, gain, count).T

        def scorer(heed: float) -> tuple[Scorer, Floats]:
            says = says_in_shares(weights, unexplained, classes, 1 if is_cored else heed)
            shares, kept = filling.heard_in(shares_of(says, classes))
            return Scorer(towards - np.outer(known, shares), shares), kept * says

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
