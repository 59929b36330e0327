"""Keeps the map's layouts up to date with the embeddings. Labels never change them."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.session import Session
from fewshot_studio.methods.base import Floats
from fewshot_studio.project.views.map import neighbour_points, principal_points

NEIGHBOURS, PCA = "Neighbours (t-SNE)", "Spread (PCA)"
_WORKER = "map"


class Layouts(QObject):
    """Works only while `view` is visible. PCA stands in until the neighbours' layout is ready."""

    changed = Signal()
    replaced = Signal()
    """The points are of another layout, so the last view of them means nothing."""

    def __init__(self, session: Session, intake: Intake, view: QWidget) -> None:
        super().__init__(view)
        self._session, self._intake, self._view = session, intake, view
        self.wanted = NEIGHBOURS
        self.shown = PCA
        self._points: dict[str, Floats] = {}
        self._asked_for: dict[str, np.ndarray] = {}
        self._embedding: object = None
        session.outlook_changed.connect(self.catch_up)
        intake.finished.connect(self.catch_up)

    @property
    def points(self) -> Floats:
        """(image ids, 2), with NaN where an image has no place. It may lag behind the catalog."""
        return self._points.get(self.shown, np.zeros((0, 2), np.float32))

    def choose(self, kind: str) -> None:
        self.wanted = kind
        if kind not in self._points:
            self._asked_for.pop(kind, None)
        self._show()
        self.catch_up()

    def make_afresh(self) -> None:
        self.wanted = NEIGHBOURS
        self._ask(NEIGHBOURS, afresh=True)

    def catch_up(self) -> None:
        is_busy = any(map(self._session.jobs.has, (principal_points, neighbour_points)))
        if is_busy or not self._view.isVisible():
            return
        if self._embedding != (embedding := self._session.project.embedder.spaces()):
            self._embedding = embedding
            self._points.clear()
            self._asked_for.clear()
            self._show()
        waits = self.wanted == NEIGHBOURS and self._intake.is_busy
        for kind in (self.shown, *([] if waits else [self.wanted])):
            if self._lacks_images(kind):
                self._ask(kind)
                return

    def _lacks_images(self, kind: str) -> bool:
        """While more are on their way, only a tenth more is worth the work."""
        embedded = self._session.outlook.embedded
        asked = self._asked_for.get(kind, embedded[:0])
        new = embedded.sum() - (embedded[: len(asked)] & asked).sum()
        return bool(new > (asked.sum() / 10 if self._intake.is_busy else 0))

    def _ask(self, kind: str, afresh: bool = False) -> None:
        self._asked_for[kind] = self._session.outlook.embedded
        task, arguments = (principal_points, ()) if kind == PCA else (neighbour_points, (afresh,))
        job = Job(_WORKER, task, arguments, latest_only=True)
        job.on_cancel = None if kind == PCA else partial(self.choose, PCA)
        job.on_done = partial(self._take, kind, afresh)
        self._session.jobs.start(job)
        self.changed.emit()

    def _take(self, kind: str, afresh: bool, points: Floats) -> None:
        self._points[kind] = points
        self._show()
        if afresh:
            self.replaced.emit()
        self.catch_up()

    def _show(self) -> None:
        before, self.shown = self.shown, self.wanted if self.wanted in self._points else PCA
        self.changed.emit()
        if self.shown != before:
            self.replaced.emit()
