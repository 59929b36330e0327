"""The encoder that needs no weights: a tiny copy of the image."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.encoders.base import Encoder


class Pixels(Encoder):
    weights = "none"
    preprocessing = "whole image, box-filtered to 16x16 RGB, 0 to 1"
    runtime = "NumPy on the CPU"
    side = 64

    def prepare(self, image: Image.Image) -> NDArray[np.uint8]:
        return np.asarray(image.resize((16, 16), Image.Resampling.BOX))

    def encode(self, batch: NDArray[np.generic]) -> NDArray[np.float32]:
        return batch.reshape(len(batch), -1).astype(np.float32) / np.float32(255)
