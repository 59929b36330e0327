"""The map itself: pan, zoom, hover, click and lasso."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QPolygonF, QWheelEvent

from fewshot_studio.gui.controls import ARROWS
from fewshot_studio.gui.map.frame import Frame
from fewshot_studio.gui.map.overlay import Overlay
from fewshot_studio.gui.map.scene import BY_CLASS, Colouring, Scene
from fewshot_studio.gui.painting import Drawing
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour
from fewshot_studio.project.insight.suggestions import Evidence

_CLICK_SLACK = 4
_NARROWEST, _WIDEST = 1e-3, 40


class Canvas(Drawing):
    opened = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__("Map of the images")
        self._session = session
        self.shown = Scene.of(session, np.zeros((0, 2), np.float32), BY_CLASS)
        self.colouring: Colouring = BY_CLASS
        self.evidence: Evidence | None = None
        self.hovered: int | None = None
        self.lassoes = False
        """Whether a plain drag draws a lasso. With Shift, it does the other thing."""
        self._extent = QRectF(-1, -1, 2, 2)
        self._looked_at: tuple[QPointF, float] | None = None
        """The middle of the view and its width. None while the whole map is fitted in."""
        self._frame: tuple[object, Frame] | None = None
        self._points: tuple[object, QImage, QRectF] | None = None
        self._pressed: QPointF | None = None
        self._last = QPointF()
        self._has_dragged = False
        self._lasso: QPolygonF | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        session.thumbnails.ready.connect(self.redraw)

    @property
    def frame(self) -> Frame:
        size, whole = self.size().expandedTo(QSize(1, 1)), self._extent
        fitting = max(whole.width(), whole.height() * size.width() / size.height())
        middle, width = self._looked_at or (whole.center(), fitting)
        view = QRectF(0, 0, width, width * size.height() / size.width())
        view.moveCenter(middle)
        if self._frame is None or self._frame[0] != (view, size):
            self._frame = (view, size), Frame(self.shown, view, size, fitting / width)
        return self._frame[1]

    def show_scene(self, scene: Scene, colouring: Colouring) -> None:
        self.shown, self.colouring, self._frame = scene, colouring, None
        if len(scene.ids):
            corners = (
                QPointF(float(end(scene.x)), float(end(scene.y))) for end in (np.min, np.max)
            )
            self._extent = QRectF(*corners).adjusted(-0.15, -0.15, 0.15, 0.15)
        self.redraw(points=True)

    def redraw(self, points: bool = False) -> None:
        self._points = None if points else self._points
        self.update()

    def fit(self) -> None:
        self._looked_at = None
        self.update()

    def zoom(self, factor: float) -> None:
        """Zooming in also goes to the current image."""
        place, middle = self.shown.place_of(self._session.selection.current), self._middle
        if place is not None and factor > 1:
            self.pan(middle - self.frame.at(place))
        self._zoom_at(middle, factor)

    def pan(self, step: QPointF) -> None:
        """By pixels."""
        self._looked_at = self.frame.in_plane(self._middle - step), self.frame.view.width()
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom_at(event.position(), 1.0025 ** event.angleDelta().y())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        if event.button() == Qt.MouseButton.RightButton:
            image = self._under(event.position())
            if image and image not in self._session.selection:
                self._session.selection.set([image])
            return
        self._pressed = self._last = event.position()
        self._has_dragged = False
        is_shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if event.button() == Qt.MouseButton.LeftButton and is_shifted != self.lassoes:
            self._lasso = QPolygonF([event.position()])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        spot = event.position()
        if self._pressed is None:
            self._hover(self._under(spot))
            return
        self._has_dragged |= (spot - self._pressed).manhattanLength() > _CLICK_SLACK
        if self._lasso is not None:
            self._lasso.append(spot)
        elif self._has_dragged:
            self.pan(spot - self._last)
            self._last = spot
        self.hovered = None
        self.redraw()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        selection, lasso, pressed = self._session.selection, self._lasso, self._pressed
        self._lasso = self._pressed = None
        adds = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if pressed is not None and not self._has_dragged:
            image = self._under(pressed)
            if not adds:
                selection.set([image] if image else [])
            elif image:
                selection.toggle(image)
        elif lasso is not None:
            caught = self.frame.within(lasso)
            selection.set(np.union1d(selection.ids, caught) if adds else caught)
        self.redraw()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._under(event.position()):
            self.opened.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS and len(self.shown.ids):
            self._step(*ARROWS[event.key()], event.modifiers())
        elif event.key() == Qt.Key.Key_Home:
            self.fit()
        elif event.key() == Qt.Key.Key_Escape:
            self._session.selection.set([])
        else:
            event.ignore()

    def _step(self, across: int, down: int, held: Qt.KeyboardModifier) -> None:
        """To the nearest point in a direction. With Shift, the selection grows."""
        frame, selection, middle = self.frame, self._session.selection, self._middle
        if (place := self.shown.place_of(selection.current)) is None:
            place = int(np.hypot(frame.x - middle.x(), frame.y - middle.y()).argmin())
        elif (place := frame.towards(place, across, down)) is None:
            return
        image = int(self.shown.ids[place])
        grows = held & Qt.KeyboardModifier.ShiftModifier
        selection.set(np.union1d(selection.ids, [image]) if grows else [image], image)
        if not self.rect().contains(frame.at(place).toPoint()):
            self.pan(middle - frame.at(place))

    def _under(self, spot: QPointF) -> int | None:
        return self.frame.under(spot, self._session.selection.current)

    def _hover(self, image: int | None) -> None:
        if image != self.hovered:
            self.hovered = image
            self.redraw()

    @property
    def _middle(self) -> QPointF:
        return QRectF(self.rect()).center()

    def _zoom_at(self, spot: QPointF, factor: float) -> None:
        """What is under `spot` stays there."""
        view, anchor = self.frame.view, self.frame.in_plane(spot)
        width = min(max(view.width() / factor, _NARROWEST), _WIDEST)
        self._looked_at = anchor + (view.center() - anchor) * (width / view.width()), width
        self.update()

    def paint(self, painter: QPainter) -> None:
        frame, session = self.frame, self._session
        ratio = painter.device().devicePixelRatio()
        if self._points is None or self._points[0] != (frame, ratio):
            selected = np.zeros(session.catalog.size, bool)
            selected[session.selection.ids] = True
            self._points = (frame, ratio), *frame.points(selected, ratio)
        painter.fillRect(self.rect(), colour("panel"))
        painter.drawImage(self._points[2], self._points[1])
        overlay = Overlay(painter, frame, session)
        overlay.pictures()
        overlay.current(self.evidence)
        overlay.key(self.colouring)
        if self._lasso is not None:
            overlay.lasso(self._lasso)
        if self.hovered:
            overlay.preview(self.hovered)
