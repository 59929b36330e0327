"""Runs tasks in named worker processes, and brings their news to the window's thread."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from shiboken6 import isValid

from fewshot_studio.jobs.messages import Died, Failed, Finished, Message, Stopped
from fewshot_studio.jobs.worker import Worker
from fewshot_studio.progress import Progress, TimeLeft
from fewshot_studio.project import Project
from fewshot_studio.tasks.library import open_project

log = logging.getLogger(__name__)
LIVE = "assist"
"""The worker that answers each label. It yields the processor to the window alone."""
PLAYGROUND = "playground"
"""It follows a drag, and ranks with `LIVE`. All other workers yield to both."""
_MILLISECONDS_TO_STOP = 3000
_KEEN, _PATIENT = 5, 15
_ready: list[Worker] = []


def warm_up() -> None:
    """Start the live worker ahead of the first project, as its imports take over a second."""
    modules = "fewshot_studio.tasks.asking", "fewshot_studio.project.insight.assist", "scipy.sparse"
    _ready.append(Worker(_KEEN, modules))


@dataclass(eq=False)
class Job:
    """`task(project, progress, *arguments)`, in the worker of that name."""

    worker: str
    task: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    title: str = ""
    """Shown while it runs. A job with no title is shown only once it reports progress."""
    on_done: Callable[[Any], object] | None = None
    on_failure: Callable[[Failed], object] | None = None
    """In place of the notice that offers to try again."""
    on_cancel: Callable[[], object] | None = None
    """Without this, `on_failure` hears of it, so that nothing waits for an answer for ever."""
    on_progress: Callable[[Progress], object] | None = None
    latest_only: bool = False
    """Takes the place of a waiting job with the same task."""
    is_owed: bool = False
    """The user awaits its outcome, and it would not resume after the project is closed."""
    asker: QObject | None = None
    """Who asked, with `Jobs.ask`."""
    is_forgotten: bool = False
    progress: Progress | None = None
    seconds_left: float | None = None
    cancelling: bool = False
    _time_left: TimeLeft = field(default_factory=TimeLeft)

    @property
    def doing(self) -> str:
        """To someone who sorts images, embedding them is reading them."""
        return self.progress.stage.replace("Embedding", "Reading") if self.progress else self.title


class Jobs(QObject):
    """Each worker runs its jobs in turn. It starts on first use, and again after it dies."""

    changed = Signal()
    failed = Signal(Job, Failed)
    _heard = Signal(str, Worker, object)

    def __init__(self, project: Project, parent: QObject) -> None:
        super().__init__(parent)
        self._project = project
        self.workers: dict[str, Worker] = {}
        self.running: dict[str, Job] = {}
        self._waiting: list[Job] = []
        self._closed = False
        self._heard.connect(self._on_message, Qt.ConnectionType.QueuedConnection)

    def start(self, job: Job) -> Job:
        job.progress, job.seconds_left, job.cancelling = None, None, False
        if job.latest_only and job.task in (tasks := [old.task for old in self._waiting]):
            self._waiting[tasks.index(job.task)] = job
        else:
            self._waiting.append(job)
        self._advance(job.worker)
        return job

    def ask(
        self,
        asker: QObject,
        worker: str,
        task: Callable[..., Any],
        *arguments: Any,
        then: Callable[[Any], object],
        or_else: Callable[[Failed], object] | None = None,
        title: str = "",
    ) -> Job:
        """Start a job whose outcome is dropped if `asker` has gone, or has asked the same again."""
        self.forget(asker, task)
        return self.start(Job(worker, task, arguments, title, then, or_else, asker=asker))

    def forget(self, asker: QObject, task: Callable[..., Any] | None = None) -> None:
        """Drop what `asker` has asked, of this task or of any, and stop it if it has begun."""
        for job in [*self.running.values(), *self._waiting]:
            job.is_forgotten |= job.asker is asker and task in (None, job.task)
        self._waiting = [job for job in self._waiting if not job.is_forgotten]
        for name, job in self.running.items():
            if job.is_forgotten and name != LIVE:  # Its next job builds on that work.
                self.workers[name].cancel()

    def has(self, task: Callable[..., Any] | None = None) -> bool:
        """Whether a job with this task, or any job, is running or waiting."""
        return any(task in (None, job.task) for job in [*self.running.values(), *self._waiting])

    def owed(self) -> list[str]:
        """The titles of the work that closing would lose."""
        jobs = [*self.running.values(), *self._waiting]
        return [*dict.fromkeys(job.title for job in jobs if job.is_owed and not job.cancelling)]

    def cancel(self, job: Job) -> None:
        """A task that does not stop soon has its worker ended."""
        if job in self._waiting:
            self._waiting.remove(job)
            self._finish(job, Stopped())
        elif self.running.get(job.worker) is job and not job.cancelling:
            job.cancelling = True
            self.workers[job.worker].cancel()
            QTimer.singleShot(_MILLISECONDS_TO_STOP, self, partial(self._force, job))
            self.changed.emit()

    def close(self) -> None:
        self._closed = True
        self._waiting.clear()
        self.running.clear()
        while self.workers:
            self.workers.popitem()[1].kill()

    def _advance(self, name: str) -> None:
        job = next((each for each in self._waiting if each.worker == name), None)
        if job and name not in self.running and not self._closed:
            self._waiting.remove(job)
            if name not in self.workers:
                if not (name == LIVE and _ready and (worker := _ready.pop()).is_alive):
                    worker = Worker(_KEEN if name in (LIVE, PLAYGROUND) else _PATIENT)
                worker.on_message = partial(self._heard.emit, name, worker)
                self.workers[name] = worker
            self.running[name] = job
            opener = partial(open_project, self._project.path)
            self.workers[name].submit(opener, job.task, *job.arguments)
            self.changed.emit()

    def _force(self, job: Job) -> None:
        if self.running.get(job.worker) is job and job.cancelling:
            self.workers.pop(job.worker).kill()
            self._finish(self.running.pop(job.worker), Stopped())

    def _on_message(self, name: str, worker: Worker, message: Message) -> None:
        if worker is not self.workers.get(name):  # It was ended, with things still to say.
            return
        if isinstance(message, Died):
            self.workers.pop(name).kill()
            message = Failed(
                f"The background worker ({name}) stopped unexpectedly, with exit code "
                f"{message.exit_code}. No label was lost."
            )
        if (job := self.running.get(name)) is None:
            return
        if isinstance(message, Progress):
            job.progress, job.seconds_left = message, job._time_left.update(message)
            self.changed.emit()
            if job.on_progress:
                job.on_progress(message)
        else:
            self._finish(self.running.pop(name), message)

    def _finish(self, job: Job, outcome: Finished | Stopped | Failed) -> None:
        try:
            if job.is_forgotten or (job.asker and not isValid(job.asker)):
                return
            if isinstance(outcome, Finished):
                if job.on_done:
                    job.on_done(outcome.result)
            elif isinstance(outcome, Stopped):
                if job.on_cancel:
                    job.on_cancel()
                elif job.on_failure and job.cancelling:  # Else it gave way to a newer one.
                    job.on_failure(Failed(f"{job.doing or 'The work'} was cancelled."))
            else:
                log.warning(
                    "%s failed: %s\n%s", job.task.__name__, outcome.message, outcome.details
                )
                if job.on_failure:
                    job.on_failure(outcome)
                else:
                    self.failed.emit(job, outcome)
        finally:
            self._advance(job.worker)
            self.changed.emit()
