"""The small parts of an image that an encoder keeps beside its embedding.

An embedding sums up the whole image, and can miss a crack or a distant animal. The patches kept
are those that differ most from each other, so that whatever is unusual in the image is among them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

KEPT = 32
WIDTH = 128
GRID = 16


@dataclass(frozen=True)
class Patches:
    """The patches of n images. They depend on each image alone."""

    features: NDArray[np.int8]
    """(n, KEPT, WIDTH). Only their directions mean anything, so compare them by cosine."""
    places: NDArray[np.uint8]
    """(n, KEPT): `row * GRID + column`, on a grid over the whole upright image."""

    def __getitem__(self, images: Any) -> "Patches":
        return Patches(self.features[images], self.places[images])

    @classmethod
    def stacked(cls, parts: Sequence["Patches"]) -> "Patches":
        features = np.concatenate([part.features for part in parts])
        return cls(features, np.concatenate([part.places for part in parts]))

    def to_rows(self) -> NDArray[np.uint8]:
        """One row of bytes for each image, as a project stores them."""
        features = self.features.view(np.uint8).reshape(-1, KEPT * WIDTH)
        return np.hstack([self.places, features])

    @classmethod
    def from_rows(cls, rows: NDArray[np.uint8]) -> "Patches":
        rows = rows.reshape(-1, KEPT * (1 + WIDTH))
        return cls(rows[:, KEPT:].view(np.int8).reshape(-1, KEPT, WIDTH), rows[:, :KEPT])
