"""Every method on points in a plane, where its decisions can be seen whole."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController

from fewshot_studio.locations import bundled
from fewshot_studio.methods import METHODS, create_method
from fewshot_studio.methods.base import Floats, Ints, Method
from fewshot_studio.methods.pool import Pool

CLASSES = 4
WITHOUT_TORCH = ("knn", "prototypical")
"""These are quick, and need only NumPy."""
SETTING_OF = {
    "knn": "k",
    "imp": "threshold",
    **dict.fromkeys(("maml", "fomaml", "caml", "leo"), "steps"),
}

# A softmax over squared distances is nearly flat unless the plane is stretched. That goes for
# the one in which `imp` shares examples among clusters too, which would pull the clusters together.
_STRETCH = 3.0
# `logistic` scales vectors to length one. Seen from above the plane, points keep their places.
_VIEWPOINT = Pool(np.array([[0, 0, -12]], np.float32))


@dataclass(frozen=True)
class Preset:
    advice: str
    clusters: tuple[tuple[int, float, float, float, int], ...]
    """Each is a class, its centre's x and y, its radius and its number of points."""

    def points(self) -> tuple[Floats, Ints]:
        """Each cluster is a sunflower's spiral, which looks random and never overlaps."""
        points, classes = [], []
        for number, x, y, radius, count in self.clusters:
            for place in range(count):
                offset = radius * ((place + 0.5) / count) ** 0.5 * np.exp(2.4j * (place + number))
                points.append((x + offset.real, y + offset.imag))
                classes.append(number)
        return np.array(points, np.float32).reshape(-1, 2), np.array(classes, np.int64)


PRESETS = {
    "Three plain classes": Preset(
        "Every method separates these. They differ in the empty places, and in how sure they are.",
        ((0, -0.5, 0.4, 0.2, 5), (1, 0.5, 0.35, 0.2, 5), (2, 0.0, -0.5, 0.2, 5)),
    ),
    "A class in two clusters": Preset(
        "The circles' mean falls among the squares, so prototypical fails. Neighbours and imp do "
        "not: raise imp's threshold until it fails too.",
        ((0, -0.65, 0.3, 0.17, 4), (0, 0.7, -0.25, 0.17, 4), (1, -0.05, -0.1, 0.2, 6)),
    ),
    "A wrong label": Preset(
        "One circle lies among the squares. With k = 1 it gets an island, and with k = 5 it is "
        "outvoted. A mean hardly notices it.",
        ((0, -0.5, 0.1, 0.35, 8), (1, 0.5, -0.1, 0.42, 9), (0, 0.62, -0.1, 0.0, 1)),
    ),
    "Uneven examples": Preset(
        "Twenty circles against two squares. A mean ignores the counts; methods that add up votes "
        "or attention give the larger class more room.",
        ((0, -0.3, 0.0, 0.42, 20), (1, 0.45, 0.0, 0.12, 2)),
    ),
    "A far outlier": Preset(
        "One far circle drags the circles' mean towards the squares, and prototypical's border "
        "with it. Neighbour methods change only around the outlier.",
        ((0, -0.55, -0.45, 0.15, 3), (1, 0.0, -0.2, 0.2, 6), (0, 0.9, 0.9, 0.0, 1)),
    ),
    "Empty": Preset("Choose a class, and click to place its examples.", ()),
}


def regions(
    name: str, points: Floats, classes: Ints, side: int, settings: Mapping[str, float] = {}
) -> Floats:
    """(side, side, `CLASSES`): probabilities over the square from −1 to 1, by row from the bottom.

    `settings` may hold `k`, `threshold` and `steps`; each method takes the one that it has.
    """
    probabilities = np.zeros((side * side, CLASSES), np.float32)
    present, numbers = np.unique(classes, return_inverse=True)
    if len(present) > 1:
        setting = SETTING_OF.get(name, "")
        method = _method(name, setting, settings.get(setting))
        # On work this small, more threads only wait for each other and hold up the window.
        with _threads("torch" in sys.modules).limit(limits=1):
            method.fit(_embedded(name, points), numbers, _pool(name))
            cells = _embedded(name, grid(side))
            # The graph network is far quicker on batches that fit the processor's cache.
            batches = np.array_split(cells, side // 6 + 1 if name == "gnn" else 1)
            found = np.concatenate([method.predict_proba(batch) for batch in batches])
        if name == "imp":  # Back to the sharpness that it learnt.
            found = found ** (1 / _STRETCH**2)
        probabilities[:, present] = found / found.sum(axis=1, keepdims=True)
    else:
        probabilities[:, present] = 1
    return probabilities.reshape(side, side, CLASSES)


def grid(side: int) -> Floats:
    """(side², 2): the centres of the square's cells."""
    centres = ((2 * np.arange(side) + 1) / side - 1).astype(np.float32)
    return np.stack(np.meshgrid(centres, centres), axis=2).reshape(-1, 2)


@cache
def _threads(has_torch: bool) -> ThreadpoolController:
    """It knows the libraries that were loaded when it was made."""
    return ThreadpoolController()


@lru_cache(maxsize=64)
def _method(name: str, setting: str, value: float | None) -> Method:
    settings = {} if value is None else {setting: value * _STRETCH**2 if name == "imp" else value}
    if name in WITHOUT_TORCH:
        return create_method(name, None, None, normalise=False, **settings)
    if name == "logistic":
        return create_method(name, c=2000)
    weights = bundled("pretrained") / "playground" if METHODS[name].needs_weights else None
    return create_method(name, None, weights, **settings)


def _embedded(name: str, points: Floats) -> Floats:
    if name in (*WITHOUT_TORCH, "imp"):
        return _STRETCH * points
    if name == "logistic":
        return np.pad(points, ((0, 0), (0, 1)))
    if name == "auto":
        # It expects an encoder's wide vectors. These have a cosine that falls with distance.
        return np.exp(-4 * np.square(points[:, None] - 1.2 * grid(7)).sum(axis=2))
    return points


@cache
def _pool(name: str) -> Pool | None:
    """The unlabelled images that `auto` learns from are an even spread of points."""
    return Pool(_embedded(name, grid(20))) if name == "auto" else _VIEWPOINT
