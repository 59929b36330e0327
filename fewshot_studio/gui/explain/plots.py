"""The plot that the Lab's charts and the training curves are built on."""

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent

from fewshot_studio.gui.theme import colour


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
