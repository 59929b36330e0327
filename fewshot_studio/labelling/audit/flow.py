"""An audit from start to end, by image id. It keeps nothing that is not in the project file."""

from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from fewshot_studio.labelling.adviser import Adviser
from fewshot_studio.labelling.audit import guide
from fewshot_studio.labelling.audit.facts import earlier_rows
from fewshot_studio.labelling.audit.situation import Situation
from fewshot_studio.labelling.audit.terms import ACCEPTED, TABLE, Terms
from fewshot_studio.labelling.decisions import Decision, Verb, apply
from fewshot_studio.labelling.identical import followers
from fewshot_studio.labelling.units import is_background, units_of
from fewshot_studio.store import Aside, Origin, Standing, Store
from fewshot_studio.store.audits import AuditRow, Kind
from fewshot_studio.store.database import Ints
from fewshot_studio.store.history import Edit

OPEN, FINISHED = "open", "finished"
ENDING = "Accept the rest"


def state_of(store: Store, row: AuditRow) -> str:
    """`open`, `finished`, `dropped` or `undone`. Undoing its ending alone opens an audit again."""
    ending = row.summary.get("ending", row.step)
    is_there, has_ended = store.catalog.is_done(np.array([row.step or 0, ending or 0]))
    if not is_there:
        return "undone"
    return OPEN if row.state == FINISHED and not has_ended else row.state


def open_audit(store: Store) -> AuditRow | None:
    for row in store.audits.rows():
        if (state := state_of(store, row)) != "undone":
            return row if state == OPEN else None
    return None


def latest_finished(store: Store, of: str | None = None) -> AuditRow | None:
    rows = (row for row in store.audits.rows() if state_of(store, row) == FINISHED)
    return next((row for row in rows if of in (None, Terms.of_row(row).of)), None)


def start(store: Store, terms: Terms, *, one_step: bool) -> int:
    """An open audit on the same terms goes on. With `one_step`, all its answers undo together."""
    with store.history.edit("Audit") as edit:
        if (row := open_audit(store)) and Terms.of_row(row) == terms:
            return row.id
        step = edit.step if one_step else None
        return store.audits.begin(terms.max_error, terms.confidence, step, terms.summary())


def random_source() -> np.random.Generator:
    return np.random.default_rng()


class Flow:
    def __init__(self, store: Store, audit: int, adviser: Adviser) -> None:
        self.store, self.id, self._adviser = store, audit, adviser
        self._version: object = None
        self._catch_up()

    @property
    def terms(self) -> Terms:
        return self.now.terms

    @property
    def row(self) -> AuditRow:
        self._catch_up()
        return self._row

    @property
    def is_open(self) -> bool:
        self._catch_up()
        return self._is_open

    @property
    def now(self) -> Situation:
        """After the end, it is about the classes that are stored."""
        self._catch_up()
        return self._now

    def due(self) -> tuple[Kind, Ints] | None:
        """The images to ask about next, and why. None when it is time to `stop`."""
        while self.is_open and not (now := self.now).is_finished:
            if now.due and (now.own or self.terms.of != TABLE):
                return now.due
            if (made := guide.next_round(now, self._adviser, random_source())) is None:
                break
            with self.store.database.write():
                since = self.now  # Another process may have answered or drawn meanwhile.
                if (len(since.rounds), len(since.catalog.history)) == (len(now.rounds), made.time):
                    self.store.audits.add_round(made)
        return None

    def answer(self, image: int, name: str | None) -> None:
        """Its copies get the answer too. The rest of its unit is confirmed, open to checks.

        An empty frame says nothing of the others: an animal may be in only one.
        """
        frames = units_of(self.store).frames(image)
        others = frames[(frames != image) & self.now.askable[frames]]
        verb = Verb.NO_CLASS if name is None else Verb.NAME
        copies = self._copies(verb, image)
        with self._edit("Label 1 image") as edit:
            for ids in (copies, [image]):
                apply(edit, Decision(verb, ids, name, audit=self.id))
            if name is not None and not is_background(edit.catalog, name):
                was = edit.catalog  # A correction also mends the frames that had the same mistake.
                is_alike = was.unverified[others] & (was.class_id[others] == was.class_id[image])
                is_correction = was.find_class(name) != was.classes.get(was.class_id[image])
                others = others[was.open_to_guess[others] | (is_alike & is_correction)]
                apply(edit, Decision(verb, others, name, at_once=True, audit=self.id))

    def take_back(self) -> None:
        """Put the latest image that was answered, and its unit, back as they were."""
        catalog, answered_at = self.now.catalog, self.now.facts.answered_at
        history, rows = catalog.history, answered_at[(answered_at >= 0) & catalog.present]
        if not self.is_open or not len(rows := rows[history["audit"][rows] == self.id]):
            return
        last = int(history["image"][rows.max()])
        later = catalog.current_row[units_of(self.store).frames(last)]
        copies = catalog.current_row[self._copies(Verb.CLEAR, last)]
        copies = copies[copies >= rows.max() - len(copies)]  # They were written just before it.
        rows = np.union1d(later[later >= rows.max()], copies)
        rows = rows[history["audit"][rows] == self.id]
        with self._edit("Take back an answer") as edit:
            for image, row in zip(history["image"][rows], earlier_rows(catalog, rows), strict=True):
                was = history[row]
                if row >= 0 and catalog.follow(was["class"]) >= 0:
                    # Only an outdated label is asked about, and it must not come back as new.
                    standing = min(Standing(was["standing"]), Standing.CONFIRMED)
                    edit.give(
                        [image], catalog.follow(was["class"]), standing, Origin(was["origin"])
                    )
                else:
                    aside = Aside(was["aside"]) if row >= 0 else Aside.NO
                    edit.set_aside([image], aside, in_bulk=aside is Aside.NO_CLASS)

    def stop(self) -> None:
        """Store the guesses that the bound is about."""
        if not self.is_open:
            return
        guesses = self._final_guesses()
        with self._edit(ENDING) as edit:
            now = replace(self.now, guesses=guesses)
            catalog, table = now.catalog, now.facts.table
            covered = now.covered if now.terms.of == TABLE else now.frame & now.is_proved
            ids = np.flatnonzero(covered & (table != catalog.class_id))
            edit.give(ids, table[ids], Standing.ACCEPTED, Origin.ENGINE, self.id)
            # Imported labels that pass need no review, and stay examples.
            passed = np.flatnonzero(covered & catalog.unverified & now.is_within_budget)
            edit.give(passed, table[passed], Standing.CONFIRMED, Origin.IMPORT, self.id)
            if now.is_proved:
                self._let_draws_lapse(now)
            wrong, count = now.reach
            ending = {"ending": edit.step, "reached": wrong / max(count, 1)}
            self.store.audits.finish(self.id, Terms.of_row(self.row).summary() | ending)

    def _copies(self, verb: Verb, image: int) -> Ints:
        ids = np.array([image] if self.terms.copies_follow else [], np.int64)
        return followers(self.now.catalog, units_of(self.store), verb, ids)[0]

    def _let_draws_lapse(self, now: Situation) -> None:
        """Its own spare ones, whose files may be gone by the next audit. None that was answered."""
        drawing = [n for n, r in enumerate(now.rounds) if r.kind is Kind.CHECK and len(r.drawn)]
        if drawing and now.evidence.unused and (last := now.rounds[drawing[-1]]).audit == self.id:
            since = now.catalog.history[last.time :]
            kept = max(len(last.drawn) - now.evidence.unused, 0)
            if not np.isin(last.asked[kept:], since["image"][since["audit"] > 0]).any():
                self.store.audits.keep_draws(drawing[-1], kept)

    def _final_guesses(self) -> Ints | None:
        """The latest round's, unless there is none or a class has turned up since."""
        now = self.now
        if not now.covered.any() or (now.terms.of == ACCEPTED and not now.own_checks):
            return None
        if not now.own_checks:
            return None if now.is_finished else guide.guesses_of(now, self._adviser)[0]
        new_classes = now.classes_since(now.own[-1].time)
        if not len(new_classes) and (
            now.terms.of == ACCEPTED or now.facts.table[now.covered].min() >= 0
        ):
            return None
        live, frozen = guide.guesses_of(now, self._adviser)[0], now.facts.table
        if now.terms.of == ACCEPTED:
            return live
        return np.where(np.isin(live, new_classes) | (frozen < 0), live, frozen)

    def _edit(self, description: str) -> AbstractContextManager[Edit]:
        history, step = self.store.history, self.row.step
        return history.extend(step, to_top=True) if step else history.edit(description)

    def _catch_up(self) -> None:
        store = self.store
        with store.database.read():
            if (version := store.database.version()) == self._version:
                return
            [self._row] = (each for each in store.audits.rows() if each.id == self.id)
            catalog = store.catalog
            self._is_open = open_audit(store) == self._row
            stored = None if self._is_open else catalog.class_id
            terms, rounds = Terms.of_row(self._row).following(catalog), store.audits.rounds()
            self._now, self._version = Situation(self.id, terms, catalog, rounds, stored), version
