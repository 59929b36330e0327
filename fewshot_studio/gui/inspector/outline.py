"""Outlines the part of an image that decided its suggestion."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

_SHARE_OF_PEAK = 0.6


def draw_outline(painter: QPainter, image: QRectF, region: NDArray[np.float32]) -> None:
    """`region` is a grid over the image, up to 1. All but its strongest cells are dimmed."""
    down, across = image.height() / region.shape[0], image.width() / region.shape[1]
    whole, parts = QPainterPath(), QPainterPath()
    whole.addRoundedRect(image, 8, 8)
    parts.setFillRule(Qt.FillRule.WindingFill)
    for line, place in np.argwhere(region > _SHARE_OF_PEAK).tolist():
        cell = QRectF(image.left() + place * across, image.top() + line * down, across, down)
        parts.addRect(cell.adjusted(-across, -down, across, down) & image)
    parts = parts.simplified()
    painter.fillPath(whole - parts, QColor(0, 0, 0, 60))
    for ink, width in (("black", 4), ("#ffd83d", 2)):
        painter.strokePath(parts, QPen(QColor(ink), width, j=Qt.PenJoinStyle.RoundJoin))
