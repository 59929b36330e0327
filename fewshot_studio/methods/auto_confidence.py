"""Turns `auto`'s scores into probabilities that mean what they say.

Labels chosen by the queue are the hard and the unusual ones, so how well they predict each other
understates the accuracy on the rest. The main evidence is therefore taken on the pool itself: two
halves of the labels are fitted apart, and the more they agree there, the more often they are right.
How that evidence maps to confidence was fitted once, on tasks that use no test set, by
`python -m benchmarks.fit_confidence`.
"""

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.methods.auto_fit import FAMILIAR, Fit
from fewshot_studio.methods.auto_space import nearest
from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.methods.pool import softmax, unit

# A line for each term of `evidence`. Along it: the log of the plain scores' sharpness; the best
# class's bonus; its gains with the final margin and with `strangeness`.
COEFFICIENTS = np.array(
    [
        [-0.08, 0.64, 1.89, -0.84],
        [-0.18, 0.14, 0.07, 0.07],
        [-0.21, 0.2, 0.57, 0.03],
        [-0.17, -0.48, -0.33, -0.15],
        [0.01, -0.18, -0.29, -0.15],
        [0.24, 0.0, -0.21, -0.21],
        [0.11, -0.15, -0.71, -0.07],
        [-0.18, -0.38, -0.5, -0.11],
        [-0.14, -0.0, 0.03, 0.11],
        [0.82, 0.7, 0.43, 0.07],
        [-0.08, 0.21, 0.25, -0.14],
        [-0.12, -0.22, -0.07, -0.03],
        [-0.07, -0.26, -0.42, 0.06],
        [0.36, 0.05, 0.22, 0.02],
        [0.12, 0.13, 0.14, 0.22],
        [0.03, -0.07, -0.29, 0.11],
        [0.27, 0.82, 0.65, 0.25],
        [0.36, -0.7, -0.59, 0.07],
    ]
).T

_PROBES = 400
_FOLDS = 4
_LOG_SHARPNESS = np.linspace(-0.5, 4, 19)


def evidence(fit: Fit, core: Floats, trusted: bool = True) -> Floats:
    """What the labels reveal about the task. Labels that are guesses (not `trusted`) reveal nil."""
    paired = np.bincount(fit.classes)[fit.classes] > 1
    known = trusted and paired.any() and fit.count > 1
    probes, closest = _probes(fit, core)
    agreement = _agreement(fit, probes) if known else 0.6
    best, first, second = top_two(fit.plain(probes))
    final_best, final_first, final_second = top_two(fit.final(probes))
    familiarity = fit.familiarity(best, (first + final_first) / 2, probes @ fit.known)
    # Examples that came in tight groups predict each other far better than they do the rest.
    own = fit.held_out[np.arange(len(paired)), fit.classes][paired]
    shift = (own.sum() - len(own) * first.mean()) / (len(own) + 10) if known else 0
    validated = 3 * _cross_validated(fit, probes, paired) if known else 0
    directions = unit(probes)
    beside, likeness = nearest(directions, directions, 3, skip_self=len(probes) > 3)
    return np.array(
        [
            1,
            np.log((agreement + 0.05) / (1.05 - agreement)),
            _held_out_sharpness(fit.held_out[paired], fit.classes[paired]) if known else 0,
            1 / fit.count,
            20 / (20 + paired.sum() * trusted),
            fit.count / len(fit.classes) if trusted else 1,
            3 * shift,
            3 * (best != final_best).mean(),
            2 * np.minimum(first - second, 1).mean(),
            2 * np.minimum(final_first - final_second, 1).mean(),
            validated,
            3 * closest.mean(),
            3 * (familiarity < FAMILIAR).mean(),
            min(validated, 0),  # Near chance, confidence falls faster than a line would have it.
            3 * (final_best[beside] != final_best[:, None]).mean(),
            3 * likeness[:, 0].mean(),
            np.log(fit.count) / 2,
            6 * closest.std(),
        ],
        np.float32,
    )


def top_two(scores: Floats) -> tuple[Ints, Floats, Floats]:
    """Each row's best class, its score, and the next score, which is 0 for a single class."""
    count = scores.shape[1]
    first = scores[:, 0].copy()
    second = np.full_like(first, -np.inf if count > 1 else 0)
    for column in scores.T[1:]:
        np.maximum(second, np.minimum(first, column), out=second)
        np.maximum(first, column, out=first)
    # With classes contiguous in memory, this is several times faster than argmax.
    countdown = np.arange(count, 0, -1, dtype=np.min_scalar_type(count))
    best = count - ((scores == first[:, None]) * countdown).max(axis=1).astype(np.int64)
    return best, first, second


def strangeness(familiarity: Floats) -> Floats:
    """0 for an image that is clearly of a known kind, rising to about 1 for one that is not."""
    return np.clip(1 - 3 * familiarity, 0, 2)


def calibrated(
    plain: Floats, best: Ints, margin: Floats, familiarity: Floats, terms: Floats
) -> Floats:
    """Probabilities from plain scores, with the final scores' `best` class always on top."""
    log_sharpness, bonus, slope, doubt = (COEFFICIENTS @ terms).astype(np.float32)
    logits = plain * np.exp(log_sharpness)
    rows = np.arange(len(best))
    own = logits[rows, best] + bonus + slope * margin + doubt * strangeness(familiarity)
    logits[rows, best] = -np.inf
    # Where the two scorers differ, the final one wins narrowly, or ties if its margin is nil.
    logits[rows, best] = np.maximum(own, logits.max(axis=1) + 0.1 * np.sqrt(margin))
    return softmax(logits)


def _gauges(width: int, count: int) -> Floats:
    """Fixed directions to draw samples along, so that the order of the rows changes nothing."""
    return np.random.default_rng(0).normal(0, 3, (count, width)).astype(np.float32)


def _probes(fit: Fit, core: Floats) -> tuple[Floats, Floats]:
    """A sample of the pool's other images, and each one's cosine to its closest example."""
    [gauge] = _gauges(core.shape[1], 1)
    probes = core[np.argsort(core @ gauge)[:: -(-len(core) // _PROBES)]]
    closest = (unit(probes) @ unit(fit.examples).T).max(axis=1)
    is_new = closest < 0.999
    return (probes[is_new], closest[is_new]) if is_new.sum() >= 10 else (probes, closest)


def _cross_validated(fit: Fit, probes: Floats, paired: NDArray[np.bool_]) -> float:
    """How well the other labels and the pool predict a label: about -0.5 at chance, 0.5 at best."""
    folds = np.argsort(np.lexsort((fit.examples[:, :1].sum(axis=1), fit.classes))) % _FOLDS
    right = 0
    for fold in range(_FOLDS):
        if (out := paired & (folds == fold)).any():
            rest = Fit(fit.examples[~out], fit.classes[~out], probes, rounds=2)
            right += (rest.final(fit.examples[out]).argmax(axis=1) == fit.classes[out]).sum()
    count, chance = paired.sum(), 1 / fit.count
    return float(((right / count - chance) / (1 - chance) - 0.5) * count / (count + 8))


def _agreement(fit: Fit, probes: Floats) -> float:
    """The share of the pool on which fits to two halves of the labels agree."""
    splits = int(np.clip(400 // len(fit.classes), 1, 6))
    sizes = np.bincount(fit.classes)
    starts = np.cumsum(sizes) - sizes
    # A class with one example is in both halves, where agreement would prove nothing.
    counted = sizes[fit.final(probes).argmax(axis=1)] > 1
    agreed = 0
    for keys in _gauges(probes.shape[1], splits) @ fit.examples.T:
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
