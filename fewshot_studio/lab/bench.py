"""Several methods on one episode."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewshot_studio.lab.gallery import Gallery
from fewshot_studio.methods.base import Explanation, Floats, Ints, Method
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.training.episodes import Episode

QUERIES = 6


@dataclass(frozen=True)
class Answer:
    probabilities: Floats
    """(queries, classes)"""
    seconds: float
    """To learn from the examples and answer every query, without embedding."""
    explanation: Explanation | None = None

    @property
    def predicted(self) -> Ints:
        return self.probabilities.argmax(axis=1)


class Bench:
    """Keeps each method fitted to its last episode, so that explaining another query is quick."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self._methods: dict[str, Method] = {}
        self._last: dict[str, tuple[list[list[int]], Answer]] = {}

    def answer(
        self, name: str, episode: Episode, explained: int, progress: OnProgress = ignore_progress
    ) -> Answer:
        """With an explanation of the query at the place `explained`."""
        pool = self.gallery.pool(name, progress)
        if name not in self._methods:
            self._methods[name] = self.gallery.method(name)
            # The first fit pays for imports and for studying the pool, and is not timed.
            self._methods[name].fit_pool(pool, episode.support, episode.classes)
        method = self._methods[name]
        key = [rows.tolist() for rows in (episode.support, episode.classes, episode.query)]
        if name not in self._last or self._last[name][0] != key:
            started = time.perf_counter()
            method.fit_pool(pool, episode.support, episode.classes)
            probabilities = method.predict_pool(pool, episode.query)
            self._last[name] = key, Answer(probabilities, time.perf_counter() - started)
        explanation = method.explain(pool.vectors[episode.query[explained]])
        return replace(self._last[name][1], explanation=explanation)


def disagreements(answers: Iterable[Answer]) -> Ints:
    """The places of the queries to which the methods give different classes."""
    return np.flatnonzero(np.ptp([answer.predicted for answer in answers], axis=0))


def draw(
    members: Sequence[Ints], ways: int, shots: int, rng: np.random.Generator
) -> tuple[Ints, Episode]:
    """The classes drawn, and an episode in their order, as large as the classes allow."""
    sizes = np.array([len(rows) for rows in members])
    large = np.flatnonzero(sizes >= min(shots + 1, np.sort(sizes)[-min(ways, len(sizes))]))
    chosen = np.sort(rng.permutation(large)[:ways])
    parts = [np.split(rng.permutation(members[c]), [min(shots, sizes[c] - 1)]) for c in chosen]
    return chosen, episode_of([part[0] for part in parts], [part[1][:QUERIES] for part in parts])


def episode_of(support: Sequence[Ints], query: Sequence[Ints]) -> Episode:
    """From the rows of each class."""
    classes, truth = (
        np.repeat(np.arange(len(part)), [len(rows) for rows in part]) for part in (support, query)
    )
    return Episode(np.concatenate(support), classes, np.concatenate(query), truth)
