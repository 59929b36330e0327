"""The Audit tab: the terms, then blind checks, then what was accepted."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QGridLayout, QStackedWidget

from fewshot_studio.engine.audit import fewest_checks, most_checks
from fewshot_studio.gui.assist import tasks
from fewshot_studio.gui.assist.audit_checks import Checks
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.painting import percent
from fewshot_studio.gui.widgets import STRETCH, box, button, column, label, row
from fewshot_studio.gui.workspace import SORT, Workspace
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.project import audit
from fewshot_studio.project.insight.browse import View
from fewshot_studio.wording import counted

_HOW = (
    "The studio freezes its suggestions and shows you random images without its guess. You give "
    "each one's class. It accepts as many of the rest as your answers allow, which may be none."
)
_LIMITS = (
    "The promise is about the accepted images as a whole: not about any one image or class, nor "
    "about the images left over. It takes your answers as the truth. Each audit runs its own risk, "
    "so repeating one until it passes weakens the promise."
)


class AuditPage(QStackedWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self._is_busy = False
        self.max_error = self._share("Highest error rate", 0.1, 50, 5)
        self.confidence = self._share("Confidence", 50, 99.9, 95)
        self.unverified = QCheckBox()
        self.unverified.setChecked(True)
        self.unverified.setAccessibleName("Audit the unverified labels too")
        self.unverified.toggled.connect(self._draw_terms)
        form = QGridLayout()
        form.setColumnStretch(2, 1)
        for place, field in enumerate((self.max_error, self.confidence)):
            form.addWidget(label(field.accessibleName()), place, 0)
            form.addWidget(field, place, 1)
            field.valueChanged.connect(self._draw_terms)
        form.addWidget(self.unverified, 2, 0, 1, 3)
        self.outcome, self._tally = label(role="heading", wrap=True), label(role="muted", wrap=True)
        self._show_accepted = button("Show the accepted", partial(self._show, "Accepted"))
        self._rest = button("Show what is left", partial(self._show, View().state))
        offers = row(self._show_accepted, self._rest, STRETCH)
        self._result = box(column(self.outcome, self._tally, offers, margin=20), "card")
        self.forecast, self.problem = label(wrap=True), label(role="error", wrap=True)
        self.start = button("Start the audit", self._start, "primary")
        self.start.setAutoDefault(True)
        terms = column(
            label("Audit and accept", "title"), label(_HOW, wrap=True), form, self.forecast,
            label(_LIMITS, "muted", wrap=True), row(self.start, self.problem, STRETCH),
            margin=20, gap=12,
        )  # fmt: skip
        cards = box(column(self._result, box(terms, "card"), gap=12))
        cards.setFixedWidth(660)
        self._terms = box(column(STRETCH, row(STRETCH, cards, STRETCH), STRETCH, margin=10))
        self.checks = Checks(self._session)
        self.checks.ended.connect(self._finish)
        self.addWidget(self._terms)
        self.addWidget(self.checks)
        self._session.changed.connect(self._draw)
        self._session.outlook_changed.connect(self._draw_terms)

    def showEvent(self, event: QShowEvent) -> None:
        self._draw()

    def _share(self, name: str, least: float, most: float, value: float) -> QDoubleSpinBox:
        field = QDoubleSpinBox(suffix="%", decimals=1, minimum=least, maximum=most, value=value)
        field.setAccessibleName(name)
        field.setFixedWidth(100)
        field.lineEdit().returnPressed.connect(self._start)
        return field

    def _chosen(self) -> tuple[float, float]:
        return round(self.max_error.value() / 100, 4), round(self.confidence.value() / 100, 4)

    def _start(self) -> None:
        if self.start.isEnabled():
            terms = *self._chosen(), self.unverified.isChecked()
            self._run("Freezing the suggestions", tasks.start_audit, *terms)

    def _finish(self) -> None:
        self._run("Accepting", tasks.finish_audit)

    def _run(self, title: str, task: Callable[..., Any], *arguments: float) -> None:
        self._is_busy = True
        self.problem.clear()
        self.setEnabled(False)
        job = Job(LIVE, task, arguments, title, on_done=self._on_end, on_failure=self._on_end)
        job.on_cancel = self._on_end
        self._session.jobs.start(job)

    def _on_end(self, failure: Failed | None = None) -> None:
        self._session.refresh()
        self._is_busy = False
        self.setEnabled(True)
        if failure:
            self.problem.setText(failure.message)
            self.setCurrentWidget(self._terms)
        else:
            self._draw()

    def _draw(self) -> None:
        if self._is_busy or not self.isVisible():
            return
        store, shown = self._session.project.store, self.checks.audit
        if (number := audit.open_audit_id(store)) is None:
            self.setCurrentWidget(self._terms)
            self._draw_result()
            self._draw_terms()
            # A number field would keep Ctrl+Z and Ctrl+E to itself.
            self.setFocusProxy(self.start if self.start.isEnabled() else self._terms)
        else:
            self.setCurrentWidget(self.checks)
            self.setFocusProxy(self.checks)
            current = shown if shown and shown.id == number else audit.Audit(store, number)
            if not self.checks.show_audit(current):
                self._finish()
        self.setFocus()

    def _draw_result(self) -> None:
        last = audit.last_outcome(self._session.project.store)
        self._result.setVisible(last is not None)
        if last:
            self.outcome.setText(last.promise)
            self._tally.setText(
                f"The last audit: {counted(last.errors, 'suggestion')} wrong in "
                f"{counted(last.checks, 'check')}. Your answers became labels. "
                "The whole audit is one undo step."
            )
            self._show_accepted.setVisible(last.accepted > 0)
            self._rest.setVisible(bool(self._session.catalog.remaining.any()))

    def _draw_terms(self) -> None:
        if not self._terms.isVisible():
            return
        session, (max_error, confidence) = self._session, self._chosen()
        chances = session.outlook.confidence[
            session.catalog.remaining & (session.outlook.best >= 0)
        ]
        claims = int(np.count_nonzero(session.catalog.unverified))
        self.unverified.setText(f"Audit the {counted(claims, 'unverified label')} too")
        self.unverified.setVisible(claims > 0)
        count = len(chances) + claims * self.unverified.isChecked()
        fewest = fewest_checks(count, max_error, confidence)
        self.start.setEnabled(fewest is not None)
        if not count and not session.catalog.remaining.any():
            words = "Nothing is left to sort. File > Export writes the result."
        elif not count:
            words = "There are no suggestions yet. Label a few images of each class first."
        elif fewest is None:
            words = (
                f"{counted(count, 'image')} left: too few for an audit to save any work. "
                "Confirm them in Sort, a page at a time, or allow a higher error rate."
            )
        else:
            most = min(most_checks(max_error, confidence), count)
            words = f"{count:,} images take {fewest:,} to {most:,} checks."
            if len(chances):
                words += f" About {percent(chances.mean())} of the suggestions look right."
            if (1 - chances).sum() > max_error * count:
                words += (
                    " That may be too few to accept anything: label more in Sort first, or allow "
                    "a higher error rate."
                )
        self.forecast.setText(words)

    def _show(self, state: str) -> None:
        self._workspace.show_tab(SORT)
        self._workspace.arrangement.show(View(state))
