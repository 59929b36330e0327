"""Embeddings as points in a plane. A layout is learnt from a sample, and places the rest."""

from typing import Protocol

import numpy as np

from fewshot_studio.engine.arrays import Floats, nearest, softmax, unit
from fewshot_studio.engine.plan import Plan
from fewshot_studio.engine.space import Space

SAMPLE_SIZE = 3000
FEWEST_FOR_NEIGHBOURS = 10

_NEIGHBOURS = 8
_SOFTNESS = 0.05


class Layout(Protocol):
    points: Floats
    """(n, 2): where the sample lies, within about 1 of the origin."""

    def place(self, vectors: Floats) -> Floats:
        """Other embeddings (m, d) to points (m, 2)."""


class Principal:
    """The two directions in which centred, normalised embeddings vary most."""

    def __init__(self, sample: Floats) -> None:
        self._mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        prepared = unit(sample - self._mean)
        self._axes = principal_axes(prepared)
        self._axes /= max(np.abs(prepared @ self._axes).max(), 1e-6)
        self.points = prepared @ self._axes

    def place(self, vectors: Floats) -> Floats:
        return unit(vectors - self._mean) @ self._axes


class Neighbours:
    """t-SNE of the engine's features. Any other image goes among its nearest in the sample.

    With `points`, the sample stays where an earlier layout put it.
    """

    def __init__(self, sample: Floats, points: Floats | None = None) -> None:
        self._space = Space.learn(sample, Plan())
        self._anchors = unit(self._space.place(sample)[0])
        self.points = _t_sne(self._anchors) if points is None else points

    def place(self, vectors: Floats) -> Floats:
        features = unit(self._space.place(vectors)[0])
        found, likeness = nearest(features, self._anchors, min(_NEIGHBOURS, len(self._anchors)))
        around = self.points[found]
        spacing = len(self.points) ** -0.5
        # Neighbours in a far cluster must not drag the image into the empty space between.
        apart = np.square(around - around[:, :1]).sum(axis=2) / (5 * spacing) ** 2
        points = np.einsum("mk,mkc->mc", softmax(likeness / _SOFTNESS - apart), around)
        # A nudge that depends on content alone keeps many images from piling on one anchor.
        gauge = np.random.default_rng(0).standard_normal((features.shape[1], 2), np.float32)
        return points + 0.5 * spacing * (features - self._anchors[found[:, 0]]) @ gauge


def principal_axes(vectors: Floats) -> Floats:
    """(d, 2) by power iteration, with signs that a few more rows do not flip."""
    axes = np.random.default_rng(0).standard_normal((vectors.shape[1], 12), np.float32)
    for _ in range(6):
        axes = np.linalg.qr(vectors.T @ (vectors @ axes))[0]
    projected = vectors @ axes
    axes = axes @ np.linalg.eigh(projected.T @ projected)[1][:, :-3:-1]
    axes *= np.where(((vectors @ axes) ** 3).sum(axis=0) < 0, -1, 1).astype(np.float32)
    return np.pad(axes, ((0, 0), (0, 2 - axes.shape[1])))


def _t_sne(features: Floats) -> Floats:
    start = Principal(features).points if features.shape[1] else np.zeros((len(features), 2), "f4")
    if len(features) < FEWEST_FOR_NEIGHBOURS or not np.ptp(start):
        return start
    from sklearn.manifold import TSNE

    perplexity = min(30, (len(features) - 1) / 3)
    points = TSNE(perplexity=perplexity, max_iter=500, init=1e-4 * start).fit_transform(features)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return points / np.abs(points).max()
