"""The random life of `tests/project/test_random_lives.py`, in the real window with its workers."""

import csv
import random
from pathlib import Path

import pytest
from PySide6.QtTest import QTest

from tests.gui.support import dialog, export_csv, ids_of, paths_of, press, settle
from tests.project import test_random_lives as lives


class WindowLife(lives.Life):
    """The same things happen to the files. The person uses only keys and dialogs."""

    def __init__(self, qtbot, window, scratch):
        self.qtbot, self.window, self.compared = qtbot, window, 0
        super().__init__(scratch, [])

    def use(self, project):
        super().use(project)
        self.workspace = self.window.show_project(project)
        self.workspace.run("ask.browse")
        self.workspace.arrangement.adjust(state="All images")
        self.settle()

    def settle(self):
        self.workspace.session.refresh()  # Or its timer would, half a second later.
        settle(self.qtbot, self.workspace)

    def close(self):
        self.window.close_project()

    def rescan(self):
        self.workspace.run("project.rescan")
        self.settle()

    def say(self, picture, verb, name):
        self.rescan()
        self.workspace.session.selection.set(ids_of(self.workspace, self.files_of(picture)))
        press(self.workspace.grid, "/" if name else "Backspace")
        if name:
            QTest.keyClicks(field := dialog(self.window).field, name)
            press(field, "Return")

    def travel(self, way):
        press(self.workspace.grid, "Ctrl+Z" if way == "undo" else "Ctrl+Shift+Z")

    def check_the_files_only(self):
        """The export comes first, so it has to notice by itself what happened to the files."""
        export_csv(self.qtbot, self.workspace, table := self.home / "window.csv")
        self.settle()
        with table.open(encoding="utf-8-sig") as file:
            rows = {Path(row["path"]): row for row in csv.DictReader(file)}
        table.unlink()
        session = self.workspace.session
        assert set(rows) == set(self.project.images())
        for image, row in zip(ids_of(self.workspace, rows), rows.values(), strict=True):
            [path], shown = paths_of(self.workspace, [image]), session.class_of(image)
            assert (shown.name if shown else "") == row["label"]
            if row["status"] == "suggestion" and row["confidence"]:
                confidence = session.outlook.confidence[image]
                assert float(row["confidence"]) == pytest.approx(confidence, abs=1e-3)
                self.compared += 1
            elif row["status"] in ("label", "confirmed") and path in self.disk:
                assert int(row["label"].split()[0]) == self.disk[path]


def test_labels_stay_on_their_pictures_and_the_window_equals_the_export(qtbot, window, tmp_path):
    life, rng = WindowLife(qtbot, window, tmp_path), random.Random(0)

    def choice():
        return rng.randrange(100)

    def name():
        return rng.choice(lives.NAMES)

    steps = [
        lambda: life.take_a_photo(name()),
        lambda: life.rename_or_copy(choice(), name(), keep=False),
        lambda: life.rename_or_copy(choice(), name(), keep=True),
        lambda: life.swap(choice(), choice()),
        lambda: len(life.disk) > 3 and life.delete(choice()),
        lambda: life.deleted and life.bring_back(choice(), name()),
        lambda: life.retouch(choice()),
        *2 * [lambda: life.decide(choice(), "label", rng.choice("xy-"))],
        lambda: life.past and life.undo(),
        lambda: life.future and life.redo(),
        life.check_the_files_only,
        life.scan,
    ]
    steps = [*4 * steps, lambda: life.reopen(renames=True)]  # New workers take a few seconds.
    rng.shuffle(steps)
    for step in [*steps, life.scan]:
        step()
    assert life.compared > 10
