"""Counts by class and field, as a plot and a table."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtSvgWidgets import QSvgWidget
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QLineEdit,
    QScrollArea,
    QTreeWidget,
    QTreeWidgetItem,
)

from fewshot_studio.errors import StudioError
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.widgets import STRETCH, button, column, label, row
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.project.collection import counts
from fewshot_studio.staging import new_file
from fewshot_studio.tasks import collection as tasks

_ROWS_SHOWN = 2000


class CountsDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._session = workspace.session
        self._csv = self._svg = ""
        self.setWindowTitle("Counts")
        self.by = QComboBox()
        self.by.setAccessibleName("Count by")
        self.by.setMinimumWidth(220)
        self.by.addItem("class alone", None)
        self.where = QLineEdit(workspace.arrangement.view.search, clearButtonEnabled=True)
        self.where.setPlaceholderText("All images. Or search, such as: not class:empty")
        self.where.setAccessibleName("Count only")
        self._plot, self._remark = QSvgWidget(), label(role="muted", wrap=True)
        picture = QScrollArea(alignment=Qt.AlignmentFlag.AlignHCenter)
        picture.setStyleSheet("QScrollArea, QScrollArea > QWidget { background: white }")
        picture.setWidget(self._plot)
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setAlternatingRowColors(True)
        self.table.setAccessibleName("Counts")
        save = partial(self._ask_where, "counts.csv", "Tables (*.csv)", lambda: self._csv)
        save_plot = partial(self._ask_where, "counts.svg", "Pictures (*.svg)", lambda: self._svg)
        buttons = button("Save the table…", save), button("Save the plot…", save_plot)
        self.setLayout(
            column(
                row(label("Count by"), self.by, self.where), picture, self.table, self._remark,
                row(*buttons, STRETCH, button("Close", self.accept, "primary")),
                margin=16, gap=10,
            )
        )  # fmt: skip
        self.resize(740, 640)
        self.by.activated.connect(self.count)
        self.where.editingFinished.connect(self.count)
        self._session.jobs.start(
            Job(LIVE, tasks.field_values, on_done=dialogs.while_open(self, self._list_fields))
        )
        self.count()

    def count(self) -> None:
        by = self.by.currentData()
        job = Job(LIVE, tasks.tally, (by, self.where.text()), latest_only=True)
        job.on_done = dialogs.while_open(self, partial(self._show, by))
        job.on_failure = dialogs.while_open(
            self, lambda failure: self._remark.setText(failure.message)
        )
        self._session.jobs.start(job)

    def _list_fields(self, values: dict[str, list[str]]) -> None:
        for name, some in values.items():
            if name != "taken":
                self.by.addItem(f"{name}: {some[0][:30]}, …" if some else name, name)

    def _show(self, by: str | None, tallies: list[counts.Tally]) -> None:
        self._csv = counts.as_csv(tallies, by)
        self._svg = self._session.project.collection.plot(tallies, by)
        self._plot.load(self._svg.encode())
        self._plot.resize(self._plot.renderer().defaultSize())
        header, *rows = counts.table(tallies[:_ROWS_SHOWN], by)
        self.table.clear()
        self.table.setColumnCount(len(header))
        self.table.setHeaderLabels([*map(str, header)])
        cells = ([counts.NO_VALUE if cell is None else str(cell) for cell in each] for each in rows)
        self.table.addTopLevelItems([*map(QTreeWidgetItem, cells)])
        self.table.setColumnWidth(0, 200)
        remark = "“count” adds up your counts; a unit with none is one. "
        remark += "“unchecked” units have only a suggested or accepted class."
        if len(tallies) > _ROWS_SHOWN:
            remark += f" Save the table for all {len(tallies):,} rows."
        self._remark.setText(remark if tallies else "No image here has a class or a suggestion.")

    def _ask_where(self, name: str, kinds: str, text: Callable[[], str]) -> None:
        def save(path: Path) -> None:
            try:
                with new_file(path) as scratch:
                    scratch.write_text(text(), encoding="utf-8", errors="replace")
            except StudioError as error:
                dialogs.tell(self, str(error))

        dialogs.ask_new_file(self, "Save", name, kinds, save)


def install(workspace: Workspace) -> None:
    def show() -> None:
        dialogs.show(CountsDialog(workspace))

    has_classes = lambda: workspace.session.catalog.classes  # noqa: E731
    workspace.add_commands([Command("counts", "Review", 9, "Counts…", show, enabled=has_classes)])
