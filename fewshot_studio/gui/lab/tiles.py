"""Rows of small pictures, which a click or the keyboard chooses from."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QResizeEvent

from fewshot_studio.gui import painting
from fewshot_studio.gui.controls import ARROWS
from fewshot_studio.gui.painting import Drawing, Pixmaps
from fewshot_studio.gui.theme import colour
from fewshot_studio.labelling import Class

_GAP, _CHIP, _TITLE, _EDGE = 4, 24, 21, 3


@dataclass(frozen=True)
class Tile:
    key: int
    image: int | None
    """None draws a plus."""
    wrong: Class | None = None
    """The class that the image was wrongly given."""


Rows = Sequence[tuple[Class | None, Sequence[Tile]]]


class Tiles(Drawing):
    picked = Signal(int, QPoint)
    """A tile's key, and its place on the screen."""

    def __init__(self, name: str, picture: Pixmaps, side: int, titled: bool = False) -> None:
        """`titled` rows have their class's name above them, and the others its key beside them."""
        super().__init__(name)
        self._picture, self._side, self._titled = picture, side, titled
        self.rows: Rows = []
        self.current: int | None = None
        self.areas: dict[int, QRectF] = {}
        self._tops: list[float] = []
        self._cursor = 0
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_rows(self, rows: Rows, current: int | None = None) -> None:
        self.rows, self.current = rows, current
        self._lay_out()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for place, area in enumerate(self.areas.values()):
            if area.contains(event.position()):
                self._choose(place)
                return

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.areas and event.key() in ARROWS:
            self._cursor = (self._cursor + sum(ARROWS[event.key()])) % len(self.areas)
            self.update()
        elif self._cursor < len(self.areas) and event.text() in ("\r", " "):
            self._choose(self._cursor)
        else:
            event.ignore()

    def paint(self, painter: QPainter) -> None:
        for top, (shown, tiles) in zip(self._tops, self.rows, strict=True):
            if shown:
                down = 0 if self._titled else (self.areas[tiles[0].key].height() - 18) / 2
                painting.key_chip(painter, QRectF(_EDGE * self._titled, top + down, 18, 18), shown)
            if shown and self._titled:
                line = QRectF(_CHIP + _EDGE, top, self.width() - _CHIP - _EDGE, 18)
                painting.write(painter, line, shown.name, colour("text"))
            for tile in tiles:
                self._draw(painter, tile, self.areas[tile.key])
        if self.hasFocus() and self._cursor < len(self.areas):
            area = list(self.areas.values())[self._cursor]
            painting.outline(painter, area.adjusted(1, 1, -1, -1), colour("accent"), 2, 4)

    def _draw(self, painter: QPainter, tile: Tile, area: QRectF) -> None:
        if tile.image is None:
            painting.outline(painter, area.adjusted(1, 1, -1, -1), colour("line"), 1, 5)
            painting.write(painter, area, "+", colour("muted"), painting.CENTRE)
            return
        painting.picture(painter, area, self._picture(tile.image), 4, cover=True)
        painting.outline(painter, area, colour("line"), 1, 4)
        if tile.wrong:
            painting.outline(painter, area.adjusted(1, 1, -1, -1), QColor(tile.wrong.colour), 3, 4)
            corner = area.bottomRight() - QPointF(15, 15)
            painting.key_chip(painter, QRectF(corner, area.bottomRight()), tile.wrong)
        if tile.key == self.current:
            painting.outline(painter, area.adjusted(-1.5, -1.5, 1.5, 1.5), colour("text"), 2.5, 6)

    def _choose(self, place: int) -> None:
        self._cursor, (key, area) = place, list(self.areas.items())[place]
        self.picked.emit(key, self.mapToGlobal(area.bottomLeft().toPoint()))

    def _lay_out(self) -> None:
        """Rows with a key beside them shrink to fit on one line. The others wrap."""
        is_keyed = not self._titled and any(shown for shown, _ in self.rows)
        left = _CHIP if is_keyed else _EDGE
        room = self.width() - left - _EDGE + _GAP
        longest = max((len(tiles) for _, tiles in self.rows), default=1)
        step = min(self._side + _GAP, max(room // longest, 16)) if is_keyed else self._side + _GAP
        columns, top = max(room // step, 1), float(_EDGE)
        self.areas, self._tops = {}, []
        for _, tiles in self.rows:
            self._tops.append(top)
            top += _TITLE * self._titled
            for place, tile in enumerate(tiles):
                down, across = divmod(place, columns)
                corner = left + across * step, top + down * step
                self.areas[tile.key] = QRectF(*corner, step - _GAP, step - _GAP)
            top += -(-len(tiles) // columns) * step + 3 * self._titled
        self.setFixedHeight(int(top))
