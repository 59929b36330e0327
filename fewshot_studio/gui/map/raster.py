"""Stamps very many points into an array of pixels, which is far quicker than painting each."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

Pixels = NDArray[np.uint32]
"""Premultiplied ARGB."""

_EDGE_LEVELS = 4


def faded(colours: Pixels, opacity: ArrayLike) -> Pixels:
    share = (256 * np.asarray(opacity)).astype(np.uint32)
    even, odd = colours & 0x00FF00FF, (colours >> 8) & 0x00FF00FF
    return ((even * share >> 8) & 0x00FF00FF) | (odd * share & 0xFF00FF00)


class Raster:
    def __init__(self, width: int, height: int, margin: int) -> None:
        """Points may lie `margin` outside, and be as large in radius."""
        self.border = 2 * margin + 2
        self.pixels: Pixels = np.zeros((height + 2 * self.border, width + 2 * self.border), "u4")

    def stamp(
        self, x: NDArray[np.floating], y: NDArray[np.floating], colours: Pixels, radius: float,
        square: bool = False,
    ) -> None:  # fmt: skip
        """Edges go first and centres last, so where points overlap the nearest one shows."""
        stride, flat = self.pixels.shape[1], self.pixels.reshape(-1)
        centres = (y + self.border).astype(np.intp) * stride + (x + self.border).astype(np.intp)
        if 4 * len(centres) > len(flat):
            centres, colours = _topmost(centres, colours, len(flat))
        for level, steps in _rings(round(radius, 1), square):
            shade = faded(colours, level / _EDGE_LEVELS)
            for down, across in steps:
                flat[centres + (down * stride + across)] = shade


def _topmost(
    centres: NDArray[np.intp], colours: Pixels, size: int
) -> tuple[NDArray[np.intp], Pixels]:
    """One point for each pixel that has any."""
    top = np.zeros(size, np.uint32)
    top[centres] = colours
    taken = np.flatnonzero(top)
    return taken, top[taken]


@cache
def _rings(radius: float, square: bool) -> list[tuple[int, list[list[int]]]]:
    """For each level of cover, the offsets of its pixels, from the outside in."""
    reach = int(radius + 0.5)
    steps = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    distances = np.linalg.norm(steps, 8 if square else 2, axis=1)
    order = np.argsort(-distances, kind="stable")
    cover = np.rint(_EDGE_LEVELS * (radius + 0.5 - distances[order]).clip(0, 1))
    return [(n, steps[order][cover == n].tolist()) for n in range(1, _EDGE_LEVELS + 1)]
