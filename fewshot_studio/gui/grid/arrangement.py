"""Which images the grid holds, in what order. Also asks for fresh suggestions after each change.

Tiles that have been on screen stay where they are until the user changes the view or refreshes it.
The rest follow the newest suggestions, so the order stays live and nothing is seen to move.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from fewshot_studio.gui.assist import tasks as assist_tasks
from fewshot_studio.gui.grid.stacks import Stacks
from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.session import Session
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.labelling import Ids, Ints
from fewshot_studio.project.insight import browse
from fewshot_studio.project.insight.browse import View
from fewshot_studio.project.insight.suggestions import Outlook
from fewshot_studio.tasks import library as tasks
from fewshot_studio.wording import counted

_NO_STACKS: Ints = np.zeros(1, np.int64)
# A larger project opens in a plain order, rather than wait for its suggestions.
_SLOW_TO_STUDY = 3000


class Arrangement(QObject):
    changed = Signal()
    restarted = Signal()
    """The order is new from the top."""
    view_changed = Signal()

    def __init__(self, session: Session, intake: Intake) -> None:
        super().__init__(session)
        self._session, self._intake = session, intake
        self.view = View()
        self.ids: Ints = np.zeros(0, np.int64)
        self.is_loading = True
        self.is_stale = False
        """Whether refreshing would change tiles that are being held in place."""
        self.is_in_use = False
        """Whether the user has begun to work through this order."""
        self.is_pointed_at = False
        self.is_stacking = False
        self.stacks = Stacks(_NO_STACKS)
        self._is_provisional = False
        self._embedded_at_start = 0
        self._held = 0
        self._removals = session.catalog.removals
        self._seen = np.zeros(0, bool)
        self._round = 0
        self._first_round_of_view = 0
        self._throttle = QTimer(self, interval=1000, singleShot=True)
        self._throttle.timeout.connect(self.look)
        session.changed.connect(self._on_change)
        session.model_changed.connect(self.look)
        intake.embedded_more.connect(self._look_soon)
        intake.finished.connect(self._on_embedded)
        self.look()
        if session.catalog.present.sum() > _SLOW_TO_STUDY:
            self.ids, self._is_provisional = self._plain_order(), True
            QTimer.singleShot(0, self, self.restarted.emit)  # Once the grid is there to hear it.

    def show(self, view: View) -> None:
        self.view = view
        self.view_changed.emit()
        self.refresh()

    def adjust(self, **changes: Any) -> None:
        """Change part of the view, leaving any fixed list."""
        self.show(replace(self.view, only=None, title="", **changes))

    def show_only(self, ids: Ids, title: str) -> None:
        self.show(replace(self.view, only=tuple(map(int, ids)), title=title))

    def reorder(self, ids: Ids) -> None:
        """Replace the fixed list, without moving the tiles that are held."""
        self.view = replace(self.view, only=tuple(map(int, ids)))
        self.look()

    def refresh(self) -> None:
        self.is_loading, self._first_round_of_view = True, self._round + 1
        self._is_provisional = False
        self.look()

    def toggle_stacks(self) -> None:
        """Show one tile for each stack of near-duplicates, or every image again."""
        self.is_stacking = not self.is_stacking
        self._find_stacks()

    def look(self) -> None:
        """Ask for fresh suggestions, and for the order that follows from them."""
        self._round += 1
        job = Job(LIVE, tasks.look, (self.view, not self._intake.is_busy), latest_only=True)
        job.on_done, job.on_failure = partial(self._on_look, self._round), self._on_failure
        self._session.jobs.start(job)

    def note_on_screen(self, stop: int, whole: Ints) -> None:
        """Tiles up to the place `stop` are now held, and the images `whole` showed in full."""
        self._held = max(self._held, stop)
        self.note_seen(whole)

    def note_seen(self, ids: Ids) -> None:
        self._grow_seen()
        self._seen[ids] = True

    def were_seen(self, ids: Ints) -> np.ndarray:
        self._grow_seen()
        return self._seen[ids]

    def place_of(self, image: int | None) -> int | None:
        # The image is nearly always among those held, which spares a search of the whole.
        for ids in (self.ids[: self._held], self.ids):
            if image and len(places := np.flatnonzero(ids == image)):
                return int(places[0])
        return None

    def _grow_seen(self) -> None:
        if shortfall := self._session.catalog.size - len(self._seen):
            self._seen = np.pad(self._seen, (0, shortfall))

    def _look_soon(self) -> None:
        if not self._throttle.isActive():
            self._throttle.start()

    def _on_change(self) -> None:
        catalog, removals = self._session.catalog, self._removals
        self._removals = catalog.removals
        if removals != catalog.removals and not (present := catalog.present[self.ids]).all():
            self.ids, self._held = self.ids[present], int(present[: self._held].sum())
            self.changed.emit()
        self.look()

    def _find_stacks(self) -> None:
        if self.is_stacking:
            job = Job(LIVE, assist_tasks.stacks, title="Finding near-duplicates", latest_only=True)
            job.on_done = self._on_stacks
            self._session.jobs.start(job)
        else:
            self._on_stacks(_NO_STACKS)

    def _on_stacks(self, numbers: Ints) -> None:
        self.stacks = Stacks(numbers if self.is_stacking else _NO_STACKS)
        if self.is_stacking:
            found = counted(int(numbers.max()), "stack")
            self._session.said.emit(f"{found} of near-duplicates. A label goes to the whole stack.")
        self.refresh()

    def _on_embedded(self) -> None:
        if self.is_in_use or self.is_pointed_at:
            self.look()
        else:
            self.refresh()

    def _on_look(self, round_: int, result: tuple[Outlook, Ints]) -> None:
        outlook, order = result
        self._session.notices.hide(LIVE)
        self._session.set_outlook(outlook)
        # Until the user begins, the first page is chosen anew as embeddings arrive.
        has_doubled = outlook.embedded.sum() > 2 * self._embedded_at_start
        if has_doubled and not self.is_in_use and not self.is_pointed_at:
            self.is_loading = True
        if round_ >= self._first_round_of_view:
            self._take(order[self._session.catalog.present[order]])

    def _on_failure(self, failure: Failed) -> None:
        """Without suggestions, labelling still works."""
        session = self._session
        session.notices.show(LIVE, failure.message, {"Try again": self.look})
        if self.is_loading or not len(self.ids):
            self._take(self._plain_order())

    def _plain_order(self) -> Ints:
        session = self._session
        scene = browse.Scene(session.project, session.catalog, session.outlook, self.view)
        return browse.shuffled(np.flatnonzero(browse.STATES[self.view.state](scene)))

    def _take(self, order: Ints) -> None:
        if self._is_provisional and (self.is_in_use or self.is_pointed_at):
            self.is_loading = False
        self._is_provisional = False
        if self.is_loading or not len(self.ids):
            self.ids, self._held = self._fold(order), 0
            self._embedded_at_start = int(self._session.outlook.embedded.sum())
            self.is_loading = self.is_stale = self.is_in_use = False
            self.restarted.emit()
        else:
            held = self.ids[: self._held]
            rest = order[~np.isin(order, held, kind="table")]
            self.ids = self._fold(np.concatenate([held, rest]))
            self.is_stale = not np.array_equal(held, order[: len(held)])
        self.changed.emit()

    def _fold(self, order: Ints) -> Ints:
        """A fixed list shows every image."""
        if self.is_stacking and self.view.only is None:
            return self.stacks.fold(order)
        self.stacks.fold(order[:0])
        return order
