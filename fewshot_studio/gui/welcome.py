"""What the window shows with no project open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import QLabel, QWidget

from fewshot_studio.gui import preferences
from fewshot_studio.gui.layouts import STRETCH, box, column, empty, row
from fewshot_studio.gui.widgets import button, label, restyle


class Welcome(QWidget):
    def __init__(
        self, run: Callable[[str], object], open_: Callable[[Path], object], icon: QIcon
    ) -> None:
        super().__init__()
        self._open = open_
        logo = QLabel()
        logo.setPixmap(icon.pixmap(72, 72))
        texts = [
            logo,
            label("Drop a folder of images here", "title"),
            label("Label a few of each class, and the studio sorts the rest as you go.", "muted"),
            label("Your images never leave this machine.", "muted"),
        ]
        for text in texts:
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = row(
            STRETCH,
            button("Choose a folder…", partial(run, "add.folder"), "primary"),
            button("Try the sample", partial(run, "project.sample"), tip="Handwritten digits"),
            button("Open a project…", partial(run, "project.open")),
            STRETCH,
        )
        self._target = box(column(logo, 6, *texts[1:], 14, buttons, margin=(64, 52)), "drop")
        self._recent = column(gap=0)
        middle = column(STRETCH, self._target, 12, self._recent, STRETCH)
        self.setLayout(row(STRETCH, middle, STRETCH))

    def show_drag(self, active: bool) -> None:
        restyle(self._target, "active", active)

    def showEvent(self, event: QShowEvent) -> None:
        empty(self._recent)
        for place, path in enumerate(preferences.recent_projects()[:5]):
            if not place:
                self._recent.addWidget(box(row(label("Recent projects", "section"), margin=(7, 4))))
            self._recent.addWidget(
                button(path.stem[:70], partial(self._open, path), "link", str(path))
            )
