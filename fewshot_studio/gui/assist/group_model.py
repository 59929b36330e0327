"""The group that is on offer, the images left out of it, and the groups that come next."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from fewshot_studio.engine.groups import LARGEST_GROUP
from fewshot_studio.gui.assist import tasks
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.session import Session
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.labelling import Class, Ints
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.wording import counted

_NOTHING: Ints = np.zeros(0, np.int64)
_CLEAR_MAJORITY = 0.7
# Stricter than for one image, because a whole group of an unknown class agrees with itself.
_FAMILIAR = 0.3


@dataclass(frozen=True)
class _Named:
    ids: Ints
    left_out: Ints
    labelled: Ints


class GroupModel(QObject):
    """The group on offer never changes by itself. Those behind it follow each new label."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.kind = tasks.LOOK_ALIKES
        self.ids = self.left_out = self.passed = _NOTHING
        self.is_loading = False
        self.problem = ""
        self._coming: list[Ints] = []
        self._named: list[_Named] = []
        self._round = 0
        self.is_watched = False
        """Nothing is computed for a tab that is hidden."""
        session.changed.connect(self.catch_up)

    @property
    def chosen(self) -> Ints:
        return self.ids[~np.isin(self.ids, self.left_out)]

    @property
    def suggestion(self) -> Class | None:
        """The class that is suggested for most of the group, unless the group is novel."""
        session, ids = self._session, self.chosen
        classes = session.shown_classes(ids)
        classes = classes[(classes >= 0) & (session.outlook.novelty[ids] < _FAMILIAR)]
        if not len(classes) or (votes := np.bincount(classes)).max() < _CLEAR_MAJORITY * len(ids):
            return None
        return session.catalog.classes.get(int(votes.argmax()))

    def restart(self, kind: str | None = None) -> None:
        """Groups that were passed over are offered again."""
        self.kind = kind or self.kind
        self.passed, self._coming = _NOTHING, []
        self._advance()

    def catch_up(self) -> None:
        """Move on from what is labelled. A group whose naming was undone comes back."""
        if not self.is_watched:
            return
        awaits = self._session.catalog.awaits_class
        if self._named and awaits(self._named[-1].labelled).all():
            named = self._named.pop()
            self.ids, self.left_out, self._coming = named.ids, named.left_out, []
        self.ids = self.ids[awaits(self.ids)]
        if len(self.ids):
            self._fetch()
        else:
            self._advance()

    def toggle(self, place: int, onwards: bool = False) -> None:
        """Leave an image out or take it back; with `onwards`, all that follow it too."""
        ids = self.ids[place : None if onwards else place + 1]
        change = np.setdiff1d if self.ids[place] in self.left_out else np.union1d
        self.left_out = change(self.left_out, ids)
        self.changed.emit()

    def name(self, name: str) -> None:
        if not len(chosen := self.chosen):
            return
        with self._session.editing() as project:
            project.decide(Decision(Verb.NAME, chosen, name, at_once=True))
            self._named.append(_Named(self.ids, self.left_out, chosen))
            self.ids = _NOTHING
        self._session.said.emit(
            f"Labelled {counted(len(chosen), 'image')} as “{name}”. Ctrl+Z undoes it."
        )

    def pass_over(self) -> None:
        self.passed = np.append(self.passed, self.ids)
        self._advance()

    def _advance(self) -> None:
        self._take_next()
        self._fetch()

    def _take_next(self) -> None:
        self.ids = self.left_out = _NOTHING
        while self._coming and len(self.ids) < 2:
            ids = self._coming.pop(0)
            self.ids = ids[self._session.catalog.awaits_class(ids)][:LARGEST_GROUP]

    def _fetch(self) -> None:
        self._round += 1
        self.is_loading, self.problem = True, ""
        without = np.append(self.passed, self.ids)
        job = Job(LIVE, tasks.groups, (self.kind, without), latest_only=True)
        job.on_done, job.on_failure = partial(self._on_groups, self._round), self._on_failure
        job.on_cancel = partial(self._on_groups, self._round, [])
        self._session.jobs.start(job)
        self.changed.emit()

    def _on_groups(self, round_: int, groups: list[Ints]) -> None:
        self._session.refresh()
        if round_ == self._round:
            self._coming, self.is_loading = groups, False
            if not len(self.ids):
                self._take_next()
            self.changed.emit()

    def _on_failure(self, failure: Failed) -> None:
        self.is_loading, self.problem = False, failure.message
        self.changed.emit()
