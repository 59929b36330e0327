"""Which question is on screen, and the order of its tiles. It asks again after each change.

In a list, tiles that have been on screen stay where they are until the user refreshes it. The rest
follow the newest suggestions, so the order stays live and nothing is seen to move. No background
event replaces what is on screen, or a key would label an image that nobody has looked at.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from fewshot_studio.gui.controls import soon
from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.session import Session
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.labelling import Ids, Ints, shuffled
from fewshot_studio.labelling.page import Page
from fewshot_studio.labelling.questions import Question
from fewshot_studio.project.views import browse
from fewshot_studio.project.views.browse import View
from fewshot_studio.tasks import asking as tasks
from fewshot_studio.tasks.asking import NEAR, Asking, Request, Snapshot

BROWSE = "Browse and sort"
_NONE: Ints = np.zeros(0, np.int64)
# A larger project opens in a plain order, rather than wait for its suggestions.
_SLOW_TO_STUDY = 3000
_PAGES_KEPT = 20


class Arrangement(QObject):
    changed = Signal()
    restarted = Signal()
    """The order is new. It is to be shown from the current tile on."""
    view_changed = Signal()
    """Another kind of question was chosen, or other filters."""

    def __init__(self, session: Session, intake: Intake) -> None:
        super().__init__(session)
        self._session, self._intake = session, intake
        self.asking: Asking = View()
        self.title = BROWSE
        self.ids = _NONE
        """The tiles, in order."""
        self.is_loading = True
        self.is_stale = False
        """Whether refreshing would change tiles that are being held in place."""
        self.is_stacking = False
        self.is_in_front = True
        """Whether its tab is the current one."""
        self.room: Callable[[Question], int] = lambda question: len(question.images)
        """How many tiles of a page can be seen well. The rest wait for the next page."""
        self._left: list[tuple[Asking, str, Ints, Ints]] = []
        """What each fixed list was opened from: a question, its current frames, those left out."""
        self._sought: Ints | None = None
        """Where the user wants the next order to begin. None keeps their place."""
        self._left_out = _NONE
        """The look-alikes that were clicked out, until the user goes on to another question."""
        self._question_behind = Question()
        self._passed = _NONE
        self._earlier: list[tuple[Question, Ints, Ints]] = []
        """For undo to go back to: the last pages, with what had been passed and left out."""
        self._is_turning = False
        self._held = self._top = 0
        self._round = self._first_round_of_view = 0
        self._removals, self._names = session.catalog.removals, self._names_in_use()
        self._missing = session.catalog.missing
        self._rule = session.by_id.units_rule()
        session.changed.connect(self._on_change)
        session.selection.changed.connect(self._on_selection)
        session.model_changed.connect(self.look)
        intake.embedded_more.connect(soon(self, 1000, self.look))
        intake.finished.connect(self.look)
        if session.catalog.present.sum() > _SLOW_TO_STUDY:
            session.page = Page(session, self._plain_question())
            self.ids, self.is_loading = session.page.question.images, False
            # Once the grid is there to hear it.
            QTimer.singleShot(0, self, lambda: self._arrange(self.ids, _NONE))
        self.look()

    @property
    def is_browsing(self) -> bool:
        return isinstance(self.asking, View)

    @property
    def view(self) -> View:
        return self.asking if isinstance(self.asking, View) else View()

    @property
    def is_between_pages(self) -> bool:
        return self.is_loading and not self._session.page.question.is_list

    def ask(self, asking: Asking, title: str = BROWSE) -> None:
        """Show another kind of question."""
        if type(asking) is not type(self.asking):
            self._clear()  # No key may answer the old question under the new title.
        self.asking, self.title, self._passed, self._earlier = asking, title, _NONE, []
        self._left_out = _NONE
        self.refresh()
        self.view_changed.emit()

    def clear_for(self, job: Job) -> None:
        """Show nothing while `job` runs. It chooses the next question, unless the user has."""
        waiting, choose = self.asking, job.on_done
        job.on_done = lambda result: choose and self.asking is waiting and choose(result)

        def give_up(failure: Failed) -> None:
            self._session.said.emit(failure.message)
            self.refresh()

        self._clear()
        self.is_loading, self._first_round_of_view = True, sys.maxsize
        job.on_failure = give_up
        self._session.jobs.start(job)
        self.changed.emit()

    def adjust(self, **changes: Any) -> None:
        """Browse with other filters, leaving any fixed list."""
        self.ask(replace(self.view, only=None, title="", **changes))

    def show_only(self, ids: Ids, title: str) -> None:
        if self.view.only is None:
            self._left.clear()
        if self.view.title != title:
            frames = self._session.page.frames(self._session.selection.current or 0)
            self._left.append((self.asking, self.title, frames, self._left_out))
        self.ask(replace(self.view, only=tuple(map(int, ids)), title=title))

    def go_back(self) -> None:
        """Leave a fixed list for the question, and the tile, that it was opened from."""
        asking, title, frames, left_out = self._left.pop()
        self.ask(asking, title)
        self._sought, self._left_out = frames, left_out

    def refresh(self, *, is_turning: bool = False) -> None:
        """Start again from the top, as the user asked."""
        self._sought = _NONE
        self.renew(is_turning=is_turning)

    def renew(self, *, is_turning: bool = False) -> None:
        """Ask the question afresh. The user keeps their place."""
        self.is_loading, self._first_round_of_view = True, self._round + 1
        self._is_turning = is_turning
        self.look()

    def next_question(self, passed: Ints = _NONE) -> None:
        """Leave a page. What was answered on it, and `passed`, is not asked about again."""
        page = self._session.page
        self._session.notices.hide_read()
        left, self._left_out = (page.question, self._passed, self._left_out), _NONE
        self._earlier = [*self._earlier[-_PAGES_KEPT:], left]
        self._passed = np.unique(np.concatenate([self._passed, page.answered(), passed]))
        self.refresh(is_turning=not self.is_browsing)

    def pass_over(self) -> None:
        question = self._session.page.question
        if not (question.is_list or question.blind or self.is_loading):
            self.next_question(self._session.page.images(self.ids))

    def return_to(self, images: Ints, put_back: Ints) -> None:
        """Undo or redo changed these images. Bring back the page that asked about them."""
        page = self._session.page
        # A doubt is about a label, which may be the very one that went.
        is_moot = page.question.reviews and not np.isin(page.answered(), images).any()
        page.reopen(images)
        if page.question.is_list and len(put_back):
            self._sought = np.append(put_back, page.frames(self._session.selection.current or 0))
            self.renew()
        is_here = np.isin(page.question.images, images).any() and not self.is_loading
        if page.question.is_list or (is_here and not (page.question.blind or is_moot)):
            return
        if self._earlier and np.isin(self._earlier[-1][0].images, images).any():
            question, self._passed, self._left_out = self._earlier.pop()
            if question.audit is None:  # An audit knows for itself what comes next.
                self._first_round_of_view = self._round + 1
                self._start(question)
                return
        self.renew()

    def set_in_front(self, is_in_front: bool) -> None:
        """Another view of the images shows the newest suggestions, and answers no question."""
        session = self._session
        if not is_in_front:
            self._question_behind, ids = session.page.question, session.selection.ids
            ids = session.selected_images() if len(ids) > 1 else ids  # There, each stands alone.
            session.page = Page(session, Question(is_list=True, by_frame=True))
            if self._question_behind.blind:
                session.selection.set([])
            else:
                session.selection.set(ids, session.selection.current)
        elif self._question_behind.is_list:
            session.page = Page(session, self._question_behind)
            self._arrange(self.ids, None)  # Only what has a tile here stays selected.
        else:
            self._start(Question())
        self.is_in_front = is_in_front
        if is_in_front:
            self.look()

    def toggle_stacks(self) -> None:
        """Show one tile for each stack of near-duplicates, or every image again."""
        self.is_stacking = not self.is_stacking
        self.refresh()

    def look(self) -> None:
        """Ask for fresh suggestions, and for the question that follows from them.

        A large project answers for the tiles at hand first, and for the rest when labels pause.
        """
        is_new_view = self.is_loading and not self._is_turning
        self._send(None if is_new_view else self.ids[self._top : self._top + NEAR])

    def show(self, places: range, whole: Ids) -> None:
        """The tiles at these places are about to be drawn, and those in `whole` in full."""
        self._session.page.show(self.ids[places.start : places.stop], whole)
        self._top, self._held = places.start, max(self._held, places.stop)

    def place_of(self, image: int | None) -> int | None:
        return next(iter(self.places_of(np.array([image or 0])).tolist()), None)

    def places_of(self, images: Ints) -> Ints:
        # They are nearly always among those held, which spares a search of the whole.
        places = np.flatnonzero(np.isin(self.ids[: self._held], images))
        return places if len(places) == len(images) else np.flatnonzero(np.isin(self.ids, images))

    def _send(self, near: Ints | None) -> None:
        self._round += 1
        asking = self.asking if self._wants_question() else None
        labels = None if self.is_loading else self._session.catalog.last_label
        request = Request(
            asking, self._passed, self.is_stacking, not self._intake.is_busy, near, labels
        )
        job = Job(LIVE, tasks.look, (request,), latest_only=True)
        job.on_done, job.on_failure = partial(self._on_look, self._round), self._on_failure
        self._session.jobs.start(job)

    def _wants_question(self) -> bool:
        is_open = self.is_loading or self._session.page.question.is_list or not len(self.ids)
        return is_open and self.is_in_front

    def _on_change(self) -> None:
        catalog, removals = self._session.catalog, self._removals
        self._removals = catalog.removals
        if removals != catalog.removals and not (present := catalog.present[self.ids]).all():
            self.ids, self._held = self.ids[present], int(present[: self._held].sum())
            self.changed.emit()
        before, self._names = self._names, self._names_in_use()
        rule, self._rule = self._rule, self._session.by_id.units_rule()
        question = self._session.page.question
        is_misnamed = any(map(question.mentions, before - self._names))
        was_missing, self._missing = self._missing, catalog.missing
        ids = self.ids[self.ids < len(was_missing)] if question.audit else self.ids[:0]
        has_files_back = (was_missing[ids] & ~catalog.missing[ids]).any()
        if is_misnamed or has_files_back or (question.is_list and rule != self._rule):
            self.renew()
        else:
            self.look()

    def _on_selection(self) -> None:
        if self._session.page.question.together:
            offered = np.union1d(self._left_out, self._present(self.ids))
            self._left_out = np.setdiff1d(offered, self._session.selection.ids)

    def _names_in_use(self) -> set[str]:
        session = self._session
        return {*session.tags.names(), *(each.name for each in session.catalog.classes.values())}

    def _on_look(self, round_: int, snapshot: Snapshot) -> None:
        session, question = self._session, snapshot.question
        session.notices.hide(LIVE)
        if session.take(snapshot) and len(tiles := session.page.tiles(self.ids)) < len(self.ids):
            self._held = len(session.page.tiles(self.ids[: self._held]))
            self._arrange(tiles, None)
        is_glance = snapshot.covers is not None
        if question and round_ >= self._first_round_of_view and self._wants_question():
            self._take(question, self.ids if is_glance and self.is_browsing else _NONE)
        elif is_glance:
            self.changed.emit()
        if is_glance and round_ == self._round:
            self._send(None)

    def _on_failure(self, failure: Failed) -> None:
        """Without suggestions, labelling still works."""
        self._session.notices.show(LIVE, failure.message, {"Try again": self.renew})
        view = self.view  # Its filters need the worker, and all images must not pass for a few.
        is_plain = self.asking == View(view.state, order=view.order, like=view.like)
        if self.is_in_front and (self.is_loading or not len(self.ids)):
            self._take(self._plain_question() if is_plain else Question())

    def _plain_question(self) -> Question:
        session = self._session
        scene = browse.Scene(session.project, session.catalog, session.outlook, self.view)
        ids = shuffled(np.flatnonzero(browse.STATES[self.view.state](scene)))
        return Question(ids, is_list=True)

    def _take(self, question: Question, rest: Ints = _NONE) -> None:
        """Where the question is only the start of a list, `rest` follows it."""
        if self.is_loading or not len(self.ids):
            self._start(
                replace(question, images=self._joined(question.images, rest))
                if len(rest)
                else question
            )
            return
        (page := self._session.page).follow(question)
        held, order = self.ids[: self._held], self._present(question.images)
        self.ids = page.tiles(self._joined(self._joined(held, order), rest))
        self.is_stale = not np.array_equal(held, page.tiles(order[: 8 * len(held)])[: len(held)])
        self.changed.emit()

    def _clear(self) -> None:
        """Another tab keeps its own page."""
        self._question_behind = Question()
        if self.is_in_front:
            self._start(Question())

    def _start(self, question: Question) -> None:
        session, sought, self._sought = self._session, self._sought, None
        if sought is None and len(self.ids) and question.is_list and session.page.question.is_list:
            session.page.follow(question)
        else:
            session.page = Page(session, question)
        tiles = session.page.tiles(self._present(question.images))
        is_again = len(tiles) and np.isin(tiles, self._passed).all()
        if self._is_turning and is_again and not question.blind:
            session.said.emit("Nothing else can be asked before these. The full stop skips one.")
        self._held = self._top = 0
        self.is_loading = self.is_stale = False
        self._arrange(tiles if question.is_list else tiles[: self.room(question)], sought)

    def _arrange(self, tiles: Ints, sought: Ints | None) -> None:
        """Begin at the first of `sought` that has a tile. With None, the selection is kept."""
        page, selection, chosen = self._session.page, self._session.selection, _NONE
        if sought is None:
            sought = self.ids[self.place_of(selection.current) or 0 :][:NEAR]
            chosen = selection.ids if len(self.ids) else _NONE
        frames, self.ids = page.images(sought), tiles
        current = np.append(frames[np.isin(frames, tiles)], tiles[:1])[:1]
        if page.question.together:
            chosen = tiles[~np.isin(tiles, page.images(self._left_out))]
        elif not len(chosen := tiles[np.isin(tiles, page.images(chosen))]):
            chosen = current
        selection.set(chosen, next(iter(current), None))
        self._held = max(self._held, (self.place_of(selection.current) or 0) + 1)
        self.restarted.emit()
        self.changed.emit()

    def _joined(self, first: Ints, rest: Ints) -> Ints:
        """Each image once."""
        if not len(rest):
            return first
        is_free = np.ones(self._session.catalog.size, bool)
        is_free[first] = False
        return np.concatenate([first, rest[is_free[rest]]])

    def _present(self, ids: Ints) -> Ints:
        present = self._session.catalog.present
        return ids if present[1:].all() else ids[present[ids]]
