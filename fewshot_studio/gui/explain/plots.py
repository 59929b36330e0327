"""Plots of what the inner steps did."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent

from fewshot_studio.engine.layout import principal_axes
from fewshot_studio.gui.explain.story import Story, number
from fewshot_studio.gui.theme import colour
from fewshot_studio.methods.pool import unit

_PATHS = 3


class StillPlot(pg.PlotWidget):
    """In the window's colours. It does not pan or zoom, so a page scrolls over it."""

    def __init__(self, name: str) -> None:
        super().__init__(background=None, enableMenu=False)
        self.setAccessibleName(name)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setAntialiasing(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("background: transparent")
        self.setAcceptDrops(False)

    def start(self) -> None:
        """Clear it, and take up the current colours."""
        self.clear()
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(colour("line"))
            self.getAxis(side).setTextPen(colour("muted"))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class LossPlot(StillPlot):
    def __init__(self) -> None:
        super().__init__("Loss on the examples at each inner step")
        self.setFixedHeight(112)

    def tell(self, story: Story) -> None:
        losses = story.explanation.losses
        assert losses is not None
        self.start()
        ink = colour("link")
        self.curve = self.plot(
            losses, pen=pg.mkPen(ink, width=2), antialias=True,
            symbol="o", symbolSize=7, symbolBrush=ink, symbolPen=None,
        )  # fmt: skip
        steps = range(0, len(losses), -(-len(losses) // 8))
        self.getAxis("bottom").setTicks([[(step, str(step)) for step in steps]])
        top = max(float(losses.max()), 1e-6)
        self.getAxis("left").setTicks([[(0, "0"), (top, number(top))]])
        self.setRange(xRange=(0, max(len(losses) - 1, 1)), yRange=(-0.1 * top, 1.15 * top))
        self.setAccessibleDescription(", ".join(map(number, losses.tolist())))


class PathPlot(StillPlot):
    """The likeliest classes' codes, each from its own start, in the plane that parts them most."""

    def __init__(self) -> None:
        super().__init__("The paths of the classes' codes")
        self.setFixedHeight(130)
        self.setAspectLocked(True)
        for side in ("left", "bottom"):
            self.hideAxis(side)

    def tell(self, story: Story) -> None:
        codes, shown = story.explanation.latent_path, story.likeliest[:_PATHS]
        assert codes is not None
        self.start()
        moves = codes[:, shown] - codes[0, shown]
        moves /= max(np.abs(moves).max(), 1e-12)
        headings = unit(moves[-1])
        headings -= headings.mean(axis=0) * (len(shown) > 2)
        paths = (moves @ principal_axes(headings)).astype(float)
        self.paths = {}
        for place, path in zip(shown, paths.swapaxes(0, 1), strict=True):
            each = story.classes[place]
            self.paths[each.name] = self.plot(
                path, pen=pg.mkPen(each.colour, width=2), antialias=True,
                symbol="o", symbolSize=5, symbolBrush=each.colour, symbolPen=None,
            )  # fmt: skip
            across, up = path[-1] / max(np.abs(path[-1]).max(), 1e-12)
            anchor = (1 - across) / 2, (1 + up) / 2
            name = pg.TextItem(each.name[:12], colour("text"), anchor=anchor)
            name.setPos(*path[-1])
            self.addItem(name)
        self.plot([0], [0], symbol="o", symbolSize=7, symbolBrush=colour("text"), symbolPen=None)
        low, high = paths.min(axis=(0, 1)), paths.max(axis=(0, 1))
        room = 0.25 * max((high - low).max(), 1e-3)
        self.setRange(
            xRange=(low[0] - room, high[0] + room), yRange=(low[1] - room, high[1] + room)
        )
