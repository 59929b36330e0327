"""Find near-duplicates among embeddings, so that a split can keep them together."""

from collections.abc import Iterator

import numpy as np

from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.methods.pool import unit
from fewshot_studio.progress import OnProgress, Progress

LIKENESS = 0.9
"""The cosine, after centring, from which two images are near-duplicates."""

_LEAF = 4096
_TREES = 4
_BLOCK = 512


def near_duplicates(vectors: Floats, classes: Ints, progress: OnProgress) -> Ints:
    """A number for each of `vectors` (n, d), shared by chains of near-duplicates.

    Every pair is compared up to 4,096 images. Beyond that, only pairs that a random tree leaves
    together are, which keeps the time near linear and can miss a few.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(vectors)
    points = unit(vectors - vectors.mean(axis=0))
    threshold = _threshold(points, classes)
    trees = 1 if count <= _LEAF else _TREES
    links, done = [np.tile(np.arange(count), (2, 1))], 0
    for tree in range(trees):
        for leaf in _leaves(points, np.arange(count), np.random.default_rng(tree)):
            progress(Progress("Finding near-duplicates", done, trees * count))
            done += len(leaf)
            members = points[leaf]
            blocks = range(0, len(leaf), _BLOCK)
            alike = np.vstack([members[n : n + _BLOCK] @ members.T >= threshold for n in blocks])
            _, chains = connected_components(coo_array(alike), directed=False)
            firsts = np.unique(chains, return_index=True)[1]
            links.append(np.stack([leaf, leaf[firsts[chains]]]))
    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _threshold(points: Floats, classes: Ints) -> float:
    """Where a whole class looks alike, a duplicate lies within half its usual distance."""
    sums = np.zeros((classes.max() + 1, points.shape[1]))
    np.add.at(sums, classes, points)
    sizes = np.bincount(classes)
    pairs = (sizes * (sizes - 1)).sum()
    usual = ((sums**2).sum() - len(points)) / pairs if pairs else 0
    return float(min(max(LIKENESS, 1 - (1 - usual) / 4), 0.9999))


def _leaves(points: Floats, rows: Ints, random: np.random.Generator) -> Iterator[Ints]:
    if len(rows) <= _LEAF:
        yield rows
        return
    first, second = points[random.choice(rows, 2, replace=False)]
    parts = np.array_split(rows, len(rows) // _LEAF)
    order = np.argsort(np.concatenate([points[part] @ (first - second) for part in parts]))
    for half in np.array_split(rows[order], 2):
        yield from _leaves(points, half, random)
