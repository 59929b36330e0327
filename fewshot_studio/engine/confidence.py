"""Turns scores into probabilities that mean what they say, as measured on held-out labels.

Each label is left out in turn and predicted by the regression. The sharpness of a softmax is
chosen to foretell which of those predictions are right, and it then tells how many of the pool's
are. While labels are few, a prior leads: the sharpness that suited other pools with such margins.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, Ints, softmax, top_two, unit
from fewshot_studio.engine.fit import Fit

FITTED = np.array([1.6, -1.57, 0.37, -0.99, 0.4])
"""The weights of a pool's four clues in the prior, and of how much harder its labels are than it.

The four were fitted on pools with no test image, as `python -m benchmarks.suggestions prior` does.
The last was raised from what those pools give, with `plankton` in view.
"""

LEAST_HEEDED = 0.01
"""The best class stays on top, however little it is worth."""

_PRIOR_SPREAD = 0.17
_OFFSETS = np.linspace(-0.5, 0.5, 21)
_LEAST_GUESSING = 0.01
_ERRORS_UNFORESEEN = 0.1
_GAIN = 0.22
"""Of the guesses that the second opinion overrules, it mends this share more than it spoils."""
_CROWD, _CROWD_GAIN = 200, 0.03
_CLEAR = 4.5
"""Odds of being right above which the scores themselves speak for a signal."""
_MOST_SCORES = 120_000
_LONE_SHARES = (0.4, 0.6)
"""Over these shares of the labels, those that are their class's only one cease to count."""


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    guessing: float
    """The share of probability that is spread evenly over the classes."""

    def __call__(self, scores: Floats, novelty: Floats) -> Floats:
        """An image that is unlike every class is a guess, as far as its novelty is above a half."""
        heeded = ((1 - self.guessing) * (2 - 2 * novelty).clip(LEAST_HEEDED, 1))[:, None]
        chances = _odds(scores, self.sharpness, kinship(scores.shape[1]))
        chances *= heeded / chances.sum(axis=1, keepdims=True)
        chances += (1 - heeded) / scores.shape[1]
        return chances


class Evidence:
    """What shows how many suggestions are right: the examples numbered `held`, and a sample.

    `pool` are the sample's features and `final` its scores. Where there is no pool, the examples,
    each held out, stand in for it. `no_signal` is the chance that the labels have nothing to do
    with the features.
    """

    def __init__(self, fit: Fit, held: Ints, pool: Floats, final: Floats, no_signal: float) -> None:
        held = held[: sample_size(fit.count)]
        self._scores = fit.scores(pool[: len(final)])
        self._final, self._no_signal = final, no_signal
        self._held_out, self._weights = fit.held_out(held), fit.weights[held]
        self._is_right = self._held_out.argmax(axis=1) == fit.classes[held]
        self._shots = max(fit.weights.sum() / fit.count, 2.5)
        unevenness, usual, self._hardness, leads = 0.6, 0.5, 0, _leads(self._scores)
        if pool is fit.examples:
            self._scores = fit.held_out(slice(len(final)))
            self._final = self._scores * (_leads(final).mean() / leads.mean())
        else:
            unevenness = min(float(leads.std() / leads.mean()), 1.2)
            # Where an image is usually little like its closest example, all scores are small.
            usual = max(float((unit(pool[:300]) @ unit(fit.examples).T).max(axis=1).mean()), 0.1)
            ease = _leads(self._held_out) @ self._weights / leads.mean()
            hardness = np.log((self._weights.sum() + 3) / (ease + 3))
            self._hardness = max(hardness - 0.5 / self._shots, 0)  # Leaving out alone gives that.
        self._clues = np.array([1, unevenness, np.log(fit.count), np.log(usual)])
        # A class's only example is always missed when left out, as classes not yet met will be.
        # But if most labels are such, they were picked one to a class, and point to no more.
        is_lone = np.bincount(fit.classes)[fit.classes[held]] == 1
        lone_share = is_lone.sum() / max(len(held), 1)
        self._weights[is_lone] *= np.interp(lone_share, _LONE_SHARES, (1, 0))

    def calibration(self, fitted: NDArray[np.float64] = FITTED) -> Calibration:
        """For the final scores: as sure on average as the held-out labels allow."""
        if self._final.shape[1] < 2:
            return Calibration(1, 0)
        found, against = self._heard(fitted)
        accuracy = float(_confidence(self._scores, found, _LEAST_GUESSING).mean())
        overruled = np.mean(self._final.argmax(axis=1) != self._scores.argmax(axis=1))
        accuracy += _GAIN * min(float(overruled), 1 - accuracy)
        guessing, found = _ERRORS_UNFORESEEN * (1 - accuracy), 2
        power = kinship(self._final.shape[1])
        for step in 2 * 0.5 ** np.arange(11):
            is_timid = _confidence(self._final, found, guessing, power).mean() < accuracy
            found += step if is_timid else -step
        # Labels that mean nothing seldom part the pool clearly.
        odds = self._no_signal * against * max(accuracy / (1 - accuracy) / _CLEAR, 0.2) ** -0.7
        no_signal = odds / (odds + 1 - self._no_signal + 1e-30)
        guessing = min(no_signal + (1 - no_signal) * guessing, 1 - LEAST_HEEDED)
        return Calibration(float(np.exp(found)), guessing)

    def _heard(self, fitted: NDArray[np.float64]) -> tuple[float, float]:
        """From the held-out labels: the log sharpness, and a factor on the odds of no signal."""
        found, chance = (expected := fitted[:4] @ self._clues), 1 / self._final.shape[1]
        for reach in (5, 1):  # Many labels may overrule the prior, so look widely, then closely.
            tried = found + reach * _OFFSETS
            sure = np.array([_confidence(self._held_out, each, _LEAST_GUESSING) for each in tried])
            fits = np.log(np.where(self._is_right, sure, 1 - sure)) @ self._weights
            belief = softmax(fits - ((tried - expected) / _PRIOR_SPREAD) ** 2 / 2)
            found = belief @ tried
        # A class that lacks one of its few examples is judged more noisily than it really is.
        # Among very many classes, more rivals stand ready to gain by that.
        found -= np.log(1 - self._shots**-2) / 2
        found += _CROWD_GAIN * max(-np.log(chance * _CROWD), 0) * min(self._weights.sum() / 100, 1)
        # The queue's labels are doubtful but typical. Other images that doubtful are worse off,
        # most of all while there are many classes with few examples each.
        found -= fitted[4] * self._hardness * np.log(1 / chance) / self._shots**1.5
        # Chance may explain the hits as well. That counts by half, as the labels spoke before.
        # Misses say little: the queue's labels, and corrections, were picked for being hard.
        by_chance = np.log(np.where(self._is_right, chance, 1 - chance)) @ self._weights
        return float(found), float(np.exp(min((by_chance - float(belief @ fits)) / 2, 1)))


def sample_size(classes: int) -> int:
    """How many images are enough to calibrate by."""
    return max(_MOST_SCORES // max(classes, 120), 600)


def _leads(scores: Floats) -> Floats:
    _, first, second = top_two(scores)
    return first - second + 1e-6


def kinship(classes: int) -> float:
    """Among many classes, an image's rivals are alike, and weigh less together than their sum.

    This is the power of a nested logit (McFadden 1978) with all the rivals in one nest.
    """
    return float(np.interp(classes, (10, 40), (1, 1.6)))


def _odds(scores: Floats, sharpness: float, power: float) -> Floats:
    """Each class's probability over that of the best."""
    behind = scores - scores.max(axis=1, keepdims=True)
    odds = np.exp(np.float32(power * sharpness) * behind)
    if power == 1:
        return odds
    odds *= behind < 0
    odds *= (odds.sum(axis=1, keepdims=True) + 1e-30) ** (1 / power - 1)
    return odds + (behind == 0)


def _confidence(scores: Floats, log_sharpness: float, guessing: float, power: float = 1) -> Floats:
    top = 1 / _odds(scores, np.exp(log_sharpness), power).sum(axis=1)
    return top + guessing * (1 / scores.shape[1] - top)


def matching_power(theirs: Floats, calibrated: Floats) -> float:
    """The power that makes another method's probabilities as sure as calibrated ones allow."""
    target = calibrated[np.arange(len(theirs)), theirs.argmax(axis=1)].mean()
    powers = np.geomspace(0.03, 30, 41).tolist()
    return min(powers, key=lambda power: abs(sharpen(theirs, power).max(axis=1).mean() - target))


def sharpen(chances: Floats, power: float) -> Floats:
    return softmax(power * np.log(chances + 1e-6))
