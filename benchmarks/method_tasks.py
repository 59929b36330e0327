"""Kinds of episode that call on one method's own mechanism. Each is a `Labelled` of vectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.methods.base import Ints
from fewshot_studio.training.episodes import Episode, Labelled, Shape

_BACKGROUND_STRENGTH = 1.5
_NOISE_SPREAD = 0.35


@dataclass(frozen=True)
class Distracted(Labelled):
    """Half of an episode's images, at random, have one other image added as a background.

    The background changes by episode, so only the episode's images tell what to ignore.
    """

    share: float = 1.0
    """Of the episodes. The others stay plain."""

    def inputs_of(self, batch: Episode, rng: np.random.Generator) -> NDArray[Any]:
        inputs = super().inputs_of(batch, rng)
        tasks, images, _ = inputs.shape
        backgrounds = self.inputs[rng.integers(len(self.inputs), size=(tasks, 1))]
        has_one = (rng.random((tasks, images, 1)) < 0.5) & (rng.random((tasks, 1, 1)) < self.share)
        return inputs + has_one * (_BACKGROUND_STRENGTH * backgrounds)


@dataclass(frozen=True)
class QuarterTurns(Labelled):
    """A query is a drawing of its class, turned. It must be made from `with_rotations`."""

    def inputs_of(self, batch: Episode, rng: np.random.Generator) -> NDArray[Any]:
        turned = (batch.query + len(self.inputs) // 4) % len(self.inputs)
        return self.inputs[np.hstack([batch.support, turned])]


@dataclass(frozen=True)
class Alphabets(Labelled):
    """Its `classes` are characters and its `groups` alphabets, which episodes take as classes.

    Each example is a different character, and the queries are other drawings of those.
    """

    @cached_property
    def characters(self) -> list[list[Ints]]:
        assert self.groups is not None
        alphabets: dict[int, list[Ints]] = {}
        for rows in self.members:
            alphabets.setdefault(self.groups[rows[0]], []).append(rows)
        return list(alphabets.values())

    def batch(self, shape: Shape, tasks: int, rng: np.random.Generator) -> Episode:
        ways, shots = shape.ways[0], shape.shots[0]
        large = [found for found in self.characters if len(found) >= shots]
        drawings = np.array(
            [
                rng.permuted(rng.choice(large[alphabet], shots, replace=False), axis=1)[:, :2]
                for _ in range(tasks)
                for alphabet in rng.choice(len(large), ways, replace=False)
            ]
        ).reshape(tasks, ways * shots, 2)
        classes = np.arange(ways).repeat(shots)
        return Episode(drawings[..., 0], classes, drawings[..., 1], classes, drawings[:, :0, 0])


def with_noise(data: Labelled) -> Labelled:
    """`data`, with as many dimensions again of noise, about three times as loud as its own."""
    noise = np.random.default_rng(0).normal(0, _NOISE_SPREAD, data.inputs.shape)
    return Labelled(np.hstack([data.inputs, noise], dtype=np.float32), data.classes)


def with_clutter(data: Labelled) -> Labelled:
    """`data`, and copies in which each vector has an image of a few other classes added to it.

    DINOv2 tells plain classes apart too easily. In users' photos, the background often varies more
    than the subject, and the copies teach the methods to expect that. Each copy is a group.
    """
    rng, parts = np.random.default_rng(0), []
    for strength in (0.0, 0.6, 0.8, 1.0):
        backgrounds = rng.choice(np.unique(data.classes), 6, replace=False)
        is_clutter = np.isin(data.classes, backgrounds)
        kept = data.take(np.flatnonzero(~is_clutter))
        clutter = rng.choice(data.inputs[is_clutter], len(kept.inputs))
        names, group = np.char.add(kept.classes, f" {strength}"), np.full(len(clutter), strength)
        parts.append((kept.inputs + strength * clutter, names, group))
    return Labelled(*map(np.concatenate, zip(*parts, strict=True)))
