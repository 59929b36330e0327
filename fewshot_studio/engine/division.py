"""Proposes how to divide a class in two or more, by k-means on the engine's features."""

import numpy as np

from fewshot_studio.engine.arrays import Floats, Ints, unit

_SAMPLE, _STARTS, _ROUNDS = 3000, 10, 15


def divide(features: Floats, parts: int) -> list[Ints]:
    """The rows of each part, the largest part first, and in each the most typical row first."""
    rng = np.random.default_rng(0)
    # What the whole class shares says nothing of its parts.
    points = unit(features - features.mean(axis=0))
    sample = points[rng.permutation(len(points))[:_SAMPLE]]
    tries = [_centres(sample, parts, rng) for _ in range(_STARTS)]
    likeness = points @ max(tries, key=lambda centres: (sample @ centres.T).max(axis=1).sum()).T
    order = np.argsort(-likeness.max(axis=1), kind="stable")
    found = [order[likeness.argmax(axis=1)[order] == part] for part in range(parts)]
    return sorted((rows for rows in found if len(rows)), key=len, reverse=True)


def _centres(points: Floats, parts: int, rng: np.random.Generator) -> Floats:
    centres = points[rng.choice(len(points), parts, replace=False)]
    for _ in range(_ROUNDS):
        members = (points @ centres.T).argmax(axis=1) == np.arange(parts)[:, None]
        centres = unit(members.astype(np.float32) @ points + 1e-3 * centres)
    return centres
