"""Says how unlike every class an image is."""

from typing import Any

import numpy as np

from fewshot_studio.engine.arrays import Floats, Ints, ranks_within, ridge_gain
from fewshot_studio.engine.fit import Fit

NOVEL = 0.5
"""Above this novelty, an image is shown as unlike every class."""

_LOOSE_FIT = 0.1
_CLEARLY_UNLIKE, _CLEARLY_LIKE = -0.2, 0.1
_SURE_SCORE = 0.8
_FALSE_ALARMS = 0.02
_MOST_EXAMPLES = 1500
_LEAST_SPREAD, _OUTDONE = 0.1, (0.6, 0.75)


class Novelty:
    """An image is familiar as far as it has a high score, and lies where the examples do.

    The bar for that is the highest that few known images fall below. That is so of the least
    familiar few of `pool`, and of what lies below all the held-out examples `held`, if
    they are a fair sample. `refused` are the features of images that were said to be of no class,
    and `reach` is the remoteness of the farthest example.
    """

    def __init__(self, fit: Fit, held: Ints, pool: Floats, refused: Floats, reach: float) -> None:
        self._reach = reach
        self._classes, examples, scores = fit.count, fit.examples[:_MOST_EXAMPLES], fit.scores(pool)
        gain = ridge_gain(examples, _LOOSE_FIT * _stands_for(fit, scores)[: len(examples)])
        near = gain.sum(axis=0)
        unwanted = np.zeros_like(near)
        if len(refused):
            both = np.vstack([refused, examples])
            unwanted = ridge_gain(both, np.full(len(both), 0.3))[: len(refused)].sum(axis=0)
        self.weights: Floats = np.column_stack([near, unwanted])
        """(width, 2): give 1 on the examples and on the refused images, and about 0 far away."""

        self.outdone = 0.5
        """The share of the pool that is less familiar than a held-out example, on average."""
        bar, fairness = _CLEARLY_UNLIKE if fit.count > 1 else -1, 1.0
        others = self._familiarity(scores.max(axis=1), pool @ near)
        # A class that was labelled by the page must not speak for the others. Nor can any speak
        # for those with one example, if they are many.
        sizes = np.bincount(fit.classes)
        held = held[held < len(examples)]
        held = held[ranks_within(fit.classes[held]) < max(np.median(sizes), 3)]
        if len(held := held[:400]) > 5 and fit.count > 1 and np.mean(sizes == 1) < 0.25:
            leverage = np.einsum("nw,nw->n", examples[held], gain[held])
            left_out = 1 - (1 - examples[held] @ near) / (1 - leverage)
            own = self._familiarity(fit.held_out(held).max(axis=1), left_out)
            allowance = 2.3 + 12 / len(held)  # Student's t, and more for a long tail.
            spread = max(own.std(), _LEAST_SPREAD)  # A few examples can agree by luck.
            # Even one odd example in hundreds may stand for a large class.
            bar = min(own.mean() - allowance * spread, own.min(), _CLEARLY_LIKE)
            # Neighbouring files, look-alikes and the surest pages vouch for each other. They then
            # outdo most of the images that pass the bar, where random examples would outdo half.
            fairness = float(np.interp(_outdone(others[others > bar], own), _OUTDONE, (1, 0)))
            self.outdone = _outdone(others, own)
        if len(pool):
            least = float(np.quantile(others, _FALSE_ALARMS, method="lower")) - 1e-4
            lax = min(least, _CLEARLY_UNLIKE)
            bar = max(least, lax + fairness * (bar - lax))
        self._bar = float(min(bar, _CLEARLY_LIKE))

    def __call__(self, score: Floats, products: Floats, remoteness: Floats) -> Floats:
        """From 0 to 1, given images' best scores and their products (m, 2) with `weights`."""
        return 0.5 + 0.5 * np.tanh(self.shortfall(score, products, remoteness))

    def shortfall(self, score: Any, products: Any, remoteness: Any) -> Any:
        """Above 0 for a novel image. It takes tensors as well as arrays, for the sake of export."""
        found = self._bar - self._familiarity(score, products[:, 0])
        found = found + 2 * (products[:, 1] - 0.1).clip(min=0)
        # Features keep only directions, so they miss how far from the pool a stray image lies.
        # A high score makes up for that, but less so far beyond the examples.
        enough = _SURE_SCORE + (remoteness - 2 * self._reach).clip(min=0)
        return 2.5 * (found + 10 * remoteness * (enough - score).clip(min=0))

    def _familiarity(self, score: Any, near: Any) -> Any:
        # A large, easy class gets few labels, so `near` is low there. A high score makes up for it.
        near = near + (2.5 * (score - 0.9) - near).clip(min=0)
        return (score - 1 / self._classes + near) / 2


def _outdone(others: Floats, own: Floats) -> float:
    return float(np.append(others[:, None] < own, 0.5).mean())


def _stands_for(fit: Fit, scores: Floats) -> Floats:
    """Each example's weight: its class's share of the pool, over its share of the examples.

    Otherwise a large class, which needs few labels, would seem to lie away from the examples.
    """
    sizes = np.bincount(scores.argmax(axis=1), minlength=fit.count) + 1
    return (sizes / sizes.sum() * len(fit.classes) / np.bincount(fit.classes))[fit.classes]
