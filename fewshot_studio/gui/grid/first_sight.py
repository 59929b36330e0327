"""Remembers what the tiles on screen first suggested, so that a change does not go unseen."""

from fewshot_studio.gui.session import Session
from fewshot_studio.labelling import Ints


class FirstSight:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._classes: dict[int, int] = {}
        self.changed: set[int] = set()
        """Images on screen that still await a class, and now suggest another."""

    def look(self, ids: Ints) -> None:
        """`ids` are on screen. All others are forgotten."""
        catalog = self._session.catalog
        ids = ids[catalog.awaits_class(ids)]
        classes: list[int] = self._session.shown_classes(ids).tolist()
        now = dict(zip(ids.tolist(), classes, strict=True))
        self._classes = {i: self._classes.get(i, shown) for i, shown in now.items() if shown >= 0}
        self.changed = {i for i, first in self._classes.items() if first != now[i]}

    def forget(self) -> None:
        self._classes.clear()
