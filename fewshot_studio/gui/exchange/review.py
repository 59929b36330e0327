"""Takes the user through the unverified labels in the grid, the most doubtful first."""

import numpy as np
from PySide6.QtCore import QObject

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.exchange import tasks
from fewshot_studio.gui.exchange.report import Report
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.widgets import label
from fewshot_studio.gui.workspace import SORT, Workspace
from fewshot_studio.labelling import Ints, Standing
from fewshot_studio.project.exchange import ReviewReport
from fewshot_studio.wording import counted

TOPIC = "review"
TITLE = "Unverified labels, the most doubtful first"


class Review(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._session = workspace, workspace.session
        self._is_waiting = False
        self._ids: Ints = np.zeros(0, np.int64)
        self._rivals: Ints = np.zeros(0, np.int64)
        """By image id: the class that looks likelier than its label, or -1."""
        self._shown = ""
        self.remark = label(role="error", wrap=True)
        workspace.inspector.remarks.addWidget(self.remark)
        self.remark.hide()
        self._session.outlook_changed.connect(self._start_if_embedded)
        self._session.selection.changed.connect(self._remark_on_current)
        self._session.changed.connect(self._on_change)
        self._session.changed.connect(self._rank_again)
        workspace.arrangement.view_changed.connect(self._on_view)
        workspace.tabs.currentChanged.connect(self._on_tab)

    def has_unverified(self) -> bool:
        return bool(self._session.catalog.unverified.any())

    def had_unverified(self) -> bool:
        return bool((self._session.catalog.history["standing"] == Standing.UNVERIFIED.value).any())

    def start(self) -> None:
        self._is_waiting = True
        self._session.notices.hide("import")
        self._session.notices.show(TOPIC, "The review starts when its images are embedded.")
        self._start_if_embedded()

    def show_report(self) -> None:
        self._session.jobs.start(Job(tasks.WORKER, tasks.review_report, on_done=self._report))

    def _start_if_embedded(self) -> None:
        session = self._session
        if not self._is_waiting or TOPIC not in session.notices.shown:  # Dismissing it cancels.
            self._is_waiting = False
            return
        embedded = session.outlook.embedded[session.catalog.unverified]
        if embedded.all() or not self._workspace.intake.is_busy:
            self._is_waiting = False
            session.notices.hide(TOPIC)
            title = "Finding the doubtful labels"
            session.jobs.start(Job(tasks.WORKER, tasks.review_order, (), title, self._begin))

    def _begin(self, found: tuple[Ints, Ints]) -> None:
        self._take(*found)
        self._shown = ""
        self._workspace.show_tab(SORT)
        self._workspace.arrangement.show_only(self._ids, TITLE)
        self._on_change()

    def _rank_again(self) -> None:
        """Each correction may expose a wrong label that it had been vouching for."""
        if len(self._ids):
            job = Job(tasks.WORKER, tasks.review_order, on_done=self._go_on, latest_only=True)
            self._session.jobs.start(job)

    def _go_on(self, found: tuple[Ints, Ints]) -> None:
        if len(self._ids) and len(found[0]):
            self._take(*found)
            self._workspace.arrangement.reorder(self._ids)
            self._on_change()

    def _take(self, ids: Ints, rivals: Ints) -> None:
        self._session.refresh()
        self._ids, self._rivals = ids, np.full(self._session.catalog.size, -1)
        self._rivals[ids] = rivals

    def _on_tab(self) -> None:
        """The notice names keys that mean something else in other tabs."""
        if len(self._ids):
            self._session.notices.hide(TOPIC)
            self._shown = ""
            self._on_change()

    def _on_view(self) -> None:
        if self._workspace.arrangement.view.title != TITLE and len(self._ids):
            self._ids = self._ids[:0]
            self._session.notices.hide(TOPIC)

    def _on_change(self) -> None:
        self._remark_on_current()
        if not len(self._ids) or self._workspace.tabs.currentIndex():
            return
        waiting = self._ids[self._session.catalog.standing[self._ids] == Standing.UNVERIFIED.value]
        doubtful = int((self._rivals[waiting] >= 0).sum())
        text = (
            f"{len(waiting):,} to review; {doubtful:,} doubtful. "
            "Enter confirms, and a class key corrects."
            if len(waiting)
            else "Every label is reviewed."
        )
        is_dismissed = self._shown and TOPIC not in self._session.notices.shown
        if text != self._shown and not (is_dismissed and len(waiting)):
            self._shown = text
            self._session.notices.show(TOPIC, text, {"What changed…": self.show_report})

    def _remark_on_current(self) -> None:
        image, catalog = self._session.selection.current or 0, self._session.catalog
        is_open = image < len(self._rivals) and catalog.standing[image] == Standing.UNVERIFIED
        rival = catalog.classes.get(int(self._rivals[image])) if is_open else None
        self.remark.setText(f"The other labels point to “{rival.name}”." if rival else "")
        self.remark.setVisible(rival is not None)

    def _report(self, report: ReviewReport) -> None:
        summary = (
            f"Confirmed {counted(report.confirmed, 'label')} and changed {len(report.changed):,}. "
            f"Still to review: {report.remaining:,}."
        )
        rows = [(str(path), was, now or "(none)") for path, was, now in report.changed]
        headers = ("Image", "Imported as", "Now")
        dialogs.show(Report(self._workspace, "Review report", summary, headers, rows, report.write))
