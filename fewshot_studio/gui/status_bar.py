"""The bottom line: running jobs, passing remarks, the model and the counts."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui.controls import follow, progress_bar, soon, timer
from fewshot_studio.gui.jobs import Job, Jobs
from fewshot_studio.gui.layouts import Wide, row, styled
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import ElidedLabel, button, label, menu_text, tooltip
from fewshot_studio.labelling import Aside, Standing
from fewshot_studio.wording import duration

_MILLISECONDS_A_REMARK = 8000


class JobRow(QWidget):
    def __init__(self, jobs: Jobs, job: Job) -> None:
        super().__init__()
        self._job = job
        self._words, self._bar = ElidedLabel(), progress_bar("Progress", 70)
        self.cancel = button("Cancel", partial(jobs.cancel, job), "link")
        self.setLayout(row(self._bar, Wide(self._words), self.cancel, gap=6))

    def draw(self) -> None:
        job, progress, words = self._job, self._job.progress, self._job.doing
        if progress and progress.total:
            words += f" {progress.done:,} of {progress.total:,}"
        if job.seconds_left:
            words += f" · {duration(job.seconds_left)} left"
        self._words.setText("Stopping…" if job.cancelling else words)
        self._words.setMaximumWidth(self._words.sizeHint().width() + 4)
        self.setMaximumWidth(self._words.maximumWidth() + self.cancel.sizeHint().width() + 84)
        self._bar.setRange(0, 1000 if progress and progress.total else 0)
        self._bar.setValue(
            1000 * progress.done // progress.total if progress and progress.total else 0
        )


class StatusBar(QWidget):
    def __init__(self, session: Session, choose_model: Callable[[], object]) -> None:
        super().__init__()
        self._session = session
        self.rows: dict[Job, JobRow] = {}
        self.remark, self.counts = ElidedLabel("muted"), label()
        self._model = button("", choose_model, "link")
        self.links = row()
        """Before the model's name, for links that other parts of the window add."""
        parts = Wide(self.remark), self.links, self._model, self.counts
        self._line = row(*parts, margin=(12, 3), gap=10)
        styled(self, self._line, "footer")
        self._fade = timer(self, _MILLISECONDS_A_REMARK, self.remark.clear)
        session.said.connect(self._say)
        session.jobs.changed.connect(soon(self, 150, self._draw_jobs))  # Brief ones never appear.
        follow(self._draw, session.changed, session.model_changed, session.outlook_changed)
        self._draw()

    def _say(self, text: str) -> None:
        self.remark.setText(text)
        self._fade.start()

    def _draw(self) -> None:
        session, catalog = self._session, self._session.catalog
        kinds = {
            "labelled": catalog.standing == Standing.LABEL.value,
            "confirmed": catalog.standing == Standing.CONFIRMED.value,
            "unverified": catalog.unverified,
            "accepted": catalog.accepted,
            "of no class": catalog.aside == Aside.NO_CLASS.value,
            "remaining": catalog.remaining,
        }
        counts = {word: np.count_nonzero(mask) for word, mask in kinds.items()}
        self.counts.setText("  ·  ".join(f"{n:,} {word}" for word, n in counts.items() if n))
        encoder, method = session.model
        runtime = str(session.by_id.recall("runtime", ""))
        name = (encoder or "own vectors").replace("\\", "/").rpartition("/")[2][:30]
        device = runtime.partition(" on ")[2].removeprefix("the ")[:4].strip()
        self._model.setText(menu_text(" · ".join(filter(None, [name, method, device]))))
        self._model.setToolTip(tooltip(f"Choose the encoder and the method\n{runtime}".strip()))

    def _draw_jobs(self) -> None:
        jobs = self._session.jobs
        shown = [job for job in jobs.running.values() if job.doing]
        for job in set(self.rows).difference(shown):
            gone = self.rows.pop(job)
            gone.hide()
            gone.deleteLater()
        for job in shown:
            if job not in self.rows:
                self.rows[job] = JobRow(jobs, job)
                self._line.insertWidget(len(self.rows) - 1, self.rows[job], 20)
            self.rows[job].draw()
