"""What the map shows now: each point's place and colour, the examples and the prototypes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor

from fewshot_studio.gui.map.raster import Pixels, faded
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour
from fewshot_studio.labelling import Aside, Ints
from fewshot_studio.methods.base import Floats

BY_CLASS, BY_UNCERTAINTY, BY_NOVELTY = "Class", "Uncertainty", "Novelty"
SCALES = {BY_UNCERTAINTY: ("sure", "unsure"), BY_NOVELTY: ("like a class", "like none")}
"""The words for each end of `RAMP`."""
RAMP = ("#9db8d9", "#e8c547", "#f0802b", "#d1204a")

_FAINTEST = 0.22


@dataclass(frozen=True)
class Scene:
    """Arrays have an entry for each point, in the order of drawing."""

    ids: Ints
    x: Floats
    y: Floats
    colours: Pixels
    is_example: NDArray[np.bool_]
    prototypes: dict[int, tuple[float, float]]
    """By class id: the mean of its examples' points."""

    @classmethod
    def of(cls, session: Session, points: Floats, colouring: str) -> "Scene":
        catalog, outlook = session.catalog, session.outlook
        count = min(len(points), catalog.size)
        ids = np.flatnonzero(catalog.present[:count] & ~np.isnan(points[:count, 0]))
        if colouring == BY_CLASS:
            colours = _class_colours(session, ids)
        else:
            values = 1 - outlook.confidence if colouring == BY_UNCERTAINTY else outlook.novelty
            is_judged = (outlook.best >= 0) & ~catalog.labelled
            levels = (255 * values[ids].clip(0, 1) * is_judged[ids]).astype(np.uint8)
            order = np.argsort(levels, kind="stable")
            ids = ids[order]
            colours = np.where(is_judged[ids], _ramp()[levels[order]], np.uint32(_grey()))
        x, y, is_example = points[ids, 0], points[ids, 1], catalog.labelled[ids]
        classes = catalog.class_id[ids[is_example]]
        sizes, across, up = (np.bincount(classes, w) for w in (None, x[is_example], y[is_example]))
        means = {
            c: (across[c] / sizes[c], up[c] / sizes[c]) for c in np.flatnonzero(sizes).tolist()
        }
        return cls(ids, x, y, colours, is_example, means)

    def place_of(self, image: int | None) -> int | None:
        return next(iter(np.flatnonzero(self.ids == image).tolist()), None) if image else None


def _class_colours(session: Session, ids: Ints) -> Pixels:
    catalog = session.catalog
    # The last entry serves class -1.
    table = np.full(max(catalog.classes, default=0) + 2, _grey(), np.uint32)
    for each in catalog.classes.values():
        table[each.id] = QColor(each.colour).rgba()
    classes = session.shown_classes(ids)
    is_guess = catalog.awaits_class(ids) & (classes >= 0)
    strength = np.where(is_guess, session.outlook.confidence[ids] ** 2, 1)
    strength[catalog.aside[ids] == Aside.NO_CLASS.value] = 0
    return faded(table[classes], _FAINTEST + (1 - _FAINTEST) * strength)


def _grey() -> int:
    return colour("faint").rgba()


def _ramp() -> Pixels:
    stops = np.array([QColor(each).rgba() for each in RAMP], np.uint32)[:, None].view(np.uint8)
    places = np.linspace(0, len(RAMP) - 1, 256)
    channels = [np.interp(places, np.arange(len(RAMP)), channel) for channel in stops.T]
    return np.column_stack(channels).round().astype(np.uint8).view(np.uint32)[:, 0]
