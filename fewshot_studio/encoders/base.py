"""The contract that every encoder keeps."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.encoders.patches import Patches
from fewshot_studio.errors import InputError

_SMALLEST, _LARGEST = 1e-15, 1e15


class Encoder(ABC):
    """Image to embedding. An image's embedding does not depend on its batch, beyond rounding."""

    weights: str
    """Names the exact weights. Embeddings are reused only while this stays the same."""
    preprocessing: str
    """Names what `prepare` does. Embeddings are reused only while this stays the same."""
    runtime: str
    """The library, device and precision in use, for the user to read."""
    side: int
    """Files may be decoded at reduced size, down to this many pixels on the shorter side."""
    batch_size: int = 64

    @abstractmethod
    def prepare(self, image: Image.Image) -> NDArray[np.generic]:
        """An upright RGB image to one input of `encode`. Called from several threads at once."""

    @abstractmethod
    def encode(self, batch: NDArray[np.generic]) -> NDArray[np.float32]:
        """Stacked inputs (n, ...) to embeddings (n, d)."""

    def encode_with_patches(
        self, batch: NDArray[np.generic]
    ) -> tuple[NDArray[np.float32], Patches | None]:
        """The embeddings, and the images' patches if this encoder gives any."""
        return self.encode(batch), None


def check_scale(vectors: NDArray[np.float32]) -> None:
    """Refuse a user's own embeddings if their squared distances would not fit in float32."""
    largest = max(vectors.max(initial=0), -vectors.min(initial=0))
    if largest and not _SMALLEST <= largest <= _LARGEST:
        raise InputError(
            f"The largest number in these vectors is {largest:.3g}, but must lie between "
            f"{_SMALLEST:g} and {_LARGEST:g}. Scale all your vectors by one factor."
        )
