"""Chooses the images whose labels would teach the most."""

import numpy as np

from fewshot_studio.methods.auto_fit import NOISE
from fewshot_studio.methods.base import Floats, Ints

SHORTLIST = 1024

# A constant feature, so that the model is also unsure how common each class is.
_CONSTANT = 0.4


def shortlist(need: Floats, luck: Floats, size: int = SHORTLIST) -> tuple[Ints, Floats]:
    """Up to `size` rows drawn in proportion to `need`, and how much need each one stands for.

    This is priority sampling (Duffield, Lund and Thorup 2007). `luck` is uniform on (0, 1] and
    stays the same from label to label, so the list changes only when the need does.
    """
    if np.count_nonzero(need) <= size:
        rows = np.flatnonzero(need)
        return rows, need[rows]
    priority = need / luck
    top = np.argpartition(-priority, size)
    rows = np.sort(top[:size])
    return rows, np.maximum(need[rows], priority[top[size]])


def crowding(features: Floats, stands_for: Floats) -> Floats:
    """About how many images are like each row, if each row `stands_for` that many of the pool."""
    alike = features @ features.T
    return _cubed_times(np.maximum(alike, 0, out=alike), stands_for) + 0.01


def most_telling(candidates: Floats, need: Floats, known: Floats, count: int) -> Ints:
    """Which `count` of `candidates` (m, width) to label, given the features that are `known`.

    Seen as a Gaussian process, the classifier has a covariance between images that the known
    labels leave unexplained. Each pick is the candidate most tied to the others in that way, by
    their `need`. It then counts as known, so the next pick lies elsewhere. Covariances are cubed,
    which prefers the heart of one tight group to a faint likeness to everything.
    """
    if not len(candidates):
        return np.zeros(0, np.int64)
    candidates, known = (
        np.pad(each, ((0, 0), (0, 1)), constant_values=_CONSTANT) for each in (candidates, known)
    )
    spread = np.linalg.inv(known.T @ known / NOISE + np.eye(known.shape[1], dtype=np.float32))
    ties = (candidates @ spread) @ candidates.T
    # After many labels little is unexplained, and one pick would no longer deter its look-alikes.
    ties *= max(1, 0.5 / ties.diagonal().mean())
    picks: list[int] = []
    for _ in range(min(count, len(candidates))):
        doubt = ties.diagonal() + NOISE
        worth = _cubed_times(ties, need) / doubt
        worth[picks] = -1
        picks.append(pick := int(worth.argmax()))
        learnt = ties[pick] / np.sqrt(doubt[pick])
        for block in _blocks(len(ties)):
            ties[block] -= learnt[block, None] * learnt
    return np.array(picks, np.int64)


def _blocks(count: int) -> list[slice]:
    """Rows few enough to stay in the processor's cache from one operation to the next."""
    return [slice(start, start + 64) for start in range(0, count, 64)]


def _cubed_times(matrix: Floats, vector: Floats) -> Floats:
    """|matrix|³ @ vector."""
    product = np.empty(len(matrix), np.float32)
    for block in _blocks(len(matrix)):
        cubed = np.abs(matrix[block])
        cubed *= cubed * cubed
        product[block] = cubed @ vector
    return product
