"""A finished study: its verdict, a table, and each property's words and charts."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLayout, QWidget

from fewshot_studio.gui import plot_files
from fewshot_studio.gui.chart import ChartView
from fewshot_studio.gui.layouts import STRETCH, Wide, box, column, row
from fewshot_studio.gui.widgets import ElidedLabel, button, label
from fewshot_studio.lab import findings, svg
from fewshot_studio.lab.charts import Chart, only
from fewshot_studio.lab.study import Study


class Figure(QWidget):
    """A chart with its title, so that it stands alone when saved."""

    def __init__(self, chart: Chart) -> None:
        super().__init__(accessibleName=chart.title)
        self._chart, self.plot = chart, ChartView()
        self.setLayout(column(ElidedLabel("section", chart.title), self.plot, margin=4, gap=0))

    def draw(self, shown: Collection[str]) -> None:
        self.plot.show_chart(chart := only(self._chart, shown))
        self.plot.setFixedHeight(svg.usual_height(chart))


class Results(QWidget):
    def __init__(
        self, study: Study, use: Callable[[], object], report: Callable[[], object]
    ) -> None:
        super().__init__()
        self.study = study
        self.figures: list[Figure] = []
        self.use = button(f"Use {study.ranking[0]} in this project", use, "primary")
        words = column(
            label(findings.verdict(study), "heading", wrap=True),
            label(findings.caveats(study), wrap=True),
            label(f"From {study.title}: {findings.setting(study)}", "muted", wrap=True), gap=3,
        )  # fmt: skip
        top = row(Wide(words), 20, button("Save report…", report, tip="As one HTML page"), self.use)
        summary = box(column(top, self._table(), margin=16, gap=10), "card")
        self.setLayout(column(summary, *map(self._card, findings.sections(study)), STRETCH, gap=10))

    def draw(self, shown: Collection[str]) -> None:
        for figure in self.figures:
            figure.draw(shown)

    def _table(self) -> QGridLayout:
        headings, rows = findings.table(self.study)
        grid = QGridLayout()
        grid.setVerticalSpacing(5)
        for line, cells in enumerate([headings, *rows]):
            for place, text in enumerate(cells):
                side = Qt.AlignmentFlag.AlignRight if place else Qt.AlignmentFlag.AlignLeft
                cell = label(text, "" if line else "muted")
                cell.setAlignment(side | Qt.AlignmentFlag.AlignBottom)
                grid.addWidget(cell, line, place)
        return grid

    def _card(self, section: findings.Section) -> QWidget:
        words = column(
            label(section.title, "heading"), label(section.question, wrap=True), 6,
            label("The textbook", "section"), label(section.textbook, wrap=True), 6,
            label("Measured here", "section"), label(section.found, wrap=True), STRETCH, gap=3,
        )  # fmt: skip
        grid = QGridLayout()
        grid.setHorizontalSpacing(24)
        grid.setContentsMargins(16, 14, 16, 10)
        # An odd chart lies beside the words. Pairs lie below them.
        start = 1 if len(section.charts) % 2 else 2
        grid.addLayout(words, 0, 0, 1, start)
        for place, chart in enumerate(section.charts, start):
            grid.addLayout(self._figure(chart), *divmod(place, 2))
        for place in (0, 1):
            grid.setColumnStretch(place, 1)
        return box(grid, "card")

    def _figure(self, chart: Chart) -> QLayout:
        self.figures.append(figure := Figure(chart))
        name = "-".join(filter(str.isalpha, chart.title.lower().split()))
        save = button("Save…", partial(plot_files.ask_and_save, figure, name), "link", "PNG or SVG")
        return row(Wide(column(figure, STRETCH, gap=0)), column(save, STRETCH), gap=0)
