"""Pages under a tab bar, each built when it is first shown."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from fewshot_studio.gui.controls import BY_TAB, tab_bar


class Pages(QStackedWidget):
    turned = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.built: dict[str, Any] = {}
        self._builders: dict[str, Callable[[], QWidget]] = {}
        self.tabs = tab_bar(name, focusPolicy=BY_TAB, usesScrollButtons=False)
        self.tabs.currentChanged.connect(lambda _: self.turn_to(self.title))

    @property
    def title(self) -> str:
        return self.tabs.tabText(self.tabs.currentIndex())

    def add(self, title: str, build: Callable[[], QWidget]) -> None:
        self._builders[title] = build
        self.tabs.addTab(title)

    def turn_to(self, title: str) -> Any:
        if title not in self.built:
            self.built[title] = self._builders[title]()
            self.addWidget(self.built[title])
        self.tabs.setCurrentIndex(list(self._builders).index(title))
        for name, page in self.built.items():  # A wide page must not widen the window once hidden.
            policy = QSizePolicy.Policy.Preferred if name == title else QSizePolicy.Policy.Ignored
            page.setSizePolicy(policy, policy)
        self.setCurrentWidget(self.built[title])
        self.turned.emit()
        return self.built[title]
