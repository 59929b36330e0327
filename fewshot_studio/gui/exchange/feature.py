"""The commands that take labels in and out."""

from functools import partial
from pathlib import Path

from fewshot_studio.exchange import LABEL_SUFFIXES
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.exchange.export_dialog import ExportDialog
from fewshot_studio.gui.exchange.import_dialog import ImportDialog, take_folder
from fewshot_studio.gui.exchange.report import Report
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.widgets import button
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling import Standing
from fewshot_studio.project.exchange import ReviewReport
from fewshot_studio.tasks import exchange as tasks
from fewshot_studio.wording import counted

_KINDS = f"Label files ({' '.join(f'*{suffix}' for suffix in LABEL_SUFFIXES)});;All files (*)"


def install(workspace: Workspace) -> None:
    def preview(path: Path) -> None:
        dialogs.show(ImportDialog(workspace, path))

    def report_review() -> None:
        show = partial(_show_review, workspace)
        workspace.session.jobs.start(Job(tasks.WORKER, tasks.review_report, on_done=show))

    def had_unverified() -> object:
        return (workspace.session.catalog.history["standing"] == Standing.UNVERIFIED.value).any()

    export = dialogs.opener(ExportDialog, workspace)
    file = partial(dialogs.ask_files, workspace, "Import labels", lambda p: preview(p[0]), _KINDS)
    folder = partial(dialogs.ask_folder, workspace, "Class folders, or a data set", preview)
    add = workspace.section("File", 2)
    add("import.file", "Import labels or fields…", file, "Ctrl+I")
    add("import.folder", "Import labels from a folder…", folder)
    add("export", "Export…", export, "Ctrl+E")
    add = workspace.section("Review", 8, enabled=had_unverified)
    add("review.report", "What the review changed…", report_review)
    workspace.toolbar.addWidget(button("Export", export, tip="Write a table or folders (Ctrl+E)"))
    workspace.drops.take_folder = partial(take_folder, workspace)
    workspace.drops.handlers.update(dict.fromkeys(LABEL_SUFFIXES, preview))


def _show_review(workspace: Workspace, report: ReviewReport) -> None:
    summary = (
        f"Confirmed {counted(report.confirmed, 'label')} and changed {len(report.changed):,}. "
        f"Still to review: {report.remaining:,}."
    )
    rows = [(str(path), was, now or "(none)") for path, was, now in report.changed]
    headers = ("Image", "Imported as", "Now")
    dialogs.show(Report(workspace, "Review report", summary, headers, rows, report.write))
