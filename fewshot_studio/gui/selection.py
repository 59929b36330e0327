"""The selected images and the current one, shared by every view."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from fewshot_studio.labelling import Ids, Ints


class Selection(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.ids: Ints = np.zeros(0, np.int64)
        """Sorted."""
        self.current: int | None = None
        """The image in the inspector, and where the arrow keys start from."""
        self.is_enlarged = False
        """Whether the current image is shown large, and the others are out of sight."""

    @property
    def meant(self) -> Ints:
        """What an answer is about."""
        return np.array([self.current]) if self.is_enlarged and self.current else self.ids

    def __contains__(self, image: int) -> bool:
        place = np.searchsorted(self.ids, image)
        return bool(place < len(self.ids) and self.ids[place] == image)

    def set(self, ids: Ids, current: int | None = None) -> None:
        """The current image becomes `current`, or else the first of `ids`."""
        self.ids = np.sort(np.asarray(ids, np.int64))
        self.current = int(current) if current else int(ids[0]) if len(ids) else None
        self.changed.emit()

    def step(self, by: int) -> None:
        """Make another of the selected images current."""
        if len(self.ids):
            place = np.searchsorted(self.ids, self.current or 0) + by
            self.set(self.ids, int(self.ids.take(place, mode="clip")))

    def toggle(self, image: int) -> None:
        self.set(np.setxor1d(self.ids, [image]), image)
