"""Varied copies of an image, for training a pretrained encoder.

No view changes hue or cuts more than a sliver from an edge, since the colour of a leaf or a chip in
a corner may be all that tells two classes apart. Whether direction matters, only the user knows.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance

from fewshot_studio.training.plans import Flips

_T = Image.Transpose
_TURNS: dict[Flips, list[Image.Transpose | None]] = {
    "none": [None],
    "mirror": [None, _T.FLIP_LEFT_RIGHT],
    "all": [
        *(None, _T.FLIP_LEFT_RIGHT, _T.FLIP_TOP_BOTTOM, _T.ROTATE_180),
        *(_T.ROTATE_90, _T.ROTATE_270, _T.TRANSPOSE, _T.TRANSVERSE),
    ],
}
_MOST_CUT, _MOST_ADDED = 0.02, 0.12
_LIGHT = 0.25


def view_of(image: Image.Image, number: int, flips: Flips, rng: np.random.Generator) -> Image.Image:
    """View 0 is the image itself. The others are flipped in turn, reframed and relit."""
    if number == 0:
        return image
    if (turn := _TURNS[flips][number % len(_TURNS[flips])]) is not None:
        image = image.transpose(turn)
    image = Image.fromarray(_reframed(np.asarray(image), rng))
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast):
        image = enhancer(image).enhance(np.exp(rng.uniform(-_LIGHT, _LIGHT)))
    return image


def _reframed(pixels: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """Move each edge on its own, mostly outwards, which shifts, shrinks and stretches."""
    height, width = pixels.shape[:2]
    moves = (rng.uniform(-_MOST_CUT, _MOST_ADDED, (2, 2)) * [[height], [width]]).astype(int)
    (top, bottom), (left, right) = (-moves).clip(0)
    kept = pixels[top : height - bottom, left : width - right]
    return np.pad(kept, [*moves.clip(0), (0, 0)], mode="edge")
