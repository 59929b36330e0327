"""The commands that take labels in and out."""

from functools import partial
from pathlib import Path

from fewshot_studio.exchange import LABEL_SUFFIXES
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.exchange import review
from fewshot_studio.gui.exchange.export_dialog import ExportDialog
from fewshot_studio.gui.exchange.import_dialog import ImportDialog, take_folder
from fewshot_studio.gui.widgets import button
from fewshot_studio.gui.workspace import Workspace

_KINDS = f"Label files ({' '.join(f'*{suffix}' for suffix in LABEL_SUFFIXES)});;All files (*)"


def install(workspace: Workspace) -> None:
    def preview(path: Path) -> None:
        dialogs.show(ImportDialog(workspace, path))

    def export() -> None:
        dialogs.show(ExportDialog(workspace))

    file = partial(dialogs.ask_files, workspace, "Import labels", lambda p: preview(p[0]), _KINDS)
    folder = partial(dialogs.ask_folder, workspace, "Class folders, or a data set", preview)
    workspace.add_commands(
        [
            Command("import.file", "File", 2, "Import labels or fields…", file, ("Ctrl+I",)),
            Command("import.folder", "File", 2, "Import labels from a folder…", folder),
            Command("export", "File", 2, "Export…", export, ("Ctrl+E",)),
            review.command(workspace),
        ]
    )
    workspace.toolbar.addWidget(button("Export", export, tip="Write a table or folders (Ctrl+E)"))
    workspace.drops.take_folder = partial(take_folder, workspace)
    workspace.drops.handlers.update(dict.fromkeys(LABEL_SUFFIXES, preview))
