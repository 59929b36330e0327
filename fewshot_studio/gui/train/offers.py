"""Says when the suggestions are poor, and offers fine-tuning once there are labels to test it."""

from functools import partial

from PySide6.QtCore import QObject

from fewshot_studio.gui.controls import follow
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.train.model import WORKER, RunsModel
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.project.training.models import Offer
from fewshot_studio.tasks import train as tasks
from fewshot_studio.wording import duration

TOPIC = "poor"
_POOR = "Suggestions are poor: the encoder often mixes these classes up."
_GROWTH_AFTER_LOOKING, _GROWTH_AFTER_OFFERING = 1.1, 2


class Offers(QObject):
    """It warns once for each encoder. An offer that is ignored returns when the labels double."""

    def __init__(self, workspace: Workspace, model: RunsModel) -> None:
        super().__init__(workspace)
        self._session, self._intake, self._model = workspace.session, workspace.intake, model
        self._other_encoder = {"Stronger encoder…": partial(workspace.run, "model.choose")}
        self._warned_of: object = None
        self._labels_wanted = 0.0
        self._held: Offer | None = None
        follow(self._look, self._session.outlook_changed, self._intake.finished, model.changed)
        workspace.arrangement.restarted.connect(self._look)

    @property
    def _is_due(self) -> bool:
        # Half-embedded images and unreviewed labels say little about the encoder.
        is_early = self._intake.is_busy or self._session.catalog.unverified.any()
        return self._session.outlook.poor and not is_early and not self._model.jobs

    @property
    def _is_mid_page(self) -> bool:
        """A notice that came or went would move its tiles."""
        page = self._session.page
        return not page.question.is_list and len(page.answered()) > 0

    def _look(self) -> None:
        session = self._session
        if self._is_mid_page and not self._model.jobs:
            return
        if self._held:
            self._offer(self._held)
        if not session.outlook.poor or self._model.jobs:
            session.notices.hide(TOPIC)
        if not self._is_due:
            return
        if self._warned_of != session.model:
            self._warned_of, self._labels_wanted = session.model, 0
            text = f"{_POOR} More labels help slowly, and a stronger encoder may help more."
            session.notices.show(TOPIC, text, self._other_encoder if session.model[0] else {})
        if (labels := int(session.catalog.labelled.sum())) > self._labels_wanted:
            self._labels_wanted = _GROWTH_AFTER_LOOKING * labels
            if session.project.training.can_challenge():
                job = Job(WORKER, tasks.offer, on_done=self._offer, latest_only=True)
                job.on_failure = lambda _: None  # Nobody asked for it.
                session.jobs.start(job)

    def _offer(self, offer: Offer | None) -> None:
        session = self._session
        self._held = offer if self._is_mid_page else None
        if not offer or self._held:
            return
        self._labels_wanted = 0  # One that came at a bad time is sought again.
        if self._is_due:
            self._labels_wanted = _GROWTH_AFTER_OFFERING * int(session.catalog.labelled.sum())
            session.notices.show(
                TOPIC,
                f"{_POOR} Fine-tuning takes about {duration(offer.seconds)} while you carry on, "
                f"and is used only if it does better on {offer.held} labels that it never saw.",
                {"Fine-tune": self._model.challenge, **self._other_encoder},
            )
