"""Learns one tag from a few yes and no examples, over the engine's features.

Kernel ridge regression gives each image a pull towards the yeses and one towards the noes. How much
each pull means depends on how common the tag is, which five yeses and five noes do not show by
their numbers. The pool does: the yeses of a rare tag are more alike than two images at random, and
its noes are not. A small logistic model joins the two pulls with that estimate. Its weights come
from `benchmarks/fit_tags.py`.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, Ints

YES, NO, UNDECIDED = 1, 0, -1

SHARE_WEIGHTS = np.array([-1.56, 0.363, -0.046, -2.407, 0.021, -5.634, 1.694, 0.145])
"""Give the log odds of a yes in the pool, from `Lesson.signs`."""
WEIGHTS = np.array(
    [
        [0.282, 1.186, -0.41, -1.853, 0.369],
        [2.597, -0.538, 0.87, 1.482, -0.062],
        [-3.374, -1.149, -0.177, -0.347, -0.13],
    ]
)
"""Give an image's log odds: (1, pull of yes, pull of no) by `Lesson.context`."""

_SHARPNESS, _RIDGE = 2.0, 0.7
_MOST_EXAMPLES = 600  # Of each answer.
_POOL_SAMPLE = 1000
_SCORES_AT_ONCE = 4_000_000


class Lesson:
    """What a tag's examples say. `features` (n, width) have unit length; `said` is (n,)."""

    def __init__(self, features: Floats, said: NDArray[np.int8]) -> None:
        yes, no = (_spread(np.flatnonzero(said == answer), _MOST_EXAMPLES) for answer in (YES, NO))
        self._examples = features[np.concatenate([yes, no])]
        answers = np.repeat(np.eye(2, dtype=np.float32), [len(yes), len(no)], axis=0)
        pool = features[_spread(np.arange(len(features)), _POOL_SAMPLE)]
        to_pool = _kernel(pool, self._examples)
        # The kernel is centred on the pool, so an image like no example gets the tag's base rate.
        self._typical = to_pool.mean(axis=0)
        overall = float(_kernel(pool[::4], pool).mean())
        gram = _kernel(self._examples, self._examples)
        gram += overall - self._typical - self._typical[:, None]
        inverse = np.linalg.inv(gram + _RIDGE * np.eye(len(gram)))
        self._weights = (inverse @ answers).astype(np.float32)
        pulls = (to_pool - self._typical) @ self._weights

        # How well the others would have placed each example, had it been left out.
        held_out = answers - self._weights / np.diag(inverse)[:, None]
        counts = answers.sum(axis=0)
        means = answers.T @ held_out / (counts[:, None] + 1)
        self._agreement = float(means[0, 0] - means[0, 1] + means[1, 1] - means[1, 0])
        self._size = float(np.log1p(counts.min()))
        balance = np.log((counts[0] + 1) / (counts[1] + 1))
        nearer_yes = (pulls[:, 0] > pulls[:, 1]).mean()
        self.signs = np.array(
            [
                1,
                balance,
                balance * self._size,
                *means.ravel(),
                np.log((nearer_yes + 0.02) / (1.02 - nearer_yes)),
            ]
        )

    def context(self, share_weights: NDArray[np.float64]) -> NDArray[np.float64]:
        odds = float(np.clip(self.signs @ share_weights, -3.5, 3.5))
        return np.array([1, odds, odds**2 / 4, self._agreement, self._size])

    def pulls(self, features: Floats) -> Iterator[Floats]:
        """Blocks of (rows, 3): one, the pull of the yeses and the pull of the noes."""
        step = max(_SCORES_AT_ONCE // max(len(self._examples), 1), 1)
        for start in range(0, len(features), step):
            block = _kernel(features[start : start + step], self._examples) - self._typical
            yield np.insert(block @ self._weights, 0, 1, axis=1)


def probabilities(features: Floats, said: NDArray[np.int8]) -> Floats:
    """(n,): each row's probability of a yes."""
    lesson = Lesson(features, said)
    weights = WEIGHTS @ lesson.context(SHARE_WEIGHTS)
    odds = np.concatenate([block @ weights for block in lesson.pulls(features)])
    return (0.5 + 0.5 * np.tanh(odds / 2)).astype(np.float32)


def queue(
    features: Floats, said: NDArray[np.int8], chances: Floats, rows: Ints, count: int
) -> Ints:
    """Those of `rows` to ask about: doubtful ones, unlike the examples and each other."""
    rows = np.random.default_rng(0).permutation(rows)  # With no example yet, all are equal.
    worth = chances[rows] * (1 - chances[rows])
    best = np.argsort(-worth, kind="stable")[: max(20 * count, 500)]
    rows, worth = rows[best], worth[best]
    known = features[_spread(np.flatnonzero(said != UNDECIDED), 2 * _MOST_EXAMPLES)]
    covered = _kernel(features[rows], known).max(axis=1, initial=0)
    chosen = []
    for _ in range(min(count, len(rows))):
        chosen.append(place := int((worth * (1.1 - covered)).argmax()))
        covered = np.maximum(covered, _kernel(features[rows], features[rows[[place]]])[:, 0])
        worth[place] = -1
    return rows[chosen]


def _kernel(rows: Floats, others: Floats) -> Floats:
    return np.exp(_SHARPNESS * (rows @ others.T - 1))


def _spread(rows: Ints, most: int) -> Ints:
    """At most so many, always the same ones."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
