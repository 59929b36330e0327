"""Choosing the units, and the offer to decide bursts at once."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QDoubleSpinBox, QRadioButton

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.controls import choice, control, follow
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.layouts import STRETCH, row
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling.units import USUAL_GAP, Rule
from fewshot_studio.project.collection import UnitsReport
from fewshot_studio.project.collection.browsing import COUNT, PARTS_OF_TIME
from fewshot_studio.tasks import collection as tasks

_OFFER, _CLOCKS = "bursts", "clocks"
_QUESTION = "Which images are decided together? A unit is one tile, and takes one key."
_DECLINED, _WARNED = "bursts declined", "clock warnings shown"


def apply(session: Session, rule: Rule) -> None:
    with session.editing():
        session.by_id.set_units(rule)


class UnitsDialog(dialogs.Form):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Units", "OK", lambda: apply(session, self._rule), 480)
        self._session = session = workspace.session
        self._rule = rule = session.by_id.units_rule()
        self.alone = QRadioButton("Each image on its own")
        self.bursts = QRadioButton("Bursts, with frames at most")
        self.shared = QRadioButton("Images with the same")
        (self.bursts if rule.gap is not None else self.shared if rule else self.alone).click()
        self.gap = control(QDoubleSpinBox, "Gap", maximum=86_400, decimals=0, suffix=" s")
        self.gap.setValue(USUAL_GAP if rule.gap is None else rule.gap)
        self.field, self.outcome = choice("Field", minimumWidth=140), label(wrap=True)
        self.lay_out(
            label(_QUESTION, wrap=True),
            self.alone, row(self.bursts, self.gap, label("apart"), STRETCH),
            row(self.shared, self.field, STRETCH), 4, self.outcome,
        )  # fmt: skip
        self.gap.valueChanged.connect(self.bursts.click)
        self.field.activated.connect(self.shared.click)
        follow(self._choose, self.alone.clicked, self.bursts.clicked, self.shared.clicked)
        self.shared.setEnabled(False)
        session.jobs.ask(self, LIVE, tasks.field_values, then=self._list_fields)
        self._preview()

    def _list_fields(self, values: dict[str, list[str]]) -> None:
        names = [name for name in values if name not in (*PARTS_OF_TIME, COUNT, "taken")]
        given = self._session.by_id.given_fields()
        self.field.addItems(sorted(names, key=lambda name: name not in given))
        self.field.setCurrentIndex(max(self.field.findText(self._rule.by or ""), 0))
        self.shared.setEnabled(bool(names))

    def _choose(self) -> None:
        gap = self.gap.value() if self.bursts.isChecked() else None
        self._rule = Rule(
            gap, self.field.currentText() or None if self.shared.isChecked() else None
        )
        self._preview()

    def _preview(self) -> None:
        self._session.jobs.ask(self, LIVE, tasks.try_units, self._rule, then=self._show)

    def _show(self, report: UnitsReport) -> None:
        self.outcome.setText(report.summary())
        self.problem.setText("\n".join(report.warnings))


class BurstWatcher(QObject):
    """Offers bursts until that is taken or dismissed, and tells each doubt about clocks once."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._session = workspace, workspace.session
        self._by_id = workspace.session.by_id
        self._is_offering = False
        self._checked: object = None
        workspace.intake.files_read.connect(self._check)
        self._session.changed.connect(self._on_change)
        workspace.intake.finished.connect(self._on_change)  # The rule may have been set meanwhile.
        self._session.notices.changed.connect(self._on_notices)

    def _on_change(self) -> None:
        if self._by_id.units_rule():
            self._session.notices.hide(_OFFER)
            if not self._workspace.intake.is_busy:
                self._check()

    def _check(self) -> None:
        state = self._by_id.units_rule(), self._session.catalog.file_changes
        if state == self._checked:
            return
        self._checked = state
        if state[0]:
            self._session.jobs.start(Job("files", tasks.clock_warnings, on_done=self._warn))
        elif not self._by_id.recall(_DECLINED):
            self._session.jobs.start(Job("files", tasks.proposed_bursts, on_done=self._offer))

    def _offer(self, proposal: tuple[float, UnitsReport] | None) -> None:
        if proposal and not self._by_id.units_rule():
            gap, report = proposal
            offers = {"Decide each burst at once": partial(apply, self._session, Rule(gap))}
            text = (
                f"These photos hold {report.several:,} bursts, with frames at most {gap:g} s apart."
            )
            self._session.notices.show(_OFFER, text, offers, is_news=True)
            self._is_offering = True

    def _warn(self, warnings: tuple[str, ...]) -> None:
        if [*warnings] != self._by_id.recall(_WARNED, []):
            self._by_id.remember({_WARNED: warnings})
            if warnings:
                offers = {"Units…": partial(self._workspace.run, "units")}
                self._session.notices.show(_CLOCKS, "\n".join(warnings), offers)
            else:
                self._session.notices.hide(_CLOCKS)

    def _on_notices(self) -> None:
        if self._is_offering and _OFFER not in self._session.notices.shown:
            self._is_offering = False
            self._by_id.remember({_DECLINED: True})


def install(workspace: Workspace) -> None:
    BurstWatcher(workspace)
    workspace.section("Edit", 4)("units", "Units…", dialogs.opener(UnitsDialog, workspace))
