"""The inspector's drawings: the picture, a bar for each class, and a row of examples."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QResizeEvent

from fewshot_studio.gui import painting
from fewshot_studio.gui.clicks import ANSWERS
from fewshot_studio.gui.inspector.outline import draw_outline
from fewshot_studio.gui.painting import Drawing
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour
from fewshot_studio.gui.thumbnails import LARGE
from fewshot_studio.gui.widgets import tooltip
from fewshot_studio.wording import percent


class Picture(Drawing):
    clicked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__("The current image")
        self._session = session
        self._region: NDArray[np.float32] | None = None
        self.setProperty(ANSWERS, True)
        self.setToolTip(tooltip("Click, or press Space, for a large view"))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        session.selection.changed.connect(self.update)
        session.changed.connect(self.update)

    def outline(self, region: NDArray[np.float32] | None) -> None:
        self._region = region
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setFixedHeight(round(self.width() * 0.75))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()

    def paint(self, painter: QPainter) -> None:
        painting.fill(painter, QRectF(self.rect()), colour("canvas"), 8)
        if image := self._session.selection.current:
            size = min(self.width() * self.devicePixelRatio(), LARGE)
            pixmap = self._session.thumbnails.get(image, size, self)
            placed = painting.picture(painter, QRectF(self.rect()), pixmap, 8)
            if self._region is not None and not placed.isEmpty():
                draw_outline(painter, placed, self._region)


class Bars(Drawing):
    """A probability bar for each class, likeliest first."""

    _ROW = 30

    def __init__(self, session: Session) -> None:
        super().__init__("Class probabilities")
        self._session = session
        self.rows: list[tuple[int, float]] = []
        self.has_figures = False

    def show_rows(self, rows: list[tuple[int, float]], has_figures: bool) -> None:
        self.rows, self.has_figures = rows, has_figures
        self.setFixedHeight(self._ROW * len(rows))
        self.update()

    def paint(self, painter: QPainter) -> None:
        in_view = QRectF(self.visibleRegion().boundingRect())
        for place, (class_id, share) in enumerate(self.rows):
            line = QRectF(26, place * self._ROW, self.width() - 26, 18)
            shown = self._session.catalog.classes.get(class_id)
            if shown is None or not line.adjusted(0, 0, 0, 12).intersects(in_view):
                continue
            painting.key_chip(painter, QRectF(0, line.top() + 3, 19, 19), shown)
            track = QRectF(line.left(), line.bottom() + 1, line.width(), 4)
            painting.bar(painter, track, share, shown.colour)
            sure = percent(share) if self.has_figures else ""
            painting.write(painter, line, sure, colour("text"), painting.RIGHT, bold=not place)
            name = line.adjusted(0, 0, -46, 0)
            painting.write(painter, name, shown.name, colour("text"), bold=not place)


class Examples(Drawing):
    """Examples three to a row, each with its class and a score. A click opens one."""

    _COLUMNS, _GAP, _CAPTION = 3, 6, 34

    def __init__(self, session: Session) -> None:
        super().__init__("Examples")
        self._session = session
        self.examples: Sequence[tuple[int, float]] = []
        self.chosen.connect(session.example_chosen)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_examples(self, examples: Sequence[tuple[int, float]]) -> None:
        self.examples = examples
        self._fit()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paint(self, painter: QPainter) -> None:
        for place, (image, score) in enumerate(self.examples):
            self.targets.append((area := self._area(place), image))
            frame = area.adjusted(0, 0, 0, -self._CAPTION)
            painting.fill(painter, frame, colour("canvas"), 5)
            painting.picture(painter, frame, self._session.thumbnails.get(image, 256, self), 5)
            line = QRectF(area.left(), frame.bottom() + 2, area.width(), self._CAPTION - 2)
            if shown := self._session.class_of(image):
                painting.key_chip(painter, QRectF(frame.left() + 3, frame.top() + 3, 18, 18), shown)
                painting.write_name(painter, line, shown.name)
            badge = QRectF(frame.right() - 39, frame.bottom() - 20, 36, 17)
            painting.fill(painter, badge, colour("panel"), 4)
            painting.write(painter, badge, f"{score:.2f}", colour("text"), painting.CENTRE)

    def _fit(self) -> None:
        self.setFixedHeight(
            int(self._area(len(self.examples) - 1).bottom()) if self.examples else 0
        )

    def _area(self, place: int) -> QRectF:
        width = (self.width() + self._GAP) / self._COLUMNS - self._GAP
        height = width * 0.8 + self._CAPTION
        row, column = divmod(place, self._COLUMNS)
        return QRectF(column * (width + self._GAP), row * (height + self._GAP), width, height)
