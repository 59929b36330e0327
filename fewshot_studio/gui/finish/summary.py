"""Short words on the suggestions: below the classes."""

from functools import partial

from PySide6.QtWidgets import QWidget

from fewshot_studio.engine.look_alikes import FEWEST_ALIKE
from fewshot_studio.engine.review import Estimate
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.layouts import column, styled
from fewshot_studio.gui.widgets import button, label, tooltip
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.tasks import finishing
from fewshot_studio.wording import percent

_VAGUE = 0.2
"""An interval wider than this is shown in place of the estimate."""


class Summary(QWidget):
    """How good the table looks, and how many images are unlike every class."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._intake = workspace.intake
        self._session = workspace.session
        self.accuracy = button("", partial(workspace.run, "show.confusion"), "link")
        self.novel = button("", partial(workspace.run, "ask.new_classes"), "link")
        self.more = label(role="muted", wrap=True)
        self.more.setIndent(7)  # As the links are.
        parts = column(self.novel, self.more, self.accuracy, margin=8, gap=3)  # The last stays put.
        styled(self, parts, "footer")
        self._session.outlook_changed.connect(self._ask)
        self._draw(None)

    def _ask(self) -> None:
        job = Job(LIVE, finishing.estimate, on_done=self._draw, latest_only=True)
        job.on_failure = lambda _: self._draw(None)  # The grid reports the same failure.
        self._session.jobs.start(job)

    def _draw(self, estimate: Estimate | None) -> None:
        session = self._session
        remaining = session.catalog.remaining
        novel = int((session.outlook.is_novel(slice(None)) & remaining).sum())
        if estimate and not estimate.measured:
            self.accuracy.setText("Too few labels to judge")
            self.accuracy.setToolTip(tooltip("Give each class about three examples."))
        elif estimate:
            # The images that are left are the hardest, so their share alone would mislead.
            share = remaining.sum() / session.catalog.present.sum()
            ends = estimate.low, estimate.accuracy, estimate.high
            low, likely, high = (percent(1 - (1 - each) * share) for each in ends)
            is_vague = (estimate.high - estimate.low) * share > _VAGUE
            said = f"{low} to {high}" if is_vague else f"table is {likely}"
            self.accuracy.setText(f"Unproved: {said} right")
            words = (
                f"About {likely} of all images have the right class (likely {low} to {high}), "
                "if your examples are typical. Only blind checks can prove it."
            )
            self.accuracy.setToolTip(tooltip(words))
            odds = "very likely" if estimate.more_classes > 0.9 else "likely"
            self.more.setText(f"More classes are {odds} still to be found.")
        self.novel.setText(f"{novel:,} unlike any class")
        shown = {
            self.accuracy: estimate is not None,
            self.more: bool(estimate and estimate.measured and estimate.more_classes > 0.5),
            self.novel: novel >= FEWEST_ALIKE,
        }
        for part, is_shown in shown.items():
            part.setVisible(is_shown)
        # The images that have been read so far say little about the whole table.
        self.setHidden(self._intake.is_busy or not any(shown.values()))
