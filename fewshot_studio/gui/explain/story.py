"""An explanation, with the pictures and classes that its numbers stand for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PySide6.QtGui import QPixmap

from fewshot_studio.lab.sketches import Sketch
from fewshot_studio.labelling import Class
from fewshot_studio.methods.base import Explanation, Ints


@dataclass(frozen=True)
class Story:
    method: str
    explanation: Explanation
    image: int
    examples: Ints
    """What `picture` calls each example."""
    example_classes: Ints
    """Each example's place in `classes`."""
    classes: Sequence[Class]
    picture: Callable[[int], QPixmap | None]
    unlabelled: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The unlabelled images that the method read."""
    sketch: Sketch | None = None
    """Only the Lab works one out."""

    @property
    def likeliest(self) -> list[int]:
        """Places in `classes`, the answer first."""
        return np.argsort(-self.explanation.probabilities, kind="stable").tolist()

    @property
    def nodes(self) -> Ints:
        """The images in the order of the explanation's nodes."""
        return np.concatenate([self.examples, self.unlabelled, [self.image]])

    def class_of(self, example: int) -> Class:
        return self.classes[self.example_classes[example]]


def number(value: float) -> str:
    return f"{value:.{2 if abs(value) < 9.995 else 1}f}".replace("-", "−")
