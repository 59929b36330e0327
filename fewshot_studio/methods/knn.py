"""k nearest neighbours: the closest examples vote."""

from typing import Self

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.methods.base import Explanation, Floats, Ints, Method
from fewshot_studio.methods.pool import Pool, softmax
from fewshot_studio.methods.prototypical import UNIT_SHARPNESS, squared_distances

_PAIRS_AT_ONCE = 4_000_000


class Knn(Method):
    """The `k` nearest examples vote, the nearer ones with more weight.

    Examples as near as the k-th vote too, so the order of the examples never matters. `k` is
    lowered to the smallest class's size, which could otherwise never win a vote. Embeddings are
    centred and normalised unless `normalise` is off.
    """

    name = "knn"

    def __init__(self, k: int = 5, normalise: bool = True) -> None:
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}.")
        self.k = k
        self.normalise = normalise

    def fit(self, examples: Floats, classes: Ints, pool: Pool | None = None) -> Self:
        self.pool = pool or Pool(examples)
        self.examples = self._prepare(examples)
        self.members = np.eye(classes.max() + 1, dtype=np.float32)[classes]
        self.voters = min(self.k, int(np.bincount(classes).min()))
        return self

    def predict_proba(self, queries: Floats) -> Floats:
        step = max(1, _PAIRS_AT_ONCE // len(self.examples))
        parts = np.split(queries, range(step, len(queries), step))
        return np.concatenate([self._votes(part) @ self.members for part in parts])

    def explain(self, query: Floats) -> Explanation:
        votes = self._votes(query[None])[0]
        voters = "example decides" if self.voters == 1 else f"{self.voters} examples vote"
        return Explanation(
            probabilities=votes @ self.members,
            summary=f"The nearest {voters}; nearer ones count for more.",
            example_measure="vote",
            example_scores=votes,
        )

    def _prepare(self, vectors: Floats) -> Floats:
        return self.pool.normalise(vectors) if self.normalise else vectors

    def _votes(self, queries: Floats) -> Floats:
        distances = squared_distances(self._prepare(queries), self.examples)
        reach = np.partition(distances, self.voters - 1, axis=1)[:, self.voters - 1, None]
        sharpness = UNIT_SHARPNESS if self.normalise else 1.0
        return softmax(np.where(distances <= reach, -sharpness * distances, -np.inf))
