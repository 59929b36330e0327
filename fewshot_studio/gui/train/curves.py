"""A run's accuracy and loss, step by step."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui.explain.plots import StillPlot
from fewshot_studio.gui.theme import colour, theme
from fewshot_studio.gui.widgets import STRETCH, column, label, row, styled
from fewshot_studio.project.training.runs import Curve

_HELD_OUT = "#d9730d"
_SMOOTHED_OVER = 7


class Chart(QWidget):
    """One figure: a line for what is trained on, and dots for what is held out."""

    def __init__(self, figure: str, hint: str) -> None:
        super().__init__()
        self._figure, self._is_share = figure, figure == "accuracy"
        self._plot = plot = StillPlot(f"Chart of {figure}")
        plot.showGrid(y=True, alpha=0.2)
        plot.getPlotItem().layout.setContentsMargins(0, 6, 14, 0)
        for side in ("left", "bottom"):
            plot.getAxis(side).setStyle(maxTickLevel=0, hideOverlappingLabels=False)
        if self._is_share:
            plot.getAxis("left").setTicks([[(n / 4, f"{n / 4:.0%}") for n in range(5)]])
        self._raw, self.training, self.held_out = (plot.plot(antialias=True) for _ in range(3))
        self._keys = label(), label()
        title = row(label(figure.title(), "heading"), label(hint, "muted"), STRETCH)
        legend = row(*self._keys, STRETCH, gap=18)
        layout = column(title, legend, plot, margin=(14, 10), gap=4)
        layout.setStretch(2, 1)
        styled(self, layout, "card")
        theme.changed.connect(self._paint)
        self._paint()

    def draw(self, curve: Curve, steps: int) -> None:
        training, held_out = (
            np.array([(step, values[name]) for step, values in curve if name in values])
            for name in (self._figure, f"validation_{self._figure}")
        )
        training, held_out = (_finite(points) for points in (training, held_out))
        smooth = _running_mean(training[:, 1])
        self._raw.setData(*training.T)
        self.training.setData(training[:, 0], smooth)
        self.held_out.setData(*held_out.T)
        top = 1 if self._is_share else max([*smooth, *held_out[:, 1], 0]) * 1.1 or 1
        self._plot.setRange(xRange=(0, steps), yRange=(0, top), padding=0.035)
        self._plot.getAxis("bottom").setTicks(
            [[(step, f"{step:,}") for step in sorted({steps * n // 5 for n in range(6)})]]
        )
        form = ".0%" if self._is_share else ".2f"
        series = ("━ Training", smooth), ("● Held out", held_out[:, 1])
        for key, (name, values) in zip(self._keys, series, strict=True):
            key.setText(f"{name}  {values[-1]:{form}}" if len(values) else name)

    def _paint(self) -> None:
        line, faint = colour("link"), colour("link")
        faint.setAlpha(55)
        self._plot.setBackground(colour("panel"))
        for side in ("left", "bottom"):
            self._plot.getAxis(side).setPen(colour("faint"))
            self._plot.getAxis(side).setTextPen(colour("muted"))
        self._plot.setLabel("bottom", "Step", color=theme.colours.muted)
        self._plot.getAxis("bottom").enableAutoSIPrefix(False)
        self._raw.setPen(pg.mkPen(faint))
        self.training.setPen(pg.mkPen(line, width=2))
        self.held_out.setPen(pg.mkPen(_HELD_OUT, width=2, style=Qt.PenStyle.DashLine))
        self.held_out.setSymbol("o")
        self.held_out.setSymbolSize(9)
        self.held_out.setSymbolPen(None)
        self.held_out.setSymbolBrush(_HELD_OUT)
        for key, ink in zip(self._keys, (line, QColor(_HELD_OUT)), strict=True):
            key.setStyleSheet(f"color: {ink.name()}; font-weight: 600")


def _finite(points: np.ndarray) -> np.ndarray:
    points = points.reshape(-1, 2)
    return points[np.isfinite(points[:, 1])]


def _running_mean(values: np.ndarray) -> np.ndarray:
    """Each value averaged with those just before it, so that drawn points never move."""
    return np.array(
        [values[max(end - _SMOOTHED_OVER, 0) : end].mean() for end in range(1, len(values) + 1)]
    )
