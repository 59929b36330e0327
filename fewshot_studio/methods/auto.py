"""The default method, which learns from the unlabelled pool as well as from the examples."""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from fewshot_studio.methods.auto_confidence import calibrated, evidence, top_two
from fewshot_studio.methods.auto_fit import Fit, Scorer
from fewshot_studio.methods.auto_space import Space
from fewshot_studio.methods.base import Explanation, Floats, Ints, Method
from fewshot_studio.methods.pool import Pool

_SPACES: WeakKeyDictionary[Pool, Space] = WeakKeyDictionary()


@dataclass(frozen=True)
class Verdict:
    """What a `Judge` makes of m images."""

    probabilities: Floats
    """(m, classes), calibrated."""
    support: Floats
    """(m,): how far the examples alone put the best class ahead of the next; about 0 to 1."""
    familiarity: Floats
    """(m,): high for images like some class, near or below 0 for images like none."""


class Judge:
    """A calibrated classifier of features from a `Space`."""

    def __init__(self, examples: Floats, classes: Ints, core: Floats, trusted: bool = True) -> None:
        self.fit = fit = Fit(examples, classes, core)
        self.evidence = evidence(fit, core, trusted)
        # One pass over the features gives all three kinds of score.
        self.scores = Scorer(
            np.column_stack([fit.plain.weights, fit.final.weights, fit.known]),
            np.concatenate([fit.plain.bias, fit.final.bias, np.zeros(1, np.float32)]),
        )

    def judge(self, features: Floats) -> Verdict:
        scores, count = self.scores(features), self.fit.count
        plain, final, known = scores[:, :count], scores[:, count:-1], scores[:, -1]
        best, first, second = top_two(final)
        plain_best, plain_first, plain_second = top_two(plain)
        familiarity = self.fit.familiarity(plain_best, (first + plain_first) / 2, known)
        chances = calibrated(plain, best, np.abs(first - second), familiarity, self.evidence)
        return Verdict(chances, plain_first - plain_second, familiarity)

    def explain(self, feature: Floats) -> Explanation:
        return Explanation(
            probabilities=self.judge(feature[None]).probabilities[0],
            summary="Examples pull on the image directly, and through the unlabelled images "
            "that lie between them. The highest score wins.",
            example_measure="influence",
            example_scores=self.fit.influence(feature),
            class_measure="score",
            class_scores=self.fit.final(feature[None])[0],
        )


class Auto(Method):
    """A `Space` learnt from the pool, a `Fit` on it, and calibrated probabilities.

    Without a pool, the examples are the pool. A pool's space is kept while the pool lives, so
    refitting is quick.
    """

    name = "auto"

    def fit(self, examples: Floats, classes: Ints, pool: Pool | None = None) -> Self:
        pool = pool or Pool(examples)
        if pool not in _SPACES:
            _SPACES[pool] = Space(pool.vectors)
        self._space = _SPACES[pool]
        self._judge = Judge(self._space.place(examples), classes, self._space.core)
        return self

    def predict_proba(self, queries: Floats) -> Floats:
        return np.ascontiguousarray(self._judge.judge(self._space.place(queries)).probabilities)

    def explain(self, query: Floats) -> Explanation:
        return self._judge.explain(self._space.place(query[None])[0])
