"""Adds an image's texture to its embedding, so that both are compared at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, principal

_SHARE = 0.6
"""How much the textures vary over the pool, beside the embeddings."""
_WIDTH = 192


@dataclass(frozen=True)
class Texture:
    mean: Floats
    axes: Floats
    """(the encoder's width, w): the directions in which the pool's textures vary most, scaled."""

    @classmethod
    def learn(cls, vectors: Floats, textures: NDArray[np.int8]) -> "Texture":
        mean = textures.mean(axis=0).astype(np.float32)
        # Every channel counts alike, unless what varies in it is mostly rounding.
        spreads = np.sqrt(textures.var(axis=0, dtype=np.float32) + 1)
        axes = principal((textures - mean) / spreads, _WIDTH)[1] / spreads[:, None]
        scale = _SHARE * vectors.var(axis=0).sum() / max(len(mean), 1)
        return cls(mean, axes * np.sqrt(scale, dtype=np.float32))

    def joined(self, vectors: Floats, textures: NDArray[np.int8] | None) -> Floats:
        """Without `textures`, the images' count as average."""
        if textures is None:
            return np.pad(vectors, ((0, 0), (0, self.axes.shape[1])))
        return np.hstack([vectors, (textures - self.mean) @ self.axes])
