"""Sees small things: sums up each image by those of its patches that are rarest in the pool.

The idea is AnomalyDINO's (Damm and others, arXiv 2405.14529). `patches` are (images, kept, width),
in any number type. Only their directions count.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, Ints, blocks, nearest, unit

RANK = 10
"""A patch is as common as its likeness to this closest patch of the bank: about its 1%."""
ODDEST = 3

_BANK = 1024


def draw_bank(patches: NDArray[Any]) -> Floats:
    """An even sample of the patches of some images."""
    every = patches.reshape(-1, patches.shape[2])
    drawn = np.random.default_rng(0).permutation(len(every))[:_BANK]
    return unit(every[drawn].astype(np.float32))


def oddest(patches: NDArray[Any], bank: Floats) -> Ints:
    """(images, ODDEST): which of each image's patches are the least common."""
    every = unit(patches.reshape(-1, patches.shape[2]).astype(np.float32))
    commonness = nearest(every, bank, min(RANK, len(bank)))[1][:, -1]
    return np.argsort(commonness.reshape(patches.shape[:2]), axis=1, kind="stable")[:, :ODDEST]


def detail_vectors(patches: NDArray[Any], bank: Floats) -> Floats:
    """(images, width): the mean of each image's oddest patches."""
    vectors = np.empty((len(patches), patches.shape[2]), np.float32)
    for part in blocks(len(patches), 256):
        chosen = np.take_along_axis(patches[part], oddest(patches[part], bank)[:, :, None], 1)
        vectors[part] = unit(chosen.astype(np.float32)).mean(axis=1)
    return vectors
