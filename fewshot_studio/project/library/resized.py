"""Finds the same picture at another size. Embeddings miss it, because they also see sharpness."""

import numpy as np

from fewshot_studio.engine import duplicates
from fewshot_studio.engine.arrays import blocks
from fewshot_studio.images.likeness import COARSE_CELLS, coarse_grey
from fewshot_studio.project.library.signing import signatures_of
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints

_CLOSER = 1 / 40
"""Resizing changes a coarse copy far less than what makes embeddings near-duplicates."""


def resized_copies(store: Store, ids: Ints, classes: Ints) -> Ints:
    """A number that a class's copies of a picture share. -1 for crops and unsigned files.

    Across classes, two frames of a fixed camera would pass for one.
    """
    greys, keys = np.zeros((len(ids), COARSE_CELLS), np.float32), np.full(len(ids), -1)
    is_signed = np.zeros(len(ids), bool)
    for run in blocks(len(ids), 900):
        signatures = signatures_of(store, images := [*store.files.get(ids[run])])
        for row, image in enumerate(images, run.start):
            data = image.fingerprint and signatures.get(image.fingerprint.sha256)
            if data and not image.source.crop:
                greys[row], is_signed[row] = coarse_grey(data), True
    if is_signed.any():
        greys = greys[is_signed]
        chains = duplicates.chains(greys, _CLOSER * duplicates.reach_of(greys))
        keys[is_signed] = chains * (classes.max() + 1) + classes[is_signed]
    return keys
