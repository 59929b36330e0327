"""The report of what the review of unverified labels changed."""

from functools import partial

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.actions import Command
from fewshot_studio.gui.exchange.report import Report
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling import Standing
from fewshot_studio.project.exchange import ReviewReport
from fewshot_studio.tasks import exchange as tasks
from fewshot_studio.wording import counted


def command(workspace: Workspace) -> Command:
    session = workspace.session

    def ask() -> None:
        show = partial(_show, workspace)
        session.jobs.start(Job(tasks.WORKER, tasks.review_report, on_done=show))

    def had_unverified() -> bool:
        return bool((session.catalog.history["standing"] == Standing.UNVERIFIED.value).any())

    return Command(
        "review.report", "Review", 8, "What the review changed…", ask, (), had_unverified
    )


def _show(workspace: Workspace, report: ReviewReport) -> None:
    summary = (
        f"Confirmed {counted(report.confirmed, 'label')} and changed {len(report.changed):,}. "
        f"Still to review: {report.remaining:,}."
    )
    rows = [(str(path), was, now or "(none)") for path, was, now in report.changed]
    headers = ("Image", "Imported as", "Now")
    dialogs.show(Report(workspace, "Review report", summary, headers, rows, report.write))
