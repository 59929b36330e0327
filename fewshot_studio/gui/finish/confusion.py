"""The confusion matrix of the labels, each checked against the others."""

from collections import Counter

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QDialog, QHeaderView, QTableWidget, QTableWidgetItem

from fewshot_studio.gui.classes.picker import MANY_CLASSES, finder, matches
from fewshot_studio.gui.controls import control, follow
from fewshot_studio.gui.jobs import LIVE
from fewshot_studio.gui.layouts import STRETCH, column, row
from fewshot_studio.gui.painting import tinted
from fewshot_studio.gui.theme import colour
from fewshot_studio.gui.widgets import button, label, tooltip
from fewshot_studio.gui.workspace import SORT, Workspace
from fewshot_studio.labelling import Class, Ints
from fewshot_studio.labelling.questions import NOTHING_TO_COMPARE
from fewshot_studio.tasks import finishing
from fewshot_studio.tasks.finishing import Confusions
from fewshot_studio.wording import counted

_LEGEND = (
    "Each row is a class that you gave, and each column the class that the studio would guess "
    "from your other labels. Click a cell to see its images."
)
_FLATTERED = "The encoder was trained on these labels, so they agree too well."


class UprightHeader(QHeaderView):
    """Writes the columns' names from bottom to top."""

    def sectionSizeFromContents(self, place: int) -> QSize:
        return QSize(18, self.fontMetrics().horizontalAdvance(self._name(place)) + 14)

    def paintSection(self, painter: QPainter, area: QRect, place: int) -> None:
        painter.save()
        painter.translate(area.bottomLeft())
        painter.rotate(-90)
        painter.setPen(colour("muted"))
        along = QRect(6, 0, area.height(), area.width())
        painter.drawText(along, Qt.AlignmentFlag.AlignVCenter, self._name(place))
        painter.restore()

    def _name(self, place: int) -> str:
        return str(self.model().headerData(place, self.orientation()))


class ConfusionDialog(QDialog):
    """Of many classes it shows the most confused, or those that one is confused with."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.setWindowTitle("Classes that get confused")
        self.resize(860, 720)
        self._workspace, self._classes = workspace, workspace.session.catalog.classes
        self._found: Confusions | None = None
        self._counts: Counter[tuple[int, int]] = Counter()
        self.shown: list[Class] = []
        self.search = finder()
        self.search.setVisible(len(self._classes) > MANY_CLASSES)
        self.search.textChanged.connect(self._draw)
        self.note = label("Comparing the labels…", "muted", wrap=True)
        self.matrix = matrix = control(QTableWidget, "Confusion matrix", tabKeyNavigation=False)
        matrix.setHorizontalHeader(UprightHeader(Qt.Orientation.Horizontal))
        matrix.setCornerButtonEnabled(False)
        matrix.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        matrix.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        matrix.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        for header in (matrix.horizontalHeader(), matrix.verticalHeader()):
            header.setMinimumSectionSize(18)
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        matrix.verticalHeader().setDefaultAlignment(
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        )
        follow(self._open, matrix.cellClicked, matrix.cellActivated)
        mistakes = button("Review likely mistakes", self._review)
        buttons = row(mistakes, STRETCH, button("Close", self.reject))
        parts = label(_LEGEND, wrap=True), self.search, matrix, self.note, buttons
        self.setLayout(column(*parts, margin=16))
        workspace.session.jobs.ask(self, LIVE, finishing.confusions, then=self._take)

    def _take(self, found: Confusions) -> None:
        if not len(found.ids):
            self.note.setText(NOTHING_TO_COMPARE)
            return
        self._found = found
        self._counts = Counter(zip(found.given.tolist(), found.expected.tolist(), strict=True))
        self._draw()

    def _chosen(self) -> list[Class]:
        classes, typed = self._classes, self.search.text().strip()
        if len(classes) <= MANY_CLASSES:
            return list(classes.values())
        named = [each.id for each in matches(classes.values(), typed) if typed]
        pairs = (pair for pair, _ in self._counts.most_common() if pair[0] != pair[1])
        confused = [c for pair in pairs if not typed or set(pair) & set(named) for c in pair]
        return [classes[c] for c in dict.fromkeys(named + confused) if c in classes][:MANY_CLASSES]

    def _draw(self) -> None:
        if not (found := self._found):
            return
        matrix, totals = self.matrix, Counter(found.given.tolist())
        self.shown = shown = self._chosen()
        matrix.clear()
        matrix.setRowCount(len(shown))
        # With the last column, each row adds up to the labels of its class.
        is_part = len(shown) < len(self._classes)
        matrix.setColumnCount(len(shown) + is_part)
        if is_part:
            matrix.setHorizontalHeaderItem(len(shown), _item("(another class)", "Not listed here"))
        for place, given in enumerate(shown):
            name = self.fontMetrics().elidedText(given.name, Qt.TextElideMode.ElideMiddle, 190)
            matrix.setVerticalHeaderItem(place, _item(name, given.name))
            matrix.setHorizontalHeaderItem(place, _item(name, given.name))
            for other in range(matrix.columnCount()):
                ids, words = self._cell(found, place, other)
                if count := len(ids):
                    cell = _item(str(count), f"{counted(count, 'image')} {words}")
                    ink = colour("accent" if place == other else "danger")
                    cell.setBackground(tinted(ink, 0.2 + 0.35 * count / totals[given.id]))
                    cell.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                    matrix.setItem(place, other, cell)
        agreeing = int((found.given == found.expected).sum())
        notes = [f"The studio agrees with {agreeing:,} of {counted(len(found.ids), 'label')}."]
        if is_part:
            notes.append(
                f"{len(shown)} of {len(self._classes):,} classes, the most confused first."
            )
        self.note.setText(" ".join(notes + [_FLATTERED] * found.is_flattered))

    def _cell(self, found: Confusions, place: int, other: int) -> tuple[Ints, str]:
        """Its images, and what they share."""
        given, listed = self.shown[place], [each.id for each in self.shown]
        if other < len(listed):
            is_expected = found.expected == listed[other]
            verdict = "agree" if place == other else f"point to “{self.shown[other].name}”"
        else:
            is_expected, verdict = ~np.isin(found.expected, listed), "point elsewhere"
        words = f"labelled “{given.name}”, where the other labels {verdict}"
        return found.ids[(found.given == given.id) & is_expected], words

    def _open(self, place: int, other: int) -> None:
        if self._found and self.matrix.item(place, other):
            ids, words = self._cell(self._found, place, other)
            self.accept()
            self._workspace.show_tab(SORT)
            self._workspace.arrangement.show_only(ids, f"Images {words}")

    def _review(self) -> None:
        self.accept()
        self._workspace.run("ask.mistakes")


def _item(text: str, meaning: str) -> QTableWidgetItem:
    item = QTableWidgetItem(text)
    item.setToolTip(tooltip(meaning))
    item.setData(Qt.ItemDataRole.AccessibleTextRole, meaning)
    return item
