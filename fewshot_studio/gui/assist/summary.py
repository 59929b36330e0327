"""Short words on the suggestions: below the classes, and in the inspector."""

from functools import partial

from PySide6.QtWidgets import QWidget

from fewshot_studio.engine.groups import SMALLEST_GROUP
from fewshot_studio.engine.review import Estimate
from fewshot_studio.gui.assist import tasks
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.painting import percent
from fewshot_studio.gui.widgets import button, column, styled, tooltip
from fewshot_studio.gui.workspace import Workspace

POOR = (
    "Suggestions are poor: the encoder can barely tell these classes apart. More labels help "
    "slowly. A stronger encoder or fine-tuning may help more."
)
REMEDIES = {"Stronger encoder…": "model.choose", "Fine-tune…": "train.fine_tune"}
"""Each button's text, and its command."""


def interval(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


class Summary(QWidget):
    """How good the suggestions are, and the step that is most worth taking."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self._warned_of: object = None
        self.accuracy = button("", partial(workspace.run, "show.progress"), "link")
        self.novel = button("", partial(workspace.run, "ask.new_classes"), "link")
        self.groups = button(
            "Name groups of look-alikes", partial(workspace.run, "ask.look_alikes")
        )
        parts = column(self.accuracy, self.novel, self.groups, margin=8, gap=3)
        styled(self, parts, "footer")
        self._session.outlook_changed.connect(self._ask)
        self._draw(None)

    def _ask(self) -> None:
        job = Job(LIVE, tasks.estimate, on_done=self._draw, latest_only=True)
        job.on_failure = lambda _: self._draw(None)  # The grid reports the same failure.
        self._session.jobs.start(job)

    def _draw(self, estimate: Estimate | None) -> None:
        session = self._session
        remaining = session.catalog.remaining
        novel = int((session.outlook.is_novel(slice(None)) & remaining).sum())
        left = int((remaining & session.outlook.embedded).sum())
        is_exploring = estimate is None or novel > 0.1 * left
        if estimate:
            self.accuracy.setText(f"About {percent(estimate.accuracy)} suggested right")
            self.accuracy.setToolTip(tooltip(f"An estimate; likely {interval(estimate)}."))
        self.novel.setText(f"{novel:,} unlike any class")
        shown = {
            self.accuracy: estimate is not None,
            self.novel: novel >= SMALLEST_GROUP,
            self.groups: is_exploring and left >= 10 * SMALLEST_GROUP,
        }
        for part, is_shown in shown.items():
            part.setVisible(is_shown)
        self.setHidden(not any(shown.values()))
        # Half-embedded images and unreviewed labels say little about the encoder.
        is_early = self._workspace.intake.is_busy or session.catalog.unverified.any()
        if is_early or not (estimate and estimate.poor):
            session.notices.hide("poor")
        elif self._warned_of != session.model:
            self._warned_of = session.model
            offers = {text: partial(self._workspace.run, run) for text, run in REMEDIES.items()}
            session.notices.show("poor", POOR, offers if session.model[0] else {})
