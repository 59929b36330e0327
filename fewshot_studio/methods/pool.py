"""Every embedded image of a project, and what can be worked out before any label."""

import numpy as np
from numpy.typing import NDArray


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each vector scaled to length one. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, 1e-12)


def softmax(scores: NDArray[np.floating]) -> NDArray[np.float32]:
    """Scores (..., classes) to probabilities."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32, copy=False)


class Pool:
    """Embeddings (n, d), with the mean that methods centre on."""

    def __init__(self, vectors: NDArray[np.float32]) -> None:
        self.vectors = vectors
        self.mean: NDArray[np.float32] = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)

    def normalise(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """Centre on the pool's mean and scale to unit length."""
        return unit(vectors - self.mean)
