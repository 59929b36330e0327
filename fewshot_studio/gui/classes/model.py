"""The classes as a list model, with their counts and newest examples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt

from fewshot_studio.gui.controls import soon
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import tooltip
from fewshot_studio.labelling import Class, Standing
from fewshot_studio.wording import counted

Index = QModelIndex | QPersistentModelIndex
_STRIP = 8


@dataclass(frozen=True)
class Tally:
    examples: int
    accepted: int
    suggested: int

    def __str__(self) -> str:
        rest = {"accepted": self.accepted, "suggested": self.suggested}
        parts = [f"{count:,} {word}" for word, count in rest.items() if count]
        return " · ".join([counted(self.examples, "example"), *parts])

    @property
    def brief(self) -> str:
        return f"{counted(self.examples, 'example')} · {self.accepted + self.suggested:,} more"


class ClassModel(QAbstractListModel):
    """Counts follow a moment after an edit, so that its tiles do not wait for them."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.classes = self._listed()
        self._tallies = self._counted()
        self._recount_soon = soon(self, 40, self._recount)
        session.changed.connect(self._update)
        session.outlook_changed.connect(self._update)

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.classes)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        shown = self.classes[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{shown.name}\n{self.tally(shown)}")
        return shown.name if role == Qt.ItemDataRole.DisplayRole else None

    def tally(self, shown: Class) -> Tally:
        return Tally(*self._tallies[:3, shown.id].tolist())

    def newest_examples(self, shown: Class) -> list[int]:
        catalog = self._session.catalog
        ids = self._examples[catalog.class_id[self._examples] == shown.id]
        if self._session.page.question.blind:  # Any other example may be the one being checked.
            ids = ids[catalog.standing[ids] == Standing.LABEL]
        return ids[np.argsort(-catalog.current_row[ids])[:_STRIP]].tolist()

    def _listed(self) -> list[Class]:
        """Those with a key as they were made, and then the rest by name."""
        classes = self._session.catalog.classes.values()
        return sorted(classes, key=lambda each: "" if each.key else each.name.casefold())

    def _counted(self) -> np.ndarray:
        """By class id: a `Tally`, and a sum that changes with the class's examples."""
        catalog, best = self._session.catalog, self._session.outlook.best
        self._examples = np.flatnonzero(catalog.labelled)
        given, guesses = catalog.class_id[self._examples], np.bincount(best[catalog.remaining] + 1)
        groups = (
            (given, None),
            (catalog.class_id[catalog.accepted], None),
            (catalog.follow(np.arange(len(guesses)) - 1), guesses),
            (given, catalog.current_row[self._examples]),
        )
        size = max(catalog.classes, default=0) + 2
        return np.array([np.bincount(ids + 1, n, size)[1:] for ids, n in groups], np.int64)

    def _update(self) -> None:
        if (classes := self._listed()) == self.classes:
            self._recount_soon()
        elif [each.id for each in classes] == [each.id for each in self.classes]:
            self.classes = classes
            self.dataChanged.emit(self.index(0), self.index(len(classes) - 1))
            self._recount()
        else:
            self.beginResetModel()
            self.classes, self._tallies = classes, self._counted()
            self.endResetModel()

    def _recount(self) -> None:
        """Only the rows that have changed are drawn again."""
        before, self._tallies = self._tallies, self._counted()
        differs = (before != self._tallies).any(axis=0)[[each.id for each in self.classes]]
        if len(rows := np.flatnonzero(differs)):
            self.dataChanged.emit(self.index(rows[0]), self.index(rows[-1]))
