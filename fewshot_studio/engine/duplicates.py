"""Finds near-duplicates among embeddings, in time that grows about linearly.

Large sets are compared only within the leaves of a few random trees, so a pair can be missed.
"""

from collections.abc import Iterator

import numpy as np

from fewshot_studio.engine.arrays import Flags, Floats, Ints, blocks, reined_in, sums_by
from fewshot_studio.progress import OnProgress, Progress, ignore_progress

_NEAR = 0.08
"""Near-duplicates' squared distance is at most this share of that between two unrelated images."""
_NEAR_IN_CLASS = 0.1
_LEAF = 1200
_TREES = 4
_SAMPLE = 500


def reach_of(vectors: Floats, classes: Ints | None = None) -> float:
    """The squared distance within which two of `vectors` are near-duplicates.

    It is scaled by the distance between distinct images, however many repeats there are. With
    `classes`, it shrinks where whole classes look alike, so that a class is not taken for a burst.
    """
    sample = vectors[:: -(-len(vectors) // _SAMPLE)]
    apart = _squared_distances(sample)
    reach = _NEAR * float(np.square(apart).sum() / max(apart.sum(), 1e-30))
    for _ in range(2):
        weights = 1 / (apart <= reach).sum(axis=1)
        pairs = max(weights.sum() ** 2 - weights.sum(), 1)
        reach = _NEAR * float(weights @ apart @ weights / pairs)
    if classes is not None:
        numbers, sizes = np.unique(classes, return_inverse=True, return_counts=True)[1:]
        if (sizes > 1).any():
            centred = vectors - (sums_by(numbers, vectors, len(sizes)) / sizes[:, None])[numbers]
            scatter = np.bincount(numbers, np.einsum("nd,nd->n", centred, centred))
            usual = np.median(2 * scatter[sizes > 1] / (sizes[sizes > 1] - 1))
            reach = min(reach, max(_NEAR_IN_CLASS * float(usual), 1e-3 * reach))
    return reach


def stack_leaders(vectors: Floats, reach: float) -> Ints:
    """For each row, the first row of its stack. Every row is within `reach` of that one."""
    rows = np.arange(len(vectors))
    leader = rows.copy()
    for tree in _trees(len(vectors)):
        for leaf in _leaves(vectors, rows[leader == rows], tree):
            alike = _alike(vectors[leaf], reach)
            free = np.ones(len(leaf), bool)
            for first in np.flatnonzero(alike.sum(axis=1) > 1):
                if free[first]:
                    leader[leaf[alike[first] & free]] = leaf[first]
                    free &= ~alike[first]
        # A stack that joins another is checked again, so that no chain of small steps forms.
        moved = np.flatnonzero(leader != leader[leader])
        heads = leader[leader[moved]]
        apart = np.square(vectors[moved] - vectors[heads]).sum(axis=1)
        leader[moved] = np.where(apart <= reach, heads, moved)
    return leader


def families(*keys: Ints) -> Ints:
    """A number for each image, shared by all that any key links. A negative key links nothing."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, own = len(keys[0]), np.arange(len(keys[0]))
    firsts = []
    for key in keys:
        _, first, places = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(np.where(key < 0, own, first[places]))
    ends = np.tile(own, len(keys)), np.concatenate(firsts)
    return connected_components(coo_array((np.ones(len(ends[0])), ends), (count, count)))[1]


def chains(vectors: Floats, reach: float, progress: OnProgress = ignore_progress) -> Ints:
    """A number for each row, shared by all rows that steps between near-duplicates connect."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, trees = np.arange(len(vectors)), _trees(len(vectors))
    links, done = [np.stack([rows, rows])], 0
    for tree in trees:
        for leaf in _leaves(vectors, rows, tree):
            progress(Progress("Finding near-duplicates", done, len(trees) * len(rows)))
            done += len(leaf)
            _, joined = connected_components(coo_array(_alike(vectors[leaf], reach)), False)
            links.append(np.stack([leaf, leaf[np.unique(joined, return_index=True)[1][joined]]]))
    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)))
    return np.asarray(connected_components(graph, False)[1], np.int64)


def has_twin(vectors: Floats, classes: Ints, asked: Flags, among: Flags) -> Flags:
    """The few `asked` rows that have a near-duplicate of their own class `among` others.

    Keeping each stack on one side of a test does not rule that out, as two stacks may touch.
    """
    from scipy.spatial.distance import cdist

    found, reach = np.zeros(len(vectors), bool), reach_of(vectors, classes)
    for each in np.unique(classes[asked]):
        own, others = (vectors[side & (classes == each)] for side in (asked, among))
        apart = cdist(own, others, "sqeuclidean")
        found[asked & (classes == each)] = (apart <= reach).any(axis=1)
    return found


def near_duplicates(vectors: Floats) -> list[Ints]:
    """Stacks of two or more rows, the largest first."""
    if not len(vectors):
        return []
    leader = stack_leaders(vectors, reach_of(vectors))
    stacked = np.flatnonzero(np.bincount(leader)[leader] > 1)
    stacked = stacked[np.argsort(leader[stacked], kind="stable")]
    stacks = np.split(stacked, np.flatnonzero(np.diff(leader[stacked])) + 1)
    return sorted((stack for stack in stacks if len(stack)), key=len, reverse=True)


def _squared_distances(vectors: Floats) -> Floats:
    vectors = reined_in(vectors)
    centred = vectors - vectors.mean(axis=0)
    apart = centred @ centred.T
    lengths = apart.diagonal().copy()
    apart *= -2
    apart += lengths
    apart += lengths[:, None]
    return np.maximum(apart, 0, out=apart)


def _alike(vectors: Floats, reach: float) -> Flags:
    return _squared_distances(vectors) <= reach


def _trees(count: int) -> list[np.random.Generator]:
    return [np.random.default_rng(seed) for seed in range(1 if count <= _LEAF else _TREES)]


def _leaves(vectors: Floats, rows: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """Halves `rows` again and again, each time along the line between two of them."""
    if len(rows) <= _LEAF:
        yield np.sort(rows)
        return
    first, second = vectors[random.choice(rows, 2, replace=False)]
    along = [vectors[rows[part]] @ (first - second) for part in blocks(len(rows), _LEAF)]
    for half in np.array_split(rows[np.argsort(np.concatenate(along), kind="stable")], 2):
        yield from _leaves(vectors, half, random)
