"""The list of runs, beside either the chosen run or the form for a new one."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from fewshot_studio.gui.controls import control
from fewshot_studio.gui.layouts import Wide, box, column, row, scrolling, stack
from fewshot_studio.gui.train.model import RunsModel
from fewshot_studio.gui.train.run_page import RunPage
from fewshot_studio.gui.train.setup import Setup
from fewshot_studio.gui.widgets import label
from fewshot_studio.gui.workspace import Workspace


class TrainTab(QWidget):
    def __init__(self, workspace: Workspace, model: RunsModel) -> None:
        super().__init__()
        self.model = model
        self.setup = Setup(workspace.session, workspace.intake, model)
        self.page = RunPage(model, workspace.run)
        self.list = control(QListWidget, "Training runs", objectName="runs")
        self.list.setProperty("role", "plain")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusProxy(self.list)
        self._none_yet = label(
            "Runs appear here, and are saved with the project.", "muted", wrap=True
        )
        side = box(column(label("Runs", "heading"), self.list, self._none_yet, margin=12), "panel")
        side.setMaximumWidth(270)
        self._pages = stack(scrolling(column(self.setup), "A new run"), self.page)
        self.setLayout(row(Wide(side), Wide(self._pages, 4), gap=0))
        self.list.currentRowChanged.connect(self._choose)
        model.changed.connect(self._draw)
        model.advanced.connect(self.page.draw)
        model.reload()
        model.choose(max(model.runs, default=None))

    def showEvent(self, event: QShowEvent) -> None:
        self.model.reload()  # The command line may have trained meanwhile.

    def _choose(self, place: int) -> None:
        if item := self.list.item(place):
            self.model.choose(item.data(Qt.ItemDataRole.UserRole))

    def _draw(self) -> None:
        model = self.model
        texts: dict[int | None, str] = {None: "+  New run"}
        for number, run in reversed(model.runs.items()):
            result = run.outcome and f" · {run.outcome.before:.0%} → {run.outcome.after:.0%}"
            texts[number] = f"{run.title}\nRun {number} · {model.state(run).value}{result or ''}"
        with QSignalBlocker(self.list):
            while self.list.count() > len(texts):
                self.list.takeItem(0)
            for place, (key, text) in enumerate(texts.items()):
                item = self.list.item(place) or QListWidgetItem(self.list)
                item.setText(text)
                item.setData(Qt.ItemDataRole.UserRole, key)
                item.setSizeHint(QSize(0, 54 if key else 38))
            self.list.setCurrentRow(
                list(texts).index(model.chosen.number if model.chosen else None)
            )
        self._none_yet.setVisible(not model.runs)
        self._pages.setCurrentIndex(1 if model.chosen else 0)
        self.page.draw()
