"""The classifier inside `auto`: ridge regression whose prior comes from the unlabelled pool."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.methods.pool import softmax

NOISE = 0.3
"""The ridge penalty, or the variance of a label's noise if the model is a Gaussian process."""

FAMILIAR = 0.12
"""The familiarity that parts images of a known kind from the rest."""

_SOFTNESS = 0.1
_LIFT = 0.25
_CREEP = 0.1
_PRIOR_TRUST = 0.9
_PRIOR_INTERCEPT = 0.3
_INTERCEPT_DOUBT = 1.3


@dataclass(frozen=True)
class Scorer:
    """Features (m, width) to scores (m, classes): near 1 for a class's members, else near 0."""

    weights: Floats
    bias: Floats

    def __call__(self, features: Floats) -> Floats:
        # Each class is left contiguous in memory, which makes maxima over classes fast.
        return (self.weights.T @ features.T + self.bias[:, None]).T


class Fit:
    """Two scorers for `examples` (n, width) of `classes` (n,), on features from a `Space`.

    `plain` knows the examples alone. It labels the pool's `core` (m, width) softly, and the map
    that sends each class's mean there to that class becomes the prior of the next fit, so one odd
    example no longer defines its class. After some `rounds` that gives `final`. Class sizes are
    never constrained.
    """

    def __init__(self, examples: Floats, classes: Ints, core: Floats, rounds: int = 3) -> None:
        self.examples, self.classes = examples, classes
        self.count = int(classes.max()) + 1
        targets = np.eye(self.count, dtype=np.float32)[classes]
        gain = ridge_gain(examples)
        self._bias_gain = _bias_gain(examples, targets, gain)
        self.known: Floats = gain.sum(axis=1)
        """(width,): the weights that give 1 on every example, and about 0 far from them all."""
        self._gain = gain - np.outer(self.known, self._bias_gain)

        self.plain = self.final = Scorer(self._gain @ targets, self._bias_gain @ targets)
        leverage = np.einsum("nw,wn->n", examples, self._gain) + self._bias_gain
        errors = (targets - self.plain(examples)) / np.maximum(1 - leverage, 1e-3)[:, None]
        self.held_out: Floats = targets - errors
        """(n, classes): each example's plain scores, had it been left out."""
        spare = np.maximum(1 - np.einsum("nw,wn->n", examples, gain), 1e-3)
        self.held_out_known: Floats = 1 - (1 - examples @ self.known) / spare

        for _ in range(rounds if self.count > 1 else 0):
            prior = self._prior(core, targets)
            rest = targets - prior(examples)
            self.final = Scorer(
                prior.weights + self._gain @ rest, prior.bias + self._bias_gain @ rest
            )
        self.final = Scorer(self.final.weights, self.final.bias + self._lift(core))

    def familiarity(self, best: Ints, score: Floats, known: Floats) -> Floats:
        """From the best class's score, less its intercept, which every image gets for nothing."""
        return (2 * (score - (1 - known) * self.plain.bias[best]) + known) / 3

    def influence(self, feature: Floats) -> Floats:
        """(n,): how much of each example's label goes into the plain scores of one image."""
        return feature @ self._gain + self._bias_gain

    def _lift(self, core: Floats) -> Floats:
        """(classes,): offsets two biases against small classes. Both fade as labels grow.

        The penalty shrinks a class's scores more, the fewer examples it has; and the pool's soft
        labels let a large class creep over its neighbours.
        """
        lift = _LIFT * np.bincount(self.classes) ** -0.5
        shares = np.bincount(self.final(core).argmax(axis=1), minlength=self.count) / len(core)
        fading = min(3 * self.count / len(self.classes), 1) ** 0.5
        lift -= _CREEP * fading * np.log(shares + 0.15 / self.count)
        return (lift - lift.mean()).astype(np.float32)

    def _prior(self, core: Floats, targets: Floats) -> Scorer:
        shares = softmax(self.final(core) / _SOFTNESS)
        sizes = shares.sum(axis=0) + targets.sum(axis=0)
        means = (core.T @ shares + self.examples.T @ targets) / sizes
        overlaps = means.T @ means + _PRIOR_INTERCEPT + 0.02 * np.eye(self.count, dtype=np.float32)
        unmix = _PRIOR_TRUST * np.linalg.inv(overlaps)
        return Scorer(means @ unmix, _PRIOR_INTERCEPT * unmix.sum(axis=0))


def ridge_gain(inputs: Floats) -> Floats:
    """(EᵀE + noise)⁻¹Eᵀ, which maps targets to weights, by the form with the smaller inverse."""
    count, width = inputs.shape
    gram = inputs @ inputs.T if count < width else inputs.T @ inputs
    inverse = np.linalg.inv(gram + NOISE * np.eye(len(gram), dtype=np.float32)).astype(np.float32)
    return inputs.T @ inverse if count < width else inverse @ inputs.T


def _bias_gain(examples: Floats, targets: Floats, gain: Floats) -> Floats:
    """(n,): maps targets to an intercept, shrunk to as much as there is evidence for.

    Features are centred, so a class that fills most of the pool lies around the origin and only an
    intercept can describe it. Among even classes, an intercept would merely favour whichever
    happens to have more examples. James-Stein shrinkage decides between the two.
    """
    columns = np.column_stack([np.ones(len(targets), np.float32), targets - 1 / targets.shape[1]])
    whitened = (columns - examples @ (gain @ columns)) / NOISE
    products = columns.T @ whitened
    precision, pull = max(float(products[0, 0]), 1e-6), products[0, 1:]
    explained = float(pull @ pull) / precision
    noise = max(float(np.trace(products[1:, 1:])) - explained, 0) / max(len(targets) - 1, 1)
    kept = max(1 - _INTERCEPT_DOUBT * noise / explained, 0) if explained > 1e-6 else 0
    return kept / precision * whitened[:, 0]
