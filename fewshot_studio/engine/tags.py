"""Learns one tag from a few yes and no examples, over the engine's features.

Ridge regression gives each image a pull towards the yeses and one towards the noes. How much each
pull means depends on how common the tag is, which five yeses and five noes do not show by their
numbers. The pool does: the yeses of a rare tag are more alike than two images at random, and its
noes are not. A tiny network weighs the two pulls by such signs. Its weights come from
`benchmarks/fit_tags.py`.
"""

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, Ints, unit

YES, NO, UNDECIDED = 1, 0, -1

READING = np.array([
    [-0.31, -0.4, 1.14, 1.01], [0.39, 0.12, 0.01, -0.22], [0.39, 0.32, -0.02, -0.18],
    [-0.06, 0.37, 0.07, 0.02], [-0.57, -1.27, -2.8, 0.9], [0.39, -0.77, -0.43, 0.5],
    [0.49, 0.1, 0.52, 0.18], [-0.56, 1.43, 0.7, 0.25], [0.08, 0.25, -0.27, 0.06],
    [0.19, 0.29, 0.89, -1.96], [-0.1, -0.2, -0.01, -0.3], [-0.17, 0.11, -0.08, -0.06],
    [-0.04, 0.16, -0.03, 0.03], [1.21, -0.66, -0.11, 0.18], [0.12, 0.16, 0.25, -0.13],
    [0.58, 0.23, 1.5, 2.58],
])  # fmt: skip
"""Takes `Lesson.signs` to four impressions of a tag."""
WEIGHTS = np.array([
    [-2.59, 7.11, -2.82], [0.68, -4.27, 0.7], [1.36, -0.64, -1.72],
    [1.71, -1.41, 0.02], [-1.11, -1.17, 1.77],
])  # fmt: skip
"""A tag's usual base log odds and weights of its two pulls, then what each impression adds."""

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
        self.centre = (wider := features[:: max(len(features) // 5000, 1)]).mean(axis=0)
        examples = features[np.concatenate([yes, no])] - self.centre
        answers = np.repeat(np.eye(2), [len(yes), len(no)], axis=0)
        inverse = np.linalg.inv(examples @ examples.T + _RIDGE * np.eye(len(examples)))
        weights = inverse @ answers
        self.pulls = (examples.T @ weights).astype(np.float32)
        """(width, 2): takes centred features to the pull of the yeses and that of the noes."""

        # The pulls that each example would have felt, had it been left out.
        held_out = answers - weights / np.diag(inverse)[:, None]
        means = answers.T @ held_out / (answers.sum(axis=0)[:, None] + 1)
        size = min(np.log1p(min(len(yes), len(no))), _MOST_SIZE)
        balance = np.clip(np.log((len(yes) + 1) / (len(no) + 1)), -_MOST_SIZE, _MOST_SIZE)
        felt = (wider - self.centre) @ self.pulls
        nearer_yes, spread = np.mean(felt[:, 0] > felt[:, 1]), felt.std(axis=0)
        leaning = np.log((nearer_yes + 0.02) / (1.02 - nearer_yes))
        skew = np.clip(np.mean(felt**3, axis=0) / (spread**3 + 1e-9), -5, 5)
        of_examples = 1, size, balance, balance * size, *means.ravel()
        of_pool = leaning, *spread, *skew, *np.mean(felt > 0.3, axis=0)
        self.signs = np.array([*of_examples, *of_pool, _tightness(unit(pool - self.centre))])
        """What shows how common the tag is, and how far likeness can be trusted."""


def probabilities(features: Floats, said: NDArray[np.int8]) -> Floats:
    """(n,): each row's probability of a yes."""
    lesson = Lesson(features, said)
    base, of_yes, of_no = WEIGHTS[0] + np.tanh(lesson.signs @ READING) @ WEIGHTS[1:]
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
