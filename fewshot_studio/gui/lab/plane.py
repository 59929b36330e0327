"""The playground's drawings: the large plane with its points, and a small one for each method."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QIcon,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from fewshot_studio.gui import painting
from fewshot_studio.gui.controls import ARROWS
from fewshot_studio.gui.explain.picture import PALE_TO_FULL, image_of, shade
from fewshot_studio.gui.lab.sandbox import Sandbox
from fewshot_studio.gui.painting import Drawing
from fewshot_studio.gui.theme import colour, theme
from fewshot_studio.gui.widgets import tooltip
from fewshot_studio.methods import METHODS

KINDS = (
    ("Circles", "#e69f00", "circle"),
    ("Squares", "#3d9be0", "square"),
    ("Triangles", "#009e73", "up"),
    ("Diamonds", "#cc79a7", "diamond"),
)
"""Each class's name, colour and mark."""
USING_MEANS = ("prototypical", "relation")
_DOUBT = "#8455d6"
_REACH = 13
_NUDGE = np.array([0.04, -0.04])


def mark_icon(ink: str, shape: str) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with painting.on(pixmap) as painter:
        painter.setPen(Qt.PenStyle.NoPen)
        painting.mark(painter, QPointF(16, 16), shape, ink, 11)
    return QIcon(pixmap)


def _shaded(sandbox: Sandbox, method: str, side: int, shows_doubt: bool) -> QPixmap | None:
    if (regions := sandbox.regions.get(method)) is None:
        return None
    inks = [_DOUBT if shows_doubt else ink for _, ink, _ in KINDS]
    pixels = shade(regions, (side, side), inks, (0.85, 0) if shows_doubt else PALE_TO_FULL)
    return QPixmap.fromImage(image_of(pixels[::-1]))


class Plane(Drawing):
    """A click places a point, a drag moves one, and a right click removes one."""

    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__("The plane")
        self._sandbox = sandbox
        self.placing = 0
        """The class of new points."""
        self.held: int | None = None
        self.regions: QPixmap | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleDescription(
            "Page Down picks a point, the arrows move it, Delete removes it and Enter adds one."
        )

    def draw_regions(self, shows_doubt: bool) -> None:
        self.regions = _shaded(self._sandbox, self._sandbox.focus, 440, shows_doubt)
        self.update()

    def on_screen(self, x: float, y: float) -> QPointF:
        return QRectF(self.rect()).center() + QPointF(x, -y) * self._half

    def paint(self, painter: QPainter) -> None:
        points, classes = self._sandbox.points, self._sandbox.classes
        area = QRectF(self.on_screen(-1, 1), self.on_screen(1, -1))
        painting.picture(painter, area, self.regions)
        painting.outline(painter, area, colour("border"), 1, 0)
        painter.setPen(QPen(colour("text"), 1.5))
        for place, (point, number) in enumerate(zip(points.tolist(), classes, strict=True)):
            (_, ink, shape), radius = KINDS[number], 10.5 if place == self.held else 7.5
            painting.mark(painter, self.on_screen(*point), shape, ink, radius)
        for number in np.unique(classes) if self._sandbox.focus in USING_MEANS else ():
            mean = self.on_screen(*points[classes == number].mean(axis=0).tolist())
            painting.mark(painter, mean, "star", KINDS[number][1], 9)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        sandbox, (x, y) = self._sandbox, self._in_plane(event)
        self.setFocus()
        self.held = self._under(event)
        if event.button() == Qt.MouseButton.RightButton:
            self._remove_held()
            return
        if self.held is None and max(abs(x), abs(y)) < 1:
            self.held = sandbox.add(x, y, self.placing)
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() and self.held is not None:
            self._sandbox.move(self.held, *self._in_plane(event))
        else:
            is_free = self._under(event) is None
            self.setCursor(Qt.CursorShape.CrossCursor if is_free else Qt.CursorShape.OpenHandCursor)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        sandbox, key = self._sandbox, event.key()
        if key in ARROWS and self.held is not None:
            sandbox.move(self.held, *(sandbox.points[self.held] + _NUDGE * ARROWS[key]))
        elif key in (Qt.Key.Key_PageDown, Qt.Key.Key_PageUp) and len(sandbox.points):
            step = 1 if key == Qt.Key.Key_PageDown else -1
            self.held = 0 if self.held is None else (self.held + step) % len(sandbox.points)
            self.update()
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._remove_held()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.held = sandbox.add(0, 0, self.placing)
        else:
            event.ignore()

    @property
    def _half(self) -> float:
        return min(self.width(), self.height()) / 2 - 1

    def _remove_held(self) -> None:
        held, self.held = self.held, None
        if held is not None:
            self._sandbox.remove(held)

    def _in_plane(self, event: QMouseEvent) -> tuple[float, float]:
        spot = (event.position() - self.on_screen(0, 0)) / self._half
        return spot.x(), -spot.y()

    def _under(self, event: QMouseEvent) -> int | None:
        gaps = np.linalg.norm(self._sandbox.points - self._in_plane(event), axis=1)
        return int(gaps.argmin()) if len(gaps) and gaps.min() * self._half < _REACH else None


class Miniature(QAbstractButton):
    """One method's regions, under its name. A click brings it to the large plane."""

    _CAPTION = 20

    def __init__(self, sandbox: Sandbox, name: str) -> None:
        super().__init__()
        self._sandbox, self._name = sandbox, name
        self._pixmap: QPixmap | None = None
        self.setText(name)
        self.setCheckable(True)
        self.setAutoExclusive(True)
        self.setToolTip(tooltip(METHODS[name].description))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(QSize(48, 68))
        self.clicked.connect(lambda: sandbox.look_at(name))

    def draw_regions(self, shows_doubt: bool) -> None:
        self._pixmap = _shaded(self._sandbox, self._name, 160, shows_doubt)
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setMaximumHeight(self.width() + self._CAPTION)

    def paintEvent(self, event: QPaintEvent) -> None:
        side = min(self.width(), self.height() - self._CAPTION) - 6
        area, depth = QRectF(3, 3, side, side), 85 if theme.is_dark else 150
        with painting.on(self) as painter:
            painting.picture(painter, area, self._pixmap, 6, cover=True)
            ink = "text" if self.hasFocus() else "accent" if self.isChecked() else "line"
            painting.outline(painter, area, colour(ink), 1 if ink == "line" else 3, 6)
            painter.setPen(Qt.PenStyle.NoPen)
            for (x, y), number in zip(self._sandbox.points, self._sandbox.classes, strict=True):
                (_, ink, shape), spot = KINDS[number], area.center() + QPointF(x, -y) * side / 2
                painting.mark(painter, spot, shape, QColor(ink).darker(depth), 2.2)
            line = QRectF(0, area.bottom() + 2, side + 6, self._CAPTION - 2)
            painting.write(
                painter, line, self._name, colour("text"), painting.CENTRE, self.isChecked()
            )
