"""Suggestions, the queue and the evidence for them, over plain arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewshot_studio.engine.forecast import Forecast, make_forecast, matching_sharpness, sharpen
from fewshot_studio.engine.queue import crowding, most_telling, shortlist
from fewshot_studio.methods.auto import Auto, Judge
from fewshot_studio.methods.auto_fit import ridge_gain
from fewshot_studio.methods.auto_space import CORE_SIZE, Space
from fewshot_studio.methods.base import Explanation, Floats, Ints, Method
from fewshot_studio.methods.pool import Pool, unit
from fewshot_studio.methods.prototypical import class_means
from fewshot_studio.progress import OnProgress, ignore_progress

__all__ = ["ACCEPTED", "NO_CLASS", "SKIPPED", "UNLABELLED", "Assistant", "Forecast"]

# A row's label is a class number from 0 up, or one of these.
UNLABELLED = -1
SKIPPED = -2
NO_CLASS = -3
ACCEPTED = -4

# A batch of up to the first size is planned whole. A longer queue is a display order, of which
# only the head is planned.
_LARGEST_BATCH, _HEAD = 200, 24


class _Rows:
    """A matrix that grows at its end, at a constant cost for each row."""

    def __init__(self, rows: Floats) -> None:
        self._room = self.all = rows

    def append(self, rows: Floats) -> None:
        used, count = len(self.all), len(self.all) + len(rows)
        if count > len(self._room):
            self._room = np.empty((count + count // 4, rows.shape[1]), np.float32)
            if used:
                self._room[:used] = self.all
        self._room[used:count] = rows
        self.all = self._room[:count]


@dataclass
class _Lesson:
    """What was learnt from the current labels. `rows` are the examples, then any stand-ins."""

    rows: Ints
    classes: Ints
    numbers: Ints
    judge: Judge
    sharpness: float | None = None
    prototypes: Floats | None = None


class Assistant:
    """A pool of embeddings and its labels. Work is done when first needed, and kept until a change.

    `method` makes the suggestions. Calibration, novelty and the queue always come from `auto`. One
    thread may use an assistant at a time; the forecasts that it returns are never changed.
    """

    def __init__(self, vectors: Floats, method: Method | None = None) -> None:
        self._vectors = _Rows(np.asarray(vectors, np.float32))
        self.labels: Ints = np.full(len(vectors), UNLABELLED, np.int64)
        self._method = method or Auto()
        self._stand_ins: Mapping[int, Ints] = {}
        self._space: Space | None = None
        self._studied = 0
        self._lesson: _Lesson | None = None
        self._forecast: Forecast | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def vectors(self) -> Floats:
        return self._vectors.all

    def append(self, vectors: Floats) -> None:
        """Add unlabelled rows."""
        if len(vectors):
            self._vectors.append(vectors)
            self.labels = np.append(self.labels, np.full(len(vectors), UNLABELLED))
            for name in ("pool", "luck"):
                self.__dict__.pop(name, None)
            self._forget()

    def set_labels(self, labels: Ints) -> None:
        if not np.array_equal(labels, self.labels):
            self.labels = np.array(labels, np.int64)
            self._forget()

    def set_method(self, method: Method) -> None:
        self._method = method
        self._forget()

    def set_stand_ins(self, rows_of_class: Mapping[int, Ints]) -> None:
        """Unlabelled rows to learn from, for as long as their class has no example."""
        self._stand_ins = rows_of_class
        self._forget()

    def prepare(self, progress: OnProgress = ignore_progress) -> None:
        """Do the work that needs no labels. A large pool is studied anew once a tenth is new."""
        self._study(1.1 if self._studied > CORE_SIZE else 1, progress)

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.vectors)

    @cached_property
    def luck(self) -> Floats:
        """A fixed number in (0, 1] for each row, for samples that stay put."""
        return 1 - np.random.default_rng(0).random(len(self), np.float32)

    @property
    def space(self) -> Space:
        self._study(1.25, ignore_progress)
        assert self._space is not None
        return self._space

    @property
    def features(self) -> Floats:
        """(n, width): every row in `auto`'s space."""
        if not len(self):
            return self.vectors
        self._study(1.25, ignore_progress)
        return self._features.all

    @property
    def examples(self) -> Ints:
        return np.flatnonzero(self.labels >= 0)

    @property
    def classes(self) -> Ints:
        """The numbers of the classes that can be suggested, in the order of every class axis."""
        return np.unique(self._teachers()[1])

    @property
    def judge(self) -> Judge | None:
        """`auto`'s fit to the examples, whose first rows are `examples`."""
        lesson = self._learn()
        return lesson.judge if lesson else None

    def forecast(self) -> Forecast:
        lesson = self._learn()
        if self._forecast is None and lesson:
            self._forecast = self._forecast_for(lesson, self.features, self.probabilities)
        return self._forecast or Forecast.blank(len(self))

    def forecast_new(self, vectors: Floats) -> Forecast:
        """`forecast`, for embeddings that are not added to the pool."""
        if not (lesson := self._learn()):
            return Forecast.blank(len(vectors))

        def probabilities(rows: slice) -> Floats:
            sharpness = self._fit_method(lesson)
            return sharpen(self._method.predict_proba(vectors[rows]), sharpness)

        return self._forecast_for(lesson, self.space.place(vectors), probabilities)

    def probabilities(self, rows: Ints | slice) -> Floats:
        """(rows, classes)."""
        lesson = self._learn()
        if not lesson:
            return np.zeros((len(self.labels[rows]), 0), np.float32)
        if isinstance(self._method, Auto):
            return lesson.judge.judge(self.features[rows]).probabilities
        sharpness = self._fit_method(lesson)
        return sharpen(self._method.predict_pool(self.pool, rows), sharpness)

    def fitted(self) -> tuple[Method, float] | None:
        """A method other than `auto`, fitted, and the power that `sharpen` raises it to."""
        lesson = self._learn()
        if not lesson or isinstance(self._method, Auto):
            return None
        return self._method, self._fit_method(lesson)

    def queue(self, count: int) -> Ints:
        """The unlabelled rows to label next, the most useful first."""
        if count <= 0 or not len(self):
            return np.zeros(0, np.int64)
        need = self.forecast().need * (self.labels == UNLABELLED)
        rows, weights = shortlist(need, self.luck)
        # A sparse corner of the pool may be a rare class, so it counts nearly as much as a crowd.
        weights *= crowding(self.features[rows], weights / need[rows]) ** -0.75
        planned = count if count <= _LARGEST_BATCH else _HEAD
        head = rows[most_telling(self.features[rows], weights, self._known(), planned)]
        if len(head) == count:
            return head
        need[head] = 0
        rest = np.flatnonzero(need)
        rest = rest[np.argsort(-need[rest] / self.luck[rest] ** 0.25)]
        return np.concatenate([head, rest])[:count]

    def nearest_examples(self, row: int, count: int = 6) -> tuple[Ints, Floats]:
        """The rows of the examples most like `row`, and their likeness."""
        others = np.setdiff1d(self.examples, [row])
        likeness = unit(self.features[others]) @ unit(self.features[row])
        order = np.argsort(-likeness, kind="stable")[:count]
        return others[order], likeness[order]

    def prototype_distances(self, rows: Ints) -> Floats:
        """(rows, classes): cosine distances between centred embeddings and class means."""
        lesson = self._learn()
        if not lesson:
            return np.zeros((len(rows), 0), np.float32)
        if lesson.prototypes is None:
            examples = self.pool.normalise(self.vectors[lesson.rows])
            lesson.prototypes = unit(class_means(examples, lesson.numbers))
        return 1 - self.pool.normalise(self.vectors[rows]) @ lesson.prototypes.T

    def explain(self, row: int) -> Explanation | None:
        """The method's own account, with one example score for each of `examples`."""
        lesson = self._learn()
        if not lesson:
            return None
        if isinstance(self._method, Auto):
            account = lesson.judge.explain(self.features[row])
        else:
            self._fit_method(lesson)
            account = self._method.explain(self.vectors[row])
        real = slice(len(self.examples))
        scores, clusters = account.example_scores, account.clusters
        return replace(
            account,
            example_scores=None if scores is None else scores[real],
            clusters=None if clusters is None else clusters[real],
        )

    def likeness(self, to: int | Floats) -> Floats:
        """(n,): the cosine between each row and a row or an embedding, in `auto`'s space."""
        features = self.features
        target = self.space.place(to[None])[0] if isinstance(to, np.ndarray) else features[to]
        lengths = np.sqrt(np.einsum("nw,nw->n", features, features))
        return features @ unit(target) / np.maximum(lengths, 1e-12)

    def _forecast_for(
        self, lesson: _Lesson, features: Floats, probabilities: Callable[[slice], Floats]
    ) -> Forecast:
        other = None if isinstance(self._method, Auto) else probabilities
        return make_forecast(
            lesson.judge, features, lesson.classes, len(self), self._unwanted(lesson), other
        )

    def _forget(self) -> None:
        self._lesson = self._forecast = None

    def _study(self, growth: float, progress: OnProgress) -> None:
        if len(self) > growth * self._studied:
            space = Space(self.vectors)
            whole = len(space.core) == len(self)
            self._features = _Rows(space.core if whole else space.place(self.vectors, progress))
            self._space, self._studied = space, len(self)
            self._forget()
        elif self._space and len(self._features.all) < len(self):
            fresh = self.vectors[len(self._features.all) :]
            self._features.append(self._space.place(fresh, progress))

    def _teachers(self) -> tuple[Ints, Ints]:
        """The rows to learn from, and their class numbers."""
        rows = self.examples
        labels = self.labels[rows]
        for number in sorted(set(self._stand_ins) - set(labels.tolist())):
            extra = self._stand_ins[number]
            extra = extra[self.labels[extra] == UNLABELLED]
            rows, labels = np.append(rows, extra), np.append(labels, np.full(len(extra), number))
        return rows, labels

    def _learn(self) -> _Lesson | None:
        if self._lesson is None:
            rows, labels = self._teachers()
            if len(rows):
                classes, numbers = np.unique(labels, return_inverse=True)
                trusted = len(rows) == len(self.examples)
                judge = Judge(self.features[rows], numbers, self.space.core, trusted)
                self._lesson = _Lesson(rows, classes, numbers, judge)
        return self._lesson

    def _fit_method(self, lesson: _Lesson) -> float:
        """Fit a method other than `auto`, once, and give the power that calibrates it."""
        if lesson.sharpness is None:
            self._method.fit_pool(self.pool, lesson.rows, lesson.numbers)
            open_rows = (self.labels < 0).astype(np.float32)
            rows, _ = shortlist(open_rows + 1e-6, self.luck, 256)
            rows = rows[self.labels[rows] < 0] if open_rows.any() else rows
            lesson.sharpness = matching_sharpness(
                self._method.predict_pool(self.pool, rows),
                lesson.judge.judge(self.features[rows]).probabilities,
            )
        return lesson.sharpness

    def _unwanted(self, lesson: _Lesson) -> Floats | None:
        refused = np.flatnonzero(self.labels == NO_CLASS)
        if not len(refused):
            return None
        gain = ridge_gain(self.features[np.append(refused, lesson.rows)])
        return gain[:, : len(refused)].sum(axis=1)

    def _known(self) -> Floats:
        """The features that a person has seen. A skip counts a little, to defer its look-alikes."""
        seen = self.features[(self.labels >= 0) | (self.labels == NO_CLASS)]
        return np.vstack([seen, 0.3 * self.features[self.labels == SKIPPED]])
