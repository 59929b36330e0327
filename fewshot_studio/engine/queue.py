"""Chooses the images whose labels would teach the most."""

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, Ints, blocks

SHORTLIST = 1200
MOST_KNOWN = 4000
"""Cover is measured against a sample of the labels, if there are more than this."""

_RARITY, _CROWDING = 0.2, 0.6
_FOCUS, _MOST_FOCUS = 2, 8
_MANY_KNOWN = 100


def need_of(best: Ints, lead: Floats, counts_for: Floats, examples: int) -> Floats:
    """How much each image stands to gain from more labels: most in doubtful and small classes.

    `lead` is how far its `best` class is ahead. Covering the pool matters most at first, and doubt
    takes over as the classes fill with `examples`.
    """
    sizes = np.bincount(best, counts_for).astype(np.float32)
    focus = min(_FOCUS * examples / max(int(np.count_nonzero(sizes)), 1), _MOST_FOCUS)
    return np.exp(-focus * np.minimum(lead, 2)) * ((sizes + 1) ** -_RARITY)[best]


def shortlist(
    need: Floats, draws: NDArray[np.float64], size: int = SHORTLIST
) -> tuple[Ints, Floats]:
    """Up to `size` rows drawn in proportion to `need`, and how much need each one stands for.

    This is priority sampling (Duffield, Lund and Thorup 2007). `draws` are uniform on (0, 1] and
    stay the same from label to label, so the list changes only when the need does.
    """
    priority, least = need / draws, 0.0
    if np.count_nonzero(need) > size:
        least = np.partition(priority, len(need) - size - 1)[len(need) - size - 1]
    rows = np.flatnonzero(priority > least)
    rows = rows[np.argsort(draws[rows], kind="stable")]
    return rows, np.maximum(need[rows], np.float32(least))


def most_telling(candidates: Floats, need: Floats, known: Floats, count: int) -> Ints:
    """Which `count` of `candidates` (m, width) to label, given the images that are `known`.

    Dot products are likenesses from 0 to 1. An image is covered as far as a known one is like it,
    and each pick adds the most cover, weighed by `need` (MaxHerding, arXiv 2407.12212). An
    image counts for less the more need lies around it, so that a small clump soon has its turn.
    """
    gains = _cover(candidates @ candidates.T, len(known))
    need = (need / (gains @ need + 1e-30) ** _CROWDING).astype(np.float32)
    if len(known):
        closest = [(known[part] @ candidates.T).max(axis=0) for part in blocks(len(known), 1024)]
        gains -= _cover(np.max(closest, axis=0), len(known))[:, None]
        np.maximum(gains, 0, out=gains)
    worth = need @ gains
    picks = np.empty(min(count, len(candidates)), np.int64)
    for turn in range(len(picks)):
        picks[turn] = pick = worth.argmax()
        helped = np.flatnonzero(gains[:, pick])
        covered = np.minimum(gains[helped], gains[helped, pick, None])
        gains[helped] -= covered
        worth -= need[helped] @ covered
        worth[pick] = -np.inf
    return picks


def _cover(likeness: Floats, known: int) -> Floats:
    """In place. Only a close likeness covers much, and it must be closer once many are `known`."""
    np.maximum(likeness, 0, out=likeness)
    likeness *= np.square(likeness)
    return likeness if known < _MANY_KNOWN else np.square(likeness, out=likeness)
