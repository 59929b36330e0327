"""The classes as a list model, with their counts and newest examples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt

from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import tooltip
from fewshot_studio.labelling import Class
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


class ClassModel(QAbstractListModel):
    """Counts are worked out when first drawn, so that an edit does not wait for them."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.classes = list(session.catalog.classes.values())
        self._tallies: np.ndarray | None = None
        self._examples = np.zeros(0, np.int64)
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
        return Tally(*self._counted()[:, shown.id].tolist())

    def newest_examples(self, shown: Class) -> list[int]:
        self._counted()
        catalog = self._session.catalog
        ids = self._examples[catalog.class_id[self._examples] == shown.id]
        return ids[np.argsort(-catalog.current_row[ids])[:_STRIP]].tolist()

    def _counted(self) -> np.ndarray:
        if self._tallies is None:
            catalog = self._session.catalog
            size = max(catalog.classes, default=0) + 2
            self._examples = np.flatnonzero(catalog.labelled)
            groups = (
                catalog.class_id[self._examples],
                catalog.class_id[catalog.accepted],
                catalog.follow(self._session.outlook.best[catalog.remaining]),
            )
            self._tallies = np.stack([np.bincount(ids + 1, minlength=size)[1:] for ids in groups])
        return self._tallies

    def _update(self) -> None:
        classes, self._tallies = list(self._session.catalog.classes.values()), None
        if [each.id for each in classes] != [each.id for each in self.classes]:
            self.beginResetModel()
            self.classes = classes
            self.endResetModel()
        elif classes:
            self.classes = classes
            self.dataChanged.emit(self.index(0), self.index(len(classes) - 1))
