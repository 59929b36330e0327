"""Messages below the images that stay until they are dealt with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui.layouts import Wide, box, column, empty, row
from fewshot_studio.gui.widgets import button, label

DETAILS = "Details…"
"""The one offer that leaves its notice, and so the other offers, in place."""
_MOST_AT_ONCE = 2  # Older ones come back as these are dealt with.


@dataclass(frozen=True)
class Notice:
    text: str
    offers: Mapping[str, Callable[[], object]]
    is_news: bool
    """It tells of no trouble."""
    fades: bool
    """It has been read once the person goes on with their work."""


class Notices(QObject):
    """One notice for each topic."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.shown: dict[str, Notice] = {}

    def show(
        self,
        topic: str,
        text: str,
        offers: Mapping[str, Callable[[], object]] = {},
        *,
        is_news: bool = False,
        fades: bool = False,
    ) -> None:
        self.shown.pop(topic, None)  # The newest comes last.
        self.shown[topic] = Notice(text, offers, is_news, fades or (is_news and not offers))
        self.changed.emit()

    def hide_read(self) -> None:
        for topic in [t for t, each in self.shown.items() if each.fades]:
            self.hide(topic)

    def hide(self, topic: str) -> None:
        if self.shown.pop(topic, None):
            self.changed.emit()


class NoticeBar(QWidget):
    def __init__(self, notices: Notices) -> None:
        super().__init__()
        self._notices = notices
        self._elsewhere: list[Notice] = []
        self._rows = column(gap=0)
        self.setLayout(self._rows)
        notices.changed.connect(self._draw)

    def turn_to_tab(self, *, shows_all: bool) -> None:
        """Other tabs show only the notices that come while they are in front."""
        self._elsewhere = [] if shows_all else [*self._notices.shown.values()]
        self._draw()

    def _draw(self) -> None:
        empty(self._rows)
        here = [
            (topic, notice)
            for topic, notice in self._notices.shown.items()
            if not any(notice is each for each in self._elsewhere)
        ]
        for topic, notice in here[-_MOST_AT_ONCE:]:
            offers = [
                button(text, run if text == DETAILS else partial(self._take, topic, run))
                for text, run in notice.offers.items()
            ]
            dismiss = button("Dismiss", partial(self._notices.hide, topic), "link")
            line = row(Wide(label(notice.text, wrap=True)), *offers, dismiss, margin=(14, 6))
            self._rows.addWidget(box(line, "news" if notice.is_news else "banner"))

    def _take(self, topic: str, handler: Callable[[], object]) -> None:
        self._notices.hide(topic)
        handler()
