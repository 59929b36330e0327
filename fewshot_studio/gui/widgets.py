"""Labels and buttons. They show text as it is, so a user's words are never read as markup."""

import html
from collections.abc import Callable
from unicodedata import bidirectional

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QPushButton, QSizePolicy, QWidget


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Roles are `title`, `heading`, `section`, `muted` and `error`."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    made.setMinimumWidth(int(wrap))  # Or one long word, such as a class's name, widens its panel.
    return made


def say(text: str, on: QLabel) -> None:
    """A label with nothing to say takes no room."""
    on.setText(text)
    on.setVisible(bool(text))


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


def breakable(text: str) -> str:
    """For a narrow label that wraps: a long name may then break after an underscore."""
    return text.replace("_", "_\u200b")


def menu_text(text: str) -> str:
    """For menus, buttons and tabs, where `&` would mark a shortcut."""
    return text.replace("&", "&&")


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Change a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def isolated(name: str) -> str:
    """Or a name that runs from right to left would draw the numbers after it into its order."""
    return f"\u2068{name}\u2069" if {"R", "AL"} & {*map(bidirectional, name)} else name


class ElidedLabel(QLabel):
    """One line that never widens its panel. The tooltip has the whole text."""

    def __init__(self, role: str = "", text: str = "", *, keeps_end: bool = False) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._elide = Qt.TextElideMode.ElideMiddle if keeps_end else Qt.TextElideMode.ElideRight
        self.setText(text)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.splitlines()))
        self.setToolTip(text and tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), self._elide, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)
