"""Small builders. They show text as it is, so a user's words are never read as markup."""

import html
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
Item = QWidget | QLayout | int | None
"""A widget, a layout, a gap in pixels, or `STRETCH`."""


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Roles are `title`, `heading`, `section`, `muted` and `error`."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    made.setText(text)
    return made


def button(text: str, on_click: Callable[[], object], role: str = "", tip: str = "") -> QPushButton:
    """Roles are `primary` and `link`."""
    made = QPushButton(menu_text(text))
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the keys with the grid.
    made.setToolTip(tip and tooltip(tip))
    made.clicked.connect(lambda: on_click())
    return made


def tooltip(text: str) -> str:
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>"


def menu_text(text: str) -> str:
    """For menus, buttons and tabs, where `&` would mark a shortcut."""
    return text.replace("&", "&&")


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


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Change a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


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


class ElidedLabel(QLabel):
    """One line that never widens its panel. The tooltip has the whole text."""

    def __init__(
        self, role: str = "", elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight
    ) -> None:
        super().__init__()
        self._elide = elide
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.splitlines()))
        self.setToolTip(text and tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), self._elide, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


def _filled(
    layout: QBoxLayout, items: tuple[Item, ...], margin: int | tuple[int, int], gap: int
) -> QBoxLayout:
    across, down = (margin, margin) if isinstance(margin, int) else margin
    layout.setContentsMargins(across, down, across, down)
    layout.setSpacing(gap)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout
