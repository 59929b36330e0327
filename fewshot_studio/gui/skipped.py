"""The files that could not be read, each with its reason."""

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.table import Table
from fewshot_studio.gui.widgets import STRETCH, button, column, label, row
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.project.library.sightings import VIDEO
from fewshot_studio.wording import counted


class SkippedDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._files = workspace, workspace.session.project.skipped()
        self.setWindowTitle("Skipped files")
        self.table = Table("Skipped files", ("File", "Reason", "Folder"), 420)
        self.table.show_rows([(path.name, why, path.parent) for path, why in self._files])
        summary = f"{counted(len(self._files), 'file was', 'files were')} left out."
        if any(why != VIDEO for _, why in self._files):
            summary += " Mend or restore those that cannot be read, then try again."
        buttons = row(
            button("Copy the list", self._copy),
            STRETCH,
            button("Try again", self._try_again),
            button("Close", self.accept, "primary"),
        )
        self.setLayout(column(label(summary, wrap=True), self.table, buttons, margin=16, gap=10))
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
