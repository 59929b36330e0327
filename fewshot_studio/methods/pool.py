"""Every embedded image of a project, and what can be worked out before any label."""

import numpy as np
from numpy.typing import NDArray


class Pool:
    """Embeddings (n, d), with the mean that methods centre on."""

    def __init__(self, vectors: NDArray[np.float32]) -> None:
        self.vectors = vectors
        self.mean: NDArray[np.float32] = vectors.mean(axis=0)

    def normalise(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """Centre on the pool's mean and scale to unit length."""
        centred = vectors - self.mean
        return centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-12)
