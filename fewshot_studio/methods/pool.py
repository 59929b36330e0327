"""Every embedded image of a project, and what can be worked out before any label."""

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import softmax, unit

__all__ = ["Pool", "softmax", "unit"]


class Pool:
    """Embeddings (n, d), with the mean that methods centre on."""

    def __init__(self, vectors: NDArray[np.float32]) -> None:
        self.vectors = vectors
        self.mean: NDArray[np.float32] = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)

    def normalise(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """Centre on the pool's mean and scale to unit length."""
        return unit(vectors - self.mean)
