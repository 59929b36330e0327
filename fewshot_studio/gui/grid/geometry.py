"""Where each tile is. Plain arithmetic, so a million tiles cost no more than ten."""

import math
from dataclasses import dataclass
from functools import cached_property

from PySide6.QtCore import QPointF, QRectF

GAP = 10
CAPTION = 28
_SHAPE, _PHOTO = 0.86, 0.75
_LEGIBLE, _FEWEST = 96, 12


def room(width: int, height: int) -> int:
    """How many tiles a page can hold, with pictures large enough to judge."""
    rows = (height - GAP) // round(_LEGIBLE * _SHAPE + CAPTION + GAP)
    return max((width - GAP) // (_LEGIBLE + GAP) * rows, _FEWEST)


@dataclass(frozen=True)
class Geometry:
    """Tiles are stretched so that each row fills the width. `top` is how far it is scrolled."""

    width: int
    height: int
    top: int
    tile_size: int | None
    """None makes the tiles fill the view, with their pictures as large as they can be."""
    count: int

    @cached_property
    def columns(self) -> int:
        if self.tile_size is None:
            return max(range(1, max(self.count, 1) + 1), key=self._fitting_width)
        return max(round((self.width - GAP) / (self.tile_size + GAP)), 1)

    @property
    def tile_width(self) -> int:
        return max((self.width - GAP) // self.columns - GAP, 1)

    @property
    def row_height(self) -> int:
        if self.tile_size is None:
            return max(self._room(self.columns), 1)
        return round(self.tile_width * _SHAPE) + CAPTION + GAP

    @property
    def total_height(self) -> int:
        return math.ceil(self.count / self.columns) * self.row_height + GAP

    @property
    def rows_a_page(self) -> int:
        return max(self.height // self.row_height, 1)

    def area(self, place: int) -> QRectF:
        row, column = divmod(place, self.columns)
        left, top = GAP + column * (self.tile_width + GAP), GAP + row * self.row_height - self.top
        return QRectF(left, top, self.tile_width, self.row_height - GAP)

    def place_at(self, point: QPointF) -> int | None:
        column = int((point.x() - GAP) // (self.tile_width + GAP))
        place = int((point.y() + self.top - GAP) // self.row_height) * self.columns + column
        return place if 0 <= place < self.count and self.area(place).contains(point) else None

    def on_screen(self) -> range:
        """Tiles of which any part shows."""
        return self._rows(
            self.top // self.row_height, -(-(self.top + self.height) // self.row_height)
        )

    def page(self) -> range:
        """Tiles that show whole, or the top row if none does."""
        first = -((GAP - self.top) // self.row_height)
        return self._rows(first, max((self.top + self.height) // self.row_height, first + 1))

    def _room(self, columns: int) -> int:
        """The height that each row may have if all are to show."""
        return (self.height - GAP) // max(math.ceil(self.count / columns), 1)

    def _fitting_width(self, columns: int) -> float:
        return min(self.width / columns - GAP, (self._room(columns) - CAPTION - GAP) / _PHOTO)

    def _rows(self, start: int, stop: int) -> range:
        return range(max(start, 0) * self.columns, min(stop * self.columns, self.count))
