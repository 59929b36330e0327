"""The default method: the studio's engine, which also learns from the unlabelled pool."""

from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import UNLABELLED, Labels
from fewshot_studio.engine.plan import Plan
from fewshot_studio.engine.study import Placed
from fewshot_studio.methods.base import Explanation, Floats, Ints, Method, parts_of_scores
from fewshot_studio.methods.pool import Pool

_STUDIED: WeakKeyDictionary[Pool, dict[Plan, Engine]] = WeakKeyDictionary()
_POOL_SAMPLE = 500


class Auto(Method):
    """A pool is studied once, and that is kept while the pool lives, so refitting is quick.

    Without a pool, an image's neighbours may all be of other classes, so nothing is learnt from
    them.
    """

    name = "auto"

    def fit(self, examples: Floats, classes: Ints, pool: Pool | None = None) -> Self:
        if pool is None:
            self._engine = Engine.of(examples, None, len(examples)).with_labels(Labels(classes))
            return self
        studied = _studied(pool, int(classes.max()) + 1)
        others = studied.placed[np.argsort(studied.placed.draws)[:_POOL_SAMPLE]]
        placed = studied.study.place(examples)
        others = others[np.flatnonzero(~np.isin(others.draws, placed.draws))]
        labels = Labels(np.append(classes, np.full(len(others), UNLABELLED)))
        both = Placed.stacked([placed, others])
        self._engine = Engine(studied.study, both, examples.__getitem__, labels)
        return self

    def predict_proba(self, queries: Floats) -> Floats:
        judge = self._engine.judge
        assert judge
        return np.ascontiguousarray(judge.probabilities(self._engine.study.place(queries)))

    def explain(self, query: Floats) -> Explanation:
        return explanation(
            self._engine, self._engine.study.place(query[None]), self._engine.examples
        )


def explanation(engine: Engine, seen: Placed, rows: Ints) -> Explanation:
    """Why the one image `seen` got its scores. Each of the labelled `rows` has a part in one."""
    judge = engine.judge
    assert judge
    examples, scores = judge.examples, judge.scores(seen)[0]
    pulls = judge.fit.influence(seen.joined(judge.detail_share)[0])
    each_frame = parts_of_scores(scores, pulls, examples.classes) / np.bincount(examples.example_of)
    parts = np.zeros(len(engine), np.float32)
    parts[examples.rows] = each_frame[examples.example_of]
    return Explanation(
        probabilities=judge.probabilities(seen)[0],
        summary="Examples pull on the image directly, and through the unlabelled images "
        "that lie between them. The highest score wins.",
        example_measure="part in its class's score",
        example_scores=parts[rows],
        class_measure="score",
        class_scores=scores,
    )


def _studied(pool: Pool, classes: int) -> Engine:
    known, plan = _STUDIED.setdefault(pool, {}), Plan.of(len(pool.vectors), classes)
    if plan not in known:
        known[plan] = Engine.of(pool.vectors, None, classes)
    return known[plan]
