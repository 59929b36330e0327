"""The live method's own account of one image, in the project's ids."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from fewshot_studio.encoders.patches import GRID
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.region import deciding_patches
from fewshot_studio.methods import auto
from fewshot_studio.methods.base import Explanation, Floats, Method
from fewshot_studio.project.insight.studying import Studied
from fewshot_studio.project.parts import Parts
from fewshot_studio.store.database import Ints


@dataclass(frozen=True)
class Account:
    image: int
    method: str
    explanation: Explanation
    examples: Ints
    """The image id of each of the explanation's examples, stand-ins included."""
    example_classes: Ints
    """Each one's place in `classes`."""
    classes: Ints
    """The class id of each of the explanation's classes."""
    region: Floats | None = None
    """(rows, columns) over the whole upright image: from 0 to 1, how much each part spoke for the
    suggested class. None if the image as a whole decided."""


def explain(project: Parts, image: int) -> Account | None:
    """None until the image is embedded and there is an example."""
    assist = project.assist
    engine = assist.sync()
    if (row := assist.row_of(image)) is None or not engine.judge:
        return None
    if engine.other:
        told = cast(Method, engine.other[0]).explain(engine.vectors(np.array([row]))[0])
    else:
        told = auto.explanation(engine, engine.seen(np.array([row])), engine.teachers)
    return Account(
        image,
        project.method if engine.other else "auto",
        told,
        assist.ids[engine.teachers],
        engine.numbers,
        engine.classes,
        _region(engine, assist.studied, row),
    )


def _region(engine: Engine, studied: Studied, row: int) -> Floats | None:
    patches = studied.embeddings.patches(studied.contents[[row]])
    if patches is None or not (found := deciding_patches(engine, row, patches.features[0])):
        return None
    region = np.zeros(GRID * GRID, np.float32)
    region[patches.places[0, found[0]]] = found[1]
    return region.reshape(GRID, GRID)
