"""Turns `auto`'s scores into probabilities that mean what they say.

Labels chosen by the queue are the hard and the unusual ones, so how well they predict each other
understates the accuracy on the rest. The main evidence is therefore taken on the pool itself: two
halves of the labels are fitted apart, and the more they agree there, the more often they are right.
How that evidence maps to confidence was fitted once, on tasks made from the meta-train sets, by
`python -m benchmarks.fit_confidence`.
"""

import numpy as np

from fewshot_studio.methods.auto_fit import Fit
from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.methods.pool import softmax

# Rows: the log of the plain scores' sharpness; the best class's bonus; its gain with the final
# margin. Columns: the terms of `evidence`.
COEFFICIENTS = np.array(
    [
        [1.33, 0.0, -0.12, -1.42, 0.02, 0.84],
        [0.96, 0.35, 0.2, -1.58, -0.58, 0.07],
        [1.92, 0.19, 1.1, -0.86, -0.6, -0.54],
    ]
)

_PROBES = 400
_LOG_SHARPNESS = np.linspace(-0.5, 4, 19)


def evidence(fit: Fit, core: Floats, trusted: bool = True) -> Floats:
    """What the labels reveal about the task. Labels that are guesses (not `trusted`) reveal nil."""
    paired = np.bincount(fit.classes)[fit.classes] > 1
    known = trusted and paired.any() and fit.count > 1
    agreement = _agreement(fit, core) if known else 0.6
    return np.array(
        [
            1,
            np.log((agreement + 0.05) / (1.05 - agreement)),
            _held_out_sharpness(fit.held_out[paired], fit.classes[paired]) if known else 0,
            1 / fit.count,
            20 / (20 + paired.sum() * trusted),
            fit.count / len(fit.classes) if trusted else 1,
        ],
        np.float32,
    )


def top_two(scores: Floats) -> tuple[Ints, Floats, Floats]:
    """Each row's best class, its score, and the next score, which is 0 for a single class."""
    best = np.zeros(len(scores), np.int64)
    first = scores[:, 0].copy()
    second = np.full_like(first, -np.inf if scores.shape[1] > 1 else 0)
    for number in range(1, scores.shape[1]):
        column = scores[:, number]
        np.putmask(best, column > first, number)
        np.maximum(second, np.minimum(first, column), out=second)
        np.maximum(first, column, out=first)
    return best, first, second


def calibrated(plain: Floats, best: Ints, margin: Floats, terms: Floats) -> Floats:
    """Probabilities from plain scores, with the final scores' `best` class always on top."""
    log_sharpness, bonus, slope = (COEFFICIENTS @ terms).astype(np.float32)
    logits = plain * np.exp(log_sharpness)
    rows = np.arange(len(best))
    own = logits[rows, best] + bonus + slope * margin
    logits[rows, best] = -np.inf
    # Where the two scorers differ, the final one wins narrowly, or ties if its margin is nil.
    logits[rows, best] = np.maximum(own, logits.max(axis=1) + 0.1 * np.sqrt(margin))
    return softmax(logits)


def _agreement(fit: Fit, core: Floats) -> float:
    """The share of the pool on which fits to two halves of the labels agree."""
    splits = int(np.clip(400 // len(fit.classes), 1, 6))
    # Halves and probes are drawn by content, so the order of the rows changes nothing.
    gauges = np.random.default_rng(0).normal(0, 3, (core.shape[1], splits)).astype(np.float32)
    probes = core[np.argsort(core @ gauges[:, 0])[:: -(-len(core) // _PROBES)]]
    sizes = np.bincount(fit.classes)
    starts = np.cumsum(sizes) - sizes
    # A class with one example is in both halves, where agreement would prove nothing.
    counted = sizes[fit.final(probes).argmax(axis=1)] > 1
    agreed = 0
    for keys in (fit.examples @ gauges).T:
        ranks = np.argsort(np.lexsort((keys, fit.classes))) - starts[fit.classes]
        halves = [(ranks % 2 == side) | (sizes[fit.classes] == 1) for side in (0, 1)]
        one, other = (
            Fit(fit.examples[half], fit.classes[half], probes, rounds=1).final(probes).argmax(1)
            for half in halves
        )
        agreed += (counted & (one == other)).sum()
    return float(agreed / splits + 0.6 * 10) / (counted.sum() + 10)


def _held_out_sharpness(scores: Floats, classes: Ints) -> float:
    """The log sharpness that best predicts each label from the others, less its prior of 2."""
    step = -(-scores.size // 40_000)
    scores, classes = scores[::step], classes[::step]
    chances = softmax(np.exp(_LOG_SHARPNESS, dtype=np.float32)[:, None, None] * scores)
    own = 0.99 * chances[:, np.arange(len(classes)), classes] + 0.01 / scores.shape[1]
    belief = softmax(np.log(own).sum(axis=1) - (_LOG_SHARPNESS - 2) ** 2 / (2 * 0.6**2))
    return float(belief @ _LOG_SHARPNESS) - 2
