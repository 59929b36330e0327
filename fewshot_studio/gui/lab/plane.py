"""The playground's drawings: the large plane with its points, and a small one for each method."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from fewshot_studio.gui import painting
from fewshot_studio.gui.explain.picture import PALE_TO_FULL, image_of, shade
from fewshot_studio.gui.explain.plots import StillPlot
from fewshot_studio.gui.lab.charts import symbol
from fewshot_studio.gui.lab.sandbox import Sandbox
from fewshot_studio.gui.plot_files import square_picture
from fewshot_studio.gui.theme import LIGHT, colour, theme
from fewshot_studio.gui.widgets import tooltip
from fewshot_studio.methods import METHODS
from fewshot_studio.methods.base import Floats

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
_NUDGES: dict[int, tuple[float, float]] = {
    Qt.Key.Key_Left: (-0.04, 0),
    Qt.Key.Key_Right: (0.04, 0),
    Qt.Key.Key_Up: (0, 0.04),
    Qt.Key.Key_Down: (0, -0.04),
}


def _shaded(regions: Floats, side: int, shows_doubt: bool) -> np.ndarray:
    """RGB (side, side, 3), by row from the bottom."""
    if shows_doubt:
        return shade(regions, (side, side), [_DOUBT] * len(KINDS), (0.85, 0))
    return shade(regions, (side, side), [ink for _, ink, _ in KINDS], PALE_TO_FULL)


class Plane(StillPlot):
    """A click places a point, a drag moves one, and a right click removes one."""

    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__("The plane")
        self._sandbox = sandbox
        self.placing = 0
        """The class of new points."""
        self.shows_doubt = False
        self.held: int | None = None
        self._is_dragging = False
        self.image, self.marks = pg.ImageItem(axisOrder="row-major"), pg.ScatterPlotItem()
        self.means = pg.ScatterPlotItem()
        for item in (self.image, self.marks, self.means):
            self.addItem(item)
        for side in ("left", "bottom"):
            self.hideAxis(side)
        self.setAspectLocked(True)
        self.setRange(xRange=(-1, 1), yRange=(-1, 1), padding=0.005)
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleDescription(
            "Page Down picks a point, the arrows move it, Delete removes it and Enter adds one."
        )

    def draw_regions(self) -> None:
        self.image.setBorder(colour("border"))
        regions = self._sandbox.regions.get(self._sandbox.focus, np.zeros((1, 1, 1), np.float32))
        pixels = _shaded(regions, 440, self.shows_doubt)
        self.image.setImage(pixels, levels=None, autoLevels=False, rect=QRectF(-1, -1, 2, 2))

    def draw_points(self) -> None:
        points, kinds = self._sandbox.points, [KINDS[c] for c in self._sandbox.classes]
        self.held = None if self.held is None or self.held >= len(points) else self.held
        self._draw_means()
        brushes = {ink: pg.mkBrush(ink) for _, ink, _ in KINDS}
        self.marks.setData(
            pos=points.reshape(-1, 2),
            symbol=[symbol(mark) for _, _, mark in kinds],
            brush=[brushes[ink] for _, ink, _ in kinds],
            size=[28 if place == self.held else 20 for place in range(len(points))],
            pen=pg.mkPen(colour("text"), width=1.5),
            antialias=True,
        )

    def _draw_means(self) -> None:
        points, classes = self._sandbox.points, self._sandbox.classes
        shown = np.unique(classes).tolist() if self._sandbox.focus in USING_MEANS else []
        self.means.setData(
            pos=np.reshape([points[classes == c].mean(axis=0) for c in shown], (-1, 2)),
            brush=[pg.mkBrush(KINDS[c][1]) for c in shown],
            pen=pg.mkPen(colour("text"), width=1.5), symbol=symbol("star"), size=24, antialias=True,
        )  # fmt: skip

    def on_screen(self, x: float, y: float) -> QPointF:
        return self.getViewBox().mapViewToScene(QPointF(x, y))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        sandbox, (x, y) = self._sandbox, self._in_plane(event)
        self.setFocus()
        self.held = self._under(event)
        if event.button() == Qt.MouseButton.RightButton:
            self._remove_held()
            return
        if self.held is None and max(abs(x), abs(y)) < 1:
            self.held = len(sandbox.points)
            sandbox.add(x, y, self.placing)
        self._is_dragging = True
        self.draw_points()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._is_dragging and self.held is not None:
            self._sandbox.move(self.held, *self._in_plane(event))
        else:
            is_free = self._under(event) is None
            self.setCursor(Qt.CursorShape.CrossCursor if is_free else Qt.CursorShape.OpenHandCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._is_dragging = False

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        sandbox, key = self._sandbox, event.key()
        if key in _NUDGES and self.held is not None:
            sandbox.move(self.held, *(sandbox.points[self.held] + _NUDGES[key]))
        elif key in (Qt.Key.Key_PageDown, Qt.Key.Key_PageUp) and len(sandbox.points):
            step = 1 if key == Qt.Key.Key_PageDown else -1
            self.held = 0 if self.held is None else (self.held + step) % len(sandbox.points)
            self.draw_points()
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._remove_held()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.held = len(sandbox.points)
            sandbox.add(0, 0, self.placing)
        else:
            event.ignore()

    def _remove_held(self) -> None:
        held, self.held = self.held, None
        if held is not None:
            self._sandbox.remove(held)

    def _in_plane(self, event: QMouseEvent) -> tuple[float, float]:
        spot = self.getViewBox().mapSceneToView(event.position())
        return spot.x(), spot.y()

    def _under(self, event: QMouseEvent) -> int | None:
        gaps = np.linalg.norm(self._sandbox.points - self._in_plane(event), axis=1)
        reach = _REACH * self.getViewBox().viewPixelSize()[0]
        return int(gaps.argmin()) if len(gaps) and gaps.min() < reach else None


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
        self._pixmap = None
        if (regions := self._sandbox.regions.get(self._name)) is not None:
            self._pixmap = QPixmap.fromImage(image_of(_shaded(regions, 160, shows_doubt)[::-1]))
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setMaximumHeight(self.width() + self._CAPTION)

    def paintEvent(self, event: QPaintEvent) -> None:
        side = min(self.width(), self.height() - self._CAPTION) - 6
        area, depth = QRectF(3, 3, side, side), 150 if theme.colours is LIGHT else 85
        with QPainter(self) as painter:
            painting.smooth(painter)
            square_picture(painter, area, self._pixmap, 6)
            ink = "text" if self.hasFocus() else "accent" if self.isChecked() else "line"
            painting.outline(painter, area, colour(ink), 1 if ink == "line" else 3, 6)
            for (x, y), number in zip(
                self._sandbox.points.tolist(), self._sandbox.classes, strict=True
            ):
                spot = area.center() + QPointF(x, -y) * side / 2
                dot = QRectF(spot.x() - 2, spot.y() - 2, 4, 4)
                painting.fill(
                    painter, dot, QColor(KINDS[number][1]).darker(depth), 2 * (not number)
                )
            line = QRectF(0, area.bottom() + 2, side + 6, self._CAPTION - 2)
            painting.write(
                painter, line, self._name, colour("text"), painting.CENTRE, self.isChecked()
            )
