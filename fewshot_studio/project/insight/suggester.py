"""Keeps an `Assistant` in step with the project, and answers by image id."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.assistant import ACCEPTED, NO_CLASS, SKIPPED, UNLABELLED, Assistant
from fewshot_studio.engine.groups import look_alikes, near_duplicates
from fewshot_studio.methods import create_method
from fewshot_studio.methods.base import Method
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project.insight.suggestions import Evidence, Outlook
from fewshot_studio.project.insight.text_search import Words
from fewshot_studio.store import Aside
from fewshot_studio.store.database import Ids, Ints

if TYPE_CHECKING:
    from fewshot_studio.project import Project

_CODES = {Aside.SKIPPED: SKIPPED, Aside.NO_CLASS: NO_CLASS}


class Suggester:
    """Each call first catches up with the project file."""

    def __init__(self, project: "Project") -> None:
        self._project = project
        self._assistant: Assistant | None = None
        self._words: Words
        self._stacks: list[Ints] | None = None
        self._version: object = None
        self._spaces: object = None
        self._method: object = None
        self._contents: Ints = np.zeros(0, np.int64)
        self.ids: Ints = np.zeros(0, np.int64)
        """The image id of each of the assistant's rows."""

    def sync(self, progress: OnProgress = ignore_progress) -> Assistant:
        version = self._project.store.database.version()
        if self._assistant is None or version != self._version:
            self._assistant, self._version = self._catch_up(progress), version
        return self._assistant

    def _catch_up(self, progress: OnProgress) -> Assistant:
        project = self._project
        embedded, spaces = project.embedder.embedded(), project.embedder.spaces()
        catalog = project.store.catalog
        if (
            self._assistant is None
            or spaces != self._spaces
            or not embedded[self.ids].all()
            or not np.array_equal(catalog.content_id[self.ids], self._contents)
        ):
            self.ids = np.flatnonzero(embedded)
            self._assistant = Assistant(project.embedder.load(self.ids))
            self._words = Words(self._assistant, project.encoder or "")
            self._spaces, self._method, self._stacks = spaces, None, None
        elif embedded.sum() > len(self.ids):
            embedded[self.ids] = False
            new = np.flatnonzero(embedded)
            self._assistant.append(project.embedder.load(new))
            self.ids, self._stacks = np.append(self.ids, new), None
        self._contents = catalog.content_id[self.ids]
        if (method := self._method_recipe()) != self._method:
            self._assistant.set_method(self.create_method())
            self._method = method
        labels = np.where(catalog.labelled, catalog.class_id, UNLABELLED)
        labels[catalog.accepted] = ACCEPTED
        for aside, code in _CODES.items():
            labels[catalog.aside == aside.value] = code
        self._assistant.set_labels(labels[self.ids])
        self._words.stand_in_for(list(catalog.classes.values()), progress)
        return self._assistant

    def prepare(self, progress: OnProgress = ignore_progress) -> Assistant:
        """`sync`, and do the work that depends only on embeddings."""
        assistant = self.sync(progress)
        assistant.prepare(progress)
        return assistant

    def create_method(self) -> Method:
        """The project's method, not yet fitted."""
        return create_method(*self._method_recipe())

    def outlook(self) -> Outlook:
        assistant = self.sync()
        outlook = Outlook.blank(self._project.store.catalog.size)
        outlook.embedded[self.ids] = True
        forecast = assistant.forecast()
        for name in ("best", "confidence", "novelty", "margin", "entropy"):
            getattr(outlook, name)[self.ids] = getattr(forecast, name)
        return outlook

    def queue(self, count: int) -> Ints:
        rows = self.sync().queue(count)
        return self.ids[rows]

    def row_of(self, image: int) -> int | None:
        """After `sync`: the image's row, if it is embedded."""
        rows = np.flatnonzero(self.ids == image)
        return int(rows[0]) if len(rows) else None

    def evidence(self, image: int) -> Evidence | None:
        assistant = self.sync()
        if (row := self.row_of(image)) is None or not len(assistant.classes):
            return None
        classes, rows = assistant.classes.tolist(), np.array([row])
        nearest, likeness = assistant.nearest_examples(row)
        return Evidence(
            image,
            dict(zip(classes, assistant.probabilities(rows)[0].tolist(), strict=True)),
            dict(zip(classes, assistant.prototype_distances(rows)[0].tolist(), strict=True)),
            list(zip(self.ids[nearest].tolist(), likeness.tolist(), strict=True)),
        )

    def likeness(self, image: int) -> NDArray[np.float32]:
        """By image id: the cosine to `image`, or minus infinity where there is no embedding."""
        assistant = self.sync()
        likeness = np.full(self._project.store.catalog.size, -np.inf, np.float32)
        if (row := self.row_of(image)) is not None:
            likeness[self.ids] = assistant.likeness(row)
        return likeness

    def text_likeness(self, text: str, progress: OnProgress) -> NDArray[np.float32]:
        """By image id: the cosine to a description, or minus infinity."""
        self.sync(progress)
        likeness = np.full(self._project.store.catalog.size, -np.inf, np.float32)
        likeness[self.ids] = self._words.likeness([text.strip()], progress)[:, 0]
        return likeness

    def stack_ids(self) -> list[Ints]:
        """The images of each stack of near-duplicates."""
        assistant = self.sync()
        if self._stacks is None:
            found = near_duplicates(assistant.pool) if len(assistant) else []
            self._stacks = [self.ids[rows] for rows in found]
        return self._stacks

    def group_ids(self, count: int, novel: bool = False, without: Ids = ()) -> list[Ints]:
        """Groups of unlabelled look-alikes; with `novel`, of those unlike every class."""
        assistant = self.prepare()
        found = look_alikes(assistant, count, novel, np.flatnonzero(np.isin(self.ids, without)))
        return [self.ids[rows] for rows in found]

    def _method_recipe(self) -> tuple[str, str | None, Path | None]:
        project = self._project
        encoder = project.encoder and project.training.locate(project.encoder)
        return (
            project.method,
            encoder,
            project.training.weights_for(project.method, project.encoder),
        )
