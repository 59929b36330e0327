"""A table of plain text, and the dialog that shows what an import, export or review did."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QDialog, QTableView, QWidget

from fewshot_studio.errors import StudioError
from fewshot_studio.exchange.csv_file import write_rows
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.widgets import STRETCH, button, column, label, row, tooltip
from fewshot_studio.staging import new_file

Rows = Sequence[Sequence[str]]
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
NOTES_SHOWN = 5


def shown(text: str) -> str:
    """A file name may hold bytes that are no text."""
    return text.encode(errors="replace").decode()


def first_notes(notes: Sequence[str]) -> str:
    more = len(notes) - NOTES_SHOWN
    return shown("\n".join([*notes[:NOTES_SHOWN], *[f"… and {more:,} more."] * (more > 0)]))


class _Model(QAbstractTableModel):
    def __init__(self, headers: Sequence[str], parent: QWidget) -> None:
        super().__init__(parent)
        self.headers = headers
        self.rows: Rows = []

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.headers)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        text = shown(self.rows[index.row()][index.column()])
        return text if role == Qt.ItemDataRole.DisplayRole else tooltip(text)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        is_title = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self.headers[section] if is_title else None


class Table(QTableView):
    def __init__(self, name: str, headers: Sequence[str], widest: int) -> None:
        """All columns but the last are at most `widest` pixels wide."""
        super().__init__()
        self._model, self._widest = _Model(headers, self), widest
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setResizeContentsPrecision(100)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)

    @property
    def rows(self) -> Rows:
        return self._model.rows

    def show_rows(self, rows: Rows) -> None:
        self._model.beginResetModel()
        self._model.rows = rows
        self._model.endResetModel()
        for place in range(len(self._model.headers) - 1):
            self.resizeColumnToContents(place)
            self.setColumnWidth(place, min(self.columnWidth(place) + 12, self._widest))


class Report(QDialog):
    def __init__(
        self,
        parent: QWidget,
        title: str,
        summary: str,
        headers: Sequence[str],
        rows: Rows,
        write: Callable[[Path], object] | None = None,
    ) -> None:
        """`write` saves the list. By default it is saved as it is shown."""
        super().__init__(parent)
        self.setWindowTitle(title)
        self.resize(*((820, 460) if rows else (520, 0)))
        self._headers, self._write = headers, write or self._write_as_shown
        self.summary = label(shown(summary), wrap=True)
        self.summary.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.table = Table(title, headers, 420)
        self.table.show_rows(rows)
        self._saved = label(role="muted", wrap=True)
        name, kinds = f"{title}.csv", "CSV tables (*.csv)"
        ask = partial(dialogs.ask_new_file, self, "Save the list", name, kinds, self.save)
        save = button("Save the list…", ask)
        buttons = row(save, STRETCH, button("Close", self.accept, "primary"))
        self.setLayout(column(self.summary, self.table, self._saved, buttons, margin=16))
        for each in (self.table, save):
            each.setVisible(bool(rows))
        self._saved.hide()

    def save(self, path: Path) -> None:
        try:
            self._write(path)
            self._saved.setText(shown(f"Saved as {path}"))
        except StudioError as error:
            self._saved.setText(shown(str(error)))
        self._saved.show()

    def _write_as_shown(self, path: Path) -> None:
        rows = (dict(zip(self._headers, cells, strict=True)) for cells in self.table.rows)
        with new_file(path) as partial_file:
            write_rows(partial_file, self._headers, rows)
