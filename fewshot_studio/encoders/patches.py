"""What an encoder keeps of an image's small parts, beside its embedding.

An embedding sums up the whole image, and can miss a crack or a distant animal. The patches kept
are those that differ most from each other, so that whatever is unusual in the image is among them.
An embedding also ignores most of an image's grain, sharpness and pattern, which its texture holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

KEPT = 32
DEPTHS = 3
"""Patches are read at so many depths of the network. The early ones show the finest marks."""
WIDTH = DEPTHS * 128
GRID = 16


@dataclass(frozen=True)
class Patches:
    """The patches of n images. They depend on each image alone."""

    features: NDArray[np.int8]
    """(n, KEPT, WIDTH). Only their directions mean anything, so compare them by cosine."""
    places: NDArray[np.uint8]
    """(n, KEPT): `row * GRID + column`, on a grid over the whole upright image."""
    texture: NDArray[np.int8]
    """(n, any width): the logarithm of how much each channel varies over all the patches."""

    def __getitem__(self, images: Any) -> "Patches":
        return Patches(*(each[images] for each in vars(self).values()))

    @classmethod
    def stacked(cls, parts: Sequence["Patches"]) -> "Patches":
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    def to_rows(self) -> NDArray[np.uint8]:
        """One row of bytes for each image, as a project stores them."""
        features = self.features.view(np.uint8).reshape(-1, KEPT * WIDTH)
        return np.hstack([self.places, features, self.texture.view(np.uint8)])

    @classmethod
    def from_rows(cls, rows: NDArray[np.uint8]) -> "Patches":
        places, features, texture = np.split(rows, [KEPT, KEPT * (1 + WIDTH)], axis=1)
        return cls(features.view(np.int8).reshape(-1, KEPT, WIDTH), places, texture.view(np.int8))
