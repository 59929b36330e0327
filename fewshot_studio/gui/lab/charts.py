"""Draws a study's charts."""

import math
from collections.abc import Collection
from functools import cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPainterPath, QPixmap

from fewshot_studio.gui import painting
from fewshot_studio.gui.explain.plots import StillPlot
from fewshot_studio.gui.theme import colour
from fewshot_studio.lab.charts import MARKS, SHADE_CAPTION, STYLES, Axis, Bars, Chart, Lines, figure

_BAR = 21


@cache
def symbol(mark: str) -> QPainterPath:
    """Within the unit square about the origin, as pyqtgraph wants it."""
    path = QPainterPath()
    path.addPolygon([QPointF(x, -y) / 2.7 for x, y in MARKS[mark]])
    path.closeSubpath()
    return path


def mark_icon(ink: str, mark: str) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painting.smooth(painter)
        painter.translate(16, 16)
        painter.scale(30, 30)
        painter.fillPath(symbol(mark), QColor(ink))
    return QIcon(pixmap)


class ChartPlot(StillPlot):
    def __init__(self, chart: Chart) -> None:
        super().__init__(chart.title)
        self.chart = chart
        self.getPlotItem().layout.setContentsMargins(0, 8, 8, 2)

    def draw(self, shown: Collection[str]) -> None:
        """Only these methods."""
        self.start()
        self.showGrid(x=isinstance(self.chart, Bars), y=isinstance(self.chart, Lines), alpha=0.7)
        self._label("bottom", self.chart.x)
        if isinstance(self.chart, Lines):
            self._lines(self.chart, self.chart.captions or shown)
        else:
            self._bars(self.chart, shown)

    def _lines(self, chart: Lines, shown: Collection[str]) -> None:
        self.setFixedHeight(270)
        self._label("left", chart.y)
        left, right, top = _along(chart.x, chart.x.low), _along(chart.x, chart.x.high), chart.y.high
        room, headroom = 0.035 * (right - left), 0.045 * (top - chart.y.low)
        ranges = (left - room, right + room), (chart.y.low - headroom, top + headroom)
        self.setRange(xRange=ranges[0], yRange=ranges[1], padding=0)
        if chart.shaded_until:
            edges = left - room, _along(chart.x, chart.shaded_until)
            tint = _faint(colour("faint"))
            self.addItem(pg.LinearRegionItem(edges, brush=tint, pen=pg.mkPen(None), movable=False))
            self._write(SHADE_CAPTION, left - room, chart.y.low, (0, 1))
        if chart.diagonal:
            self.plot([left, right], [chart.y.low, top], pen=pg.mkPen(colour("faint"), dash=[4, 4]))
        for place, name in enumerate(each for each in chart.series if each in shown):
            (ink, mark), points = STYLES[name], chart.series[name]
            x = np.array([_along(chart.x, each) for each in points])
            y, spread = np.array([(each.value, each.interval) for each in points.values()]).T
            edge, other = (pg.PlotCurveItem(x, y + side * spread) for side in (-1, 1))
            self.addItem(pg.FillBetweenItem(edge, other, _faint(QColor(ink))))
            self.plot(
                x, y, pen=pg.mkPen(ink, width=2), antialias=True, name=name,
                symbol=symbol(mark), symbolSize=11, symbolBrush=ink, symbolPen=None,
            )  # fmt: skip
            if name in chart.captions:
                self._write(chart.captions[name], left, top - 2 * place * headroom, (0, 0), ink)

    def _bars(self, chart: Bars, shown: Collection[str]) -> None:
        bars = {name: bar for name, bar in chart.bars.items() if name in shown}
        self.setFixedHeight(_BAR * len(bars) + 62)
        places, span = -np.arange(len(bars)), chart.x.high - chart.x.low
        self.getAxis("left").setTicks([list(zip(places.tolist(), bars, strict=True))])
        self.getAxis("left").setWidth(88)
        ranges = (chart.x.low - 0.02 * span, chart.x.high + 0.27 * span), (0.4 - len(bars), 0.6)
        self.setRange(xRange=ranges[0], yRange=ranges[1], padding=0)
        for place, (name, bar) in zip(places.tolist(), bars.items(), strict=True):
            brush = STYLES[name][0]
            self.addItem(
                pg.BarGraphItem(
                    x0=0, x1=bar.value, y=place, height=0.6, brush=brush, pen=pg.mkPen(None)
                )
            )
            ends = np.clip([bar.value - bar.interval, bar.value + bar.interval], chart.x.low, None)
            self.plot(ends, [place, place], pen=pg.mkPen(colour("text"), width=1.3), name=name)
            self._write(figure(bar), ranges[0][1], place, (1, 0.5))

    def _label(self, side: str, axis: Axis) -> None:
        self.getAxis(side).setTicks([[(_along(axis, tick), f"{tick:g}") for tick in axis.ticks]])
        self.getAxis(side).enableAutoSIPrefix(False)
        self.getAxis(side).setLabel(axis.title, color=colour("muted").name())
        self.getAxis(side).setZValue(-200)

    def _write(
        self, text: str, x: float, y: float, anchor: tuple[float, float], ink: str = ""
    ) -> None:
        words = pg.TextItem(text, ink or colour("muted"), anchor=anchor)
        words.setPos(x, y)
        self.addItem(words)


def _along(axis: Axis, value: float) -> float:
    return math.log(value) if axis.logarithmic else value


def _faint(ink: QColor) -> QColor:
    ink.setAlphaF(0.09)
    return ink
