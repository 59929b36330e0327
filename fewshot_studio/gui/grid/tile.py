"""Draws one tile. A label is a solid bar with a tick; a suggestion shows its confidence."""

from typing import Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QColor, QPainter, QPixmap, QPixmapCache

from fewshot_studio.gui import painting
from fewshot_studio.gui.grid.geometry import CAPTION
from fewshot_studio.gui.painting import LINE, lines_of
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour, ink_on
from fewshot_studio.gui.thumbnails import LARGE
from fewshot_studio.gui.widgets import isolated
from fewshot_studio.labelling import Aside, Class, Ints, Standing
from fewshot_studio.labelling.page import UNLIKE_ANY
from fewshot_studio.wording import percent

_RADIUS = 7
_ASIDE = {Aside.SKIPPED: "Skipped", Aside.NO_CLASS: "None of the classes", Aside.REMOVED: "Removed"}
_MARKS = {
    Standing.ACCEPTED: ("accepted", "≈"),
    Standing.UNVERIFIED: ("unverified", "?"),
    Standing.CONFIRMED: ("confirmed", "✓"),
}


class Caption(NamedTuple):
    """What a tile says of its image."""

    sentence: str
    style: Literal["plain", "notice", "suggestion", "tinted", "solid"]
    text: str
    shown: Class | None = None
    remarks: tuple[str, str] = ("", "")
    """A long one for wide tiles, and a short one."""


class Tile(NamedTuple):
    image: int
    proposal: int
    rival: int
    marks: list[str]


def tiles_of(session: Session, ids: Ints) -> list[Tile]:
    """What a page shows, worked out together."""
    shown = ids, session.page.proposals(ids), session.page.rivals(ids)
    return [*map(Tile, *(each.tolist() for each in shown), session.marks(*shown[:2]))]


def describe(session: Session, image: int) -> str:
    """The image's state in words."""
    sentence = caption_of(session, image, session.page.proposals([image])[0]).sentence
    rival = session.catalog.classes.get(session.page.rivals([image])[0])
    return f"{sentence}, but it may be {rival.name}" if rival else sentence


def caption_of(session: Session, image: int, proposal: int) -> Caption:
    page, catalog = session.page, session.catalog
    if tag := page.question.tag:
        return _tag_caption(session, image, tag)
    if page.question.blind and not page.is_answered(image):
        return Caption("No guess is shown", "plain", "")
    if words := _ASIDE.get(catalog.aside[image]):
        return Caption(words, "plain", words)
    if proposal == UNLIKE_ANY:
        return Caption("Unlike any class", "notice", "Unlike any class")
    if (shown := catalog.classes.get(proposal)) is None:
        waiting = "No class is proposed" if session.outlook.embedded[image] else "No suggestion yet"
        return Caption(waiting, "plain", session.name_of(image))
    standing = Standing(catalog.standing[image] * (catalog.class_id[image] == shown.id))
    if standing is Standing.LABEL:
        return Caption(f"Labelled: {shown.name}", "solid", shown.name, shown)
    if marks := _MARKS.get(standing):
        return Caption(f"{marks[0].title()}: {shown.name}", "tinted", shown.name, shown, marks)
    sure = _sureness(session, image, shown)
    sentence = ", ".join(filter(None, [f"Suggested: {isolated(shown.name)}", sure]))
    return Caption(sentence, "suggestion", shown.name, shown, (sure, sure))


def _tag_caption(session: Session, image: int, tag: str) -> Caption:
    if (said := session.tags.said(tag, image)) >= 0:
        text = tag if said else f"not {tag}"
        return Caption(f"Tagged: {text}", "solid", text)
    chance = session.page.chance(image)
    text = f"{tag}?" if chance >= 0.5 else f"not {tag}?"
    sure = "" if np.isnan(chance) else percent(max(chance, 1 - chance))
    return Caption(f"{text} {sure}", "notice" if chance >= 0.5 else "plain", f"{text} {sure}")


def _sureness(session: Session, image: int, shown: Class) -> str:
    """The engine's confidence is in its best class, and means nothing until it is measured."""
    is_meant = session.outlook.best[image] == shown.id and session.outlook.measured
    return percent(session.outlook.confidence[image]) if is_meant else ""


def draw(painter: QPainter, area: QRectF, session: Session, tile: Tile, focused: bool) -> None:
    selection, page, image = session.selection, session.page, tile.image
    is_current, is_selected = image == selection.current, image in selection
    is_left_out = page.question.together and not is_selected
    painter.setOpacity(0.3 if is_left_out else 1)
    painter.drawPixmap(area.toRect().topLeft(), _face(painter, area, session, image, tile.proposal))
    painter.setOpacity(1)
    rival = session.catalog.classes.get(tile.rival)
    doubt = f"or {rival.name}?" if rival else "changed" * bool(page.has_changed(image))
    marks = ["file missing"] * bool(session.catalog.missing[image]) + tile.marks
    words = filter(None, ["left out" if is_left_out else doubt, _fitted(painter, marks, area)])
    for place, text in enumerate(words):
        _badge(painter, area.translated(0, 22 * place), text)
    ink, around = colour("accent" if focused else "faint"), area.adjusted(-1, -1, 1, 1)
    if is_selected:
        painting.outline(painter, around, ink, 3.5 if is_current else 2, _RADIUS)
    elif is_current:
        painting.outline(painter, around, colour("muted"), 1.5, _RADIUS)


def _fitted(painter: QPainter, marks: list[str], area: QRectF) -> str:
    """As many as fit a badge."""
    for count in range(len(marks), 0, -1):
        text = " · ".join(marks[:count]) + " …" * (count < len(marks))
        if count == 1 or painter.fontMetrics().horizontalAdvance(text) < area.width() - 26:
            return text
    return ""


def _badge(painter: QPainter, area: QRectF, text: str) -> None:
    width = min(painter.fontMetrics().horizontalAdvance(text) + 14, area.width() - 12)
    badge = QRectF(area.left() + 6, area.top() + 6, width, 19)
    painting.fill(painter, badge, colour("notice"), 5)
    painting.write(painter, badge, text, colour("text"), painting.CENTRE)


def _face(painter: QPainter, area: QRectF, session: Session, image: int, proposal: int) -> QPixmap:
    """Drawn once for each way that it looks, since a label or a scroll changes few tiles."""
    size, ratio = QSize(int(area.width()), int(area.height())), painter.device().devicePixelRatio()
    frame, place, count = session.frame_of(image)
    side = min((size.width() - 6) * ratio, LARGE)
    if (picture := session.thumbnails.get(frame, side)) is None:  # A unit's tile must not blink.
        picture = session.thumbnails.get(image, side)
    caption, counter = caption_of(session, image, proposal), f"{place + 1}/{count}" * (count > 1)
    is_asked = session.page.question.audit and not session.page.is_answered(image)
    is_faint = bool(session.catalog.aside[image]) and not is_asked
    looks = size.toTuple(), ratio, colour("canvas").name(), caption, counter, is_faint
    key = f"tile {hash(looks)} {None if picture is None else picture.cacheKey()}"
    if QPixmapCache.find(key, face := QPixmap()):
        return face
    face = QPixmap(size * ratio)
    face.setDevicePixelRatio(ratio)
    face.fill(colour("canvas"))
    with painting.on(face) as brush:
        brush.setFont(painter.font())
        whole = QRectF(QPointF(), size)
        painting.fill(brush, whole, colour("panel"), _RADIUS)
        text = caption.text
        lines = lines_of(brush, text, whole.width() - 35) if caption.shown else [text]
        inner = whole.adjusted(3, 3, -3, -CAPTION - LINE * (len(lines) - 1))
        brush.setOpacity(0.4 if is_faint else 1)
        painting.picture(brush, inner, picture, _RADIUS - 2)
        brush.setOpacity(1)
        if picture is not None and picture.isNull():
            painting.write(brush, inner, "No picture", colour("muted"), painting.CENTRE)
        if counter:
            width = brush.fontMetrics().horizontalAdvance(f"{count}/{count}") + 12
            badge = QRectF(inner.right() - width - 2, inner.bottom() - 18, width, 16)
            painting.fill(brush, badge, QColor("#1b1f27"), 8)
            painting.write(brush, badge, counter, QColor("white"), painting.CENTRE)
        _write(brush, whole.adjusted(3, inner.bottom() + 3, -3, -3), caption, lines)
    QPixmapCache.insert(key, face)
    return face


def _write(painter: QPainter, area: QRectF, caption: Caption, lines: list[str]) -> None:
    hue = QColor(caption.shown.colour) if caption.shown else colour("accent")
    inner, ink, is_solid = area.adjusted(24, 0, -4, 0), colour("text"), caption.style == "solid"
    if is_solid:
        painting.fill(painter, area, hue, 5)
        painting.tick(painter, QPointF(area.left() + 11, area.center().y()), ink := ink_on(hue))
    elif caption.style == "notice":
        painting.fill(painter, area, colour("notice"), 5)
        painting.write(painter, area, caption.text, ink, painting.CENTRE)
        return
    elif caption.shown is None:
        inner, ink = area.adjusted(4, 0, -4, 0), colour("muted")
    else:
        painting.fill(painter, area, painting.tinted(hue, 0.3 * (caption.style == "tinted")), 5)
        chip = QRectF(area.left() + 2, area.center().y() - 9, 18, 18)
        painting.key_chip(painter, chip, caption.shown)
    remark, advance = caption.remarks[area.width() < 170], painter.fontMetrics().horizontalAdvance
    if len(remark) > 1 and advance(f"{lines[-1]} {remark}") > inner.width():
        remark = ""  # The name matters more.
    line = QRectF(inner.left(), inner.bottom() - CAPTION + 6, inner.width(), CAPTION - 6)
    used = painting.write(painter, line, remark, colour("muted"), painting.RIGHT)
    painting.write(painter, line.adjusted(0, 0, -used, 0), lines[-1], ink, bold=is_solid)
    if len(lines) > 1:
        painting.write(painter, line.translated(0, -LINE), lines[0], ink, bold=is_solid)
