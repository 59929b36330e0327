"""The classifier: ridge regression from features to classes, which is also a Gaussian process.

It has a closed form, so it is quick, does not depend on the order of the labels, and gives each
example's scores as they would be had it been left out, all for the price of one fit.
"""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.engine.arrays import Floats, Ints, softmax, sums_by

NOISE = 0.1
"""The ridge penalty, or the variance of a label's noise."""
LIFT = 0.5
SIZES = 0.5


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

    Far from every example, the scores fall back on the classes' shares of the pool. Those are
    counted on `pool`, a sample of its features, because labels are no random sample of it.
    """

    def __init__(self, examples: Floats, classes: Ints, weights: Floats, pool: Floats) -> None:
        self.examples, self.classes, self.weights = examples, classes, weights
        self.count = count = int(classes.max()) + 1
        self._gain = gain = ridge_gain(examples, weights)
        self._leverage = np.minimum(np.einsum("nw,nw->n", examples, gain), 0.999)
        towards, known = sums_by(classes, gain, count).T, gain.sum(axis=0)
        self.known: Floats = known
        """(width,): the coefficients that give 1 on every example, and about 0 far from all."""

        def with_shares(shares: Floats) -> Scorer:
            return Scorer(towards - np.outer(known, shares), shares)

        even = np.full(count, 1 / count, np.float32)
        counted = softmax(10 * with_shares(even)(pool)).mean(axis=0) if len(pool) else even
        # One example of each class is too little to count by.
        trust = SIZES * (1 - count / len(classes))
        self._plain = plain = with_shares(even + trust * (counted - even))

        # The penalty shrinks a class's scores more, the fewer examples it has.
        own = np.einsum("nw,nw->n", examples, plain.weights.T[classes]) + plain.bias[classes]
        usual = np.bincount(classes, own * weights) / np.bincount(classes, weights)
        self._lift = (np.maximum(usual, 0.1) ** -LIFT).astype(np.float32)
        self.scores = Scorer(plain.weights * self._lift, plain.bias * self._lift)

    def held_out(self, rows: Ints | slice = slice(None)) -> Floats:
        """(rows, classes): the scores of these examples, had each been left out."""
        scores, leverage = self._plain(self.examples[rows]), self._leverage[rows]
        scores[np.arange(len(scores)), self.classes[rows]] -= leverage
        return scores * self._lift / (1 - leverage[:, None])

    def held_out_known(self, rows: Ints) -> Floats:
        """(rows,): these examples' products with `known`, had each been left out."""
        return 1 - (1 - self.examples[rows] @ self.known) / (1 - self._leverage[rows])

    def familiarity(self, best: Ints, score: Floats, known: Floats) -> Floats:
        """Near 1 for an image like its best class's examples; about 0 or less for one like none."""
        earned = score / self._lift[best] - (1 - known) * self._plain.bias[best]
        return (2 * earned + known) / 3

    def influence(self, feature: Floats) -> Floats:
        """(n,): how much of each example's label goes into the scores of one image."""
        return self._gain @ feature


def ridge_gain(inputs: Floats, weights: Floats) -> Floats:
    """(n, width), such that `gain.T @ targets` are the regression's coefficients."""
    count, width = inputs.shape
    roots = np.sqrt(weights, dtype=np.float32)[:, None]
    scaled = roots * inputs
    gram = scaled @ scaled.T if count < width else scaled.T @ scaled
    inverse = np.linalg.inv(gram + NOISE * np.eye(len(gram), dtype=np.float32))
    return roots * (inverse @ scaled if count < width else scaled @ inverse)
