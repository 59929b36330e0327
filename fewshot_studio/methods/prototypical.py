"""Prototypical Networks (Snell, Swersky and Zemel 2017): the nearest class mean."""

from typing import Self

import numpy as np

from fewshot_studio.methods.base import Explanation, Floats, Ints, Method
from fewshot_studio.methods.pool import Pool, softmax, unit

# Distances between unit vectors span only 0 to 4, too little for a softmax to be decisive.
UNIT_SHARPNESS = 5.0


def class_means(vectors: Floats, classes: Ints) -> Floats:
    """(n, d) of classes (n,) to (classes, d)."""
    members = (classes == np.arange(classes.max() + 1)[:, None]).astype(np.float32)
    return members @ vectors / members.sum(axis=1, keepdims=True)


def squared_distances(queries: Floats, others: Floats) -> Floats:
    """(m, d) and (n, d) to (m, n)."""
    lengths = np.einsum("md,md->m", queries, queries)[:, None]
    return np.maximum(lengths - 2 * queries @ others.T + (others**2).sum(axis=1), 0)


class Prototypical(Method):
    """A softmax over negative squared distances to each class's mean embedding.

    Embeddings and prototypes are centred and normalised, unless `normalise` is off, as it must be
    for a network that was meta-trained on raw distances.
    """

    name = "prototypical"

    def __init__(self, normalise: bool = True) -> None:
        self.normalise = normalise

    def fit(self, examples: Floats, classes: Ints, pool: Pool | None = None) -> Self:
        self.pool = pool or Pool(examples)
        means = class_means(self._prepare(examples), classes)
        self.prototypes = unit(means) if self.normalise else means
        return self

    def predict_proba(self, queries: Floats) -> Floats:
        return softmax(-self._distances(queries) * (UNIT_SHARPNESS if self.normalise else 1.0))

    def explain(self, query: Floats) -> Explanation:
        return Explanation(
            probabilities=self.predict_proba(query[None])[0],
            summary="Each class is the mean of its examples, and the nearest mean wins.",
            class_measure="squared distance to the prototype",
            class_scores=self._distances(query[None])[0],
        )

    def _prepare(self, vectors: Floats) -> Floats:
        return self.pool.normalise(vectors) if self.normalise else vectors

    def _distances(self, queries: Floats) -> Floats:
        return squared_distances(self._prepare(queries), self.prototypes)
