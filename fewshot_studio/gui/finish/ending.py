"""What the guided questions end with: the bound, the counts, the export and the report."""

from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from fewshot_studio.gui.controls import follow
from fewshot_studio.gui.finish.model import Finish
from fewshot_studio.gui.layouts import STRETCH, Wide, column, row, styled
from fewshot_studio.gui.table import Table
from fewshot_studio.gui.widgets import button, label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling.audit.bounds import percent
from fewshot_studio.tasks.finishing import Stage
from fewshot_studio.wording import counted

_LIMIT = "To limit its missed images, change the goal."


class Ending(QWidget):
    def __init__(self, workspace: Workspace, finish: Finish) -> None:
        super().__init__()
        self._workspace, self._finish = workspace, finish
        self.promise, self.detail = label(role="title", wrap=True), label(role="muted", wrap=True)
        self.counts = Table("The count of each class", ("Class", "In the table", "True count"), 360)
        self.counts.setSizeAdjustPolicy(Table.SizeAdjustPolicy.AdjustToContents)
        (header := self.counts.horizontalHeader()).setStretchLastSection(False)
        header.setSectionResizeMode(header.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, header.ResizeMode.Stretch)
        self.accept = button("Accept the rest", finish.stop, "primary")
        self.top_up = button("Top it up", finish.begin)
        self.export = button("Export…", partial(workspace.run, "export"), "primary")
        self.report = button("Save a report…", finish.ask_for_report)
        terms = button("Change the goal…", partial(workspace.run, "audit"))
        buttons = row(self.accept, self.top_up, self.export, self.report, terms, STRETCH)
        words = column(self.promise, self.detail, buttons, STRETCH, gap=14)
        self._sides = row(Wide(words), Wide(self.counts), margin=28, gap=28)
        styled(self, self._sides, "card")
        follow(self._draw, finish.changed, workspace.arrangement.changed)
        self.hide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        way = QBoxLayout.Direction
        is_narrow = self._workspace.is_narrow
        self._sides.setDirection(way.TopToBottom if is_narrow else way.LeftToRight)

    def _draw(self) -> None:
        finish, stage = self._finish, self._finish.stage
        is_shown = finish.is_guiding() and not len(self._workspace.arrangement.ids)
        self.setVisible(bool(is_shown and stage and stage.looks_left == 0))
        self._workspace.show_panels()
        if stage is None or self.isHidden():
            return
        outcome, classes = stage.outcome, finish.session.catalog.classes
        self.promise.setText(outcome.promise)
        self.detail.setText(" ".join(self._details(stage)))
        self.accept.setVisible(outcome.is_open)
        self.top_up.setVisible(outcome.is_short)
        self.export.setVisible(not outcome.is_open and not outcome.has_slipped)
        self.report.setVisible(not outcome.is_open)
        self.counts.show_rows([
            (classes[each].name, f"{count:,}", f"{low:,} to {high:,}")
            for each, (count, low, high) in outcome.counts.items() if each in classes
        ] + [(name, f"{n:,}", "") for name, n in outcome.classless.items()])  # fmt: skip
        self.counts.updateGeometry()

    def _details(self, stage: Stage) -> list[str]:
        outcome, classes = stage.outcome, self._finish.session.catalog.classes
        checks, errors = counted(outcome.checks, "blind check"), counted(outcome.errors, "error")
        words = [f"It rests on {checks}, which met {errors}."] if outcome.checks else []
        if outcome.has_slipped:
            words = [outcome.split or "Images or classes have changed since it was reached."]
        if outcome.is_short:
            words.append(f"More answers can bring it down to {percent(outcome.terms.max_error)}.")
        if missed := stage.misses(classes):
            words.append(f"Also, {missed}. That is proved apart from the ranges.")
        if rare := classes.get(outcome.unproved_class or -1):
            words.append(f"This says little of the smallest class, “{rare.name}”. {_LIMIT}")
        return [*words, outcome.small_print]
