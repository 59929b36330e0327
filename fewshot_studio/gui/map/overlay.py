"""What is painted over the map's points: pictures, links, prototypes, the key and the preview."""

from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QLinearGradient, QPainter, QPen, QPolygonF, QRgba64

from fewshot_studio.gui import painting
from fewshot_studio.gui.grid.tile import describe
from fewshot_studio.gui.map.frame import TILE, Frame
from fewshot_studio.gui.map.scene import RAMP, SCALES, ByField, Colouring
from fewshot_studio.gui.painting import tinted
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour
from fewshot_studio.project.insight.suggestions import Evidence

LINKED_PROTOTYPES = 3
_MOST_PROTOTYPES = 150
_PREVIEW = 176
_WIDEST_NAME, _ELIDE = 220, Qt.TextElideMode.ElideMiddle


class Link(NamedTuple):
    """To a class's prototype, or to an example."""

    class_id: int | None
    image: int | None
    end: QPointF
    likeness: float
    """As the engine sees it, which the map can only distort."""


def links_of(frame: Frame, evidence: Evidence) -> list[Link]:
    scene, likenesses = frame.scene, evidence.likeness
    classes = sorted(likenesses.keys() & scene.prototypes, key=likenesses.__getitem__, reverse=True)
    return [
        Link(each, None, frame.on_screen(*scene.prototypes[each]), likenesses[each])
        for each in classes[:LINKED_PROTOTYPES]
    ] + [
        Link(None, image, frame.at(place), likeness)
        for image, likeness in evidence.nearest
        if (place := scene.place_of(image)) is not None
    ]


class Overlay:
    """For one painting. Captions that would cover earlier ones are left out."""

    def __init__(self, painter: QPainter, frame: Frame, session: Session) -> None:
        self._painter, self._frame, self._session = painter, frame, session
        self._screen = QRectF(0, 0, frame.size.width(), frame.size.height())
        self._taken: list[QRectF] = []

    def pictures(self) -> None:
        painter, frame, session = self._painter, self._frame, self._session
        for place in frame.pictures(session.selection.current):
            image, area = int(frame.scene.ids[place]), frame.tile_area(place)
            pixmap = session.thumbnails.get(image, TILE * painter.device().devicePixelRatio())
            if pixmap is None or pixmap.isNull():
                continue
            if image in session.selection:
                painting.fill(painter, area.adjusted(-3, -3, 3, 3), colour("accent"), 8)
            painting.fill(painter, area, colour("panel"), 6)
            painting.fill(painter, area, _plain(int(frame.scene.colours[place])), 6)
            painting.picture(painter, area.adjusted(3, 3, -3, -3), pixmap, 4, cover=True)
            if frame.scene.is_example[place] and (shown := session.class_of(image)):
                painting.key_chip(painter, QRectF(area.left(), area.top(), 17, 17), shown)
                painting.outline(painter, area, colour("text"), 1.5, 6)

    def current(self, evidence: Evidence | None) -> None:
        """The current image's links, the prototypes, and then the likeness along each link."""
        painter, frame = self._painter, self._frame
        place = frame.scene.place_of(self._session.selection.current)
        start = QPointF() if place is None else frame.at(place)
        links = links_of(frame, evidence) if evidence and place is not None else []
        for class_id, _, end, likeness in links:
            style = Qt.PenStyle.SolidLine if class_id is None else Qt.PenStyle.DashLine
            painter.setPen(QPen(tinted(colour("text"), 0.7), 0.7 + 3 * likeness**2, style))
            painter.drawLine(self._shortened(QLineF(start, end)))
        if place is not None:
            self._taken.append(QRectF(start.x() - 10, start.y() - 10, 20, 20))
        self._prototypes({c: likeness for c, _, _, likeness in links if c is not None})
        for _, image, end, likeness in links:
            line = self._shortened(QLineF(start, end))
            for share in (0.6, 0.8, 0.4) if image and line.length() > 30 else ():
                if self._caption(line.pointAt(share), f"{likeness:.2f}"):
                    break
        if place is not None and not frame.tiles:
            ring = QRectF(start.x() - 9, start.y() - 9, 18, 18)
            painting.outline(painter, ring, colour("panel"), 5, 9)
            painting.outline(painter, ring, colour("accent"), 3, 9)

    def lasso(self, outline: QPolygonF) -> None:
        self._painter.setPen(QPen(colour("accent"), 1.5))
        self._painter.setBrush(tinted(colour("accent"), 0.12))
        self._painter.drawPolygon(outline, Qt.FillRule.WindingFill)

    def key(self, colouring: Colouring) -> None:
        """What the colours mean, unless they are the classes'."""
        if isinstance(colouring, ByField):
            self._values(colouring)
        elif colouring in SCALES:
            self._scale(*SCALES[colouring])

    def _values(self, field: ByField) -> None:
        painter = self._painter
        widest = max(map(painter.fontMetrics().horizontalAdvance, field.names), default=0)
        card = QRectF(6, 0, min(widest, 280) + 38, 18 * len(field.names) + 10)
        card.moveBottom(self._screen.bottom() - 4)
        self._card(card)
        for place, (name, ink) in enumerate(zip(field.names, field.inks.tolist(), strict=True)):
            line = QRectF(card.left() + 26, card.top() + 5 + 18 * place, card.width() - 30, 18)
            painting.fill(painter, QRectF(line.left() - 17, line.top() + 4, 10, 10), _plain(ink), 5)
            painting.write(painter, line, name, colour("text"))

    def _scale(self, low: str, high: str) -> None:
        painter = self._painter
        left, right = (painter.fontMetrics().horizontalAdvance(each) + 18 for each in (low, high))
        card = QRectF(6, self._screen.bottom() - 26, left + 110 + right, 22)
        self._card(card)
        strip = card.adjusted(left, 7, -right, -7)
        ramp = QLinearGradient(strip.topLeft(), strip.topRight())
        ramp.setStops([(n / (len(RAMP) - 1), QColor(each)) for n, each in enumerate(RAMP)])
        painting.fill(painter, strip, QBrush(ramp), 4)
        for words, side in ((low, painting.LEFT), (high, painting.RIGHT)):
            painting.write(painter, card.adjusted(10, 0, -10, 0), words, colour("muted"), side)

    def preview(self, image: int) -> None:
        painter, session = self._painter, self._session
        if (place := self._frame.scene.place_of(image)) is None:
            return
        words = describe(session, image)
        width = max(_PREVIEW, 1.2 * painter.fontMetrics().horizontalAdvance(words)) + 16  # Bold.
        spot = self._frame.at(place)
        card = QRectF(0, 0, min(width, 0.6 * self._screen.width()), 0.75 * _PREVIEW + 52)
        gap = TILE / 2 + 6 if self._frame.tiles else 14
        left = spot.x() + gap
        left = left if left + card.width() < self._screen.right() else spot.x() - gap - card.width()
        top = min(spot.y() - card.height() / 2, self._screen.bottom() - card.height() - 4)
        card.moveTo(max(left, 4), max(top, 4))
        self._card(card)
        picture = session.thumbnails.get(image, 256)
        painting.picture(painter, card.adjusted(6, 6, -6, -46), picture, 5)
        line = QRectF(card.left() + 8, card.bottom() - 42, card.width() - 16, 18)
        painting.write(painter, line, words, colour("text"), bold=True)
        name = session.name_of(image)
        painting.write(painter, line.translated(0, 18), name, colour("muted"))

    def _prototypes(self, likenesses: dict[int, float]) -> None:
        painter, classes = self._painter, self._session.catalog.classes
        places = self._frame.scene.prototypes
        spots = (
            (c, self._frame.on_screen(*places[c])) for c in likenesses | places if c in classes
        )
        in_view = ((c, spot) for c, spot in spots if self._screen.contains(spot))
        shown = dict(islice(in_view, _MOST_PROTOTYPES))
        is_crowded = self._frame.scene.is_crowded
        for class_id, spot in () if is_crowded else shown.items():
            self._taken.append(QRectF(spot.x() - 10, spot.y() - 10, 20, 20))
            for pen in (QPen(colour("panel"), 5), QPen(colour("text"), 2)):
                painter.setPen(pen)
                painting.mark(painter, spot, "diamond", classes[class_id].colour, 8)
        # In a crowd, only names with room around them are written. Zooming in makes room.
        heights, room = ((-15,), 14) if is_crowded else ((-21, 21), 0)
        for class_id, spot in shown.items():
            name = painter.fontMetrics().elidedText(classes[class_id].name, _ELIDE, _WIDEST_NAME)
            name += f"  {likenesses[class_id]:.2f}" if class_id in likenesses else ""
            for height in heights:
                if area := self._caption(spot + QPointF(0, height), name, room):
                    painting.outline(painter, area, QColor(classes[class_id].colour), 2, 9)
                    if is_crowded:  # A stem stands in for the diamond.
                        painter.drawLine(spot, spot - QPointF(0, 6))
                    break

    def _caption(self, centre: QPointF, text: str, room: int = 0) -> QRectF | None:
        """Gives its place, unless it would come within `room` of an earlier one."""
        area = QRectF(0, 0, self._painter.fontMetrics().horizontalAdvance(text) + 14, 18)
        area.moveCenter(centre)
        area.moveLeft(min(max(area.left(), 2), self._screen.right() - area.width() - 2))
        if any(map(area.adjusted(-room, -room, room, room).intersects, self._taken)):
            return None
        self._taken.append(area)
        painting.fill(self._painter, area, tinted(colour("panel"), 0.86), 9)
        painting.write(self._painter, area, text, colour("text"), painting.CENTRE)
        return area

    def _card(self, area: QRectF) -> None:
        painting.fill(self._painter, area, colour("panel"), 8)
        painting.outline(self._painter, area, colour("border"), 1, 8)

    def _shortened(self, line: QLineF) -> QLineF:
        """Deep in a zoom, a link can be millions of pixels long, all of which Qt would dash."""
        line.setLength(min(line.length(), 2 * self._screen.width()))
        if self._frame.tiles and line.length():  # It starts at the edge of the picture.
            line.setP1(line.pointAt(min(TILE / 2 / max(abs(line.dx()), abs(line.dy())), 1)))
        return line


def _plain(premultiplied: int) -> QColor:
    return QColor(QRgba64.fromArgb32(premultiplied).unpremultiplied())
