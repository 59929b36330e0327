"""What the guided questions end with: the bound, the counts, the export and the report."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from fewshot_studio.gui.finish.model import Finish
from fewshot_studio.gui.layouts import STRETCH, column, row, styled
from fewshot_studio.gui.widgets import button, label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling.audit.bounds import percent
from fewshot_studio.labelling.audit.outcome import TRUTH
from fewshot_studio.tasks.finishing import Stage
from fewshot_studio.wording import counted

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Ending(QWidget):
    def __init__(self, workspace: Workspace, finish: Finish) -> None:
        super().__init__()
        self._workspace, self._finish = workspace, finish
        self.promise, self.detail = label(role="title", wrap=True), label(role="muted", wrap=True)
        self.counts = QTreeWidget()
        self.counts.setRootIsDecorated(False)
        self.counts.setUniformRowHeights(True)
        self.counts.setStyleSheet("QTreeView::item { padding: 2px 5px }")  # As its headings have.
        self.counts.setAccessibleName("The count of each class")
        self.counts.setHeaderLabels(["Class", "In the table", "True count"])
        self.counts.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.counts.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.counts.setSizeAdjustPolicy(QTreeWidget.SizeAdjustPolicy.AdjustToContents)
        header = self.counts.header()
        header.setStretchLastSection(False)
        header.setDefaultSectionSize(150)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for place in (1, 2):
            self.counts.headerItem().setTextAlignment(place, _RIGHT)
        self.accept = button("Accept the rest", finish.stop, "primary")
        self.top_up = button("Top it up", finish.begin, "primary")
        self.export = button("Export…", partial(workspace.run, "export"), "primary")
        self.report = button("Save a report…", finish.ask_for_report)
        terms = button("Change the goal…", partial(workspace.run, "audit"))
        buttons = row(self.accept, self.top_up, self.export, self.report, STRETCH, terms)
        styled(self, column(self.promise, self.detail, self.counts, buttons, margin=22), "card")
        self.setMaximumWidth(760)
        for signal in (finish.changed, workspace.arrangement.changed):
            signal.connect(self._draw)
        self.hide()

    def _draw(self) -> None:
        finish, stage = self._finish, self._finish.stage
        is_shown = finish.is_guiding() and not len(self._workspace.arrangement.ids)
        self.setVisible(bool(is_shown and stage and stage.looks_left == 0))
        if stage is None or self.isHidden():
            return
        outcome, classes = stage.outcome, finish.session.catalog.classes
        self.promise.setText(outcome.promise)
        self.detail.setText(" ".join(self._details(stage)))
        self.accept.setVisible(outcome.is_open)
        self.top_up.setVisible(outcome.is_short)
        self.export.setVisible(not outcome.is_open and not outcome.has_slipped)
        self.report.setVisible(not outcome.is_open)
        self.counts.clear()
        for class_id, (count, low, high) in sorted(outcome.counts.items(), key=lambda c: -c[1][0]):
            if class_id in classes:
                texts = [classes[class_id].name, f"{count:,}", f"{low:,} to {high:,}"]
                item = QTreeWidgetItem(self.counts, texts)
                for place in (1, 2):
                    item.setTextAlignment(place, _RIGHT)
        self.counts.updateGeometry()

    def _details(self, stage: Stage) -> list[str]:
        outcome, classes = stage.outcome, self._finish.session.catalog.classes
        checks, errors = counted(outcome.checks, "blind check"), counted(outcome.errors, "error")
        words = [f"It rests on {checks}, which met {errors}."] if outcome.checks else []
        if outcome.has_slipped:
            words = ["Images or classes have changed since it was reached."]
        if outcome.is_short:
            words.append(f"More answers can bring it down to {percent(outcome.terms.max_error)}.")
        words += [
            f"At most {counted(most, 'image')} of “{classes[each].name}” can be missed."
            for each, most in stage.missed.items()
            if each in classes
        ]
        return [*words, TRUTH]
