"""Where an episode's images lie for a method, worked out from that method's own answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewshot_studio.methods.base import Explanation, Floats, Ints, Method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training.episodes import Episode

_CLASSES_IN_A_PLANE = 3
_BLEND_PARTS = 12


@dataclass(frozen=True)
class Plane:
    """The plane in which a linear method decides among the likeliest classes. Borders are exact."""

    classes: Ints
    """(k,), with k at most 3."""
    examples: Floats
    """(examples, 2)"""
    queries: Floats
    """(queries, 2)"""
    truth: Ints
    """(queries,)"""
    explained: int
    slopes: Floats
    """(2, k): a point times these gives the logits of `classes`."""


@dataclass(frozen=True)
class Blends:
    """An adapting network's answers for the blends of the query and two examples."""

    corners: tuple[int, int]
    """The places of the two examples."""
    probabilities: Floats
    """(steps + 1, parts + 1, parts + 1, classes), by the two examples' shares of the blend."""


@dataclass(frozen=True)
class Layout:
    points: Floats
    """(nodes, 2): the examples, the unlabelled images and the query, by principal components."""


@dataclass(frozen=True)
class Distances:
    to_examples: Floats


Sketch = Plane | Blends | Layout | Distances


def plane(method: Method, pool: Pool, episode: Episode, explained: int) -> Plane:
    """For a method whose logits are linear in the embedding, as those of prototypes are.

    The differences of three logits fix a point in a plane. How they change from one class's mean
    to another's gives the plane its shape, so for prototypes its distances are true ones.
    """
    rows, count = np.append(episode.support, episode.query), len(episode.support)
    logits = np.log(method.predict_proba(pool.vectors[rows]).clip(1e-38).astype(float))
    classes = np.argsort(-logits[count + explained], kind="stable")[:_CLASSES_IN_A_PLANE]
    leads = logits[:, classes[1:]] - logits[:, classes[:1]]
    means = np.array([leads[:count][episode.classes == each].mean(axis=0) for each in classes])
    gram = means[1:] - means[0]
    values, axes = np.linalg.eigh((gram + gram.T) / 2)
    shape = axes * np.sqrt(values.clip(1e-3 * max(values.max(), 1e-6)))
    points = np.linalg.solve(shape, leads.T).T
    slopes = np.zeros((2, len(classes)), np.float32)
    slopes[: len(shape), 1:] = shape.T
    if len(classes) == 2:
        # Two classes decide along a line. The second axis only keeps the images apart.
        vectors = pool.normalise(pool.vectors[rows])
        known = np.column_stack([points, np.ones(len(rows))])
        rest = principal(vectors - known @ np.linalg.lstsq(known, vectors)[0])[:, :1]
        points = np.hstack([points, rest * 0.7 * points.std() / max(rest.std(), 1e-9)])
    placed = points.astype(np.float32)
    return Plane(classes, placed[:count], placed[count:], episode.truth, explained, slopes)


def blends(
    step_proba: Callable[[Floats], Floats | None],
    pool: Pool,
    episode: Episode,
    explained: int,
    told: Explanation,
) -> Blends | None:
    """The examples are the nearest of the true class, and of its strongest rival."""
    own = int(episode.truth[explained])
    rival = next(int(each) for each in np.argsort(-told.probabilities) if each != own)
    gaps = distances(pool, episode, explained).to_examples
    first, second = (
        int(np.where(episode.classes == each, gaps, np.inf).argmin()) for each in (own, rival)
    )
    corners = pool.vectors[[*episode.support[[first, second]], episode.query[explained]]]
    across, down = np.mgrid[: _BLEND_PARTS + 1, : _BLEND_PARTS + 1]
    # One line of cells past the triangle's edge lets the drawing interpolate up to that edge.
    asked = across + down <= _BLEND_PARTS + 1
    shares = np.column_stack([across[asked], down[asked], (_BLEND_PARTS - across - down)[asked]])
    inputs = (shares / _BLEND_PARTS).astype(np.float32) @ corners
    if (answers := step_proba(inputs)) is None:
        return None
    found = np.zeros((len(answers), *asked.shape, answers.shape[2]), np.float32)
    found[:, asked] = answers
    return Blends((first, second), found)


def layout(
    features: Callable[[Floats], Floats], pool: Pool, episode: Episode, explained: int
) -> Layout:
    rows = np.concatenate([episode.support, episode.unlabelled, episode.query[[explained]]])
    return Layout(principal(features(pool.vectors[rows])))


def distances(pool: Pool, episode: Episode, explained: int) -> Distances:
    examples, query = (
        pool.normalise(pool.vectors[rows]) for rows in (episode.support, episode.query[[explained]])
    )
    return Distances(np.linalg.norm(examples - query, axis=1))


def principal(vectors: Floats) -> Floats:
    """(n, d) to (n, 2): the first two principal components."""
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    found = (left * sizes)[:, :2]
    return np.pad(found, ((0, 0), (0, 2 - found.shape[1]))).astype(np.float32)
