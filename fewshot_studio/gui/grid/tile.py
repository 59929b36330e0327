"""Draws one tile. A label is a solid bar with a tick; a suggestion shows its confidence."""

from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QColor, QPainter, QPixmap, QPixmapCache

from fewshot_studio.gui import painting
from fewshot_studio.gui.grid.geometry import CAPTION
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour, ink_on
from fewshot_studio.labelling import Aside, Class, Standing

_RADIUS = 7


def _status(session: Session, image: int) -> str:
    aside = Aside(session.catalog.aside[image])
    return (aside or Standing(session.catalog.standing[image])).name


def describe(session: Session, image: int) -> str:
    """The image's state in words."""
    status, shown = _status(session, image), session.class_of(image)
    if status == "NO_CLASS":
        return "None of the classes"
    if shown is None:
        waiting = "No suggestion yet" if session.outlook.embedded[image] else "Not embedded yet"
        return "Skipped" if status == "SKIPPED" else waiting
    if status == "NONE" and session.outlook.is_novel(image):
        return "Unlike any class"
    sure = _sureness(session, image) or "the only class"
    return {
        "NONE": f"Suggested: {shown.name}, {sure}",
        "SKIPPED": f"Skipped. Suggested: {shown.name}, {sure}",
        "ACCEPTED": f"Accepted: {shown.name}",
        "UNVERIFIED": f"Unverified label: {shown.name}",
    }.get(status, f"Labelled: {shown.name}")


def draw(
    painter: QPainter, area: QRectF, session: Session, image: int, focused: bool, stack: int = 1
) -> None:
    """A tile may stand for a `stack` of near-duplicates."""
    painter.drawPixmap(area.toRect().topLeft(), _face(painter, area, session, image, stack))
    selection = session.selection
    is_current = image == selection.current
    if image in selection:
        ink = colour("accent" if focused else "faint")
        painting.outline(
            painter, area.adjusted(-1, -1, 1, 1), ink, 3.5 if is_current else 2.5, _RADIUS
        )
    elif is_current:
        painting.outline(painter, area, colour("faint"), 1, _RADIUS)


def mark_changed(painter: QPainter, area: QRectF) -> None:
    width = painter.fontMetrics().horizontalAdvance("changed") + 14
    badge = QRectF(area.left() + 6, area.bottom() - CAPTION - 22, width, 19)
    painting.fill(painter, badge, colour("notice"), 5)
    painting.write(painter, badge, "changed", colour("text"), painting.CENTRE)


def _face(painter: QPainter, area: QRectF, session: Session, image: int, stack: int) -> QPixmap:
    """Drawn once for each way that it looks, since a label or a scroll changes few tiles."""
    size, ratio = QSize(int(area.width()), int(area.height())), painter.device().devicePixelRatio()
    picture = session.thumbnails.get(image, (size.width() - 6) * ratio)
    looks = (
        (size, ratio, colour("canvas").name(), stack, session.catalog.missing[image]),
        (describe(session, image), None if picture is None else picture.cacheKey()),
        session.class_of(image) or session.thumbnails.file(image).path.name,
    )
    if not QPixmapCache.find(key := repr(looks), face := QPixmap()):
        face = QPixmap(size * ratio)
        face.setDevicePixelRatio(ratio)
        face.fill(colour("canvas"))
        with QPainter(face) as brush:
            painting.smooth(brush)
            brush.setFont(painter.font())
            _paint(brush, QRectF(QPointF(), size), session, image, picture, stack)
        QPixmapCache.insert(key, face)
    return face


def _paint(
    painter: QPainter,
    area: QRectF,
    session: Session,
    image: int,
    picture: QPixmap | None,
    stack: int,
) -> None:
    status = _status(session, image)
    painting.fill(painter, area, colour("panel"), _RADIUS)
    frame = area.adjusted(3, 3, -3, -CAPTION)
    painter.setOpacity(0.4 if status in ("SKIPPED", "NO_CLASS") else 1)
    painting.picture(painter, frame, picture, _RADIUS - 2)
    painter.setOpacity(1)
    if picture is not None and picture.isNull():
        problem = "File is missing" if session.catalog.missing[image] else "No picture"
        painting.write(painter, frame, problem, colour("muted"), painting.CENTRE)
    if stack > 1:
        badge = QRectF(frame.right() - 46, frame.top() + 4, 42, 20)
        painting.fill(painter, badge, QColor("#1b1f27"), 10)
        painting.write(painter, badge, f"×{stack}", QColor("white"), painting.CENTRE, bold=True)
    caption = QRectF(area.left() + 3, frame.bottom() + 3, area.width() - 6, CAPTION - 6)
    _caption(painter, caption, session, image, status)


def _caption(painter: QPainter, area: QRectF, session: Session, image: int, status: str) -> None:
    shown = session.class_of(image)
    if shown is None or status == "SKIPPED":
        words = {"SKIPPED": "Skipped", "NO_CLASS": "None of the classes"}
        text = words.get(status) or session.thumbnails.file(image).path.name
        painting.write(painter, area.adjusted(4, 0, -4, 0), text, colour("muted"))
    elif status in ("LABEL", "CONFIRMED"):
        background = QColor(shown.colour)
        painting.fill(painter, area, background, 5)
        painting.tick(painter, QPointF(area.left() + 11, area.center().y()), ink_on(background))
        painting.write(
            painter, area.adjusted(23, 0, -4, 0), shown.name, ink_on(background), bold=True
        )
    elif status == "NONE" and session.outlook.is_novel(image):
        painting.fill(painter, area, colour("notice"), 5)
        painting.write(painter, area, "Unlike any class", colour("text"), painting.CENTRE)
    elif status == "NONE":
        _named(painter, area, shown, _sureness(session, image))
    else:
        tint = QColor(shown.colour)
        tint.setAlphaF(0.25)
        painting.fill(painter, area, tint, 5)
        marks = {"ACCEPTED": ("accepted", "≈"), "UNVERIFIED": ("unverified", "?")}
        _named(painter, area, shown, marks[status][area.width() < 150])


def _sureness(session: Session, image: int) -> str:
    """With a single class, 100% would mean nothing."""
    has_rivals = len(session.catalog.classes) > 1
    return painting.percent(session.outlook.confidence[image]) if has_rivals else ""


def _named(painter: QPainter, area: QRectF, shown: Class, remark: str) -> None:
    painting.key_chip(painter, QRectF(area.left() + 2, area.top() + 2, 18, 18), shown)
    used = painting.write(
        painter, area.adjusted(0, 0, -4, 0), remark, colour("muted"), painting.RIGHT
    )
    painting.write(painter, area.adjusted(25, 0, -used - 7, 0), shown.name, colour("text"))
