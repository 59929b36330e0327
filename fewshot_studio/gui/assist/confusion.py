"""The confusion matrix of the labels, each checked against the others."""

from collections import Counter
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from fewshot_studio.gui.assist.tasks import Standing
from fewshot_studio.gui.theme import colour
from fewshot_studio.gui.widgets import tooltip
from fewshot_studio.labelling import Class
from fewshot_studio.wording import counted

_Role = Qt.ItemDataRole
_Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()


class _Cells(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.classes: list[Class] = []
        self.counts: Counter[tuple[int, int]] = Counter()
        self.totals: Counter[int] = Counter()

    def rowCount(self, parent: _Index = _TOP) -> int:
        return len(self.classes)

    def columnCount(self, parent: _Index = _TOP) -> int:
        return len(self.classes)

    def headerData(self, section: int, way: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        name = self.classes[section].name
        if role == _Role.DisplayRole:
            is_row = way == Qt.Orientation.Vertical
            return f"{name[:18]}  {section + 1}" if is_row else str(section + 1)
        if role == _Role.TextAlignmentRole and way == Qt.Orientation.Vertical:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return tooltip(name) if role == _Role.ToolTipRole else None

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        given, expected = self.classes[index.row()], self.classes[index.column()]
        if not (count := self.counts[given.id, expected.id]):
            return None
        if role == _Role.BackgroundRole:
            tint = QColor(colour("accent" if given == expected else "danger"))
            tint.setAlphaF(0.2 + 0.35 * count / self.totals[given.id])
            return tint
        words = f"{counted(count, 'image')} {describe(given, expected)}"
        return {
            _Role.DisplayRole: str(count),
            _Role.TextAlignmentRole: Qt.AlignmentFlag.AlignCenter,
            _Role.ToolTipRole: tooltip(words),
            _Role.AccessibleTextRole: words,
        }.get(_Role(role))


def describe(given: Class, expected: Class) -> str:
    verdict = "agree" if given == expected else f"point to “{expected.name}”"
    return f"labelled “{given.name}”, where the other labels {verdict}"


class Confusion(QTableView):
    chosen = Signal(object, str)
    """A cell's image ids, and what they have in common."""

    def __init__(self) -> None:
        super().__init__()
        self._cells = _Cells(self)
        self._standing: Standing | None = None
        self.setModel(self._cells)
        self.setAccessibleName("Confusion matrix")
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setStyleSheet("QHeaderView::section { padding: 0 3px } QTableView { border: none }")
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setMinimumSectionSize(16)
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.clicked.connect(self._choose)
        self.activated.connect(self._choose)

    def show_standing(self, standing: Standing, classes: list[Class]) -> None:
        cells, check = self._cells, standing.check
        cells.beginResetModel()
        self._standing, cells.classes = standing, classes
        cells.counts = Counter(zip(check.given.tolist(), check.expected.tolist(), strict=True))
        cells.totals = Counter(check.given.tolist())
        cells.endResetModel()
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        count, room = max(len(self._cells.classes), 1), self.maximumViewportSize()
        self.horizontalHeader().setDefaultSectionSize(min(max(room.width() // count, 26), 72))
        self.verticalHeader().setDefaultSectionSize(min(max(room.height() // count, 18), 48))

    def _choose(self, index: QModelIndex) -> None:
        given, expected = (self._cells.classes[each] for each in (index.row(), index.column()))
        if standing := self._standing:
            check = standing.check
            ids = standing.ids[(check.given == given.id) & (check.expected == expected.id)]
            if len(ids):
                self.chosen.emit(ids, f"Images {describe(given, expected)}")
