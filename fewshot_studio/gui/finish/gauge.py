"""At the bottom of the window: the terms, the bound so far and the looks left."""

from functools import partial

from PySide6.QtWidgets import QWidget

from fewshot_studio.gui.controls import follow, progress_bar
from fewshot_studio.gui.finish.model import GUIDED, Finish
from fewshot_studio.gui.layouts import Wide, keep_room, row, styled
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import ElidedLabel, button, label
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling.audit import TABLE
from fewshot_studio.labelling.audit.bounds import percent, rounded_up
from fewshot_studio.tasks.finishing import Stage
from fewshot_studio.wording import counted


class Gauge(QWidget):
    def __init__(self, workspace: Workspace, finish: Finish) -> None:
        super().__init__()
        self._workspace, self._finish = workspace, finish
        tip = "Change how right the table must be, or stop here"
        self.goal = button("", partial(workspace.run, "audit"), "link", tip)
        self.reached, self.left, self.why = ElidedLabel(), label(role="muted"), label(role="muted")
        self._bar = progress_bar("Progress towards the bound", 90)
        self.go_on = button("", self._go_on, "link")
        parts = self.goal, Wide(self.reached), self.why, self._bar, self.left, self.go_on
        styled(self, row(*parts, margin=(10, 1), gap=10), "footer")
        keep_room(self.goal)
        self.left.setToolTip("One error, or a rare class, can add dozens of looks.")
        arrangement = workspace.arrangement
        follow(self._draw, finish.changed, arrangement.view_changed, arrangement.restarted)
        workspace.pages.turned.connect(lambda: self.setHidden(workspace.is_wide))
        self._draw()

    def _go_on(self) -> None:
        if self._finish.stage and self._finish.stage.outcome.has_slipped:
            self._finish.begin()
        else:
            self._workspace.run(GUIDED)

    def _draw(self) -> None:
        finish, stage = self._finish, self._finish.stage
        rate, confidence = percent(finish.terms.max_error), percent(finish.terms.confidence)
        limits = finish.terms.missed.values()
        missed = f" and {max(limits):,} missed" if limits else ""
        self.goal.setText(f"Goal: at most {rate} wrong{missed}, with {confidence} confidence")
        self.goal.setVisible(finish.is_known)
        self.reached.setText(_reached(stage, finish.session) if stage else "")
        left = stage.looks_left if stage else None
        self._bar.setVisible(bool(left))
        self.left.setText(f"Roughly {counted(_rounded(left), 'look')} left" if left else "")
        self.why.setText(finish.setback if left else "")
        if stage and left:
            self._bar.setValue(100 * stage.looked // (stage.looked + left))
        has_slipped = bool(stage and stage.outcome.has_slipped)
        words = "Show the result" if finish.has_ended() else "Guide me there"
        self.go_on.setText("Top it up" if has_slipped else words)
        self.go_on.setVisible(finish.is_known and not finish.is_guiding())


def _reached(stage: Stage, session: Session) -> str:
    outcome = stage.outcome
    if outcome.is_open and stage.looks_left != 0 and (outcome.share > 0.5 or not outcome.checks):
        if outcome.checks or session.page.question.blind:
            return "No bound yet: it takes more blind checks"
        return "No bound yet: blind checks come later"
    share = percent(rounded_up(outcome.share))
    ended = "Stopped" if outcome.is_short else "Reached"
    ended = "Since the changes" if outcome.has_slipped else ended
    when = "Proved for the guesses being checked" if outcome.is_open else ended
    words = f"{when}: at most {share} wrong" + " of those to accept" * (outcome.terms.of != TABLE)
    if missed := stage.misses(session.catalog.classes):
        words += f"; {missed}"
    return words + f" ({stage.kept} in doubt still to be asked)" * bool(stage.kept)


def _rounded(looks: int) -> int:
    """A forecast deserves no more digits."""
    return looks if looks < 100 else round(looks, -1 if looks < 1000 else -2)
