"""What the widgets that paint themselves share."""

import re
from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFont,
    QHelpEvent,
    QImage,
    QMouseEvent,
    QPaintDevice,
    QPaintEngine,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QTransform,
)
from PySide6.QtWidgets import QToolTip, QWidget

from fewshot_studio.gui.clicks import ANSWERS
from fewshot_studio.gui.theme import colour, ink_on
from fewshot_studio.gui.widgets import tooltip
from fewshot_studio.lab.charts import MARKS
from fewshot_studio.labelling import Class

LEFT, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
CENTRE = Qt.AlignmentFlag.AlignHCenter
SMOOTH = QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
LINE = 14
Pixmaps = Callable[[int], QPixmap | None]
"""Gives an image's thumbnail, once there is one."""


class Drawing(QWidget):
    """A widget that paints itself. Where it paints an image to click on, it adds a target."""

    chosen = Signal(int)
    """The image that was clicked."""

    def __init__(self, name: str = "") -> None:
        """`name` is what a screen reader calls it."""
        super().__init__(accessibleName=name)
        self.targets: list[tuple[QRectF, int]] = []
        self.shortened: list[tuple[QRectF, str]] = []
        """The texts that did not fit. A tooltip has the whole of each."""

    def paint(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        self.targets, self.shortened = [], []
        with on(self) as painter:
            self.paint(painter)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            for area, text in self.shortened:
                if area.contains(event.pos()):
                    QToolTip.showText(event.globalPos(), tooltip(text), self, area.toRect())
                    return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if images := [image for area, image in self.targets if area.contains(event.position())]:
            self.setProperty(ANSWERS, True)  # Another image may now take this one's place.
            self.chosen.emit(images[-1])


def on(device: QPaintDevice) -> QPainter:
    """A painter that smooths lines and pictures, for a `with` block."""
    painter = QPainter(device)
    painter.setRenderHints(SMOOTH)
    return painter


def tinted(ink: QColor | str, opacity: float) -> QColor:
    made = QColor(ink)
    made.setAlphaF(min(max(opacity, 0), 1))
    return made


def fill(painter: QPainter, area: QRectF, brush: QColor | QBrush, radius: float = 0) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(brush)
    painter.drawRoundedRect(area, radius, radius)


def outline(painter: QPainter, area: QRectF, ink: QColor, width: float, radius: float) -> None:
    painter.setPen(QPen(ink, width))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(area, radius, radius)


def write(
    painter: QPainter,
    area: QRectF,
    text: str,
    ink: QColor,
    align: Qt.AlignmentFlag = LEFT,
    bold: bool = False,
) -> float:
    """One line, which loses its middle if need be: long names often differ at their end.

    Returns its width.
    """
    usual, font = QFont(painter.font()), QFont(painter.font())
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    painter.setFont(font)
    painter.setPen(ink)
    metrics = painter.fontMetrics()
    line = metrics.elidedText(
        " ".join(text.splitlines()), Qt.TextElideMode.ElideMiddle, int(area.width())
    )
    if line != text and isinstance(drawing := painter.device(), Drawing):
        drawing.shortened.append((area, text))
    unclipped = Qt.TextFlag.TextDontClip  # Or a large font loses the accents of its capitals.
    painter.drawText(area, int(align | Qt.AlignmentFlag.AlignVCenter) | unclipped.value, line)
    width = metrics.horizontalAdvance(line)
    painter.setFont(usual)
    return width


def lines_of(painter: QPainter, name: str, width: float) -> list[str]:
    """A long name takes two, or classes that differ only in their middles would look the same."""
    advance = painter.fontMetrics().horizontalAdvance
    halves = [[name[: gap.end()], name[gap.end() :]] for gap in re.finditer(r"[\W_]+(?=.)", name)]
    if advance(name) <= width or not halves:
        return [name]
    return min(halves, key=lambda pair: max(map(advance, pair)))


def write_name(painter: QPainter, area: QRectF, name: str) -> None:
    """On one line or two, around the middle of `area`."""
    lines = lines_of(painter, name, area.width())
    if len(lines) > 1 and isinstance(drawing := painter.device(), Drawing):
        drawing.shortened.append((area, name))
    for place, line in enumerate(lines):
        write(
            painter, area.translated(0, LINE * (place - len(lines) / 2 + 0.5)), line, colour("text")
        )


def bar(painter: QPainter, track: QRectF, share: float, ink: str) -> None:
    fill(painter, track, colour("line"), track.height() / 2)
    filled = track.adjusted(0, 0, (share - 1) * track.width(), 0)
    fill(painter, filled, QColor(ink), track.height() / 2)


def key_chip(painter: QPainter, area: QRectF, shown: Class) -> None:
    """The class's colour, with its key on it."""
    background = QColor(shown.colour)
    fill(painter, area, background, 4)
    write(painter, area, shown.key.upper(), ink_on(background), CENTRE, bold=True)


def tick(painter: QPainter, centre: QPointF, ink: QColor) -> None:
    painter.setPen(QPen(ink, 2, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
    painter.drawPolyline([centre + QPointF(*step) for step in ((-4, 0), (-1, 3), (4, -3.5))])


def mark(painter: QPainter, centre: QPointF, shape: str, ink: QColor | str, radius: float) -> None:
    """One of the `MARKS`, in the painter's pen and filled with `ink`."""
    painter.setBrush(QColor(ink))
    painter.drawPolygon([centre + QPointF(x, -y) * radius for x, y in MARKS[shape]])


def picture(
    painter: QPainter, area: QRectF, pixmap: QPixmap | None, radius: float = 0, cover: bool = False
) -> QRectF:
    """The whole image, centred, or with `cover` cropped to fill the area. Returns where it lies."""
    if pixmap is None or pixmap.isNull():
        fill(painter, area, colour("hover"), radius)
        return QRectF()
    mode = Qt.AspectRatioMode
    size = QSizeF(pixmap.size()).scaled(
        area.size(), mode.KeepAspectRatioByExpanding if cover else mode.KeepAspectRatio
    )
    placed = QRectF(QPointF(), size)
    placed.moveCenter(area.center())
    scale = size.width() / pixmap.width()
    brush = QBrush(pixmap)
    brush.setTransform(QTransform(scale, 0, 0, scale, placed.x(), placed.y()))
    shown = placed.intersected(area)
    if painter.paintEngine().type() == QPaintEngine.Type.SVG:  # It loses the scale of a brush.
        painter.drawPixmap(shown, pixmap, brush.transform().inverted()[0].mapRect(shown))
    else:
        fill(painter, shown, brush, radius)
    return placed


def pixmap_of(file: bytes) -> QPixmap:
    """Null if the bytes are no picture."""
    return QPixmap.fromImage(QImage.fromData(file))


def number(value: float) -> str:
    return f"{value:.{2 if abs(value) < 9.995 else 1}f}".replace("-", "−")
