"""A scene in one view: where its points fall on the screen, and which of them show as pictures."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPolygonF

from fewshot_studio.gui.map.raster import Raster
from fewshot_studio.gui.map.scene import Scene
from fewshot_studio.gui.theme import colour
from fewshot_studio.labelling import Ints

TILE = 56
_MARGIN = TILE // 2
_ZOOM_FOR_PICTURES = 2.2
_MOST_FOR_PICTURES = 2500
_MOST_OUTLINED = 250
_REACH = 12


class Frame:
    def __init__(self, scene: Scene, view: QRectF, size: QSize, zoom: float) -> None:
        """`view` is the part of the plane that fills `size`. At `zoom` 1, the whole map fits."""
        self.scene, self.size, self.view = scene, size, view
        self._scale = size.width() / view.width()
        self.x = (scene.x - view.left()) * self._scale
        self.y = (view.bottom() - scene.y) * self._scale
        across, down = size.width() / 2, size.height() / 2
        inside = (abs(self.x - across) < across + _MARGIN) & (abs(self.y - down) < down + _MARGIN)
        self.visible: Ints = np.flatnonzero(inside)
        """Places in the scene."""
        # By the zoom, so that points keep their size while the map is panned.
        self.radius = float(np.clip(26 * (zoom**2 / max(len(scene.ids), 1)) ** 0.28, 1, 5))
        self._has_pictures = zoom >= _ZOOM_FOR_PICTURES and len(self.visible) <= _MOST_FOR_PICTURES

    def at(self, place: int) -> QPointF:
        return QPointF(self.x[place], self.y[place])

    def on_screen(self, x: float, y: float) -> QPointF:
        return QPointF(x - self.view.left(), self.view.bottom() - y) * self._scale

    def in_plane(self, spot: QPointF) -> QPointF:
        return self.view.bottomLeft() + QPointF(spot.x(), -spot.y()) / self._scale

    def points(self, selected: NDArray[np.bool_], ratio: float) -> tuple[QImage, QRectF]:
        """All points as one image, and where it goes. `selected` is by image id."""
        width, height = round(self.size.width() * ratio), round(self.size.height() * ratio)
        raster, scene = Raster(width, height, round(_MARGIN * ratio)), self.scene

        def stamp(places: Ints, radius: float, ink: str = "", square: bool = False) -> None:
            plain = np.full(len(places), colour(ink).rgba(), np.uint32) if ink else None
            colours = scene.colours[places] if plain is None else plain
            raster.stamp(
                ratio * self.x[places], ratio * self.y[places], colours, ratio * radius, square
            )

        chosen = self.visible[selected[scene.ids[self.visible]]]
        examples = self.visible[scene.is_example[self.visible]]
        stamp(self.visible, self.radius)
        stamp(chosen, self.radius + (2 if len(chosen) < 5000 else 1), "accent")
        stamp(chosen, self.radius)
        # Hundreds of dark outlines would hide the colours.
        side = max(self.radius, 2.5) if len(examples) < _MOST_OUTLINED else self.radius
        if len(examples) < _MOST_OUTLINED:
            stamp(examples, side + 1.5, "text", square=True)
        stamp(examples[selected[scene.ids[examples]]], side + 2.5, "accent", square=True)
        stamp(examples, side, square=True)
        rows, columns = raster.pixels.shape
        image = QImage(raster.pixels.data, columns, rows, QImage.Format.Format_ARGB32_Premultiplied)
        edge = -raster.border / ratio
        return image.copy(), QRectF(edge, edge, columns / ratio, rows / ratio)

    @cached_property
    def tiles(self) -> list[int]:
        """The places that show as pictures: as many as fit without overlap, examples first."""
        if not self._has_pictures:
            return []
        scene, waiting, taken = self.scene, self.visible, []
        waiting = waiting[np.lexsort((scene.ids[waiting], ~scene.is_example[waiting]))]
        while len(waiting):
            taken.append(first := int(waiting[0]))
            gaps = np.maximum(
                abs(self.x[waiting] - self.x[first]), abs(self.y[waiting] - self.y[first])
            )
            waiting = waiting[gaps > TILE + 2]
        return taken

    def tile_area(self, place: int) -> QRectF:
        return QRectF(self.x[place] - TILE / 2, self.y[place] - TILE / 2, TILE, TILE)

    def pictures(self, current: int | None) -> list[int]:
        """The places of `tiles`, and last that of the current image, which lies on top."""
        place = self.scene.place_of(current) if self.tiles else None
        return self.tiles if place is None else [*self.tiles, place]

    def under(self, spot: QPointF, current: int | None = None) -> int | None:
        """The id of the image whose picture or point is at `spot`."""
        from_top = reversed(self.pictures(current))
        place = next((each for each in from_top if self.tile_area(each).contains(spot)), None)
        if place is None and len(self.visible):
            gaps = np.hypot(self.x[self.visible] - spot.x(), self.y[self.visible] - spot.y())
            place = int(self.visible[gaps.argmin()]) if gaps.min() <= _REACH else None
        return None if place is None else int(self.scene.ids[place])

    def within(self, lasso: QPolygonF) -> Ints:
        """The ids of the images inside a polygon on the screen."""
        mask = QImage(self.size, QImage.Format.Format_Grayscale8)
        mask.fill(0)
        with QPainter(mask) as painter:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(Qt.GlobalColor.white)
            painter.drawPolygon(lasso, Qt.FillRule.WindingFill)
        inside = np.frombuffer(mask.constBits(), np.uint8).reshape(mask.height(), -1)
        x, y = self.x[self.visible], self.y[self.visible]
        on_screen = (x >= 0) & (x < mask.width()) & (y >= 0) & (y < mask.height())
        is_inside = inside[y[on_screen].astype(int), x[on_screen].astype(int)] > 0
        places = self.visible[on_screen][is_inside]
        return self.scene.ids[places[self.scene.is_found[places]]]

    def towards(self, place: int, across: int, down: int) -> int | None:
        """The place of the nearest point in that direction."""
        x, y = self.x - self.x[place], self.y - self.y[place]
        ahead = x * across + y * down
        cost = np.where(ahead > 0, ahead + 2 * abs(x * down - y * across), np.inf)
        return int(cost.argmin()) if np.isfinite(cost.min()) else None
