"""Keeps scanning and embedding going in the background until every image is embedded."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from fewshot_studio.errors import EncoderUnavailableError
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.session import Session
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.labelling import Origin
from fewshot_studio.methods import has_weights
from fewshot_studio.progress import Progress
from fewshot_studio.project.library import scans
from fewshot_studio.tasks import library as tasks
from fewshot_studio.wording import counted

_TOPIC = "embed"


class Intake(QObject):
    files_read = Signal()
    embedded_more = Signal()
    finished = Signal()
    """No more embeddings are on their way."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._halted = False
        self._has_more = False
        self._missing = 0
        self._file_changes, self._removals = session.catalog.file_changes, session.catalog.removals
        session.changed.connect(self._on_change)
        session.model_changed.connect(self.resume)

    @property
    def is_busy(self) -> bool:
        return any(map(self._session.jobs.has, (tasks.embed, tasks.scan, tasks.add_sample)))

    @property
    def is_adding(self) -> bool:
        return self._session.jobs.has(tasks.scan)

    def start(self) -> None:
        """Take up what was under way when the project was closed, and what is new since."""
        if self._session.by_id.queued_scans():
            self._read_files(tasks.scan, "Adding images")
        if self._session.catalog.present.any():
            self._read_files(tasks.rescan, "")

    def add(self, wanted: scans.Wanted, origin: Origin = Origin.PERSON) -> None:
        with self._session.editing():
            self._session.by_id.queue_scan(wanted, origin)
        self._read_files(tasks.scan, "Adding images")
        self.resume()  # The embedding worker starts up while the first files are read.

    def add_sample(self) -> None:
        self._read_files(tasks.add_sample, "Writing the sample")

    def rescan(self) -> None:
        self._halted = False
        self._read_files(tasks.rescan, "Looking for changes")

    def resume(self) -> None:
        self._halted = False
        self._embed()

    def _read_files(self, task: Callable[..., Any], title: str) -> None:
        job = Job("files", task, title=title, latest_only=True)
        job.on_done = partial(self._on_files_read, bool(title))
        if task in (tasks.scan, tasks.add_sample):
            job.on_cancel = self._on_scan_cancelled
        self._session.jobs.start(job)

    def _on_files_read(self, was_asked_for: bool, counts: dict[str, int]) -> None:
        session = self._session
        session.refresh()
        news = [f"{count:,} {name}" for name, count in counts.items() if count]
        if news or was_asked_for:
            session.said.emit(
                f"Images: {', '.join(news)}." if news else "No new images were found."
            )
        self._missing = int(np.count_nonzero(session.catalog.missing & session.catalog.present))
        if counts["missing"]:
            session.notices.show(
                "missing",
                f"The files of {counted(counts['missing'], 'image')} are missing; their labels are "
                "kept. If they moved or were overwritten, drop a folder that has the originals.",
            )
        elif not self._missing:
            session.notices.hide("missing")
        self.files_read.emit()
        self._embed()

    def _on_scan_cancelled(self) -> None:
        self._session.by_id.clear_scans()
        self._session.refresh()
        self._embed()

    def _on_change(self) -> None:
        catalog = self._session.catalog
        is_new = catalog.file_changes != self._file_changes
        if not is_new and catalog.removals == self._removals:
            return
        self._file_changes, self._removals = catalog.file_changes, catalog.removals
        if not is_new and np.count_nonzero(catalog.missing & catalog.present) != self._missing:
            self._read_files(tasks.rescan, "")  # What was said of the missing files is outdated.
        # Undo and redo can bring back images that were never embedded.
        waiting = catalog.present & ~catalog.missing & ~self._session.outlook.embedded
        if is_new or waiting.sum() > self._session.by_id.skipped_count():
            self._embed()

    def _embed(self) -> None:
        session = self._session
        if self._halted or session.model[0] is None:
            self.finished.emit()
        elif session.jobs.has(tasks.embed):
            self._has_more = True
        else:
            self._has_more = False
            session.notices.hide(_TOPIC)
            job = Job("embed", tasks.embed, on_progress=self._on_progress, on_done=self._on_done)
            job.on_cancel, job.on_failure = self._on_cancel, self._on_failure
            session.jobs.start(job)

    def _on_progress(self, progress: Progress) -> None:
        if progress.stage == "Embedding" and progress.done:
            self._session.thumbnails.follow_scale()
            self.embedded_more.emit()

    def _on_done(self, _: object) -> None:
        self._session.refresh()
        self._session.thumbnails.follow_scale()
        if self._has_more:
            self._embed()
        else:
            self.finished.emit()

    def _halt(self, message: str, offers: dict[str, Callable[[], object]]) -> None:
        self._halted = True
        self._session.notices.show(_TOPIC, message, offers)
        self.finished.emit()

    def _on_cancel(self) -> None:
        self._halt("Reading is paused, so some images have no suggestion.", {"Resume": self.resume})

    def _on_failure(self, failure: Failed) -> None:
        self._halt(failure.message, {"Try again": self.resume})
        if failure.kind is EncoderUnavailableError:
            offer = partial(self._offer_offline, failure.message)
            self._session.jobs.start(Job("embed", tasks.offline_encoders, on_done=offer))

    def _offer_offline(self, message: str, names: list[str]) -> None:
        offers = {
            f"Use {name}": partial(self._switch, name) for name in [names[0], *names[1:][-1:]]
        }
        self._session.notices.show(_TOPIC, message, {**offers, "Try again": self.resume})

    def _switch(self, encoder: str) -> None:
        with self._session.editing() as project:
            method = project.method
            project.set_model(encoder, method if has_weights(method, encoder) else "auto")
