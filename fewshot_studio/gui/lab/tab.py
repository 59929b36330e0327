"""The Lab tab and its four pages, each built when first shown."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from fewshot_studio.gui import plot_files
from fewshot_studio.gui.lab.families import Families
from fewshot_studio.gui.lab.images import Images
from fewshot_studio.gui.lab.playground import Playground
from fewshot_studio.gui.lab.properties import Properties
from fewshot_studio.gui.lab.side_by_side import SideBySide
from fewshot_studio.gui.lab.titles import FAMILIES, PLAYGROUND, PROPERTIES, SIDE_BY_SIDE
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import STRETCH, box, button, column, row


class Lab(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.images = Images(session, self)
        self._builders: dict[str, Callable[[], QWidget]] = {
            FAMILIES: lambda: Families(self._try_out),
            PLAYGROUND: lambda: Playground(session),
            SIDE_BY_SIDE: lambda: SideBySide(session, self.images),
            PROPERTIES: lambda: Properties(session, self.images),
        }
        self.pages: dict[str, Any] = {}
        self.title = FAMILIES
        self._stack = QStackedWidget()
        self.tabs = QTabBar(expanding=False)
        self.tabs.setAccessibleName("The Lab's pages")
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.tabs.setUsesScrollButtons(False)
        for title in self._builders:
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(lambda place: self.show_page(self.tabs.tabText(place)))
        save = button("Save picture…", self.save, "link", "This page, as PNG or SVG")
        header = box(row(self.tabs, STRETCH, save, margin=(8, 0)), "bar")
        self.setLayout(column(header, self._stack, gap=0))
        for signal in (session.changed, session.model_changed, session.outlook_changed):
            signal.connect(self._catch_up)
        self.show_page(self.title)

    def show_page(self, title: str) -> Any:
        self.title = title
        if title not in self.pages:
            self.pages[title] = self._builders[title]()
            self._stack.addWidget(self.pages[title])
        self._stack.setCurrentWidget(self.pages[title])
        self.tabs.setCurrentIndex(list(self._builders).index(title))
        self._catch_up()
        return self.pages[title]

    def save(self) -> None:
        page = self.pages[self.title]
        plot_files.ask_and_save(page.figure or page, self.title.lower().replace(" ", "-"))

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _catch_up(self) -> None:
        if self.isVisible() and self.title in (SIDE_BY_SIDE, PROPERTIES):
            self.images.catch_up()

    def _try_out(self, method: str) -> None:
        self.show_page(PLAYGROUND).sandbox.look_at(method)
