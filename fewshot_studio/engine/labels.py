"""What is known of each image of a pool, besides its looks."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from fewshot_studio.engine.arrays import Flags, Ints

UNLABELLED = -1
SKIPPED = -2
NO_CLASS = -3
ACCEPTED = -4


@dataclass(frozen=True, eq=False)
class Labels:
    """Arrays have an entry for each row of the pool."""

    codes: Ints
    """A class from 0 up, or one of this module's constants."""
    is_unchecked: Flags | None = None
    """Labels that nobody looked at one by one. They count for less, as they may be wrong."""
    is_blind: Flags | None = None
    """Images that were drawn at random, and so test the suggestions fairly."""
    is_flattered: Flags | None = None
    """Labels that the encoder was trained on. They agree too well to test the suggestions."""
    units: Ints | None = None
    """Rows that share a number are decided together. None if each is alone."""
    background: int = -1
    """The class that means "nothing here". Any other in one frame of a unit outweighs it."""
    stand_ins: Mapping[int, Ints] = field(default_factory=dict)
    """Unlabelled rows to learn from, for as long as their class has no example."""

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Labels)
            and self.stand_ins is other.stand_ins
            and all(
                np.array_equal(mine, getattr(other, name))
                for name, mine in vars(self).items()
                if name != "stand_ins"
            )
        )

    def teachers(self) -> tuple[Ints, Ints]:
        """The rows to learn from, and their classes."""
        rows = np.flatnonzero(self.codes >= 0)
        classes = self.codes[rows]
        for code in sorted(self.stand_ins.keys() - set(np.unique(classes).tolist())):
            extra = self.stand_ins[code]
            extra = extra[self.codes[extra] == UNLABELLED]
            rows, classes = np.append(rows, extra), np.append(classes, np.full(len(extra), code))
        return rows, classes
