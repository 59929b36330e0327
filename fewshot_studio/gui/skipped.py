"""The files that could not be read, each with its reason."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QTreeView

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.widgets import STRETCH, button, column, label, row, tooltip
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.wording import counted

Index = QModelIndex | QPersistentModelIndex
_COLUMNS = ("File", "Reason", "Folder")


class SkippedModel(QAbstractTableModel):
    def __init__(self, files: list[tuple[Path, str]]) -> None:
        super().__init__()
        self._files = files

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self._files)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        return _COLUMNS[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        path, reason = self._files[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{path}\n{reason}")
        cells = path.name, reason, str(path.parent)
        return cells[index.column()] if role == Qt.ItemDataRole.DisplayRole else None


class SkippedDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._files = workspace, workspace.session.project.skipped()
        self.setWindowTitle("Skipped files")
        self.model = SkippedModel(self._files)
        table = QTreeView(rootIsDecorated=False, uniformRowHeights=True)
        table.setAlternatingRowColors(True)
        table.setAccessibleName("Skipped files")
        table.setModel(self.model)
        table.setColumnWidth(0, 190)
        table.setColumnWidth(1, 360)
        words = f"{counted(len(self._files), 'file')} could not be read. Mend or restore them, "
        summary = words + "then try again." if self._files else "Every file was read."
        buttons = row(
            button("Copy the list", self._copy),
            STRETCH,
            button("Try again", self._try_again),
            button("Close", self.accept, "primary"),
        )
        self.setLayout(column(label(summary, wrap=True), table, buttons, margin=16, gap=10))
        self.resize(820, 420)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText("\n".join(f"{p}: {why}" for p, why in self._files))

    def _try_again(self) -> None:
        self.accept()
        self._workspace.intake.rescan()


def install(workspace: Workspace) -> None:
    session = workspace.session

    def show() -> None:
        dialogs.show(SkippedDialog(workspace))

    link = button("", show, "link", "Files that could not be read, and why")

    def draw() -> None:
        count = session.project.store.files.skipped_count()
        link.setText(f"⚠ {count:,} skipped")
        link.setVisible(count > 0)

    workspace.status_bar.links.addWidget(link)
    workspace.add_commands([Command("project.skipped", "File", 1, "Skipped files…", show)])
    session.outlook_changed.connect(draw)
    draw()
