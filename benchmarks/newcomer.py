"""Key presses and clicks that a faultless new user needs, from a dropped folder to an export.

    python -m benchmarks.newcomer [SET] [--screenshots FOLDER]

The user drops a folder of unsorted photos on the empty window, waits until they are read, answers
whatever is on screen, and exports when the window offers it. The letters of class names are
counted apart. Needs a display, or Qt's offscreen one.
"""

import argparse
import csv
import os
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from benchmarks import image_sets
from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.exchange.export_dialog import ExportDialog
from fewshot_studio.gui.finish.ending import Ending
from fewshot_studio.gui.window import Window
from tests.gui.support import dialog, drop


class Newcomer:
    """Knows each image's class, and sees only what the window shows."""

    def __init__(self, workspace, truth: dict[Path, str]) -> None:
        self.workspace, self.session, self.truth = workspace, workspace.session, truth
        self.spent: Counter[str] = Counter()
        self.seen: set[int] = set()
        self.stage = ""

    def settle(self) -> None:
        while QApplication.processEvents() or self.session.jobs.has():
            time.sleep(0.005)

    def press(self, widget, keys: str) -> None:
        self.spent[self.stage] += 1
        QTest.keySequence(widget, QKeySequence(keys))

    def click(self, widget, area=None) -> None:
        self.spent[self.stage] += 1
        point = area.center().toPoint() if area else widget.rect().center()
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point)

    def give(self, name: str) -> None:
        known = self.session.catalog.find_class(name)
        if known and known.key:
            self.press(self.workspace.grid, known.key)
            return
        QTest.keyClicks(self.workspace.grid, name[0])
        field = dialog(self.workspace, ClassPicker).field
        self.spent["Letters of names"] += len(name)
        QTest.keyClicks(field, name[1:])
        self.press(field, "Return")

    def answer(self) -> None:
        """Correct the tiles that are wrong or blank, and confirm the rest."""
        session, grid, page = self.session, self.workspace.grid, self.session.page
        self.stage = "Checks" if page.question.blind else "Teaching and correcting"
        tiles = self.workspace.arrangement.ids
        self.seen.update(tiles.tolist())
        names = [self.truth[path] for path in session.project.store.files.paths(tiles)]
        while session.page is page:
            grid.viewport().repaint()
            shown = [session.catalog.classes.get(each) for each in page.proposals(tiles).tolist()]
            is_right = np.array(
                [bool(c and c.name == n) for c, n in zip(shown, names, strict=True)]
            )
            if len(wrong := np.flatnonzero(~is_right & ~page.is_answered(tiles))):
                if session.selection.current != tiles[place := int(wrong[0])]:
                    self.click(grid.viewport(), grid.geometry_now().area(place))
                self.give(names[place])
            else:
                self.press(grid, "Ctrl+Return" if len(tiles) > 1 else "Return")
            self.settle()

    def answer_all(self, until: Callable[[], object] = lambda: False) -> None:
        self.settle()
        while len(self.workspace.arrangement.ids) and not until():
            self.answer()

    def export(self, target: Path) -> list[dict[str, str]]:
        self.stage = "Export"
        self.click(self.workspace.findChild(Ending).export)
        asked = dialog(self.workspace, ExportDialog)
        asked.target.setText(str(target))
        self.press(asked, "Return")
        self.settle()
        with target.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


def unsorted_copy(name: str, folder: Path) -> dict[Path, str]:
    originals = list(image_sets.labelled(name).items())
    folder.mkdir()
    order = np.random.default_rng(0).permutation(len(originals))
    return {
        Path(shutil.copy(path, folder / f"IMG_{number:04}{path.suffix}")): label
        for number, (path, label) in zip(order, originals, strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default="aerial")
    parser.add_argument("--screenshots", type=Path, help="of each question, and of the ending")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        truth = unsorted_copy(options.set, Path(scratch, options.set))
        os.environ["FEWSHOT_STUDIO_DATA"] = scratch
        QApplication([])
        window = Window()
        window.resize(1440, 900)
        window.show()
        drop(window, [Path(scratch, options.set)])
        newcomer = Newcomer(window.workspace, truth)

        def take_screenshot() -> None:
            if options.screenshots:
                QTest.qWait(150)
                window.grab().save(str(options.screenshots / f"{len(newcomer.seen):04}.png"))

        newcomer.answer_all(until=take_screenshot)
        rows = newcomer.export(Path(scratch, "table.csv"))
        newcomer.seen.add(0)
        take_screenshot()
        wrong = sum(row["label"] != truth[Path(row["path"])] for row in rows)
        letters = newcomer.spent.pop("Letters of names")
        print(window.findChild(Ending).promise.text())
        print(f"Exported {len(rows)} rows, {wrong} wrong, with the bound {rows[0]['error_bound']}.")
        print(f"{newcomer.spent.total()} presses and clicks, and {letters} letters of names:")
        print(", ".join(f"{stage} {count}" for stage, count in newcomer.spent.items()))
        window.close()


if __name__ == "__main__":
    main()
