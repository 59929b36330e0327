"""The engine's suggestions for many images at once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewshot_studio.engine.arrays import Flags, Floats, Ints
from fewshot_studio.engine.novelty import NOVEL


@dataclass(frozen=True)
class Outlook:
    """Arrays have an entry for each image: by row from the engine, and by id from a project."""

    embedded: Flags
    best: Ints
    """The suggested class, or -1 where there is none."""
    confidence: Floats
    novelty: Floats
    """From 0 to 1."""
    margin: Floats
    """The confidence less the next class's probability."""
    entropy: Floats
    """In bits."""
    measured: bool = False
    """Whether there are labels enough to measure confidence by. If not, show and export none."""
    poor: bool = False
    """Whether many suggestions are wrong although the classes have several examples each."""

    @classmethod
    def blank(cls, size: int) -> "Outlook":
        confidence, novelty, margin, entropy = np.zeros((4, size), np.float32)
        return cls(np.zeros(size, bool), np.full(size, -1), confidence, novelty, margin, entropy)

    def is_novel(self, ids: Ints | slice | int) -> Flags:
        """Whether images are unlike every class."""
        return self.novelty[ids] > NOVEL

    def sized(self, size: int) -> "Outlook":
        """With room for images that were added since."""
        return self if size <= len(self.best) else self.spread(slice(len(self.best)), size)

    def spread(self, places: Ints | slice, size: int) -> "Outlook":
        """With its entries at `places` among `size` blank ones."""
        blank = Outlook.blank(size)
        blank.put(places, self)
        return replace(self, **blank._arrays())

    def put(self, places: Ints | slice, entries: "Outlook") -> None:
        """Overwrite the entries at `places`."""
        for name, array in self._arrays().items():
            array[places] = getattr(entries, name)

    def taken(self, places: Ints) -> "Outlook":
        """With only the entries at `places`."""
        return replace(self, **{name: array[places] for name, array in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
