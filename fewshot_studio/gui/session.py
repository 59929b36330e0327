"""One open project as the window sees it: its state now, and signals when that changes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from fewshot_studio.errors import ProjectError
from fewshot_studio.gui.controls import timer
from fewshot_studio.gui.desktop import open_with_desktop
from fewshot_studio.gui.jobs import Job, Jobs
from fewshot_studio.gui.notices import Notices
from fewshot_studio.gui.selection import Selection
from fewshot_studio.gui.thumbnails import Thumbnails
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.labelling import Aside, Class, Ints
from fewshot_studio.labelling.page import Page
from fewshot_studio.labelling.questions import Question
from fewshot_studio.labelling.units import Units
from fewshot_studio.project import Project
from fewshot_studio.project.by_id import ById
from fewshot_studio.project.insight.suggestions import Outlook
from fewshot_studio.tasks import library as tasks
from fewshot_studio.tasks.asking import Snapshot
from fewshot_studio.tasks.exchange import import_labels

_MILLISECONDS_A_POLL = 500
_MILLISECONDS_A_FRAME = 600
_MILLISECONDS_A_BACKUP = 600_000


class Session(QObject):
    """Quick edits run here, inside `editing`. Everything slow goes to `jobs`."""

    changed = Signal()
    """Images, classes, labels, tags or fields changed, here or in another process."""
    model_changed = Signal()
    """The encoder or the method changed."""
    outlook_changed = Signal()
    wants_training = Signal(str)
    """The user chose this method, which has no weights for the encoder, and wants to train it."""
    example_chosen = Signal(int)
    """An image that was shown as evidence has been clicked."""
    flipped = Signal()
    """Each unit shows its next frame."""
    said = Signal(str)
    """A passing remark for the status bar."""

    def __init__(self, project: Project, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project, self.by_id = project, ById(project)
        self._version, self.catalog, self._facts, self.model = self.by_id.now()
        self.tags = self.by_id.tags
        self.outlook = Outlook.blank(self.catalog.size)
        """Always as long as the catalog's arrays, and a moment behind them."""
        self.is_partly_fresh = False
        """Whether only the suggestions on and near the screen have caught up so far."""
        self.units: Units | None = None
        self.page = Page(self, Question(is_list=True))
        """The question on screen."""
        self._flips = 0
        self._marks: dict[object, list[list[str]]] = {}
        self.jobs = Jobs(project, self)
        self.notices = Notices(self)
        self.selection = Selection(self)
        self.thumbnails = Thumbnails(self.by_id, self.catalog, self)
        self._backed_up = self._version
        self.jobs.failed.connect(self.offer_retry)
        timer(self, _MILLISECONDS_A_POLL, self._poll, once=False).start()
        timer(self, _MILLISECONDS_A_FRAME, self._flip, once=False).start()
        timer(self, _MILLISECONDS_A_BACKUP, self._back_up, once=False).start()

    @property
    def refusal(self) -> str:
        """Why nothing can be edited now. Waiting for an import's write would freeze the window."""
        is_importing = any(job.task is import_labels for job in self.jobs.running.values())
        return "Not saved, as labels are being imported. Try again after that." * is_importing

    @contextmanager
    def editing(self, first: Callable[[], object] = lambda: None) -> Iterator[Project]:
        """The window shows the edit once it is on disk, and calls `first` before all the rest."""
        if self.refusal:
            raise ProjectError(self.refusal)
        yield self.project
        self.refresh(first)

    def refresh(self, first: Callable[[], object] = lambda: None) -> None:
        """Catch up with the project file."""
        if self.by_id.version() == self._version:
            return
        self._version, catalog, facts, model = self.by_id.now()
        if (catalog.generation, facts) != (self.catalog.generation, self._facts):
            self._facts, self._marks = facts, {}
            if catalog.file_changes != self.catalog.file_changes:
                self.thumbnails.files_changed(catalog)
            self.catalog, self.outlook = catalog, self.outlook.sized(catalog.size)
            first()
            if (catalog.aside[self.selection.ids] == Aside.REMOVED.value).any():
                self.selection.set(self.selection.ids[catalog.present[self.selection.ids]])
            self.changed.emit()
        if model != self.model:
            self.model = model
            self.model_changed.emit()

    def take(self, snapshot: Snapshot) -> bool:
        """Take the worker's suggestions and units. Says whether known images have other units."""
        self.refresh()
        self.is_partly_fresh = snapshot.covers is not None
        if snapshot.covers is not None:
            self.outlook = replace(self.outlook, measured=snapshot.outlook.measured)
            self.outlook.put(snapshot.covers, snapshot.outlook)
            return False
        old, new = self.units, snapshot.units
        self.outlook, self.units = snapshot.outlook.sized(self.catalog.size), snapshot.units
        self.outlook_changed.emit()
        if old and new:
            return not np.array_equal(old.leader, new.leader[: len(old.leader)])
        return old is not new

    def frame_of(self, tile: int) -> tuple[int, int, int]:
        """The image that a tile shows at this moment, its place in the unit, and their number."""
        frames = self.page.frames(tile)
        place = self._flips % len(frames)
        return int(frames[place]), place, len(frames)

    def name_of(self, image: int) -> str:
        """Its file's name, which a blind check does not show as it may hold the class."""
        is_hidden = self.page.question.blind and not self.catalog.missing[image]
        source = self.thumbnails.file(image).source
        name = f"{source.path.stem} (crop)" if source.crop else source.path.name
        return "" if is_hidden else name

    def marks(self, tiles: Ints, shown: Ints) -> list[list[str]]:
        """`Page.marks`, kept until the project changes."""
        if not self._facts or self.page.question.blind:  # They could give a blind check away.
            return [[]] * len(tiles)
        if (key := (self.page, self.units, tiles.tobytes(), shown.tobytes())) not in self._marks:
            self._marks = {key: self.by_id.marks(self.page, tiles, shown)}
        return self._marks[key]

    def selected_images(self) -> Ints:
        """The selection, with every frame of its units."""
        return self.page.images(self.selection.meant)

    def class_of(self, image: int) -> Class | None:
        """The image's label, accepted class or suggestion."""
        return self.catalog.classes.get(int(self.shown_classes(np.array([image]))[0]))

    def shown_classes(self, ids: Ints) -> Ints:
        """Each image's label, accepted class or suggestion, as a class id or -1."""
        return self.catalog.shown_classes(self.outlook.best, ids)

    def offer_retry(self, job: Job, failure: Failed) -> None:
        retry = partial(self.jobs.start, job)
        self.notices.show(job.worker, failure.message, {"Try again": retry})

    def open_outside(self, path: Path) -> None:
        """A file or a folder, in another program. Some desktops fail at that without a word."""
        if open_with_desktop(path):
            self.said.emit(f"If nothing opens, look for {path}")
        else:
            self.notices.show("open", f"This computer has no program to open {path}", fades=True)

    def offer_report(self, path: Path) -> None:
        offers = {"Open it": partial(self.open_outside, path)}
        self.notices.show("report", f"Wrote {path}", offers, is_news=True, fades=True)

    def close(self) -> None:
        self.jobs.close()
        self.thumbnails.close()
        for clock in self.findChildren(QTimer):
            clock.stop()
        self.project.close()

    def _flip(self) -> None:
        if self.units:
            self._flips += 1
            self.flipped.emit()

    def _poll(self) -> None:
        try:
            if not self.by_id.is_busy():
                self.refresh()
        except ProjectError as error:
            self.notices.show("project", str(error))

    def _back_up(self) -> None:
        if self._version != self._backed_up:
            self._backed_up = self._version
            self.jobs.start(Job("files", tasks.back_up, latest_only=True))
