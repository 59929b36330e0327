"""Where an audit stands, worked out from the project file alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewshot_studio.labelling.audit.evidence import Account, Evidence, Facts
from fewshot_studio.labelling.audit.facts import births, facts_of
from fewshot_studio.labelling.audit.planning import Goal
from fewshot_studio.labelling.audit.terms import ACCEPTED, TABLE, Terms
from fewshot_studio.store import Aside, Catalog, Origin, Standing
from fewshot_studio.store.audits import Kind, Round
from fewshot_studio.store.database import Ints, Mask

# A class with no more examples than this is rare, and the engine may overlook its other images.
FEW = 6


@dataclass(frozen=True)
class Situation:
    """Arrays are by image id."""

    audit: int
    terms: Terms
    catalog: Catalog
    rounds: list[Round]
    """Those of every audit."""
    guesses: Ints | None = None
    """What ending now would accept, if not the guesses of the audit's latest round."""

    @cached_property
    def checks(self) -> list[Round]:
        return [each for each in self.rounds if each.kind is Kind.CHECK]

    @cached_property
    def own(self) -> list[Round]:
        return [each for each in self.rounds if each.audit == self.audit]

    @cached_property
    def own_checks(self) -> list[Round]:
        return [each for each in self.own if each.kind is Kind.CHECK]

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.catalog.present))

    @cached_property
    def facts(self) -> Facts:
        """With the table that ending now would leave."""
        catalog, guesses = self.catalog, self.guesses
        stored = facts_of(catalog, self.checks)
        if guesses is None:
            guesses = np.full(catalog.size, -1)
            for each in self.own[-1:] if self.own_checks else ():
                guesses[each.images] = catalog.follow(each.guesses)
        is_open = stored.unsure & catalog.open_to_guess & (guesses >= 0)
        return replace(stored, table=np.where(is_open, guesses, stored.table))

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.checks, self.facts, self.terms.confidence)

    @cached_property
    def covered(self) -> Mask:
        """The undecided images that this audit may put its bound on."""
        if self.terms.of == TABLE:
            return self.facts.unsure
        return self.catalog.remaining | (self.catalog.unverified & self.terms.unverified)

    @cached_property
    def lost(self) -> Ints:
        """The undecided images without a file, if they would take up nearly all that may be wrong.

        No check is drawn on them, so they keep what exposure they had and gain none.
        """
        evidence, terms, missing = self.evidence, self.terms, self.covered & self.catalog.missing
        if terms.of != TABLE or not missing.any():
            return np.zeros(0, np.int64)
        budget, unchecked = int(terms.budget(self.size)), evidence.accounts[0].exposure == 0
        is_barred = max(evidence.most_wrong(missing), 1.25 * (missing & unchecked).sum()) > budget
        is_barred |= any(evidence.most_missed(c, missing) > n for c, n in terms.missed.items())
        return np.flatnonzero(missing & (is_barred or np.array_equal(missing, self.covered)))

    @cached_property
    def askable(self) -> Mask:
        """Those that are worth asking about other than by chance."""
        catalog = self.catalog
        is_open = (catalog.aside != Aside.SKIPPED) & ~catalog.missing
        return self.covered & is_open & ~self.was_shown

    @cached_property
    def was_shown(self) -> Mask:
        """The images that were confirmed in answer to an audit."""
        catalog = self.catalog
        is_confirmed = (catalog.standing == Standing.CONFIRMED) | catalog.classless_in_bulk
        return self.was_asked & is_confirmed

    @cached_property
    def unguessed(self) -> Mask:
        """The undecided images that have no guess. "No class" is one, if a person said so."""
        return self.covered & (self.facts.table < 0) & (self.catalog.aside != Aside.NO_CLASS)

    @cached_property
    def was_asked(self) -> Mask:
        """The images that a person last decided in answer to an audit."""
        catalog = self.catalog
        asked = (catalog.current_row >= 0) & (catalog.origin == Origin.PERSON)
        asked[asked] = catalog.history["audit"][catalog.current_row[asked]] > 0
        return asked

    @cached_property
    def examples(self) -> Ints:
        """Each example's class, and -1 for the other images."""
        return np.where(self.catalog.labelled, self.catalog.class_id, -1)

    @cached_property
    def taught(self) -> int:
        return int(np.count_nonzero(self.catalog.labelled))

    @cached_property
    def frame(self) -> Mask:
        """With `ACCEPTED`: the images that the checks are about."""
        chosen = np.zeros(self.catalog.size, bool)
        for each in self.own_checks[-1:]:
            chosen[each.images] = True
        return chosen & self.covered & (self.facts.table >= 0)

    @cached_property
    def reach(self) -> tuple[int, int]:
        """The most images that can be wrong, and of how many."""
        if self.terms.of == TABLE:
            return self.evidence.most_wrong(), self.size
        return self.evidence.most_wrong(self.frame), int(self.frame.sum())

    @cached_property
    def kept(self) -> Ints:
        """Those of `_left_for_last` that have yet to be named."""
        return self._left_for_last[self.askable[self._left_for_last]]

    @cached_property
    def _left_for_last(self) -> Ints:
        """Doubtful images that the checks leave out, so that the work ends without a surprise."""
        return np.array(self.own_checks[0].plan.get("kept", ()) if self.own_checks else (), int)

    @cached_property
    def closing(self) -> Ints:
        """All of `kept`, once they will complete the bound whatever their classes are."""
        lacking = self.reach[0] - int(self.terms.budget(self.size))
        return self.kept if lacking <= len(self.kept) else self.kept[:0]

    @cached_property
    def is_within_budget(self) -> bool:
        wrong, count = self.reach
        return bool(count and wrong <= self.terms.budget(count))

    @cached_property
    def unmet_class(self) -> int | None:
        """A class whose misses are not yet bounded as was asked."""
        for class_id, most in self.terms.missed.items():
            if self.evidence.most_missed(class_id) > most:
                return class_id
        return None

    @property
    def is_proved(self) -> bool:
        return self.is_within_budget and self.unmet_class is None

    def classes_since(self, time: int) -> Ints:
        """The classes that got their first example at that time or later."""
        born = births(self.catalog)[:-1]
        return np.flatnonzero((born >= time) & (born < len(self.catalog.history)))

    @cached_property
    def leads(self) -> Ints:
        """Examples of rare classes that turned up in the latest round, once checks have begun."""
        if not self.own_checks or not self.askable.any():
            return np.zeros(0, np.int64)
        classes, last = self.examples, self.own[-1]
        found = np.flatnonzero((self.facts.answered_at >= last.time) & (classes >= 0))
        taught, held = (np.bincount(c + 1)[classes[found] + 1] for c in (classes, self.facts.table))
        found = found[(taught <= FEW) & (held <= 3 * FEW)]
        # One that the engine foresaw is no sign of others that it overlooks, unless it was sought.
        foreseen = np.full(len(classes), -1)
        foreseen[last.images] = self.catalog.follow(last.guesses)
        # Nor is one that was kept for last, being doubtful, unless its class is new.
        kept = self._left_for_last
        kept = kept[~np.isin(classes[kept], self.classes_since(self.own_checks[0].time))]
        foreseen[kept] = classes[kept]
        is_sought = np.isin(classes[found], last.plan.get("sought", ()))
        return found[is_sought | (foreseen[found] != classes[found])]

    @cached_property
    def is_finished(self) -> bool:
        """The bound is proved, every image that can have a class has one, and nothing is owed."""
        if not self.covered.any():
            return True
        if not self.is_proved or len(self.kept):
            return False
        if not self.own_checks:
            return not self.unguessed.any()
        last = self.own[-1]
        is_owed = last.kind is Kind.SEARCH or len(self.classes_since(last.time)) or len(self.leads)
        return not is_owed

    @cached_property
    def due(self) -> tuple[Kind, Ints] | None:
        """What has been asked and not yet answered."""
        evidence, catalog = self.evidence, self.catalog
        if self.is_finished:
            return None
        if len(self.closing):
            return Kind.CORRECT, self.closing
        # Checks of classes that are gone would all fail. A new account is cheaper.
        if evidence.waiting and not self.is_proved and evidence.outdated <= FEW:
            return Kind.CHECK, np.array(evidence.waiting)
        for each in self.own[-2:]:
            if "lost" in each.plan and self.is_proved and each.time < len(catalog.history):
                continue
            asked = each.asked
            is_open = self.askable[asked] | (catalog.current_row[asked] < each.time)
            is_open &= np.isin(asked, self.lost) if "lost" in each.plan else ~catalog.missing[asked]
            if each.kind is not Kind.CHECK and len(asked := asked[is_open & self.covered[asked]]):
                return each.kind, asked
        return None

    @cached_property
    def answered(self) -> list[bool]:
        """For each blind check that this audit had answered, whether it met an error."""
        audit_of, answered_at = self.catalog.history["audit"], self.facts.answered_at
        made = (each for each in self.evidence.checks if answered_at[each.image] >= each.time)
        return [each.is_error for each in made if audit_of[answered_at[each.image]] == self.audit]

    def goal(self, account: Account, images: Ints) -> tuple[Goal, Ints, float]:
        """What to prove next, the `images` that bear on it, and the share of errors that do."""
        terms, room = self.terms, account.room()
        if terms.of == ACCEPTED:
            return Goal(terms.budget, room), images, 1.0
        if not self.is_within_budget or (wanted := self.unmet_class) is None:
            return Goal(lambda _: terms.budget(self.size), room), images, 1.0
        share = float((self.examples == wanted).sum() / max(self.taught, 1))
        others = images[self.facts.table[images] != wanted]
        return Goal(lambda _: terms.missed[wanted], account.room(wanted)), others, share
