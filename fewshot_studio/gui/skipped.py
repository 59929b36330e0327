"""The files that could not be read, each with its reason."""

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.exchange.report import Report
from fewshot_studio.gui.widgets import button
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.project.library.sightings import VIDEO
from fewshot_studio.wording import counted


def install(workspace: Workspace) -> None:
    session = workspace.session

    def show() -> None:
        rows = [(path.name, why, str(path.parent)) for path, why in session.project.skipped()]
        summary = f"{counted(len(rows), 'file was', 'files were')} left out."
        if any(why != VIDEO for _, why, _ in rows):
            summary += " Mend or restore those that cannot be read, then try again."
        headers, again = ("File", "Reason", "Folder"), {"Try again": workspace.intake.rescan}
        dialogs.show(Report(workspace, "Skipped files", summary, headers, rows, offers=again))

    link = button("", show, "link", "Files that could not be read, and why")

    def draw() -> None:
        count = session.by_id.skipped_count()
        link.setText(f"⚠ {count:,} skipped")
        link.setVisible(count > 0)

    workspace.status_bar.links.addWidget(link)
    workspace.section("File", 1)("project.skipped", "Skipped files…", show)
    session.outlook_changed.connect(draw)
    workspace.intake.files_read.connect(draw)
    draw()
