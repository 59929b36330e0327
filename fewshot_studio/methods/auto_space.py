"""The features that `auto` works on, learnt from the pool before any label.

Two things are learnt from a bounded sample of the pool, its core:

1. Near neighbours nearly always share a class, so the directions in which they differ (pose,
   light, background) say little about it. Those directions are damped: within-class covariance
   normalisation (Hatch, Kajarekar and Stolcke 2006), with neighbours standing in for classes.
2. The smoothest functions on the neighbour graph follow its clusters, whatever their shape and
   size. They become extra coordinates.

Any embedding, in the pool or not, is then placed by one matrix product and a look at its nearest
core images. Time is linear in the pool, and nothing grows with its square.
"""

import numpy as np

from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.methods.pool import unit
from fewshot_studio.progress import OnProgress, Progress, ignore_progress

CORE_SIZE = 4000
STAGE = "Studying the images"

_LINEAR_WIDTH = 192
_GRAPH_WIDTH = 32
_GRAPH_SHARE = 0.15
_GRAPH_REACH = 0.92
_LINKS = 10
_LOOK_ALIKES = 3
_SHRINKAGE = 0.45
# Wider embeddings are first cut to their leading principal components.
_WIDEST = 512
_BLOCK = 256


def nearest(
    queries: Floats, others: Floats, count: int, skip_self: bool = False
) -> tuple[Ints, Floats]:
    """For each query, the `count` rows of `others` with the largest dot product, and those."""
    found = np.empty((len(queries), count), np.int64)
    likeness = np.empty((len(queries), count), np.float32)
    for start in range(0, len(queries), _BLOCK):
        block = queries[start : start + _BLOCK] @ others.T
        rows = np.arange(len(block))
        if skip_self:
            block[rows, rows + start] = -np.inf
        # For a few neighbours, repeated argmax is several times faster than a partition.
        for place in range(count):
            found[start + rows, place] = best = block.argmax(axis=1)
            likeness[start + rows, place] = block[rows, best]
            block[rows, best] = -np.inf
    return found, likeness


class Space:
    """Maps embeddings (n, d) to features (n, `width`) of length about one."""

    def __init__(self, vectors: Floats) -> None:
        self.core_rows: Ints = np.sort(
            np.random.default_rng(0).choice(len(vectors), min(len(vectors), CORE_SIZE), False)
        )
        core = vectors[self.core_rows]
        self.mean = core.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.linear = _damp_nuisance(unit(core - self.mean))
        self.anchors = self._project(core)
        self.smooth = _smooth_functions(self.anchors)
        # A handful of images has no clusters to speak of.
        self.graph_share = _GRAPH_SHARE * len(core) ** 2 / (len(core) ** 2 + 60**2)
        self.width = self.anchors.shape[1] + self.smooth.shape[1]
        self.centre = np.zeros(self.width, np.float32)
        self.core = self.place(core)
        self.centre = self.core.mean(axis=0)
        self.core -= self.centre

    def place(self, vectors: Floats, progress: OnProgress = ignore_progress) -> Floats:
        features = np.empty((len(vectors), self.width), np.float32)
        split = self.anchors.shape[1]
        for start in range(0, len(vectors), 8 * _BLOCK):
            progress(Progress(STAGE, start, len(vectors)))
            part = slice(start, start + 8 * _BLOCK)
            linear = self._project(vectors[part])
            found, likeness = nearest(linear, self.anchors, min(4, len(self.anchors)))
            smooth = np.einsum("nk,nkw->nw", np.maximum(likeness, 0) ** 3, self.smooth[found])
            features[part, :split] = (1 - self.graph_share) ** 0.5 * linear
            features[part, split:] = self.graph_share**0.5 * unit(smooth)
            features[part] -= self.centre
        return features

    def _project(self, vectors: Floats) -> Floats:
        return unit((vectors - self.mean) @ self.linear)


def _principal(vectors: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading variances (count,) and their directions (d, count), of those that are not nil."""
    wide = len(vectors) < vectors.shape[1]
    exact = vectors.astype(np.float64)
    variances, axes = np.linalg.eigh(exact @ exact.T if wide else exact.T @ exact)
    keep = np.flatnonzero(variances > 1e-7 * max(variances[-1], 1e-9))[::-1][:count]
    axes = exact.T @ axes[:, keep] / np.sqrt(variances[keep]) if wide else axes[:, keep]
    return (variances[keep] / len(vectors)).astype(np.float32), axes.astype(np.float32)


def _damp_nuisance(core: Floats) -> Floats:
    """The linear map (d, width) that shrinks the differences between look-alikes."""
    variances, basis = _principal(core, _WIDEST)
    if len(core) <= _LOOK_ALIKES or not len(variances):
        return basis
    points = core @ basis
    mapping = np.diag((variances + 0.003) ** -0.15)
    for _ in range(2):
        mapped = unit(points @ mapping)
        found, _ = nearest(mapped, mapped, _LOOK_ALIKES, skip_self=True)
        steps = (points[:, None] - points[found]).reshape(-1, points.shape[1])
        spread, axes = np.linalg.eigh(steps.T @ steps / len(steps))
        # Few images in many dimensions give a poor estimate, which is trusted less.
        typical = max(spread.mean(), 0.01 * variances.mean())
        floor = _SHRINKAGE * (1 + min(core.shape[1], 384) / len(core)) * typical
        mapping = axes / np.sqrt(np.maximum(spread, 0) + floor)
    return basis @ mapping @ _principal(unit(points @ mapping), _LINEAR_WIDTH)[1]


def _smooth_functions(points: Floats) -> Floats:
    """The neighbour graph's leading eigenvectors, weighted as by a diffusion kernel."""
    from scipy import sparse

    count = len(points)
    links = min(_LINKS, count // 4)
    if not links:
        return np.zeros((count, 0), np.float32)
    found, likeness = nearest(points, points, links, skip_self=True)
    weights = np.maximum(likeness, 0).ravel() ** 3 + 1e-6
    graph = sparse.csr_array((weights, found.ravel(), np.arange(count + 1) * links), (count, count))
    graph = graph + graph.T
    scale = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    graph = scale @ graph @ scale
    # Block power iteration, because Lanczos misses the repeated eigenvalues of separate clusters.
    # The start depends on each image's content, not on its row.
    gauge = np.random.default_rng(0).standard_normal((points.shape[1], _GRAPH_WIDTH + 16))
    block = np.cos(2 * points @ gauge + np.arange(gauge.shape[1])).astype(np.float32)
    for _ in range(4):
        for _ in range(8):
            block = 0.25 * block + 0.75 * (graph @ block)
        block = np.linalg.qr(block)[0]
    values, mixes = np.linalg.eigh(block.T @ (graph @ block))
    values, mixes = values[::-1][:_GRAPH_WIDTH], mixes[:, ::-1][:, :_GRAPH_WIDTH]
    return unit(block @ mixes / (1 - _GRAPH_REACH * values)).astype(np.float32)
