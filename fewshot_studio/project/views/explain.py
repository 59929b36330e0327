"""The live method's own account of one image, in the project's ids."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from fewshot_studio.encoders.patches import GRID
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.region import deciding_patches
from fewshot_studio.lab.sketches import Sketch
from fewshot_studio.labelling import Class
from fewshot_studio.methods import auto
from fewshot_studio.methods.base import Explanation, Floats, Method
from fewshot_studio.project.insight.studying import Studied
from fewshot_studio.project.parts import Parts
from fewshot_studio.store.database import Ints


@dataclass(frozen=True)
class Story:
    """An explanation, with the images and classes that its numbers stand for."""

    method: str
    explanation: Explanation
    image: int
    examples: Ints
    """In a project, they are image ids and include any stand-ins. In the Lab they are rows."""
    example_classes: Ints
    """Each example's place in `classes`."""
    classes: Sequence[Class]
    unlabelled: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The unlabelled images that the method read."""
    sketch: Sketch | None = None
    """Only the Lab works one out."""
    region: Floats | None = None
    """(rows, columns) over the whole upright image: from 0 to 1, how much each part spoke for the
    suggested class. None if the image as a whole decided."""
    is_by_default: bool = False
    """Whether the answer rests more on its class filling the pool than on that class's examples."""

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


def explain(project: Parts, image: int) -> Story | None:
    """None until the image is embedded and there is an example."""
    assist = project.assist
    engine = assist.sync()
    if (row := assist.row_of(image)) is None or not engine.judge:
        return None
    if engine.other:
        told = cast(Method, engine.other[0]).explain(engine.vectors(np.array([row]))[0])
    else:
        told = auto.explanation(engine, engine.seen(np.array([row])), engine.teachers)
    known = project.store.catalog.classes
    if not known.keys() >= set(codes := engine.classes.tolist()):  # One has only just gone.
        return None
    is_by_default = not engine.other and engine.judge.is_by_default(engine.seen(np.array([row])))
    return Story(
        project.method if engine.other else "auto",
        told,
        image,
        assist.ids[engine.teachers],
        engine.numbers,
        [known[each] for each in codes],
        region=None if is_by_default else _region(engine, assist.studied, row),
        is_by_default=is_by_default,
    )


def _region(engine: Engine, studied: Studied, row: int) -> Floats | None:
    patches = studied.embeddings.patches(studied.contents[[row]])
    if patches is None or not (found := deciding_patches(engine, row, patches.features[0])):
        return None
    region = np.zeros(GRID * GRID, np.float32)
    region[patches.places[0, found[0]]] = found[1]
    return region.reshape(GRID, GRID)
