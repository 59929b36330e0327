"""The Lab tab and its four pages, and their commands."""

from functools import partial
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui import plot_files
from fewshot_studio.gui.controls import follow
from fewshot_studio.gui.lab.families import Families
from fewshot_studio.gui.lab.images import Images
from fewshot_studio.gui.lab.playground import Playground
from fewshot_studio.gui.lab.properties import Properties
from fewshot_studio.gui.lab.side_by_side import SideBySide
from fewshot_studio.gui.layouts import STRETCH, box, column, row
from fewshot_studio.gui.pages import Pages
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import button
from fewshot_studio.gui.workspace import Workspace

LAB = "Lab"
FAMILIES, PLAYGROUND = "Three families", "Playground"
SIDE_BY_SIDE, PROPERTIES = "Side by side", "Three properties"


class Lab(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.images = Images(session, self)
        self.pages = pages = Pages("The Lab's pages")
        pages.add(FAMILIES, lambda: Families(self._try_out))
        pages.add(PLAYGROUND, lambda: Playground(session))
        pages.add(SIDE_BY_SIDE, lambda: SideBySide(session, self.images))
        pages.add(PROPERTIES, lambda: Properties(session, self.images))
        save = button("Save picture…", self.save, "link", "This page, as PNG or SVG")
        header = box(row(pages.tabs, STRETCH, save, margin=(8, 0)), "bar")
        self.setLayout(column(header, pages, gap=0))
        follow(self._catch_up, session.changed, session.model_changed, session.outlook_changed)
        follow(self._catch_up, pages.turned)

    def save(self) -> None:
        page, name = self.pages.built[self.pages.title], self.pages.title.lower().replace(" ", "-")
        plot_files.ask_and_save(page.figure or page, name)

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _catch_up(self) -> None:
        if self.isVisible() and self.pages.title in (SIDE_BY_SIDE, PROPERTIES):
            self.images.catch_up()

    def _try_out(self, method: str) -> None:
        self.pages.turn_to(PLAYGROUND).sandbox.look_at(method)


def install(workspace: Workspace) -> None:
    def page(title: str) -> Any:
        return workspace.show_tab(LAB).pages.turn_to(title)

    workspace.add_tab(LAB, partial(Lab, workspace.session), wide=True)
    for key, title in enumerate((FAMILIES, PLAYGROUND, SIDE_BY_SIDE, PROPERTIES), 1):
        workspace.section("Model", 7)(f"lab.page{key}", title, partial(page, title), f"Alt+{key}")
    add = workspace.section("Model", 7, enabled=lambda: workspace.pages.title == LAB)
    add("lab.episode", "New episode", lambda: page(SIDE_BY_SIDE).comparison.draw())
    add("lab.measure", "Measure the methods", lambda: page(PROPERTIES).measure())
    add("lab.save", "Save the Lab's picture…", lambda: workspace.show_tab(LAB).save())
