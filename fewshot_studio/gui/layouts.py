"""Builders that put widgets in rows, columns and pages."""

from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QBoxLayout,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from fewshot_studio.gui.widgets import label, say

STRETCH = None


class Wide(NamedTuple):
    """In a row or a column: it takes this share of the room that is left over."""

    item: QWidget | QLayout
    share: int = 1


Item = QWidget | QLayout | Wide | int | None
"""A widget, a layout, a gap in pixels, or `STRETCH`."""


def row(*items: Item, margin: int | tuple[int, int] = 0, gap: int = 8) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margin, gap)


def column(*items: Item, margin: int | tuple[int, int] = 0, gap: int = 8) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margin, gap)


def box(layout: QLayout, role: str = "") -> QWidget:
    """Roles are `panel`, `bar`, `footer`, `banner`, `card` and `drop`."""
    return styled(QWidget(), layout, role)


def styled(widget: QWidget, layout: QLayout, role: str) -> QWidget:
    widget.setLayout(layout)
    widget.setProperty("role", role)
    widget.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
    return widget


def stack(*pages: QWidget) -> QStackedWidget:
    made = QStackedWidget()
    for page in pages:
        made.addWidget(page)
    return made


def scrolling(content: QLayout, name: str, role: str = "") -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setWidget(box(content, role))
    area.setAccessibleName(name)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def keep_room(widget: QWidget) -> None:
    """It takes its room while it is hidden too, so that nothing jumps when it comes back."""
    policy = widget.sizePolicy()
    policy.setRetainSizeWhenHidden(True)
    widget.setSizePolicy(policy)


def keep_scroll_room(area: QAbstractScrollArea) -> None:
    """The scroll bar always takes its room, so that nothing shifts, but shows only when needed."""
    bar = area.verticalScrollBar()
    area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
    bar.rangeChanged.connect(lambda _, most: bar.setEnabled(most > 0))
    bar.setEnabled(bar.maximum() > 0)


def empty(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


class FocusPage(QWidget):
    """Passes the focus on to one part. With a proxy, Tab would skip the controls before it."""

    focused: QWidget

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.focused.setFocus()


class Message(QVBoxLayout):
    """In the middle of a page that has nothing else to show, it says why."""

    def __init__(self, *more: Item, margin: int | tuple[int, int] = 24) -> None:
        super().__init__()
        self.heading, self.advice = label(role="heading"), label(role="muted", wrap=True)
        for text in (self.heading, self.advice):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        _filled(self, (STRETCH, self.heading, self.advice, *more, STRETCH), margin, 8)

    def say(self, heading: str = "", advice: str = "") -> None:
        say(heading, self.heading)
        say(advice, self.advice)


def _filled(
    layout: QBoxLayout, items: tuple[Item, ...], margin: int | tuple[int, int], gap: int
) -> QBoxLayout:
    across, down = (margin, margin) if isinstance(margin, int) else margin
    layout.setContentsMargins(across, down, across, down)
    layout.setSpacing(gap)
    for each in items:
        item, share = each if isinstance(each, Wide) else (each, 0)
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QWidget):
            layout.addWidget(item, share)
        else:
            layout.addLayout(item, share)
    return layout
