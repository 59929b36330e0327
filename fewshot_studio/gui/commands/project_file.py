"""Commands on the project file and its model."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.model_dialog import ModelDialog
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.tasks import library as tasks


def install(workspace: Workspace) -> None:
    session, project = workspace.session, workspace.session.project

    def save_copy(path: Path) -> None:
        job = Job("files", tasks.save_copy, (path,), "Saving a copy")
        job.on_done = lambda _: session.said.emit(f"Saved a copy as {path}")
        job.on_failure = lambda failure: dialogs.tell(workspace, failure.message)
        session.jobs.start(job)

    def export_classifier(path: Path) -> None:
        job = Job("embed", tasks.export_classifier, (path,), "Exporting the classifier")
        job.on_done = partial(session.notices.show, "export")
        job.on_failure = lambda failure: dialogs.tell(workspace, failure.message)
        session.jobs.start(job)

    def ask_classifier() -> None:
        name, kind = f"{project.path.stem}.onnx", "ONNX models (*.onnx)"
        dialogs.ask_new_file(workspace, "Export the classifier", name, kind, export_classifier)

    def reveal(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        session.said.emit(str(folder))
        QDesktopServices.openUrl(QUrl.fromLocalFile(folder))

    name = f"{project.path.stem} copy.fewshot"
    ask = partial(
        dialogs.ask_new_file, workspace, "Save a copy", name, dialogs.PROJECT_FILES, save_copy
    )
    workspace.add_commands(
        [
            Command(
                "project.rescan",
                "File",
                1,
                "Look for new and moved files",
                workspace.intake.rescan,
                ("Shift+F5",),
            ),
            Command("export.classifier", "File", 3, "Export the classifier…", ask_classifier),
            Command("project.copy", "File", 3, "Save a copy…", ask, ("Ctrl+Shift+S",)),
            Command(
                "project.folder",
                "File",
                3,
                "Show project folder",
                partial(reveal, project.path.parent),
            ),
            Command(
                "project.backups", "File", 3, "Show backups", lambda: reveal(project.backup_folder)
            ),
            Command(
                "model.choose",
                "Model",
                0,
                "Encoder and method…",
                lambda: dialogs.show(ModelDialog(workspace)),
                ("Ctrl+,",),
            ),
        ]
    )
