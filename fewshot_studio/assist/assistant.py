"""Suggestions, the queue and the evidence for them, over plain arrays."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.methods.auto import Auto
from fewshot_studio.methods.base import Explanation, Floats, Ints, Method
from fewshot_studio.methods.pool import Pool, unit
from fewshot_studio.methods.prototypical import class_means
from fewshot_studio.progress import OnProgress, ignore_progress

UNLABELLED = -1
SKIPPED = -2
NO_CLASS = -3
ACCEPTED = -4


@dataclass(frozen=True)
class Forecast:
    """One entry for each row. `best` is a class number, or -1 while there are no examples."""

    best: Ints
    confidence: Floats
    margin: Floats
    entropy: Floats
    novelty: Floats


class Assistant:
    """A pool of embeddings and its labels. One thread may use it at a time."""

    def __init__(self, vectors: Floats, method: Method | None = None) -> None:
        self.vectors = np.asarray(vectors, np.float32)
        self.labels = np.full(len(vectors), UNLABELLED, np.int64)
        self._method = method or Auto()
        self._pool: Pool | None = None
        self._forecast: Forecast | None = None

    def __len__(self) -> int:
        return len(self.vectors)

    def append(self, vectors: Floats) -> None:
        self.vectors = np.concatenate([self.vectors, vectors]) if len(self) else vectors
        self.labels = np.append(self.labels, np.full(len(vectors), UNLABELLED))
        self._pool = self._forecast = None

    def set_labels(self, labels: Ints) -> None:
        if not np.array_equal(labels, self.labels):
            self.labels, self._forecast = np.array(labels, np.int64), None

    def set_method(self, method: Method) -> None:
        self._method, self._forecast = method, None

    def prepare(self, progress: OnProgress = ignore_progress) -> None:
        if self._pool is None and len(self):
            self._pool = Pool(self.vectors)

    @property
    def pool(self) -> Pool:
        self.prepare()
        assert self._pool is not None
        return self._pool

    @property
    def examples(self) -> Ints:
        return np.flatnonzero(self.labels >= 0)

    @property
    def classes(self) -> Ints:
        return np.unique(self.labels[self.examples])

    def forecast(self) -> Forecast:
        if self._forecast is None:
            if not len(self.examples):
                zeros = np.zeros(len(self), np.float32)
                self._forecast = Forecast(np.full(len(self), -1), zeros, zeros, zeros, zeros)
                return self._forecast
            self._method.fit_pool(self.pool, self.examples, self._numbers())
            chances = self._method.predict_pool(self.pool)
            ranked = np.sort(np.pad(chances, ((0, 0), (1, 0))), axis=1)
            entropy = -(chances * np.log2(np.maximum(chances, 1e-12))).sum(axis=1)
            novelty = self.prototype_distances(np.arange(len(self))).min(axis=1) / 2
            best, top = self.classes[chances.argmax(axis=1)], ranked[:, -1]
            self._forecast = Forecast(best, top, top - ranked[:, -2], entropy, novelty)
        return self._forecast

    def probabilities(self, rows: Ints) -> Floats:
        if not len(self.examples):
            return np.zeros((len(rows), 0), np.float32)
        self.forecast()
        return self._method.predict_pool(self.pool, rows)

    def queue(self, count: int) -> Ints:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(self.labels == UNLABELLED))
        return rows[np.argsort(self.forecast().margin[rows], kind="stable")[:count]]

    def nearest_examples(self, row: int, count: int = 6) -> tuple[Ints, Floats]:
        others = self.examples[self.examples != row]
        likeness = self.likeness(row)[others]
        order = np.argsort(-likeness)[:count]
        return others[order], likeness[order]

    def prototype_distances(self, rows: Ints) -> Floats:
        if not len(self.examples):
            return np.zeros((len(rows), 0), np.float32)
        means = class_means(self.pool.normalise(self.vectors[self.examples]), self._numbers())
        return 1 - self.pool.normalise(self.vectors[rows]) @ unit(means).T

    def explain(self, row: int) -> Explanation | None:
        self.forecast()
        return self._method.explain(self.vectors[row]) if len(self.examples) else None

    def likeness(self, to: int | Floats) -> Floats:
        vector = to if isinstance(to, np.ndarray) else self.vectors[to]
        return self.pool.normalise(self.vectors) @ self.pool.normalise(vector)

    def _numbers(self) -> Ints:
        return np.searchsorted(self.classes, self.labels[self.examples])
