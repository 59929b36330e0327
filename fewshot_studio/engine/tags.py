"""Learns one tag from a few yes and no examples, over the engine's features.

Ridge regression gives each image a pull towards the yeses and one towards the noes. How much each
pull means depends on how common the tag is, which five yeses and five noes do not show by their
numbers. The pool does: the yeses of a rare tag are more alike than two images at random, and its
noes are not. A small logistic model joins the two pulls with that estimate, and with how far
likeness can be trusted. Its weights come from `benchmarks/fit_tags.py`.
"""

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, Ints, unit

YES, NO, UNDECIDED = 1, 0, -1

SHARE_WEIGHTS = np.array([-1.194, 0.241, 0.258, -1.25, -1.95, -0.25, 1.224, 0.018])
"""Give the log odds of a yes in the pool, from `Lesson.signs`."""
WEIGHTS = np.array(
    [
        [0.623, 1.861, 0.33, -1.126, 0.337, -1.185, -1.014],
        [2.31, -0.087, 1.885, 0.717, -0.146, -4.469, -0.182],
        [-2.586, -1.002, -0.152, -0.199, -0.264, 3.512, 0.582],
    ]
)
"""Give an image's log odds: (1, pull of yes, pull of no) by `Lesson.context`."""

_RIDGE = 0.4
_MOST_EXAMPLES = 1000
_POOL_SAMPLE, _NEIGHBOURS = 400, 5
_LEAST_PULL = 0.5
_MOST_SIZE = 3.5  # The weights were fitted on up to about thirty examples of each answer.


class Lesson:
    """What a tag's examples say, from `features` (n, width) and `said` (n,)."""

    def __init__(self, features: Floats, said: NDArray[np.int8]) -> None:
        yes, no = (_spread(np.flatnonzero(said == answer), _MOST_EXAMPLES) for answer in (YES, NO))
        pool = features[_spread(np.arange(len(features)), _POOL_SAMPLE)]
        # Centred on the pool, an image like no example gets the tag's base rate.
        self.centre = features[:: max(len(features) // 5000, 1)].mean(axis=0)
        examples = features[np.concatenate([yes, no])] - self.centre
        answers = np.repeat(np.eye(2), [len(yes), len(no)], axis=0)
        inverse = np.linalg.inv(examples @ examples.T + _RIDGE * np.eye(len(examples)))
        weights = inverse @ answers
        self.pulls = (examples.T @ weights).astype(np.float32)
        """(width, 2): takes centred features to the pull of the yeses and that of the noes."""

        # The pulls that each example would have felt, had it been left out.
        held_out = answers - weights / np.diag(inverse)[:, None]
        means = answers.T @ held_out / (answers.sum(axis=0)[:, None] + 1)
        self._agreement = 2 * np.trace(means) - means.sum()
        self._size = min(np.log1p(min(len(yes), len(no))), _MOST_SIZE)
        self._tightness = _tightness(unit(pool - self.centre))
        balance = np.log((len(yes) + 1) / (len(no) + 1))
        nearer_yes = ((pool - self.centre) @ self.pulls @ [1, -1] > 0).mean()
        leaning = np.log((nearer_yes + 0.02) / (1.02 - nearer_yes))
        self.signs = np.array([1, balance, balance * self._size, *means.ravel(), leaning])

    def context(self, share_weights: NDArray[np.float64]) -> NDArray[np.float64]:
        odds, tightness = np.clip(self.signs @ share_weights, -3.5, 3.5), self._tightness
        return np.array(
            [1, odds, odds**2 / 4, self._agreement, self._size, tightness, tightness * odds]
        )


def probabilities(features: Floats, said: NDArray[np.int8]) -> Floats:
    """(n,): each row's probability of a yes."""
    lesson = Lesson(features, said)
    base, of_yes, of_no = WEIGHTS @ lesson.context(SHARE_WEIGHTS)
    # However odd the examples, likeness to a yes never counts against a tag.
    direction = lesson.pulls @ np.array([max(of_yes, _LEAST_PULL), min(of_no, -_LEAST_PULL)], "f4")
    odds = features @ direction + np.float32(base - lesson.centre @ direction)
    return 0.5 + 0.5 * np.tanh(odds / 2)


def queue(
    features: Floats, said: NDArray[np.int8], chances: Floats, rows: Ints, count: int
) -> Ints:
    """Those of `rows` to ask about: doubtful ones, unlike the examples and each other."""
    rows = np.random.default_rng(0).permutation(rows)  # With no example yet, all are equal.
    worth = chances[rows] * (1 - chances[rows]) + 1e-6
    best = np.argsort(-worth, kind="stable")[: max(20 * count, 500)]
    rows, worth, points = rows[best], worth[best], unit(features[rows[best]])
    known = unit(features[_spread(np.flatnonzero(said != UNDECIDED), 2 * _MOST_EXAMPLES)])
    covered = (points @ known.T).max(axis=1, initial=0)
    chosen = []
    for _ in range(min(count, len(rows))):
        chosen.append(place := int((worth * (1.1 - covered)).argmax()))
        covered, worth[place] = np.maximum(covered, points @ points[place]), -1
    return rows[chosen]


def _tightness(points: Floats) -> float:
    """How close images lie to their neighbours, less what is usual."""
    likeness = np.sort(points @ points.T, axis=1)[:, -_NEIGHBOURS - 1 : -1]
    return float(np.clip(likeness.mean() if likeness.size else 0, 0.4, 0.95) - 0.8)


def _spread(rows: Ints, most: int) -> Ints:
    """At most so many, always the same ones."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
