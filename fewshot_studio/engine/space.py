"""The features that the engine works on, learnt from a sample of the pool before any label.

1. Repeated frames are set aside, so that each picture counts once. The rest are the anchors.
2. Near neighbours nearly always share a class, so the directions in which they differ (pose,
   light, background) say little about it. Those directions are damped: within-class covariance
   normalisation (Hatch, Kajarekar and Stolcke 2006), with neighbours standing in for classes.
3. Each image is drawn towards its nearest anchors, which were drawn towards theirs.
4. The result is mapped so that dot products approximate an exponential kernel (the Nyström
   method). A linear classifier can then follow a class that has several looks.
5. A few plain features follow: the image's leading components after step 2, made small.

Any embedding, in the sample or not, is placed by itself, in the same few steps.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fewshot_studio.engine.arrays import (
    Floats,
    Ints,
    blocks,
    nearest,
    principal,
    ranks_within,
    reined_in,
    unit,
)
from fewshot_studio.engine.duplicates import reach_of, stack_leaders
from fewshot_studio.engine.plan import Plan, links_for

if TYPE_CHECKING:
    from scipy import sparse

PULL = 0.6
"""The neighbours' share of the result."""
PLAIN_SCALE = 0.3

_STEPS = 4
_SLACK = 0.1
_NEAR_OF_FAR, _NEAR_OF_USUAL = 0.6, 1.4
_LOOK_ALIKES = 3
_SHRINKAGE, _SPARSENESS = 0.1, 2
_WIDEST = 512
_LANDMARKS = 1024
_FIRST_SAMPLE = 2000


@dataclass(frozen=True)
class Space:
    """Maps embeddings (n, d) to features (n, width) of length about one, centred on the pool."""

    mean: Floats
    radius: float
    """Nearly all the images lie within this distance of the mean."""
    nearness: float
    """Within this distance of the mean, an embedding's direction from it is mostly noise."""
    is_cored: bool
    """Whether most images lie that near, as when one class fills most of the pool."""
    basis: Floats
    """(d + 1, b): the directions in which the sample varies."""
    damping: Floats
    """(b, l)."""
    anchor_rows: Ints
    """(a,): the sample's distinct images."""
    anchors: Floats
    """(a, l), of unit length."""
    smoothed: Floats
    """(a, l): each anchor, drawn towards its neighbours."""
    repeat_bars: Floats
    """(a,): the cosine from which an image repeats each anchor."""
    landmarks: Floats
    """(m, l): the points at which the kernel is taken."""
    mixing: Floats
    """(m, width less `plain`)."""
    plain: int
    """How many of the features, at their end, are plain."""
    centre: Floats
    links: int
    slack: float
    """An image whose links weigh as little as this is drawn in only half as far."""

    @classmethod
    def learn(cls, sample: Floats, plan: Plan) -> "Space":
        """From `sample` (n, d), of which any first part stands for the whole."""
        sample = reined_in(sample)
        leader = stack_leaders(sample, reach_of(sample))
        is_anchor = leader == np.arange(len(sample))
        links = min(plan.links, links_for(int(is_anchor.sum()), 1))
        # A tight class can pass for a few stacks, and must not lose its place in the mean.
        counted = sample[ranks_within(leader) < _LOOK_ALIKES]
        mean = counted.mean(axis=0, dtype=np.float64).astype(np.float32)
        # Repeats count once together. They stay, as what parts them may be a small animal.
        scale = np.bincount(leader)[leader, None].astype(np.float32) ** -0.5
        # A class that fills most of the pool lies around its mean, and the rest far out.
        usual, far = np.quantile(np.linalg.norm(sample[is_anchor] - mean, axis=1), [0.5, 0.98])
        nearness = float(min(_NEAR_OF_FAR * far, _NEAR_OF_USUAL * usual))
        directions = _directions(sample, mean, nearness)
        variances, basis = principal(scale * directions, _WIDEST)
        points = directions @ basis
        damping = _damping(points[is_anchor], variances / np.mean(scale**2), links)
        damping = damping @ principal(scale * unit(points @ damping), plan.linear)[1]
        points = unit(points @ damping)

        anchors, stack = points[is_anchor], (np.cumsum(is_anchor) - 1)[leader]
        bars = np.full(len(anchors), 2, np.float32)
        likeness = np.einsum("nl,nl->n", points, anchors[stack])
        np.minimum.at(bars, stack[~is_anchor], likeness[~is_anchor] - 1e-4)
        (smoothed, slack), unset = _smoothed(anchors, links), np.zeros(0, np.float32)
        space = cls(
            mean, float(far), nearness, bool(nearness > usual), basis, damping,
            np.flatnonzero(is_anchor), anchors, smoothed, bars,
            landmarks=unset, mixing=unset, plain=min(points.shape[1], plan.plain),
            centre=unset, links=links, slack=slack,
        )  # fmt: skip

        chosen = np.argsort(~is_anchor, kind="stable")[: max(min(len(anchors), 4000), _LANDMARKS)]
        drawn, plain, _ = space._drawn_in(sample[chosen])
        landmarks = drawn[_spread_out(drawn)]
        values, axes = np.linalg.eigh(space._kernel(landmarks, landmarks).astype(np.float64))
        kept = np.flatnonzero(values > 1e-3)[::-1][: plan.kernel]
        mixing = (axes[:, kept] / np.sqrt(values[kept])).astype(np.float32)
        counts = np.minimum(np.bincount(leader, minlength=len(sample)), _LOOK_ALIKES)[chosen]
        shares = (counts / counts.sum()).astype(np.float32)
        centre = np.append(shares @ space._kernel(drawn, landmarks) @ mixing, shares @ plain)
        return replace(space, landmarks=landmarks, mixing=mixing, centre=centre)

    @property
    def width(self) -> int:
        return len(self.centre)

    @property
    def sharpness(self) -> float:
        """The kernel is exp(sharpness * (cosine - 1)). Drawing images together sharpens it too."""
        return 1.0 if self.links else 1.5

    def place(self, vectors: Floats) -> tuple[Floats, Ints]:
        """Features (n, width), and for each row the anchor that it repeats, or -1."""
        features = np.empty((len(vectors), self.width), np.float32)
        repeats = np.empty(len(vectors), np.int64)
        for part in blocks(len(vectors), 1024):
            drawn, plain, repeats[part] = self._drawn_in(vectors[part])
            mapped = self._kernel(drawn, self.landmarks) @ self.mixing
            features[part] = np.hstack([mapped, plain]) - self.centre
        return features, repeats

    def _kernel(self, points: Floats, landmarks: Floats) -> Floats:
        return np.exp(self.sharpness * (points @ landmarks.T - 1))

    def _drawn_in(self, vectors: Floats) -> tuple[Floats, Floats, Ints]:
        inside = _directions(vectors, self.mean, self.nearness) @ self.basis
        points = unit(inside @ self.damping)
        found, likeness = nearest(points, self.anchors, self.links + 1)
        repeats = np.where(likeness[:, 0] >= self.repeat_bars[found[:, 0]], found[:, 0], -1)
        plain = PLAIN_SCALE * points[:, : self.plain]
        if self.links:
            # An anchor finds itself, which must count no more than its nearest neighbour.
            weights = _link_weights(np.minimum(likeness, likeness[:, 1:2]))
            around = _graph(found, weights, len(self.anchors)) @ self.smoothed
            around /= weights.sum(axis=1, keepdims=True) + self.slack
            points = unit((1 - PULL) * points + PULL * around)
        # What lies outside the sample's directions makes an image less like everything in it.
        within = np.linalg.norm(inside, axis=1, keepdims=True)
        return points * within, plain * within, repeats


def _directions(vectors: Floats, mean: Floats, nearness: float) -> Floats:
    """Unit vectors from the mean. One more axis gives a direction to those that lie at it."""
    centred = vectors - mean
    shortfall = np.maximum(nearness**2 - np.einsum("nd,nd->n", centred, centred), 0)
    return unit(np.column_stack([centred, np.sqrt(shortfall)]))


def _link_weights(likeness: Floats) -> Floats:
    return np.maximum(likeness, 0) ** 3 + 1e-6


def _graph(found: Ints, weights: Floats, columns: int) -> "sparse.csr_array":
    from scipy import sparse

    starts = np.arange(len(found) + 1) * found.shape[1]
    return sparse.csr_array((weights.ravel(), found.ravel(), starts), (len(found), columns))


def _spread_out(points: Floats) -> Ints:
    """Landmarks, drawn in turns as in k-means++, so that rare classes get their share."""
    if len(points) <= _LANDMARKS:
        return np.arange(len(points))
    rng, apart, turns = np.random.default_rng(0), np.ones(len(points)), []
    for _ in range(_LANDMARKS // 32):
        turns.append(picks := np.argsort(-(apart**2) / (1 - rng.random(len(points))))[:32])
        apart = np.minimum(apart, 1.001 - (points @ points[picks].T).max(axis=1))
        apart[picks] = 0
    return np.concatenate(turns)


def _damping(points: Floats, variances: Floats, links: int) -> Floats:
    """The linear map that shrinks the differences between look-alikes."""
    if not links or not len(variances):
        return np.eye(points.shape[1], dtype=np.float32)
    mapping = np.diag((variances + 0.003) ** -0.15)
    for asking in (points[:_FIRST_SAMPLE], points):
        mapped = unit(points @ mapping)
        found, _ = nearest(mapped[: len(asking)], mapped, _LOOK_ALIKES, skip_self=True)
        steps = (asking[:, None] - points[found]).reshape(-1, points.shape[1])
        spread, axes = np.linalg.eigh(steps.T @ steps / len(steps))
        # Few images in many dimensions give a poor estimate, which is trusted less.
        typical = max(spread.mean(), 0.01 * variances.mean())
        floor = (_SHRINKAGE + _SPARSENESS * len(spread) / len(asking)) * typical
        mapping = axes / np.sqrt(np.maximum(spread, 0) + floor)
    return mapping.astype(np.float32)


def _smoothed(anchors: Floats, links: int) -> tuple[Floats, float]:
    if not links:
        return anchors, 0
    found, likeness = nearest(anchors, anchors, links, skip_self=True)
    graph = _graph(found, _link_weights(likeness), len(anchors))
    slack = _SLACK * float(np.median(graph.sum(axis=1)))
    graph = graph + graph.T
    smoothed, degrees = anchors, graph.sum(axis=1)[:, None] + slack
    for _ in range(_STEPS):
        smoothed = (1 - PULL) * anchors + PULL * (graph @ smoothed) / degrees
    # An anchor that is everyone's neighbour says less about each, which leaves room to rare looks.
    return smoothed * np.minimum(np.median(degrees) / degrees, 2), slack
