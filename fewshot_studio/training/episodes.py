"""Labelled data, and the few-shot tasks that are drawn from it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.duplicates import families, reach_of, stack_leaders
from fewshot_studio.errors import InputError
from fewshot_studio.methods.base import Ints

_HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Episode:
    """Rows of the data, disjoint between support and query, with classes numbered from 0.

    In a batch, the rows have a first axis of tasks, and the tasks share `classes` and `truth`.
    """

    support: Ints
    classes: Ints
    query: Ints
    truth: Ints
    unlabelled: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Further images of the same classes."""


@dataclass(frozen=True)
class Shape:
    """The size of episodes. Ways and shots are (least, most), cut down to what the data has."""

    ways: tuple[int, int] = (2, 20)
    shots: tuple[int, int] = (1, 10)
    queries: int = 5
    """For each class."""
    unlabelled: tuple[int, int] = (0, 0)
    """For each class, from what the support and the queries leave."""


@dataclass(frozen=True)
class Labelled:
    """Vectors (n, d) or, for Conv-4, uint8 pixels (n, height, width, channels), with classes."""

    inputs: NDArray[Any]
    classes: NDArray[Any]
    """(n,): numbers or names."""
    groups: NDArray[Any] | None = None
    """(n,): episodes never mix groups, such as the data sets that the classes came from."""
    bursts: Ints | None = None
    """(n,): the frames of one burst share a number."""

    @cached_property
    def members(self) -> list[Ints]:
        """The rows of each class that has enough images for a support and a query."""
        _, numbers, counts = np.unique(self.classes, return_inverse=True, return_counts=True)
        rows = np.split(np.argsort(numbers, kind="stable"), np.cumsum(counts)[:-1])
        return [members for members in rows if len(members) > 1]

    def stacks(self) -> Ints:
        """For vectors: a number for each row, which its burst and near-duplicates share."""
        leaders = stack_leaders(self.inputs, reach_of(self.inputs, self.classes))
        numbers = np.unique(self.classes, return_inverse=True)[1]
        keys = (each for each in (leaders, self.bursts) if each is not None)
        return families(*(key * len(numbers) + numbers for key in keys))

    def distinct(self) -> Ints:
        """For vectors: one row of each stack, as a repeat would test itself."""
        return np.sort(np.unique(self.stacks(), return_index=True)[1])

    def take(self, rows: Ints) -> "Labelled":
        groups, bursts = (
            each if each is None else each[rows] for each in (self.groups, self.bursts)
        )
        return Labelled(self.inputs[rows], self.classes[rows], groups, bursts)

    def hold_out(self, seed: int) -> tuple["Labelled", "Labelled"]:
        """Classes to train on, and a fifth of the classes (at least two) to validate on."""
        if len(self.members) < 4:
            raise InputError(
                "Meta-training needs at least 4 classes with 2 images each, 2 to train on and 2 "
                f"to validate on; there {'is' if len(self.members) == 1 else 'are'} "
                f"{len(self.members)}."
            )
        order = np.random.default_rng(seed).permutation(len(self.members))
        held, kept = np.split(order, [max(2, round(len(order) * _HELD_OUT_SHARE))])
        training, validation = (
            self.take(np.concatenate([self.members[c] for c in part])) for part in (kept, held)
        )
        return training, validation

    def episode(self, shape: Shape, rng: np.random.Generator) -> Episode:
        """Draw a task from one group."""
        return draw_episode(self._draw_group(rng), shape, rng)

    def batch(self, shape: Shape, tasks: int, rng: np.random.Generator) -> Episode:
        """Draw a batch of tasks from one group."""
        return draw_batch(self._draw_group(rng), shape, tasks, rng)

    def inputs_of(self, batch: Episode, rng: np.random.Generator) -> NDArray[Any]:
        """(tasks, images, ...): each task's support, then its unlabelled images and its queries."""
        return self.inputs[np.hstack([batch.support, batch.unlabelled, batch.query])]

    def _draw_group(self, rng: np.random.Generator) -> list[Ints]:
        sizes = np.array([len(members) for members in self._members_by_group])
        group = rng.choice(len(sizes), p=sizes / sizes.sum()) if len(sizes) > 1 else 0
        return self._members_by_group[group]

    @cached_property
    def _members_by_group(self) -> list[list[Ints]]:
        found: dict[Any, list[Ints]] = {}
        for rows in self.members:
            found.setdefault(None if self.groups is None else self.groups[rows[0]], []).append(rows)
        return [members for members in found.values() if len(members) > 1] or [self.members]


@dataclass(frozen=True)
class Reshuffled(Labelled):
    """Vectors, of which each batch has its dimensions in a new order, with new signs.

    Distances stay as they are, so a large network cannot get by on remembering a few classes.
    """

    def inputs_of(self, batch: Episode, rng: np.random.Generator) -> NDArray[Any]:
        width = self.inputs.shape[1]
        signs = rng.choice(np.array([-1, 1], np.float32), width)
        return super().inputs_of(batch, rng).take(rng.permutation(width), axis=2) * signs


def draw_episode(members: list[Ints], shape: Shape, rng: np.random.Generator) -> Episode:
    """A task from classes with these rows. Where shots may vary, half have uneven examples."""
    one = draw_batch(members, shape, 1, rng)
    return Episode(one.support[0], one.classes, one.query[0], one.truth, one.unlabelled[0])


def draw_batch(members: list[Ints], shape: Shape, tasks: int, rng: np.random.Generator) -> Episode:
    """Tasks of one size, each with classes and images of its own, to be computed together."""
    ways = min(int(rng.integers(shape.ways[0], shape.ways[1] + 1)), len(members))
    # Log-uniform, because the step from one example to two matters more than nine to ten.
    span = np.log([shape.shots[0], shape.shots[1] + 1])
    drawn = np.exp(rng.uniform(span[0], span[1], size=ways if rng.random() < 0.5 else 1))
    shots = np.broadcast_to(np.clip(drawn.astype(int), *shape.shots), ways)
    least, most = shape.unlabelled
    extra = int(rng.integers(least, most + 1)) if most else 0
    chosen = np.array([rng.choice(len(members), ways, False) for _ in range(tasks)])
    support, query, unlabelled = [], [], []
    for classes, wanted in zip(chosen.T, shots, strict=True):
        size = min(len(members[number]) for number in classes)
        rows = np.array([rng.permutation(members[number])[:size] for number in classes])
        count = min(wanted, size - 1)
        support.append(rows[:, :count])
        query.append(rows[:, count : count + shape.queries])
        unlabelled.append(rows[:, count + shape.queries :][:, :extra])
    return Episode(*_shuffled(support, rng), *_shuffled(query, rng), _shuffled(unlabelled, rng)[0])


def _shuffled(rows_by_class: list[Ints], rng: np.random.Generator) -> tuple[Ints, Ints]:
    classes = np.repeat(np.arange(len(rows_by_class)), [rows.shape[1] for rows in rows_by_class])
    order = rng.permutation(len(classes))
    return np.hstack(rows_by_class)[:, order], classes[order]
