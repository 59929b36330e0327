"""Counts by class and field, as a plot and a table."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtSvgWidgets import QSvgWidget
from PySide6.QtWidgets import QDialog, QLineEdit, QScrollArea

from fewshot_studio.exchange import csv_file
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.controls import choice, control
from fewshot_studio.gui.jobs import LIVE
from fewshot_studio.gui.layouts import STRETCH, column, row
from fewshot_studio.gui.table import Table
from fewshot_studio.gui.widgets import button, label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.project.collection import counts
from fewshot_studio.staging import new_file
from fewshot_studio.tasks import collection as tasks


class CountsDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._session = workspace.session
        self._header, self._rows = counts.table([], None)
        self._svg = ""
        self.setWindowTitle("Counts")
        self.by = choice("Count by", {None: "class alone"}, minimumWidth=180)
        self.and_by = choice("And by", {None: "nothing else"}, minimumWidth=180)
        self.where = control(QLineEdit, "Count only", clearButtonEnabled=True)
        self.where.setText(workspace.arrangement.view.search)
        self.where.setPlaceholderText("All images. Or type not class:empty, and press Enter")
        self._plot, self._remark = QSvgWidget(), label(role="muted", wrap=True)
        picture = QScrollArea(alignment=Qt.AlignmentFlag.AlignHCenter)
        picture.setStyleSheet("QScrollArea, QScrollArea > QWidget { background: white }")
        picture.setWidget(self._plot)
        self.table = Table("Counts", (), 200)
        ask = partial(dialogs.ask_new_file, self, "Save")
        save = partial(ask, "counts.csv", "Tables (*.csv)", self._save_table)
        save_plot = partial(ask, "counts.svg", "Pictures (*.svg)", self._save_plot)
        buttons = button("Save the table…", save), button("Save the plot…", save_plot)
        self.setLayout(
            column(
                row(label("Count by"), self.by, label("and"), self.and_by, STRETCH), self.where,
                picture, self.table, self._remark,
                row(*buttons, STRETCH, button("Close", self.accept, "primary")),
                margin=16, gap=10,
            )
        )  # fmt: skip
        self.resize(740, 640)
        self.by.activated.connect(self.count)
        self.and_by.activated.connect(self.count)
        self.where.editingFinished.connect(self.count)
        self._session.jobs.ask(self, LIVE, tasks.field_values, then=self._list_fields)
        self.count()

    def count(self) -> None:
        by = counts.fields_of([self.by.currentData(), self.and_by.currentData()])
        where = self.where.text()
        show = partial(self._show, by)

        def fail(failure: Failed) -> None:
            show(([], []))
            self._remark.setText(failure.message)

        self._session.jobs.ask(self, LIVE, tasks.tally, by, where, then=show, or_else=fail)

    def _list_fields(self, values: dict[str, list[str]]) -> None:
        for name, some in values.items():
            for box in (self.by, self.and_by) if name != "taken" else ():
                box.addItem(f"{name}: {some[0][:30]}, …" if some else name, name)

    def _show(self, by: list[str], found: tuple[list[counts.Tally], list[str]]) -> None:
        tallies, caveats = found
        self._svg = self._session.project.collection.plot(tallies, by)
        self._plot.load(self._svg.encode())
        self._plot.resize(self._plot.renderer().defaultSize())
        self._header, self._rows = counts.table(tallies, by)
        cells = [[counts.NO_VALUE if c is None else c for c in each] for each in self._rows]
        self.table.show_rows(cells, self._header)
        remark = "“count” adds up your counts; a unit with none is one, unless empty. "
        remark += "“unchecked” units are only suggested, accepted or unverified."
        remark = " ".join([remark, *caveats])
        self._remark.setText(remark if tallies else "No image here has a class or a suggestion.")

    def _save_table(self, path: Path) -> None:
        csv_file.save(path, self._header, self._rows)

    def _save_plot(self, path: Path) -> None:
        with new_file(path) as scratch:
            scratch.write_text(self._svg, encoding="utf-8")


def install(workspace: Workspace) -> None:
    add = workspace.section("Review", 9, enabled=lambda: workspace.session.catalog.classes)
    add("counts", "Counts…", dialogs.opener(CountsDialog, workspace))
