"""The window's view of the audit, and the commands that steer it."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.controls import follow
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling.audit import TABLE, Terms
from fewshot_studio.labelling.audit.flow import ENDING
from fewshot_studio.labelling.questions.guided import Guided
from fewshot_studio.tasks import finishing
from fewshot_studio.tasks.finishing import Stage

GUIDED = "ask.guided"


class Finish(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self.session = workspace, workspace.session
        self.stage: Stage | None = None
        self.is_known = False
        """Whether the worker has said where the audit stands."""
        self.setback = ""
        """What has just gone against the work."""
        follow(self._ask, self.session.outlook_changed, workspace.intake.finished)

    @property
    def terms(self) -> Terms:
        """Those in force, for the whole table."""
        terms = self.stage.outcome.terms if self.stage else Terms()
        return replace(terms, of=TABLE, unverified=False)

    def is_guiding(self) -> bool:
        return isinstance(self._workspace.arrangement.asking, Guided)

    def is_open(self) -> bool:
        return bool(self.stage and self.stage.outcome.is_open)

    def has_ended(self) -> bool:
        return bool(self.stage and not self.stage.outcome.is_open)

    def begin(self, terms: Terms | None = None) -> None:
        """Go on to new terms, or top up the present ones. The checks so far still count."""
        job = Job(LIVE, finishing.begin, (terms or self.terms,), "Setting the goal", is_owed=True)
        arrangement = self._workspace.arrangement
        if self.is_guiding() and len(arrangement.ids):
            job.on_done = lambda _: arrangement.look()  # The page stays until it is answered.
            self.session.jobs.start(job)
        else:
            self._guide_after(job)

    def stop(self) -> None:
        self._guide_after(Job(LIVE, finishing.stop, title="Accepting the rest", is_owed=True))

    def ask_for_report(self) -> None:
        name = f"{self.session.project.path.stem} report.html"
        dialogs.ask_new_file(self._workspace, "Save the report", name, "HTML (*.html)", self.report)

    def report(self, target: Path) -> None:
        job = Job("export", finishing.report, (target,), "Writing the report", is_owed=True)
        job.on_done = lambda _: self.session.offer_report(target)
        self.session.jobs.start(job)

    def _guide_after(self, job: Job) -> None:
        job.on_done = lambda _: self._workspace.run(GUIDED)
        self._workspace.arrangement.clear_for(job)

    def _ask(self) -> None:
        self.session.jobs.start(Job(LIVE, finishing.stage, on_done=self._take, latest_only=True))

    def _take(self, stage: Stage | None) -> None:
        is_partial = self._workspace.intake.is_busy or not self.session.catalog.present.any()
        if stage and stage.is_unearned and is_partial:
            stage = None  # Examples that were read first, or no images, are not the whole table.
        if not (stage and self.stage):
            self.setback = ""
        elif not self.setback or stage.answers != self.stage.answers:
            self.setback = stage.setback(self.stage)
        was_open, self.stage, self.is_known = self.is_open(), stage, True
        if was_open and self.has_ended() and self.session.by_id.next_undo() == ENDING:
            self.session.said.emit("The rest are accepted. Ctrl+Z undoes that.")
            if self.is_guiding() and self.session.page.question.audit:  # Redo has overtaken it.
                self._workspace.arrangement.renew()
        self.changed.emit()
