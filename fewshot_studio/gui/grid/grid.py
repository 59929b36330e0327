"""The grid of tiles. It paints only what is on screen, and holds nothing for each image."""

from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, Signal
from PySide6.QtGui import (
    QDrag,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QToolTip

from fewshot_studio.gui import painting, preferences
from fewshot_studio.gui.controls import follow
from fewshot_studio.gui.drops import SELECTION
from fewshot_studio.gui.grid import tile
from fewshot_studio.gui.grid.arrangement import Arrangement
from fewshot_studio.gui.grid.geometry import GAP, Geometry
from fewshot_studio.gui.layouts import keep_scroll_room
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour
from fewshot_studio.gui.widgets import tooltip
from fewshot_studio.labelling import Ints

SMALLEST, LARGEST = 84, 420
_Key, _Modifier = Qt.Key, Qt.KeyboardModifier


class Grid(QAbstractScrollArea):
    opened = Signal()
    """A tile was double-clicked."""
    resized = Signal(int)

    def __init__(self, session: Session, arrangement: Arrangement) -> None:
        super().__init__()
        self._session, self._arrangement = session, arrangement
        self._selection = session.selection
        self.tile_size = min(max(preferences.read("tile size", 140), SMALLEST), LARGEST)
        self._anchor = 0
        self._pressed: QPointF | None = None
        self._is_dragging = False
        self._laid_out = self.geometry_now()
        self.setAccessibleName("Images")
        self.setFrameShape(QFrame.Shape.NoFrame)
        keep_scroll_room(self)
        arrangement.changed.connect(self._lay_out)
        arrangement.restarted.connect(self._on_restart)
        self._selection.changed.connect(self._on_selection)
        follow(self.viewport().update, session.changed, session.outlook_changed)
        follow(self.viewport().update, session.flipped, session.thumbnails.ready)

    def geometry_now(self) -> Geometry:
        size, top = self.viewport().size(), self.verticalScrollBar().value()
        tile_size = self.tile_size if self._session.page.question.is_list else None
        return Geometry(size.width(), size.height(), top, tile_size, len(self._arrangement.ids))

    def page(self) -> Ints:
        places = self.geometry_now().page()
        return self._arrangement.ids[places.start : places.stop]

    def set_tile_size(self, size: int) -> None:
        if (size := min(max(size, SMALLEST), LARGEST)) != self.tile_size:
            self.tile_size = size
            self._lay_out()
            self.resized.emit(size)

    def go_to(self, place: int, *, extend: bool = False, to_top: bool = False) -> None:
        """Make the tile at `place` current, and bring it into view."""
        if not len(ids := self._arrangement.ids):
            return
        place = min(max(place, 0), len(ids) - 1)
        self._anchor = min(self._anchor, len(ids) - 1) if extend else place
        low, high = sorted((self._anchor, place))
        is_together = self._session.page.question.together and not extend
        self._selection.set(self._selection.ids if is_together else ids[low : high + 1], ids[place])
        self._scroll_to(place, to_top)

    def step(self, by: int, *, extend: bool = False) -> None:
        place = self._arrangement.place_of(self._selection.current)
        self.go_to(self.geometry_now().page().start if place is None else place + by, extend=extend)

    def show_now(self, places: Ints) -> None:
        """Paint these tiles at once, ahead of the rest of the window."""
        if len(places):
            area, viewport = self.geometry_now().area, self.viewport()
            viewport.repaint(area(int(places[0])).toRect() if len(places) == 1 else viewport.rect())

    def paintEvent(self, event: QPaintEvent) -> None:
        geometry, ids = self.geometry_now(), self._arrangement.ids
        wanted = event.rect().adjusted(-4, -4, 4, 4)  # A selected tile's outline lies around it.
        with painting.on(self.viewport()) as painter:
            painter.fillRect(event.rect(), colour("canvas"))
            places = geometry.on_screen()
            showing = ids[places.start : places.stop]
            self._arrangement.show(places, self.page())
            self._session.thumbnails.look_up(showing)
            tiles = zip(places, tile.tiles_of(self._session, showing), strict=True)
            # The newest request is decoded first, so the top left is asked for last.
            for place, shown in reversed([*tiles]):
                if (area := geometry.area(place)).intersects(wanted):
                    tile.draw(painter, area, self._session, shown, self.hasFocus())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        geometry = self.geometry_now()
        steps = {
            _Key.Key_Right: 1,
            _Key.Key_Down: geometry.columns,
            _Key.Key_PageDown: geometry.columns * geometry.rows_a_page,
            _Key.Key_End: geometry.count,
        }
        backwards = (_Key.Key_Left, _Key.Key_Up, _Key.Key_PageUp, _Key.Key_Home)
        steps |= dict(zip(backwards, [-step for step in steps.values()], strict=True))
        if (key := _Key(event.key())) == _Key.Key_PageDown and geometry.tile_size is None:
            self._arrangement.pass_over()
        elif key in steps:
            self.step(steps[key], extend=bool(event.modifiers() & _Modifier.ShiftModifier))
        elif key == _Key.Key_Escape:
            self.step(0)
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (place := self.geometry_now().place_at(event.position())) is None:
            return
        image, modifiers = self._arrangement.ids[place], event.modifiers()
        if modifiers & _Modifier.ShiftModifier:
            low, high = sorted((self._anchor, place))
            self._selection.set(self._arrangement.ids[low : high + 1], image)
            return
        self._anchor = place
        is_left = event.button() == Qt.MouseButton.LeftButton
        if modifiers & _Modifier.ControlModifier or (
            is_left and self._session.page.question.together
        ):
            self._selection.toggle(image)
        else:
            # A press within the selection may be the start of dragging all of it.
            self._selection.set(self._selection.ids if image in self._selection else [image], image)
            self._pressed = event.position() if is_left else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None or (current := self._selection.current) is None:
            return
        if (event.position() - self._pressed).manhattanLength() > QApplication.startDragDistance():
            self._pressed = None
            drag, dragged = QDrag(self), QMimeData()
            dragged.setData(SELECTION, b"")
            drag.setMimeData(dragged)
            if pixmap := self._session.thumbnails.get(current, 96):
                drag.setPixmap(
                    pixmap.scaledToHeight(64, Qt.TransformationMode.SmoothTransformation)
                )
            self._is_dragging = True
            drag.exec(Qt.DropAction.CopyAction)
            self._is_dragging = False

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None and self._selection.current:
            self._selection.set([self._selection.current])
        self._pressed = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (place := self.geometry_now().place_at(event.position())) is not None:
            if self._session.page.question.together:  # Take back what its first click did.
                self._selection.toggle(self._arrangement.ids[place])
            self.opened.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & _Modifier.ControlModifier:
            self.set_tile_size(round(self.tile_size * 1.001 ** event.angleDelta().y()))
        else:
            super().wheelEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            if (place := self.geometry_now().place_at(QPointF(event.pos()))) is not None:
                image = self._arrangement.ids[place]
                text = f"{self._session.name_of(image)}\n{tile.describe(self._session, image)}"
                QToolTip.showText(event.globalPos(), tooltip(text.lstrip()), self)
            return True
        return super().viewportEvent(event)

    def _lay_out(self) -> None:
        """When tiles change size, the one at the top left stays in the top row."""
        old, new, bar = self._laid_out, self.geometry_now(), self.verticalScrollBar()
        first = new.top // old.row_height * old.columns
        bar.setRange(0, max(new.total_height - new.height, 0))
        bar.setPageStep(new.rows_a_page * new.row_height)
        bar.setSingleStep(new.row_height // 3)
        if (old.row_height, old.columns) != (new.row_height, new.columns):
            bar.setValue(first // new.columns * new.row_height)
        self._laid_out = new
        self.viewport().update()

    def _scroll_to(self, place: int, to_top: bool) -> None:
        area, bar = self.geometry_now().area(place), self.verticalScrollBar()
        if to_top or area.top() < GAP:
            bar.setValue(bar.value() + int(area.top()) - GAP)
        elif (overhang := int(area.bottom()) + GAP - self.viewport().height()) > 0:
            bar.setValue(bar.value() + overhang)

    def _on_restart(self) -> None:
        self._pressed = None
        if self._is_dragging:  # Its drop would go to the new page's selection.
            QDrag.cancel()
        self._lay_out()
        self._anchor = place = self._arrangement.place_of(self._selection.current) or 0
        self._scroll_to(place, place not in self.geometry_now().page())

    def _on_selection(self) -> None:
        if current := self._selection.current:
            self.setAccessibleDescription(tile.describe(self._session, current))
        self.viewport().update()
