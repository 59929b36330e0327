"""The large view. Class keys and arrows work here as in the grid, and a unit flips its frames."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPixmap, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QGraphicsScene, QGraphicsView

from fewshot_studio.gui.controls import ARROWS, follow
from fewshot_studio.gui.grid.arrangement import Arrangement
from fewshot_studio.gui.grid.tile import describe
from fewshot_studio.gui.layouts import FocusPage, Wide, box, column, row
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.thumbnails import FULL, LARGE
from fewshot_studio.gui.widgets import ElidedLabel, button, label
from fewshot_studio.images.thumbnails import TILE

_MOST_ZOOM = 64


class ZoomView(QGraphicsView):
    """Shows one image by id. The wheel zooms, a drag pans, and a double click fits it again."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._scene = QGraphicsScene(self)
        self._item = self._scene.addPixmap(QPixmap())
        self._item.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self.image: int | None = None
        self.zoom = 1.0
        """1 shows the whole image."""
        self._whole = self._is_flipping = False
        self.setScene(self._scene)
        self.setAccessibleName("Large view")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setStyleSheet("background: #101114")
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorUnderMouse)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAcceptDrops(False)
        session.thumbnails.ready.connect(self._load)

    def show_image(
        self, image: int | None, keep_zoom: bool, whole: bool, is_flipping: bool
    ) -> None:
        if whole != self._whole or (image != self.image and not keep_zoom):
            self.zoom = 1.0
        self.image, self._whole, self._is_flipping = image, whole, is_flipping
        self._load()

    def zoom_by(self, factor: float) -> None:
        zoom = min(max(self.zoom * factor, 1), _MOST_ZOOM)
        self.scale(zoom / self.zoom, zoom / self.zoom)
        self.zoom = zoom
        self._load()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.002 ** event.angleDelta().y())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_by(0 if self.zoom > 1 else 3)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._load()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if factor := {"+": 1.5, "=": 1.5, "-": 1 / 1.5}.get(event.text()):
            self.zoom_by(factor)
        else:
            event.ignore()

    def _load(self) -> None:
        if not self.isVisible():
            return
        is_coarse = self.zoom * self.width() * self.devicePixelRatio() > 1.25 * LARGE
        # A unit's frames in full would not stay in memory, and be decoded again for each flip.
        size = FULL if is_coarse and (self.zoom > 1 or not self._is_flipping) else LARGE
        if self._session.catalog.missing[self.image or 0]:
            size = TILE
        pixmap = self._session.thumbnails.get(self.image or 0, size, whole=self._whole) or QPixmap()
        if pixmap.cacheKey() != self._item.pixmap().cacheKey():
            # The scene keeps its width, so a sharper picture takes the place of a coarser one.
            self._item.setPixmap(pixmap)
            self._item.setScale(1 / max(pixmap.width(), 1) * LARGE)
            self._scene.setSceneRect(self._item.sceneBoundingRect())
        if self.zoom == 1:
            self.fitInView(self._item, Qt.AspectRatioMode.KeepAspectRatio)


class Viewer(FocusPage):
    def __init__(
        self,
        session: Session,
        arrangement: Arrangement,
        step: Callable[[int], object],
        leave: Callable[[], object],
    ) -> None:
        super().__init__()
        self._session, self._step, self._leave = session, step, leave
        self._arrangement = arrangement
        self.view = ZoomView(session)
        self._state = ElidedLabel("heading")
        self._hint = label(role="muted")
        self._tile: int | None = None
        self._held_frame: int | None = None
        """The place in its unit of the frame that the user stopped at."""
        self.whole = QCheckBox("Whole photo (Ctrl+P)")
        self.whole.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        close = button("Close (Space)", leave)
        header = row(Wide(self._state), self._hint, self.whole, close, margin=(12, 7))
        self.setLayout(column(box(header, "bar"), self.view, gap=0))
        self.focused = self.view
        follow(self.draw, session.selection.changed, session.changed, arrangement.changed)
        follow(self.draw, session.outlook_changed, session.flipped, self.whole.toggled)
        arrangement.restarted.connect(self._on_restart)

    def draw(self) -> None:
        if not self.isVisible():
            return
        session, tile = self._session, self._session.selection.current
        if not (is_same := tile == self._tile):
            self._tile, self._held_frame = tile, None
        if self._arrangement.is_in_front and (at := self._arrangement.place_of(tile)) is not None:
            self._arrangement.show(range(at, at + 1), [tile or 0])
        is_crop = bool(tile and session.thumbnails.file(tile).source.crop)
        self.whole.setVisible(is_crop)
        whole = is_crop and self.whole.isChecked()
        image, hint = tile, "Wheel or + − zooms  ·  ← → moves on"
        frames = session.page.frames(tile or 0)
        if tile and len(frames) > 1:
            place = session.frame_of(tile)[1] if self._held_frame is None else self._held_frame
            image = int(frames[place % len(frames)])
            name = session.name_of(image)[-32:] or "This unit"
            hint = f"{name}, frame {place % len(frames) + 1} of {len(frames)}  ·  ↑ ↓ steps"
            upcoming = int(frames[(place + 1) % len(frames)])
            session.thumbnails.get(upcoming, LARGE, whole=whole)  # Ready for the next flip.
        self._state.setText(describe(session, tile) if tile else "")
        self._hint.setText("The file is missing" if session.catalog.missing[image or 0] else hint)
        is_flipping = len(frames) > 1 and self._held_frame is None
        self.view.show_image(image, is_same, whole, is_flipping)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        across, down = ARROWS.get(event.key(), (0, 0))
        if step := across + down:
            _, place, frames = self._session.frame_of(self._tile or 0)
            if frames > 1 and down:
                self._held_frame = step + (place if self._held_frame is None else self._held_frame)
                self.draw()
            else:
                self._step(step)
        elif event.key() == Qt.Key.Key_Escape:
            self._leave()
        else:
            event.ignore()

    def _on_restart(self) -> None:
        """With no image left, it would hide the words that say why."""
        if self.isVisible() and not self._session.selection.current:
            self._leave()
