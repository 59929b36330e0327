"""How much the other labels speak against each imported one."""

import numpy as np

from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.methods.pool import unit

_WIDEST = 1024
_BLOCK = 4096


def doubts(vectors: Floats, classes: Ints) -> tuple[Floats, Ints]:
    """For examples (n, d) of `classes` (n,): each one's doubt, and its likeliest other class.

    A label must not vouch for itself, so each is judged by a ridge regression fitted to all the
    others; the leave-one-out identity gives those n fits for the price of one. The doubt is the
    other class's score less the given one's, so above zero the other class is the likelier.
    """
    names, numbers = np.unique(classes, return_inverse=True)
    if len(names) < 2:
        return np.zeros(len(classes), np.float32), classes
    points = vectors - vectors.mean(axis=0)
    if points.shape[1] > _WIDEST:
        points = points @ np.random.default_rng(0).standard_normal((points.shape[1], _WIDEST), "f4")
    inputs = np.column_stack([unit(points), np.ones(len(points), np.float32)])
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(inputs), _BLOCK)]
    gram, sums = np.eye(inputs.shape[1]), np.zeros((len(names), inputs.shape[1]))
    for block in blocks:
        gram += inputs[block].T @ inputs[block]
        np.add.at(sums, numbers[block], inputs[block])
    inverse = np.linalg.inv(gram)
    weights = inverse @ sums.T
    doubt, rival = np.empty(len(inputs), np.float32), np.empty(len(inputs), np.int64)
    for block in blocks:
        part, given = inputs[block], numbers[block]
        rows = np.arange(len(part))
        leverage = np.einsum("nd,nd->n", part @ inverse, part)
        scores = part @ weights
        own = scores[rows, given] - leverage
        scores[rows, given] = -np.inf
        rival[block] = names[scores.argmax(axis=1)]
        doubt[block] = (scores.max(axis=1) - own) / (1 - leverage)
    return doubt, rival
