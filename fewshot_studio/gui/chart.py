"""Shows a chart, as the Lab's report draws it but in the window's colours."""

import re

from PySide6.QtGui import QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui import painting
from fewshot_studio.gui.theme import colour
from fewshot_studio.lab import svg
from fewshot_studio.lab.charts import Chart


class ChartView(QWidget):
    chart: Chart | None = None

    def show_chart(self, chart: Chart) -> None:
        self.chart = chart
        self.setAccessibleName(chart.title)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.chart:
            style = re.sub(r"var\(--(\w+)\)", lambda name: colour(name[1]).name(), svg.STYLE)
            drawing = svg.draw(self.chart, self.width(), self.height(), style)
            with painting.on(self) as painter:
                QSvgRenderer(drawing.encode()).render(painter, self.rect())
