"""The Progress tab: estimated accuracy, its curve, and the classes that get confused."""

from functools import partial

import pyqtgraph as pg
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui.assist import tasks
from fewshot_studio.gui.assist.confusion import Confusion
from fewshot_studio.gui.assist.summary import POOR, REMEDIES, interval
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.painting import percent
from fewshot_studio.gui.theme import colour, theme
from fewshot_studio.gui.widgets import STRETCH, box, button, column, label, row
from fewshot_studio.gui.workspace import SORT, Workspace
from fewshot_studio.labelling import Ints
from fewshot_studio.wording import counted

_FLATTERED = "The encoder was trained on these labels, so this page flatters. An audit does not."


class ProgressPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self.standing: tasks.Standing | None = None
        self.headline = label("Estimating…", "title")
        self._detail, self.advice = label(role="muted", wrap=True), label(wrap=True)
        remedies = (button(text, partial(workspace.run, run)) for text, run in REMEDIES.items())
        self._remedies = box(row(*remedies, STRETCH))
        self._remedies.hide()
        self.plot = pg.PlotWidget(enableMenu=False)
        self.plot.setAccessibleName("Estimated accuracy against labels")
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        curve = column(
            self.headline, self._detail, self.advice, self._remedies, margin=16
        )  # fmt: skip
        curve.addWidget(self.plot, 1)

        self.confusion = Confusion()
        self.confusion.chosen.connect(self._show_images)
        self.mistakes = button("", partial(workspace.run, "ask.mistakes"))
        self.mistakes.hide()
        legend = "A row is a label; a column is what the other labels point to. Click a cell."
        matrix = column(
            label("Which classes get confused", "heading"), label(legend, "muted", wrap=True),
            self.confusion, row(self.mistakes, STRETCH), margin=16,
        )  # fmt: skip
        layout = row(margin=14, gap=14)
        for card in (curve, matrix):
            layout.addWidget(box(card, "card"), 1)
        self.setLayout(layout)
        self.setFocusProxy(self.confusion)
        self._session.outlook_changed.connect(self._ask)
        theme.changed.connect(self._draw_curve)
        self._draw_curve()

    def showEvent(self, event: QShowEvent) -> None:
        self._ask()

    def _ask(self) -> None:
        if self.isVisible():
            job = Job(LIVE, tasks.standing, on_done=self._take, latest_only=True)
            self._session.jobs.start(job)

    def _take(self, standing: tasks.Standing) -> None:
        self.standing, catalog = standing, self._session.catalog
        now = standing.curve[-1] if standing.curve and catalog.remaining.any() else None
        if now:
            self.headline.setText(f"About {percent(now.accuracy)} right")
            self._detail.setText(
                f"Likely {interval(now)} of the suggestions, after {counted(now.labels, 'label')}. "
                "The estimate cannot see classes with no example. Only an audit gives a bound."
            )
        elif catalog.remaining.any():
            self.headline.setText("No estimate yet")
            self._detail.setText("Label images of at least two classes, in Sort or Groups.")
        else:
            self.headline.setText("Nothing is left to sort")
            self._detail.setText("File > Export writes a table or class folders.")
        is_poor = bool(now and now.poor)
        self.advice.setText(POOR if is_poor else _FLATTERED if standing.is_flattered else "")
        self.advice.setVisible(bool(self.advice.text()))
        self._remedies.setVisible(is_poor and self._session.model[0] is not None)
        self.mistakes.setText(f"Review {counted(standing.mistakes, 'likely mistake')}…")
        self.mistakes.setVisible(standing.mistakes > 0)
        self.confusion.show_standing(standing, list(catalog.classes.values()))
        self._draw_curve()

    def _draw_curve(self) -> None:
        plot, curve = self.plot, self.standing.curve if self.standing else []
        plot.clear()
        plot.setBackground(colour("panel"))
        for side, words in (("bottom", "Labels"), ("left", "Estimated accuracy (%)")):
            axis = plot.getAxis(side)
            axis.setLabel(words, color=colour("muted").name())
            axis.enableAutoSIPrefix(False)
            axis.setPen(colour("border"))
            axis.setTextPen(colour("muted"))
        labels = [point.labels for point in curve]
        plot.setRange(xRange=(0, max(labels, default=10)), yRange=(0, 100))
        if not curve:
            return
        band, ink = colour("accent"), colour("accent")
        band.setAlphaF(0.18)
        low = pg.PlotCurveItem(labels, [100 * point.low for point in curve])
        high = pg.PlotCurveItem(labels, [100 * point.high for point in curve])
        plot.addItem(pg.FillBetweenItem(low, high, band))
        plot.plot(
            labels, [100 * point.accuracy for point in curve], pen=pg.mkPen(ink, width=2),
            symbol="o", symbolSize=6, symbolBrush=ink, symbolPen=None, antialias=True,
        )  # fmt: skip

    def _show_images(self, ids: Ints, title: str) -> None:
        self._workspace.show_tab(SORT)
        self._workspace.arrangement.show_only(ids, title)
