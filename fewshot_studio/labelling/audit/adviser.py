"""What the guide asks of the engine."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.store.database import Ints


class Suggested(Protocol):
    """The engine's suggestions, by image id."""

    @property
    def embedded(self) -> NDArray[np.bool_]: ...
    @property
    def best(self) -> Ints: ...
    @property
    def confidence(self) -> NDArray[np.float32]: ...


class Adviser(Protocol):
    """`project.assist`, by image id."""

    def prepare(self) -> object: ...
    def outlook(self) -> Suggested: ...
    def queue(self, count: int) -> Ints: ...
    def doubts(self) -> tuple[Ints, Ints]: ...
    def likeness(self, image: int) -> NDArray[np.float32]: ...
