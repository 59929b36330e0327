"""A contact sheet: a few dozen images, as large as fits with no scrolling."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from fewshot_studio.gui import painting
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour
from fewshot_studio.gui.thumbnails import LARGE
from fewshot_studio.labelling import Ids, Ints

_GAP = 6


class Sheet(QWidget):
    pressed = Signal(int, bool)
    """A place was clicked, and whether Shift was held."""

    def __init__(self, session: Session, name: str) -> None:
        super().__init__()
        self._session = session
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumHeight(90)
        session.thumbnails.ready.connect(self.update)
        self.show_images([])

    def show_images(self, ids: Ids, left_out: Ids = (), current: int | None = None) -> None:
        """Images `left_out` are struck through, and the place `current` is outlined."""
        self.ids: Ints = np.asarray(ids, np.int64)
        self._left_out, self._current = np.isin(self.ids, left_out), current
        self.update()

    @property
    def columns(self) -> int:
        return max(range(1, max(len(self.ids), 1) + 1), key=self._pitch)

    def area(self, place: int) -> QRectF:
        columns = self.columns
        pitch, (row, column) = self._pitch(columns), divmod(place, columns)
        left = (self.width() - columns * pitch + _GAP) / 2
        return QRectF(left + column * pitch, row * pitch + _GAP / 2, pitch - _GAP, pitch - _GAP)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for place in range(len(self.ids)):
            if self.area(place).contains(event.position()):
                self.pressed.emit(place, Qt.KeyboardModifier.ShiftModifier in event.modifiers())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painting.smooth(painter)
            for place in reversed(range(len(self.ids))):
                area = self.area(place)
                size = min(area.width() * self.devicePixelRatio(), LARGE)
                painter.setOpacity(0.25 if self._left_out[place] else 1)
                painting.picture(
                    painter, area, self._session.thumbnails.get(self.ids[place], size), 5
                )
                painter.setOpacity(1)
                if self._left_out[place]:
                    tag = QRectF(0, 0, min(area.width(), 66), 22)
                    tag.moveCenter(QPointF(area.center()))
                    painting.fill(painter, tag, QColor("#1b1f27"), 5)
                    painting.write(painter, tag, "Left out", QColor("white"), painting.CENTRE)
                if place == self._current:
                    painting.outline(painter, area, colour("accent"), 3, 5)

    def _pitch(self, columns: int) -> float:
        rows = max(math.ceil(len(self.ids) / columns), 1)
        return min(self.width() / columns, self.height() / rows)
