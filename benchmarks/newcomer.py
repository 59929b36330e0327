"""Key presses and clicks that a faultless user needs to sort a set from nothing, in the window.

    python -m benchmarks.newcomer [SET]

The user follows the window's own offers: pages of the queue until it offers an audit, the audit,
then whatever is left. The letters of class names are counted apart. Needs a display, or Qt's
offscreen one.
"""

import argparse
import os
import tempfile
import time
from collections import Counter

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from benchmarks.photo_vectors import photo_vectors
from benchmarks.simulated_user import User, numbered
from fewshot_studio.gui.assist.summary import Summary
from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.window import Window


class Newcomer:
    def __init__(self, workspace, names: list[str]) -> None:
        self.workspace, self.session = workspace, workspace.session
        self.names = ["", *names]
        """The true class, by image id."""
        self.spent: Counter[str] = Counter()
        self.stage = ""

    def settle(self) -> None:
        while QApplication.processEvents() or self.session.jobs.has():
            time.sleep(0.005)

    def press(self, widget, keys: str) -> None:
        self.spent[self.stage] += 1
        widget.window().activateWindow()
        QTest.qWaitForWindowActive(widget.window())
        widget.setFocus()
        QTest.keySequence(widget, QKeySequence(keys))

    def click(self, widget, area=None) -> None:
        self.spent[self.stage] += 1
        point = area.center().toPoint() if area else widget.rect().center()
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point)

    def show_tab(self, title: str):
        self.spent[self.stage] += 1
        page = self.workspace.show_tab(title)
        self.settle()
        return page

    def type_name(self, field, name: str) -> None:
        self.spent["Names"] += len(name)
        QTest.keyClicks(field, name)
        self.press(field, "Return")

    def give(self, view, name: str) -> None:
        if known := self.session.catalog.find_class(name):
            self.press(view, known.key)
        else:
            self.press(view, "/")
            [picker] = [p for p in self.workspace.findChildren(ClassPicker) if p.isVisible()]
            self.type_name(picker.field, name)

    def sort_pages(self, until) -> None:
        self.stage, session, grid = "Sort", self.session, self.workspace.grid
        while session.catalog.remaining.any() and not until():
            if (
                self.workspace.arrangement.is_stale
                or not session.catalog.remaining[grid.page()].any()
            ):
                self.press(grid, "F5")
                self.settle()
            grid.viewport().repaint()
            for place, image in zip(grid.geometry_now().page(), grid.page(), strict=True):
                shown = None if session.outlook.is_novel(image) else session.class_of(image)
                if not shown or shown.name != self.names[image]:
                    if session.selection.current != image:
                        self.click(grid.viewport(), grid.geometry_now().area(place))
                    self.give(grid, self.names[image])
                    QTest.qWait(400)  # Two letters at the speed of typing would begin a name.
            self.settle()
            rest = [image for image in grid.page() if session.catalog.remaining[image]]
            if all(self._is_right(image) for image in rest):
                self.press(grid, "Ctrl+Return")
            self.settle()

    def audit(self) -> None:
        self.stage = "Audit"
        page = self.show_tab("Audit")
        self.click(page.start)
        self.settle()
        while page.checks.isVisible() and page.isEnabled():
            self.give(page.checks, self.names[page.checks.view.image])
        self.settle()
        print(page.outcome.text())
        self.show_tab("Sort")

    def _is_right(self, image: int) -> bool:
        return self.session.class_of(image).name == self.names[image]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default="aerial")
    options = parser.parse_args()
    names = photo_vectors(options.set).classes.tolist()
    with tempfile.TemporaryDirectory() as scratch, User(*numbered(options.set)) as user:
        os.environ["FEWSHOT_STUDIO_DATA"] = scratch
        QApplication([])
        window = Window()
        window.resize(1440, 900)
        window.show()
        newcomer = Newcomer(window.show_project(user.project), names)
        newcomer.settle()
        offer = newcomer.workspace.findChild(Summary).audit
        newcomer.sort_pages(until=offer.isVisible)
        if offer.isVisible():
            newcomer.audit()
        newcomer.sort_pages(until=lambda: False)
        given = {**user.project.labels(), **user.project.accepted()}
        right = sum(name == names[user.row(path)] for path, name in given.items()) / len(names)
        print(
            f"{len(names)} images, {right:.1%} right, {newcomer.spent.total()} presses and clicks:"
        )
        print(", ".join(f"{stage} {count}" for stage, count in newcomer.spent.items()))
        window.close()


if __name__ == "__main__":
    main()
