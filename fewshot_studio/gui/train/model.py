"""A project's training runs as the window sees them: those stored, and those under way."""

from enum import Enum
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.session import Session
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.progress import Progress
from fewshot_studio.project.training.runs import Curve, Run
from fewshot_studio.tasks import train as tasks
from fewshot_studio.training.recipe import Goal

WORKER = "train"
_UNDER_WAY = "runs under way"


class State(Enum):
    WAITING = "Waiting"
    RUNNING = "Training"
    STOPPED = "Stopped"
    FAILED = "Failed"
    FINISHED = "Finished"
    ADOPTED = "In use"


ALLOWING = {
    "train.cancel": (State.RUNNING, State.WAITING),
    "train.resume": (State.STOPPED, State.FAILED),
    "train.adopt": (State.FINISHED,),
    "train.go_back": (State.ADOPTED,),
    "train.delete": (State.FINISHED, State.STOPPED, State.FAILED),
}
"""For each command, the states of a run that allow it."""


class RunsModel(QObject):
    """Runs take turns in one worker."""

    changed = Signal()
    """There are other runs, one is in another state, or another is chosen."""
    advanced = Signal()
    """The run that is training has made progress."""
    ended = Signal(int)
    """The run with this number has finished or failed."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._training = session, session.project.training
        self.runs: dict[int, Run] = {}
        self.chosen: Run | None = None
        """None while a new run is being set up."""
        self.jobs: dict[int, Job] = {}
        self.failures: dict[int, str] = {}
        self._points: dict[int, dict[int, dict[str, float]]] = {}
        session.model_changed.connect(self.reload)

    def reload(self) -> None:
        self.runs = {run.number: run for run in self._training.runs()}
        self.choose(self.chosen.number if self.chosen else None)

    def choose(self, number: int | None) -> None:
        self.chosen = self.runs.get(number or 0)
        self.changed.emit()

    def state(self, run: Run) -> State:
        if job := self.jobs.get(run.number):
            return State.RUNNING if self._session.jobs.running.get(WORKER) is job else State.WAITING
        if run.outcome:
            return State.ADOPTED if self._training.is_adopted(run) else State.FINISHED
        return State.FAILED if run.number in self.failures else State.STOPPED

    def curve(self, run: Run) -> Curve:
        points = self._points.get(run.number)
        return list(points.items()) if points else self._training.curve(run.number)

    def interrupted(self) -> list[Run]:
        """The runs that were under way when the window last closed or crashed. Told only once."""
        if not (numbers := self._session.by_id.recall(_UNDER_WAY)):
            return []
        self._note_jobs()
        return [run for run in self.runs.values() if run.number in numbers and not run.outcome]

    def start(self, goal: Goal, **options: Any) -> None:
        """The options are those of `Training.create`."""
        self.chosen = self._training.create(goal, **options)
        self.resume(self.chosen)

    def challenge(self) -> None:
        """Fine-tune, and switch to the result if it is better."""
        self.chosen = self._training.challenge()
        self.resume(self.chosen)

    def resume(self, run: Run) -> None:
        if (number := run.number) in self.jobs:
            return
        self.failures.pop(number, None)
        self._points.pop(number, None)
        job = self.jobs[number] = Job(WORKER, tasks.train, (number,), "Starting to train")
        job.on_progress = partial(self._on_progress, number)
        job.on_cancel = partial(self._forget_job, number)
        job.on_done = job.on_failure = partial(self._on_end, number)
        self._session.jobs.start(job)
        self._note_jobs()

    def cancel(self, run: Run) -> None:
        self._session.jobs.cancel(self.jobs[run.number])
        self.advanced.emit()

    def adopt(self, run: Run) -> None:
        with self._session.editing():
            self._training.adopt(run.number)
        method = self._session.project.method
        self._announce(f"The project now uses run {run.number}, with the method {method}.")

    def go_back(self, run: Run) -> None:
        with self._session.editing():
            self._training.go_back(run.number)
        self._announce(f"The project no longer uses run {run.number}.")

    def delete(self, run: Run) -> None:
        self._training.delete(run.number)
        self.reload()

    def _announce(self, text: str) -> None:
        # The encoder and the method may keep their names and change only their weights.
        self._session.model_changed.emit()
        self._session.said.emit(text)

    def _on_progress(self, number: int, progress: Progress) -> None:
        if progress.values:
            points = self._points.setdefault(number, {})
            points.setdefault(progress.done, {}).update(progress.values)
        if self.jobs[number].title:  # Its first word: it no longer waits for its turn.
            self.jobs[number].title = ""
            self.changed.emit()
        self.advanced.emit()

    def _on_end(self, number: int, failure: Failed | None) -> None:
        if failure:
            self.failures[number] = failure.message
        self._session.refresh()
        self._forget_job(number)
        self.ended.emit(number)

    def _forget_job(self, number: int) -> None:
        del self.jobs[number]
        self._note_jobs()

    def _note_jobs(self) -> None:
        self._session.by_id.remember({_UNDER_WAY: list(self.jobs)})
        self.reload()
