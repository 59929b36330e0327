"""Uses text embeddings: to search, and to stand in for examples that a class does not have yet."""

import numpy as np

from fewshot_studio.engine.arrays import Floats, Ints

_STAND_INS = 8


def caption(class_name: str) -> str:
    return f"a photo of {class_name.replace('_', ' ')}."


def text_likeness(images: Floats, texts: Floats) -> Floats:
    """The cosines (n, m) between image embeddings (n, d) and unit text embeddings (m, d)."""
    lengths = np.sqrt(np.einsum("nd,nd->n", images, images))
    return images @ texts.T / np.maximum(lengths, 1e-12)[:, None]


def stand_ins(likeness: Floats) -> list[Ints]:
    """For each class name's column, the rows that it fits most clearly better than any other name.

    A name that fits no image best gets none, so a class that is absent is never suggested.
    """
    ranked = np.sort(np.pad(likeness, ((0, 0), (1, 0)), constant_values=-1), axis=1)
    # A lead counts only as far as the image fits the name at all.
    clarity = 2 * ranked[:, -1] - ranked[:, -2]
    order = np.argsort(-clarity, kind="stable")
    best = likeness.argmax(axis=1)[order]
    mine = (order[best == column] for column in range(likeness.shape[1]))
    return [rows[: min(_STAND_INS, -(-len(rows) // 3))] for rows in mine]
