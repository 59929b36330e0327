"""What the map shows now: each point's place and colour, the examples and the prototypes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor

from fewshot_studio.gui.classes.picker import MANY_CLASSES
from fewshot_studio.gui.map.raster import Pixels, faded
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour
from fewshot_studio.labelling import Aside, Ints, shuffled
from fewshot_studio.methods.base import Floats

BY_CLASS, BY_UNCERTAINTY, BY_NOVELTY = "Class", "Uncertainty", "Novelty"
SCALES = {BY_UNCERTAINTY: ("sure", "unsure"), BY_NOVELTY: ("like a class", "like none")}
"""The words for each end of `RAMP`."""
RAMP = ("#9db8d9", "#e8c547", "#f0802b", "#d1204a")
_FAINTEST = 0.22
_MOST_PLACED, _MOST_SAMPLED = 400, 40
# Okabe and Ito's colours, then Paul Tol's, then grey for all the other values.
_FOR_VALUES = (
    "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 "
    "#999933 #aa4499 #6655cc #117733 #882255 #a9b0bb"
)


@dataclass(frozen=True)
class ByField:
    codes: Ints
    """By image id: a place in `names`, or -1."""
    names: list[str]
    is_ordered: bool

    @property
    def inks(self) -> Pixels:
        if self.is_ordered:
            return _ramp()[np.linspace(0, 255, len(self.names)).astype(int)]
        inks = np.array([QColor(each).rgba() for each in _FOR_VALUES.split()], np.uint32)
        return np.resize(inks, len(self.names))


Colouring = str | ByField


@dataclass(frozen=True)
class Scene:
    """Arrays have an entry for each point, in the order of drawing."""

    ids: Ints
    x: Floats
    y: Floats
    colours: Pixels
    is_example: NDArray[np.bool_]
    is_found: NDArray[np.bool_]
    """The others are faded, and are left out of a selection of many."""
    prototypes: dict[int, tuple[float, float]]
    """By class id, the largest class first: where its examples are."""
    is_crowded: bool
    """Whether there are too many classes to mark each one."""

    @classmethod
    def of(
        cls, session: Session, points: Floats, colouring: Colouring, found: list[int] | None = None
    ) -> "Scene":
        """With the ids of classes that were `found`, everything else fades."""
        catalog, outlook = session.catalog, session.outlook
        count, pale = min(len(points), catalog.size), faded(np.full(1, _grey(), "u4"), _FAINTEST)
        ids = np.flatnonzero(catalog.present[:count] & ~np.isnan(points[:count, 0]))
        if isinstance(colouring, ByField):
            # Shuffled, or the folder that was added last would cover the others.
            ids = shuffled(ids)
            codes = np.append(colouring.codes, np.full(count, -1))[ids]
            colours = np.append(colouring.inks, pale)[codes]
        elif colouring == BY_CLASS:
            colours = _class_colours(session, ids)
        else:
            values = 1 - outlook.confidence if colouring == BY_UNCERTAINTY else outlook.novelty
            is_judged = (outlook.best >= 0) & ~catalog.labelled
            levels = (255 * values[ids].clip(0, 1) * is_judged[ids]).astype(np.uint8)
            order = np.argsort(levels, kind="stable")
            ids = ids[order]
            colours = np.where(is_judged[ids], _ramp()[levels[order]], np.uint32(_grey()))
        is_example, shown = catalog.labelled[ids], session.shown_classes(ids)
        is_found = np.isin(shown, found or ()) | (found is None)
        if found is not None:
            is_example &= is_found
            colours = np.where(is_found, colours, pale)
            order = np.argsort(is_found, kind="stable")
            ids, colours, is_found = ids[order], colours[order], is_found[order]
            is_example, shown = is_example[order], shown[order]
        places = _places(points[ids[is_example]], shown[is_example], np.bincount(shown + 1)[1:])
        is_crowded = len(places) > MANY_CLASSES
        x, y = points[ids, 0], points[ids, 1]
        return cls(ids, x, y, colours, is_example, is_found, places, is_crowded)

    def place_of(self, image: int | None) -> int | None:
        return next(iter(np.flatnonzero(self.ids == image).tolist()), None) if image else None


def _places(examples: Floats, classes: Ints, sizes: Ints) -> dict[int, tuple[float, float]]:
    """The mean of each class's examples or, among many classes, the one with most others near it.

    On a crowded map, the mean of a scattered class would put its name on another class's images.
    """
    counts = np.bincount(classes)
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(counts)[:-1])
    taught = sorted(np.flatnonzero(counts).tolist(), key=lambda each: -sizes[each])
    places = {}
    for each in taught[:_MOST_PLACED]:
        own = examples[members[each]]
        place = own.mean(axis=0)
        if len(taught) > MANY_CLASSES:
            own = own[:: -(-len(own) // _MOST_SAMPLED)]
            place = own[np.sqrt(np.linalg.norm(own[:, None] - own, axis=2)).sum(axis=1).argmin()]
        places[each] = float(place[0]), float(place[1])
    return places


def _class_colours(session: Session, ids: Ints) -> Pixels:
    catalog = session.catalog
    # The last entry serves class -1.
    table = np.full(max(catalog.classes, default=0) + 2, _grey(), np.uint32)
    for each in catalog.classes.values():
        table[each.id] = QColor(each.colour).rgba()
    classes = session.shown_classes(ids)
    is_guess = catalog.awaits_class(ids) & (classes >= 0)
    strength = np.where(is_guess, session.outlook.confidence[ids] ** 1.5, 1)
    strength[catalog.aside[ids] == Aside.NO_CLASS.value] = 0
    return faded(table[classes], _FAINTEST + (1 - _FAINTEST) * strength)


def _grey() -> int:
    return colour("faint").rgba()


def _ramp() -> Pixels:
    stops = np.array([QColor(each).rgba() for each in RAMP], np.uint32)[:, None].view(np.uint8)
    places = np.linspace(0, len(RAMP) - 1, 256)
    channels = [np.interp(places, np.arange(len(RAMP)), channel) for channel in stops.T]
    return np.column_stack(channels).round().astype(np.uint8).view(np.uint32)[:, 0]
