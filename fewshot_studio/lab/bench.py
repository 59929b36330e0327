"""Several methods on one episode."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from fewshot_studio.lab import sketches
from fewshot_studio.lab.gallery import Gallery
from fewshot_studio.lab.sketches import Sketch
from fewshot_studio.methods.base import Explanation, Floats, Ints, Method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.training.episodes import Episode
from fewshot_studio.training.evaluation import answers

if TYPE_CHECKING:
    from fewshot_studio.methods.learned import LearnedMethod

QUERIES = 6


@dataclass(frozen=True)
class Answer:
    probabilities: Floats
    """(queries, classes)"""
    seconds: float
    """To learn from the examples and answer every query, without embedding."""
    reads_unlabelled: bool
    explanation: Explanation | None = None
    sketch: Sketch | None = None

    @property
    def predicted(self) -> Ints:
        return self.probabilities.argmax(axis=1)


@dataclass
class _Fitted:
    episode: list[list[int]]
    method: Method
    answer: Answer


class Bench:
    """Keeps each method fitted to its last episode, so that explaining another query is quick."""

    def __init__(self, gallery: Gallery, scrambled: bool = False) -> None:
        self.gallery, self.scrambled = gallery, scrambled
        self._fitted: dict[str, _Fitted] = {}

    def pool(self, name: str, progress: OnProgress = ignore_progress) -> Pool:
        return self.gallery.pool(name, progress, self.scrambled)

    def answer(
        self, name: str, episode: Episode, explained: int, progress: OnProgress = ignore_progress
    ) -> Answer:
        """With an explanation of the query at the place `explained`."""
        pool, last = self.pool(name, progress), self._fitted.get(name)
        parts = episode.support, episode.classes, episode.query, episode.unlabelled
        key = [rows.tolist() for rows in parts]
        if last is None or last.episode != key:
            method = last.method if last else self.gallery.method(name)
            if last is None:  # The first fit pays for imports and for studying the pool.
                answers(method, pool, episode)
            started = time.perf_counter()
            probabilities = answers(method, pool, episode)
            answer = Answer(probabilities, time.perf_counter() - started, method.reads_unlabelled)
            last = self._fitted[name] = _Fitted(key, method, answer)
        told = last.method.explain(pool.vectors[episode.query[explained]])
        sketch = self._sketch(name, episode, explained, told)
        return replace(last.answer, explanation=told, sketch=sketch)

    def _sketch(
        self, name: str, episode: Episode, explained: int, told: Explanation
    ) -> Sketch | None:
        pool, fitted = self.pool(name), self._fitted[name]
        if name in ("prototypical", "logistic"):
            return sketches.plane(fitted.method, pool, episode, explained)
        if name == "knn":
            return sketches.distances(pool, episode, explained)
        learned = cast("LearnedMethod", fitted.method)
        if told.cluster_stages is not None:
            return sketches.layout(learned.features, pool, episode, explained)
        if told.losses is not None and told.latent_path is None:
            return sketches.blends(learned.step_proba, pool, episode, explained, told)
        return None


def disagreements(given: Iterable[Answer]) -> Ints:
    """The places of the queries to which the methods give different classes."""
    return np.flatnonzero(np.ptp([answer.predicted for answer in given], axis=0))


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


def with_unlabelled(
    episode: Episode, members: Sequence[Ints], count: int, rng: np.random.Generator
) -> Episode:
    """With up to `count` images of each class that the episode does not use yet."""
    used = np.append(episode.support, episode.query)
    drawn = [rng.permutation(np.setdiff1d(rows, used))[:count] for rows in members]
    return replace(episode, unlabelled=rng.permutation(np.concatenate(drawn)))
