"""Sees small things: sums up each image by those of its patches that are rarest in the pool.

The idea is AnomalyDINO's (Damm and others, arXiv 2405.14529). `patches` are (images, kept, width),
in any number type. Only their directions count.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, blocks, softmax, unit

RANK = 36
"""A patch is as common as its likeness to this closest patch of the bank. With fewer, a kind of
fault that is in half of the images would find enough of its like to pass for common."""
KEENNESS = 44
"""A patch weighs exp(-KEENNESS * its commonness)."""

_BANK = 1024


def draw_bank(patches: NDArray[Any]) -> Floats:
    """An even sample of the patches of some images."""
    every = patches.reshape(-1, patches.shape[2])
    drawn = np.random.default_rng(0).permutation(len(every))[:_BANK]
    return unit(every[drawn].astype(np.float32))


def oddness(directions: Floats, bank: Floats) -> Floats:
    """(images, kept): each unit patch's share of its image. The least common have nearly all."""
    likeness, place = directions.reshape(-1, bank.shape[1]) @ bank.T, max(len(bank) - RANK, 0)
    likeness.partition(place, axis=1)
    return softmax(-KEENNESS * likeness[:, place].reshape(directions.shape[:2]))


def detail_vectors(patches: NDArray[Any], bank: Floats) -> Floats:
    """(images, width): the mean of each image's patches, weighed by their oddness."""
    vectors = np.empty((len(patches), patches.shape[2]), np.float32)
    for part in blocks(len(patches), 32):
        each = unit(patches[part].astype(np.float32))
        vectors[part] = np.einsum("nk,nkw->nw", oddness(each, bank), each)
    return vectors
