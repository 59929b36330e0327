"""The Sort tab: filters, the grid or what to do when it is empty, and a line of key hints."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider, QWidget

from fewshot_studio.gui.grid.arrangement import Arrangement
from fewshot_studio.gui.grid.filter_bar import FilterBar
from fewshot_studio.gui.grid.grid import LARGEST, SMALLEST, Grid
from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import STRETCH, ElidedLabel, box, column, label, row, tooltip
from fewshot_studio.project.insight.browse import View
from fewshot_studio.wording import counted


class SortView(QWidget):
    def __init__(self, session: Session, arrangement: Arrangement, intake: Intake) -> None:
        super().__init__()
        self._session, self._arrangement, self._intake = session, arrangement, intake
        self.grid = Grid(session, arrangement)
        self.filters = FilterBar(session, arrangement)
        self.filters.done.connect(self.grid.setFocus)
        self.setFocusProxy(self.grid)

        self._heading, self._advice = label(role="heading"), label(role="muted", wrap=True)
        for text in (self._heading, self._advice):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.grid.viewport().setLayout(
            column(STRETCH, self._heading, self._advice, STRETCH, margin=48)
        )

        self._hint, self._count = ElidedLabel("muted"), label(role="muted")
        size = QSlider(Qt.Orientation.Horizontal)
        size.setRange(SMALLEST, LARGEST)
        size.setValue(self.grid.tile_size)
        size.setFixedWidth(80)
        size.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        size.setAccessibleName("Tile size")
        size.setToolTip(tooltip("Tile size"))
        size.valueChanged.connect(self.grid.set_tile_size)
        self.grid.resized.connect(size.setValue)
        footer = row(self._count, size, margin=(12, 5))
        footer.insertWidget(0, self._hint, 1)
        self.setLayout(column(self.filters, self.grid, box(footer, "footer"), gap=0))
        for signal in (arrangement.changed, session.changed, session.selection.changed):
            signal.connect(self._draw)
        self._draw()

    def _draw(self) -> None:
        shown, selected = len(self._arrangement.ids), len(self._session.selection.ids)
        self._count.setText(
            f"{selected:,} of {shown:,} selected" if selected > 1 else counted(shown, "image")
        )
        heading, advice = ("", "") if shown else self._empty_words()
        for text, words in ((self._heading, heading), (self._advice, advice)):
            text.setText(words)
            text.setVisible(not shown)
        self._hint.setText(self._key_hint() if shown else "")

    def _key_hint(self) -> str:
        arrangement = self._arrangement
        if arrangement.is_stale and not arrangement.is_in_use and not self._intake.is_busy:
            return "The images are ready. Refresh (F5) puts the most telling ones first."
        if not (left := int(np.count_nonzero(self._session.catalog.remaining))):
            return "Everything is sorted. Export (Ctrl+E) writes a table or class folders."
        if arrangement.is_stale and left <= len(self.grid.page()):
            return f"{counted(left, 'image')} to go. Refresh (F5) gathers what is left."
        if not self._session.catalog.classes:
            return "Type a name to give the selected image its class."
        if self._arrangement.view.class_id is not None:
            return (
                "Go to the last right one: Shift+Enter confirms down to it  ·  A class key corrects"
            )
        return "Class key labels  ·  Enter confirms  ·  Ctrl+Enter the page  ·  / types a class"

    def _empty_words(self) -> tuple[str, str]:
        catalog, view = self._session.catalog, self._arrangement.view
        if self._intake.is_busy and not catalog.remaining.any():
            return "Reading your images…", "They appear here as they are found."
        if self._arrangement.is_loading and catalog.present.any():
            return "Loading…", ""
        if (catalog.present == catalog.labelled).all() and len(catalog.present) and view == View():
            heading = "Everything is labelled" if catalog.present.any() else "No images yet"
            return heading, "Drop a folder of images to sort here, or choose File > Add folder."
        if view.state == View().state and not catalog.remaining.any():
            return "Nothing is left to sort", "File > Export writes a table or class folders."
        return "No images match", "Change the filters above, or choose View > Clear filters."
