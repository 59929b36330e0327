"""Turns scores into probabilities that mean what they say, as measured on held-out labels.

Each label is left out in turn and predicted by the regression. The sharpness of a softmax is
chosen to foretell which of those predictions are right, and it then tells how many of the pool's
are. While labels are few, a prior leads: the sharpness that suited other pools with such margins.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Flags, Floats, Ints, softmax, top_two, unit
from fewshot_studio.engine.fit import Fit

PRIOR = np.array([1.58, -1.69, 0.3, -1.33])
"""Multiplies the pool's clues to give the log sharpness."""
QUEUE_BIAS = 0.27
"""How far labels that are harder than the pool overstate the sharpness. This and `PRIOR` come from
`python -m benchmarks.suggestions prior`."""

_PRIOR_SPREAD = 0.17
_OFFSETS = np.linspace(-1, 1, 41, dtype=np.float32)
_LEAST_GUESSING = 0.01
_ERRORS_UNFORESEEN = 0.1
_GAIN = 0.22
"""Of the guesses that the second opinion overrules, it mends this share more than it spoils."""
_MOST_SCORES = 120_000


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    guessing: float
    """The share of probability that is spread evenly over the classes."""

    def __call__(self, scores: Floats, novelty: Floats) -> Floats:
        """An image that is unlike every class is a guess, as far as its novelty is above a half."""
        heeded = ((1 - self.guessing) * np.minimum(2 - 2 * novelty, 1))[:, None]
        chances = softmax(self.sharpness * scores)
        chances *= heeded
        chances += (1 - heeded) / scores.shape[1]
        return chances


@dataclass(frozen=True)
class Evidence:
    """What shows how many of the regression's guesses for a pool are right."""

    scores: Floats
    """(m, classes): of a sample of the pool, or of the examples unless `is_pool`."""
    is_pool: bool
    clues: Floats
    """A constant, how uneven the pool's margins are, the number of classes, and how like its
    closest example an image usually is. Where that is little, all scores are small."""
    held_out: Floats
    """(n, classes): the scores of examples, had each been left out."""
    is_right: Flags
    shots: float
    """The number of examples for each class."""

    @classmethod
    def of(cls, fit: Fit, held: Ints, pool: Floats) -> "Evidence":
        """From the examples numbered `held`, and the features of a sample of the `pool`."""
        scores, held_out = fit.scores(pool), fit.held_out(held := held[: sample_size(fit.count)])
        unevenness, usual, leads = 0.6, 0.5, _leads(scores)
        if is_pool := pool is not fit.examples:
            unevenness = min(float(leads.std() / leads.mean()), 1.2)
            usual = max(float((unit(pool[:300]) @ unit(fit.examples).T).max(axis=1).mean()), 0.1)
        clues = np.array([1, unevenness, np.log(fit.count), np.log(usual)])
        is_right = held_out.argmax(axis=1) == fit.classes[held]
        return cls(scores, is_pool, clues, held_out, is_right, len(fit.classes) / fit.count)

    def calibrate(self, final: Floats, no_signal: float) -> Calibration:
        """For the sample's `final` scores: as sure on average as the regression deserves to be.

        `no_signal` is the chance that the labels have nothing to do with the features.
        """
        if final.shape[1] < 2:
            return Calibration(1, 0)
        if self.is_pool:
            overruled = np.mean(final.argmax(axis=1) != self.scores.argmax(axis=1))
            accuracy, low, high = self.accuracy(), -2.0, 6.0
            accuracy += _GAIN * min(float(overruled), 1 - accuracy)
            guessing = _ERRORS_UNFORESEEN * (1 - accuracy)
            for _ in range(12):
                middle = (low + high) / 2
                is_timid = _confidence(final, middle, guessing).mean() < accuracy
                low, high = (middle, high) if is_timid else (low, middle)
        else:
            widening = np.log(_leads(final).mean() / _leads(self.scores).mean())
            low, guessing = self._log_sharpness(PRIOR, 0) - widening, _LEAST_GUESSING
        # Held-out labels that are right no more often than by chance add to the suspicion. They
        # count by half, as `no_signal` came from the same labels.
        sure = _confidence(self.held_out, self._log_sharpness(PRIOR, 0), _LEAST_GUESSING)
        chance = 1 / final.shape[1]
        ratios = np.where(self.is_right, chance / sure, (1 - chance) / (1 - sure))
        odds = no_signal * np.exp(min(np.log(ratios, dtype=float).sum() / 2, 50))
        no_signal = float(odds / (odds + 1 - no_signal + 1e-30))
        # The best class stays on top, however little it is worth.
        return Calibration(float(np.exp(low)), min(no_signal + (1 - no_signal) * guessing, 0.99))

    def accuracy(self, prior: NDArray[np.float64] = PRIOR, queue_bias: float = QUEUE_BIAS) -> float:
        found = self._log_sharpness(prior, queue_bias)
        return float(_confidence(self.scores, found, _LEAST_GUESSING).mean())

    def _log_sharpness(self, prior: NDArray[np.float64], queue_bias: float) -> float:
        tried = np.float32(prior @ self.clues) + _OFFSETS
        sure = np.array([_confidence(self.held_out, each, _LEAST_GUESSING) for each in tried])
        belief = np.log(np.where(self.is_right, sure, 1 - sure)).sum(axis=1)
        found = softmax(belief - (_OFFSETS / _PRIOR_SPREAD) ** 2 / 2) @ tried
        # A class that lacks one of its few examples is judged more noisily than it really is.
        found -= np.log(1 - max(self.shots, 3) ** -2) / 2
        # The queue's labels are doubtful but typical. An image that doubtful is more often wrong.
        ease = (_leads(self.held_out).sum() / _leads(self.scores).mean() + 3) / (len(sure.T) + 3)
        return float(found + queue_bias * min(np.log(ease), 0) / self.shots**0.5)


def sample_size(classes: int) -> int:
    """How many images are enough to calibrate by."""
    return max(_MOST_SCORES // max(classes, 120), 300)


def _leads(scores: Floats) -> Floats:
    _, first, second = top_two(scores)
    return first - second + 1e-6


def _confidence(scores: Floats, log_sharpness: float, guessing: float) -> Floats:
    behind = scores - scores.max(axis=1, keepdims=True)
    top = 1 / np.exp(np.float32(np.exp(log_sharpness)) * behind).sum(axis=1)
    return top + guessing * (1 / scores.shape[1] - top)


def matching_power(theirs: Floats, calibrated: Floats) -> float:
    """The power that makes another method's probabilities as sure as calibrated ones allow."""
    target = calibrated[np.arange(len(theirs)), theirs.argmax(axis=1)].mean()
    powers = np.geomspace(0.03, 30, 41).tolist()
    return min(powers, key=lambda power: abs(sharpen(theirs, power).max(axis=1).mean() - target))


def sharpen(chances: Floats, power: float) -> Floats:
    return softmax(power * np.log(chances + 1e-6))
