"""Draws the manual's learning curves."""

from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import Qt

_STYLES = (
    ("#2f5fe0", "o", Qt.PenStyle.SolidLine),
    ("#d9730d", "t1", Qt.PenStyle.DashLine),
    ("#5b6472", "s", Qt.PenStyle.DotLine),
)


def plot(target: Path, budgets, panels: dict[str, dict[str, list[float]]]) -> None:
    """`panels` is {title: {way of labelling: an accuracy for each budget}}. Needs a display."""
    pg.mkQApp()
    pg.setConfigOptions(background="white", foreground="#1b1f27", antialias=True)
    page = pg.GraphicsLayoutWidget(size=(920, 380))
    for title, curves in panels.items():
        panel = page.addPlot(title=title)
        panel.setLabels(left="Balanced accuracy (%)", bottom="Labels a class")
        panel.setRange(xRange=(0.7, max(budgets) + 0.3), yRange=(30, 100), padding=0.02)
        panel.getAxis("bottom").setTicks([[(budget, str(budget)) for budget in budgets]])
        panel.getAxis("left").setTicks([[(value, str(value)) for value in range(30, 101, 10)]])
        panel.showGrid(y=True, alpha=0.15)
        panel.addLegend(offset=(-10, -10), labelTextColor="#1b1f27")
        for (name, values), (ink, symbol, dashes) in zip(curves.items(), _STYLES, strict=True):
            line = pg.mkPen(ink, width=2, style=dashes)
            marks = {"symbol": symbol, "symbolSize": 8, "symbolBrush": ink, "symbolPen": None}
            panel.plot(list(budgets), values, name=name, pen=line, **marks)
    target.parent.mkdir(parents=True, exist_ok=True)
    page.grab().save(str(target))
