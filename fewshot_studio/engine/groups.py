"""Finds look-alike groups and near-duplicates, in time that grows about linearly."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.assistant import UNLABELLED, Assistant
from fewshot_studio.engine.forecast import NOVEL
from fewshot_studio.engine.queue import most_telling, shortlist
from fewshot_studio.methods.auto_space import nearest
from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.methods.pool import Pool, unit

SMALLEST_GROUP, LARGEST_GROUP = 4, 48
DUPLICATE = 0.92
"""The cosine between centred embeddings from which two images count as near-duplicates."""

_HEART = 10
_CLOSE = 0.6
_LEAST_LIKENESS = 0.35
_SAME_CENTRE = 0.55
_CONSIDERED = 20_000
_LEAF = 1500


def look_alikes(
    assistant: Assistant, count: int, novel: bool = False, without: Ints | None = None
) -> list[Ints]:
    """Up to `count` disjoint groups of unlabelled rows, each with its most typical row first.

    With `novel`, only rows that are unlike every class take part. Rows `without` never do.
    """
    wanted = assistant.labels == UNLABELLED
    if without is not None:
        wanted[without] = False
    if novel:
        wanted &= assistant.forecast().novelty > NOVEL
    if wanted.sum() < SMALLEST_GROUP or count <= 0:
        return []
    rows, _ = shortlist(wanted.astype(np.float32), assistant.luck, _CONSIDERED)
    features = unit(assistant.features[rows])
    few, need = shortlist(np.ones(len(rows), np.float32), assistant.luck[rows])
    known = assistant.features[assistant.examples]
    centres = features[few[most_telling(features[few], need, known, count)]]
    for _ in range(2):
        centres = unit(features[_hearts(centres, features)[0]].mean(axis=1))
    for _ in range(2):
        centres = unit(_members(centres, features).astype(np.float32) @ features + 1e-3 * centres)
    groups = []
    for centre, belongs in zip(centres, _members(centres, features), strict=True):
        if len(members := np.flatnonzero(belongs)) >= SMALLEST_GROUP:
            groups.append(rows[members[np.argsort(-features[members] @ centre)[:LARGEST_GROUP]]])
    return groups


def _hearts(centres: Floats, features: Floats) -> tuple[Ints, Floats]:
    return nearest(centres, features, min(_HEART, len(features) // 2))


def _members(centres: Floats, features: Floats) -> NDArray[np.bool_]:
    """(centres, rows): a row joins its nearest centre, if it is nearly as close as the closest."""
    likeness = centres @ features.T
    # Centres that drifted onto an earlier one would only split its group.
    likeness[np.triu(centres @ centres.T > _SAME_CENTRE, 1).any(axis=0)] = -1
    bar = np.maximum(_CLOSE * _hearts(centres, features)[1].mean(axis=1), _LEAST_LIKENESS)
    owns = likeness.argmax(axis=0) == np.arange(len(centres))[:, None]
    return owns & (likeness >= bar[:, None])


def near_duplicates(pool: Pool) -> list[Ints]:
    """Stacks of rows, the largest first. Every row is a near-duplicate of its stack's first.

    Large pools are compared only within the leaves of a few random trees, so a pair can be missed.
    """
    count = len(pool.vectors)
    leader = np.arange(count)
    rng = np.random.default_rng(0)
    for _ in range(1 if count <= _LEAF else 4):
        gauges = rng.standard_normal((pool.vectors.shape[1], count.bit_length()), np.float32)
        for leaf in _leaves(np.flatnonzero(leader == np.arange(count)), pool.vectors @ gauges):
            _stack(np.sort(leaf), pool, leader)
        # A stack that joins another is checked again, so that no chain of small steps forms.
        moved = np.flatnonzero(leader != leader[leader])
        heads = leader[leader[moved]]
        pairs = pool.normalise(pool.vectors[moved]) * pool.normalise(pool.vectors[heads])
        leader[moved] = np.where(pairs.sum(axis=1) >= DUPLICATE, heads, moved)
    stacked = np.flatnonzero(np.bincount(leader)[leader] > 1)
    stacked = stacked[np.argsort(leader[stacked], kind="stable")]
    stacks = np.split(stacked, np.flatnonzero(np.diff(leader[stacked])) + 1)
    return sorted((stack for stack in stacks if len(stack)), key=len, reverse=True)


def _leaves(rows: Ints, keys: Floats, depth: int = 0) -> Iterator[Ints]:
    if len(rows) <= _LEAF:
        yield rows
        return
    for half in np.array_split(rows[np.argsort(keys[rows, depth], kind="stable")], 2):
        yield from _leaves(half, keys, depth + 1)


def _stack(rows: Ints, pool: Pool, leader: Ints) -> None:
    """Point each of `rows` at the first of them that it nearly duplicates."""
    vectors = pool.normalise(pool.vectors[rows])
    alike = vectors @ vectors.T >= DUPLICATE
    np.fill_diagonal(alike, False)
    free = np.ones(len(rows), bool)
    for first in np.flatnonzero(alike.any(axis=1)):
        if free[first]:
            joining = alike[first] & free
            leader[rows[joining]] = rows[first]
            free[joining] = free[first] = False
