"""Which images the Lab works on: the project's labels, the sample, or a folder."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QComboBox

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.controls import choice, offer
from fewshot_studio.gui.session import Session
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.tasks import lab as tasks
from fewshot_studio.tasks.lab import Choice, Outline

WORKER = "lab"
_ENOUGH_EXAMPLES = 10
_KINDS: dict[Any, str] = {
    "labels": "This project's labels",
    "sample": "The sample digits",
    "folder": "A folder of class folders…",
}


class Images(QObject):
    changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        catalog = session.catalog
        sizes = np.bincount(catalog.class_id[catalog.labelled])
        self.choice = Choice("labels" if (sizes >= _ENOUGH_EXAMPLES).sum() > 1 else "sample")
        self.outline: Outline | None = None
        self.problem = ""
        self._read_from: object = None

    def choose(self, choice: Choice) -> None:
        self.choice = choice = replace(choice, edition=self.choice.edition + 1)
        self.outline, self.problem, self._read_from = None, "", self._origin()
        ask = partial(self._session.jobs.ask, then=self._take, or_else=self._take)
        ask(self, WORKER, tasks.outline, choice, title="Reading images")
        self.changed.emit()

    def catch_up(self) -> None:
        """Read the images, or read them again if what they came from has changed."""
        if self._read_from != self._origin():
            self.choose(self.choice)

    def _origin(self) -> object:
        session = self._session
        if self.choice.images == "labels":
            usable = (session.catalog.labelled & session.outlook.embedded).sum()
            trained = session.project.training.weights_for(session.model[1], session.model[0])
            return session.catalog.generation, session.model[0], usable, trained
        return self.choice.images == "sample" or session.model[:1]

    def _take(self, outcome: Outline | Failed) -> None:
        if isinstance(outcome, Failed):
            self.problem = outcome.message
        else:
            self.outline = outcome
        self.changed.emit()


def images_box(images: Images) -> QComboBox:
    def draw() -> None:
        chosen = images.choice.images
        folder = {chosen: chosen.name[:24]} if isinstance(chosen, Path) else {}
        offer(box, _KINDS | folder, chosen)

    def choose() -> None:
        if (chosen := box.currentData()) == "folder":
            draw()
            title = "A folder with a folder for each class"
            dialogs.ask_folder(box, title, lambda folder: images.choose(Choice(folder)))
        elif chosen in _KINDS:
            images.choose(Choice(chosen))

    box = choice("Images", activated=choose)
    images.changed.connect(draw)
    draw()
    return box
