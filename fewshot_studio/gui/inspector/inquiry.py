"""Keeps a part of the inspector supplied with the worker's answer about the current image."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject

from fewshot_studio.gui.controls import follow, timer
from fewshot_studio.gui.jobs import LIVE
from fewshot_studio.gui.session import Session


class Inquiry(QObject):
    """`show` gets None as soon as the image, the labels or the model change, and in a blind check.

    It asks after a `pause`, in milliseconds.
    """

    def __init__(
        self, session: Session, task: Callable[..., Any], show: Callable[[Any], object], pause: int
    ) -> None:
        super().__init__(session)
        self._session, self._task, self._show = session, task, show
        self._state: object = None
        self._pause = timer(self, pause, self._ask)
        follow(self._ask_soon, session.selection.changed, session.changed)
        follow(self._ask_soon, session.model_changed, session.outlook_changed)

    def _image(self) -> int | None:
        session, image = self._session, self._session.selection.current
        is_told = image and session.outlook.embedded[image] and not session.page.question.blind
        return image if is_told else None

    def _ask_soon(self) -> None:
        session = self._session
        if (state := (self._image(), session.catalog.generation, session.model)) != self._state:
            self._state = state
            session.jobs.forget(self)
            self._show(None)
        self._pause.start()

    def _ask(self) -> None:
        if image := self._image():
            # The grid reports the same failure.
            self._session.jobs.ask(
                self, LIVE, self._task, image, then=self._show, or_else=lambda _: self._show(None)
            )
