"""Commands on the project file and its model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.model_dialog import ModelDialog
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.tasks import library as tasks


def install(workspace: Workspace) -> None:
    session, project = workspace.session, workspace.session.project

    def write(worker: str, task: Callable[..., str], title: str, path: Path) -> None:
        job = Job(worker, task, (path,), title, is_owed=True)
        job.on_done = partial(session.notices.show, "export", is_news=True)
        job.on_failure = lambda failure: dialogs.tell(workspace, failure.message)
        session.jobs.start(job)

    def ask_classifier() -> None:
        name, kind = f"{project.path.stem}.onnx", "ONNX models (*.onnx)"
        export = partial(write, "embed", tasks.export_classifier, "Exporting the classifier")
        dialogs.ask_new_file(workspace, "Export the classifier", name, kind, export)

    def reveal(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        session.open_outside(folder)

    def ask_copy() -> None:
        name = f"{project.path.stem} copy.fewshot"
        save = partial(write, "files", tasks.save_copy, "Saving a copy")
        dialogs.ask_new_file(workspace, "Save a copy", name, dialogs.PROJECT_FILES, save)

    add = workspace.section("File", 1)
    add("project.rescan", "Look for new and moved files", workspace.intake.rescan, "Shift+F5")
    add = workspace.section("File", 3)
    add("export.classifier", "Export the classifier…", ask_classifier)
    add("project.copy", "Save a copy…", ask_copy, "Ctrl+Shift+S")
    add("project.folder", "Show project folder", lambda: reveal(project.path.parent))
    add("project.backups", "Show backups", lambda: reveal(project.backup_folder))
    choose = dialogs.opener(ModelDialog, workspace)
    workspace.section("Model", 0)("model.choose", "Encoder and method…", choose, "Ctrl+,")
