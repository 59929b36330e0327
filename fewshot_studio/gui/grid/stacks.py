"""Folds near-duplicates behind the first of them in the grid's order."""

import numpy as np

from fewshot_studio.labelling import Ints


class Stacks:
    """`numbers` gives each image id its stack, from 1, or else 0."""

    def __init__(self, numbers: Ints) -> None:
        self._numbers = numbers
        self._behind: Ints = np.zeros(0, np.int64)
        self._sizes: Ints = np.zeros(0, np.int64)

    def fold(self, order: Ints) -> Ints:
        """`order`, with one image for each stack."""
        numbers = self._of(order)
        stacked = np.flatnonzero(numbers)
        behind = np.delete(stacked, np.unique(numbers[stacked], return_index=True)[1])
        self._behind, self._sizes = order[behind], np.bincount(numbers[behind]) + 1
        return np.delete(order, behind)

    def unfold(self, ids: Ints) -> Ints:
        """`ids`, and the images that are folded behind them."""
        behind = self._behind[np.isin(self._of(self._behind), self._of(ids))]
        return np.append(ids, np.setdiff1d(behind, ids))

    def size(self, image: int) -> int:
        number = self._numbers[image] if image < len(self._numbers) else 0
        return int(self._sizes[number]) if 0 < number < len(self._sizes) else 1

    def _of(self, ids: Ints) -> Ints:
        return self._numbers[np.where(ids < len(self._numbers), ids, 0)]
