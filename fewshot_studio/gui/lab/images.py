"""Which images the Lab works on: the project's labels, the sample, or a folder."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QComboBox

from fewshot_studio.gui import dialogs
from fewshot_studio.gui.jobs import Job
from fewshot_studio.gui.session import Session
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.tasks import lab as tasks
from fewshot_studio.tasks.lab import Choice, Outline

WORKER = "lab"
_ENOUGH_EXAMPLES = 10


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
        job = Job(WORKER, tasks.outline, (choice,), "Reading images", latest_only=True)
        job.on_done = job.on_failure = partial(self._take, choice)
        job.on_cancel = partial(self._take, choice, Failed("Reading the images was cancelled."))
        self._session.jobs.start(job)
        self.changed.emit()

    def catch_up(self) -> None:
        """Read the images, or read them again if what they came from has changed."""
        if self._read_from != self._origin():
            self.choose(self.choice)

    def _origin(self) -> object:
        session = self._session
        if self.choice.images == "labels":
            usable = (session.catalog.labelled & session.outlook.embedded).sum()
            return session.catalog.generation, session.model[0], usable
        return self.choice.images == "sample" or session.model[:1]

    def _take(self, choice: Choice, outcome: Outline | Failed) -> None:
        if choice == self.choice:
            if isinstance(outcome, Failed):
                self.problem = outcome.message
            else:
                self.outline = outcome
            self.changed.emit()


class ImagesBox(QComboBox):
    def __init__(self, images: Images) -> None:
        super().__init__()
        self._images = images
        self.setAccessibleName("Images")
        self.addItems(["This project's labels", "The sample digits", "A folder of class folders…"])
        self.activated.connect(self._choose)
        images.changed.connect(self._draw)
        self._draw()

    def ask_for_folder(self) -> None:
        title = "A folder with a folder for each class"
        dialogs.ask_folder(self, title, lambda folder: self._images.choose(Choice(folder)))

    def _choose(self, place: int) -> None:
        if place == 2:
            self._draw()
            self.ask_for_folder()
        elif place < 2:
            self._images.choose(Choice("sample" if place else "labels"))

    def _draw(self) -> None:
        chosen = self._images.choice.images
        self.removeItem(3)
        if isinstance(chosen, Path):
            self.addItem(chosen.name[:24])
        self.setCurrentIndex(3 if isinstance(chosen, Path) else int(chosen == "sample"))
