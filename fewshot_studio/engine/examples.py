"""Turns labelled images into the examples that are learnt from, each picture counted once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewshot_studio.engine.arrays import Flags, Floats, Ints, ranks_within
from fewshot_studio.engine.duplicates import reach_of, stack_leaders
from fewshot_studio.engine.study import Packed, Placed
from fewshot_studio.engine.units import Weigh

MOST_LEARNT = 20_000
"""Beyond this many labels, the large classes are learnt from a sample of theirs."""
UNCHECKED_WEIGHT = 0.2
"""What a label counts for if nobody looked at its image alone, so that it may be wrong."""


@dataclass(frozen=True)
class Examples:
    """Labelled frames of one unit or burst that have the same class make one example."""

    rows: Ints
    """The labelled rows that are learnt from."""
    example_of: Ints
    """For each of those, the number of its example."""
    classes: Ints
    """For each example, as are the rest."""
    weights: Floats
    is_firm: Flags
    stacks: Ints
    """Examples that share this number look the same, but were given different classes."""

    @classmethod
    def of(
        cls,
        rows: Ints,
        classes: Ints,
        is_firm: Flags,
        units: Ints,
        vectors: Callable[[Ints], Floats],
    ) -> "Examples":
        """From `rows` in a scattered order, and each one's class, firmness and unit."""
        if len(rows) > MOST_LEARNT:
            firm_first = np.argsort(~is_firm, kind="stable")
            turns = ranks_within(classes[firm_first])
            kept = np.sort(firm_first[np.argsort(turns, kind="stable")[:MOST_LEARNT]])
            rows, classes, is_firm, units = rows[kept], classes[kept], is_firm[kept], units[kept]
        firsts, unit_of = _in_order_met(units)
        shown = vectors(rows[firsts])
        stack_of = stack_leaders(shown, reach_of(shown, classes[firsts]))[unit_of]
        firsts, example_of = _in_order_met(stack_of * (classes.max() + 1) + classes)
        is_firm = np.bincount(example_of, is_firm) > 0
        weights = np.where(is_firm, 1, UNCHECKED_WEIGHT).astype(np.float32)
        return cls(rows, example_of, classes[firsts], weights, is_firm, stack_of[firsts])

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def is_checkable(self) -> Flags:
        """Whether an example's class has another, from which it can be predicted."""
        return np.bincount(self.classes)[self.classes] > 1

    def outnumbers(self, examples: Ints, rivals: Ints) -> Flags:
        """Whether each example has copies labelled as its rival class, but fewer than its own."""
        width, frames = int(self.classes.max()) + 1, np.bincount(self.example_of)
        keys, wanted = self.stacks * width + self.classes, self.stacks[examples] * width + rivals
        order = np.argsort(keys)
        other = order[np.minimum(keys[order].searchsorted(wanted), len(keys) - 1)]
        return (keys[other] == wanted) & (frames[other] < frames[examples])

    def seen_in(self, placed: Placed | Packed, weigh: Weigh) -> Placed:
        """Each example's features: the weighted mean of its frames'."""
        frames = placed[self.rows]
        if len(self) == len(frames):
            return frames
        return frames.merged(self.example_of, weigh(frames, self.example_of))


def _in_order_met(keys: Ints) -> tuple[Ints, Ints]:
    """Where each distinct key first comes, and for each key its number in that order."""
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return np.sort(firsts), np.argsort(np.argsort(firsts))[numbers]
