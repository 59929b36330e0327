"""Marks, on the inspector's picture, the part of the image that decided its suggestion."""

import numpy as np
from PySide6.QtCore import QEvent, QObject, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui import painting
from fewshot_studio.methods.base import Floats

_SHARE_OF_PEAK = 0.6


def deciding_cells(region: Floats) -> np.ndarray:
    """(n, 2): the rows and columns of the cells that count nearly as much as the strongest."""
    floor = max(float(np.median(region)), 0)
    return np.argwhere(region > floor + _SHARE_OF_PEAK * max(region.max() - floor, 0))


class RegionMark(QWidget):
    """Lies over `picture`, which shows the whole image centred. It hides no pixel that counts."""

    def __init__(self, picture: QWidget) -> None:
        super().__init__(picture)
        self.region: Floats | None = None
        self._shape = QSizeF()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setAccessibleName("The part that decided")
        self.resize(picture.size())
        picture.installEventFilter(self)
        self.show()

    def mark(self, region: Floats | None, shape: QSizeF) -> None:
        """`region` is a grid over an image of this `shape`. Higher counts for more."""
        self.region, self._shape = region, shape
        self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.resize(watched.size())
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.region is None or self._shape.isEmpty():
            return
        image = QRectF(self.rect())
        image.setSize(self._shape.scaled(image.size(), Qt.AspectRatioMode.KeepAspectRatio))
        image.moveCenter(QRectF(self.rect()).center())
        down, across = np.divide((image.height(), image.width()), self.region.shape).tolist()
        whole, parts = QPainterPath(), QPainterPath()
        whole.addRoundedRect(image, 8, 8)
        parts.setFillRule(Qt.FillRule.WindingFill)
        for line, place in deciding_cells(self.region).tolist():
            cell = QRectF(image.left() + place * across, image.top() + line * down, across, down)
            parts.addRect(cell.adjusted(-across / 2, -down / 2, across / 2, down / 2) & image)
        parts = parts.simplified()
        with QPainter(self) as painter:
            painting.smooth(painter)
            if not parts.isEmpty():
                painter.fillPath(whole - parts, QColor(0, 0, 0, 60))
            for ink, width in (("black", 4), ("#ffd83d", 2)):
                painter.strokePath(parts, QPen(QColor(ink), width, j=Qt.PenJoinStyle.RoundJoin))
