"""Offers fine-tuning when the suggestions are poor and there are labels enough to test it."""

from PySide6.QtCore import QObject

from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.train.model import WORKER, RunsModel
from fewshot_studio.project.training.models import Offer
from fewshot_studio.tasks import train as tasks
from fewshot_studio.wording import duration

TOPIC = "fine-tuning"
_GROWTH_AFTER_LOOKING, _GROWTH_AFTER_OFFERING = 1.1, 2


class Offers(QObject):
    """An offer that is ignored comes back only once the labels have doubled."""

    def __init__(self, session: Session, intake: Intake, model: RunsModel) -> None:
        super().__init__(session)
        self._session, self._intake, self._model = session, intake, model
        self._labels_wanted = 0.0
        session.outlook_changed.connect(self._look)
        session.model_changed.connect(self._withdraw)
        model.changed.connect(lambda: self._withdraw() if model.jobs else None)

    def _look(self) -> None:
        session = self._session
        if not getattr(session.outlook, "poor", False) or self._intake.is_busy or self._model.jobs:
            return
        if (labels := int(session.catalog.labelled.sum())) <= self._labels_wanted:
            return
        self._labels_wanted = _GROWTH_AFTER_LOOKING * labels
        if session.project.training.can_challenge():
            job = Job(WORKER, tasks.offer, on_done=self._show, latest_only=True)
            job.on_failure = lambda _: None  # Nobody asked for it.
            session.jobs.start(job)

    def _show(self, offer: Offer | None) -> None:
        session = self._session
        if offer and not self._model.jobs:
            self._labels_wanted = _GROWTH_AFTER_OFFERING * int(session.catalog.labelled.sum())
            session.notices.show(
                TOPIC,
                f"Suggestions are often wrong here. Fine-tuning on your labels may help, and takes "
                f"about {duration(offer.seconds)} while you carry on. The studio switches only if "
                f"it does better on {offer.held} labels that it did not train on.",
                {"Fine-tune": self._model.challenge},
            )

    def _withdraw(self) -> None:
        self._session.notices.hide(TOPIC)
