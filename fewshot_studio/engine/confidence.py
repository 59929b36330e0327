"""Turns scores into probabilities that mean what they say, as measured on held-out labels.

The probabilities are a softmax of the scores, of some sharpness, mixed with some share of an even
guess. Both are those that best foretell whether each label, left out, is predicted rightly. While
labels are few, a prior leads: the sharpness that suited other pools with such margins.
"""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.engine.arrays import Floats, Ints, softmax, top_two, unit
from fewshot_studio.engine.fit import Fit

PRIOR = np.array([0.96, -0.79, 0.3, -0.89])
"""Multiplies `clues` to give the log sharpness. From `python -m benchmarks.suggestions prior`."""
_PRIOR_SPREAD = 0.25
_MOST_EVIDENCE = 100

_OFFSETS = np.linspace(-1, 1, 11, dtype=np.float32)
_GUESSING = np.array([0.002, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3])
_GUESSING_PRIOR = np.array([0.5, 0.25, 0.13, 0.07, 0.03, 0.015, 0.005])
_MOST_SCORES = 120_000


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    guessing: float
    """The share of probability that is spread evenly over the classes."""

    def __call__(self, scores: Floats) -> Floats:
        chances = softmax(self.sharpness * scores)
        chances *= 1 - self.guessing
        chances += self.guessing / scores.shape[1]
        return chances


def calibrate(fit: Fit, held: Ints, blind: Ints, pool: Floats, no_signal: float) -> Calibration:
    """From the examples numbered `held`, the `blind` checks among them, and unlabelled features.

    `no_signal` is the chance that the labels have nothing to do with the features.
    """
    if fit.count < 2:
        return Calibration(1, 0)
    held = held[np.argsort(~np.isin(held, blind), kind="stable")]
    held = held[: max(_MOST_SCORES // fit.count, 300)]
    found, closest = clues(fit, pool)
    centre = np.float32(PRIOR @ found)
    # Labels are no random sample. One counts for more the more of the pool lies around it, which
    # discounts both the queue's oddities and pages of look-alikes. A blind check is random.
    around = np.bincount(closest, minlength=len(fit.classes))[held]
    weights = (around * len(fit.classes) / max(len(closest), 1) + 0.1) ** 0.5
    weights = np.where(np.isin(held, blind) | (not len(closest)), 1, weights)
    # They stay unlike the pool however many they are, so the prior always keeps a say.
    weights *= min(_MOST_EVIDENCE / max(weights.sum(), 1), 1)

    scores = fit.held_out(held)
    is_right = scores.argmax(axis=1) == fit.classes[held]
    scores -= scores.max(axis=1, keepdims=True)
    top = np.array([1 / np.exp(np.exp(centre + each) * scores).sum(axis=1) for each in _OFFSETS])
    top = top + _GUESSING[:, None, None] * (1 / fit.count - top)
    belief = np.log(np.where(is_right, top, 1 - top)) @ weights
    belief += np.log(_GUESSING_PRIOR)[:, None] - (_OFFSETS / _PRIOR_SPREAD) ** 2 / 2
    belief = softmax(belief.ravel()).reshape(belief.shape)
    guessing = no_signal + (1 - no_signal) * float(belief.sum(axis=1) @ _GUESSING)
    # The best class stays on top, however little it is worth.
    return Calibration(float(np.exp(centre + belief.sum(axis=0) @ _OFFSETS)), min(guessing, 0.99))


def clues(fit: Fit, pool: Floats) -> tuple[Floats, Ints]:
    """What the prior goes by; and for each of `pool`, its closest example.

    The clues are a constant, how uneven the pool's margins are, the number of classes, and how like
    its closest example an image usually is. Where that is little, all scores are small.
    """
    unevenness, usual, closest = 0.6, 0.5, np.zeros(0, np.int64)
    if len(pool) >= 10:
        _, first, second = top_two(fit.scores(pool))
        unevenness = float(np.std(first - second) / max(np.mean(first - second), 1e-6))
        likeness = unit(pool) @ unit(fit.examples).T
        usual, closest = float(likeness.max(axis=1).mean()), likeness.argmax(axis=1)
    return np.array([1, min(unevenness, 1.2), np.log(fit.count), np.log(max(usual, 0.1))]), closest


def matching_power(theirs: Floats, calibrated: Floats) -> float:
    """The power that makes another method's probabilities as sure as calibrated ones allow."""
    target = calibrated[np.arange(len(theirs)), theirs.argmax(axis=1)].mean()
    powers = np.geomspace(0.03, 30, 41).tolist()
    return min(powers, key=lambda power: abs(sharpen(theirs, power).max(axis=1).mean() - target))


def sharpen(chances: Floats, power: float) -> Floats:
    return softmax(power * np.log(chances + 1e-6))
