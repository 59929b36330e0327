"""Multinomial logistic regression on frozen embeddings, often called a linear probe."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.methods.base import Explanation, Floats, Ints, Method, parts_of_scores
from fewshot_studio.methods.pool import Pool, softmax


class Logistic(Method):
    """The model of scikit-learn's `LogisticRegression(C=c)`, on centred, normalised embeddings.

    It is fitted with SciPy because the window's process does not load scikit-learn.
    """

    name = "logistic"

    def __init__(self, c: float = 100.0) -> None:
        self.c = c

    def fit(self, examples: Floats, classes: Ints, pool: Pool | None = None) -> Self:
        from scipy.optimize import minimize

        self.pool = pool or Pool(examples)
        self.examples = self.pool.normalise(examples)
        targets = np.eye(classes.max() + 1)[classes]
        inputs = np.column_stack([self.examples, np.ones(len(examples))])
        penalty = np.append(np.full(examples.shape[1], 1 / self.c), 0)[:, None]

        def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            weights = flat.reshape(inputs.shape[1], -1)
            logits = inputs @ weights
            logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
            value = (penalty * weights**2).sum() / 2 - (targets * logs).sum()
            slope = inputs.T @ (np.exp(logs) - targets) + penalty * weights
            return value / len(inputs), slope.ravel() / len(inputs)

        start = np.zeros(inputs.shape[1] * targets.shape[1])
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200})
        weights = found.x.reshape(inputs.shape[1], -1).astype(np.float32)
        self.weights, self.bias = weights[:-1], weights[-1]
        # At the optimum a class's weights hold each of its examples, scaled by these.
        own = self.predict_proba(examples)[np.arange(len(classes)), classes]
        self._classes, self._shares = classes, self.c * (1 - own)
        return self

    def predict_proba(self, queries: Floats) -> Floats:
        return softmax(self._logits(queries))

    def explain(self, query: Floats) -> Explanation:
        logits = self._logits(query[None])[0]
        likeness = self.examples @ self.pool.normalise(query)
        return Explanation(
            probabilities=softmax(logits),
            summary="Each class has a direction; the image lies furthest along the winner's.",
            example_measure="part in its class's logit",
            example_scores=parts_of_scores(logits, likeness * self._shares, self._classes),
            class_measure="logit",
            class_scores=logits,
        )

    def _logits(self, queries: Floats) -> Floats:
        return self.pool.normalise(queries) @ self.weights + self.bias
