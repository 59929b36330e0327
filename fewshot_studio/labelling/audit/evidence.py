"""What random checks prove about a table of classes, over plain arrays.

Each draw puts a stake s, from 0 to 1, on every guess that it might meet. A guess's *exposure* is
the sum, over all draws so far, of its stake times its chance of being drawn. Meeting a wrong guess
costs -log(1 - s). With H the unknown exposure of all wrong guesses, C the costs and n the draws so
far, exp(H + H² / 2n - C) lies below a martingale, however guesses, chances and stakes were chosen
from what came before. So by Ville's inequality it stays under 1 / risk at all times, which limits
H, and only as many guesses can be wrong as fit under that. docs/audit.md has the whole argument.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.store.audits import Round
from fewshot_studio.store.database import Ints, Mask

Reals = NDArray[np.float64]

NO_CLASS, UNANSWERED = -1, -2
_FIRST_SHARE = 0.95
_FEWEST_DRAWS = 50
_GAP = 25  # About how many right answers make up for one error.
# The kinds of error that are counted for each class: any, its misses, and all that move its count.
_MISSES, _MOVES = 1, 2


def share_of_risk(account: int) -> float:
    """Accounts 0, 1, 2 and so on divide the risk, and their shares add up to 1."""
    return (1 - _FIRST_SHARE) / (account * (account + 1)) if account else _FIRST_SHARE


def draw(weights: NDArray[np.uint8], count: int, random: np.random.Generator) -> Ints:
    """Places drawn one after another without replacement, each in proportion to its weight."""
    possible = np.flatnonzero(weights)
    times = random.exponential(size=len(possible)) / weights[possible]
    first = np.argpartition(times, count)[:count] if count < len(times) else np.arange(len(times))
    return possible[first[np.argsort(times[first])]]


@dataclass(frozen=True)
class Facts:
    """The table, and what the person has said. Times count the label rows written before."""

    table: Ints
    """By image id: its class, or -1."""
    unsure: Mask
    """By image id: it is in the table, and the person has not decided it."""
    answers: Ints
    """By image id: the class as the person gave it, `NO_CLASS` or `UNANSWERED`."""
    answered_at: Ints
    """By image id: the time of that answer, or -1."""
    becomes: Ints
    """By class id: itself, the class that it was merged into, or -1. The last entry is -1."""
    split_at: Ints
    """By class id: when a new class last took over part of its meaning, or -1."""

    def is_known(self, images: Ints, time: int) -> Mask:
        """Whether their classes were given since `time`, or before it and still hold.

        A label is drawn while its class counts as split, and that split may then be undone.
        """
        when, said = self.answered_at[images], self.becomes[self.answers[images].clip(-1)]
        return (when >= time) | (when > self.split_at[said])


@dataclass(frozen=True)
class Check:
    """A draw that counts. One that was passed over counts as an error."""

    image: int
    time: int
    is_error: bool


@dataclass
class Account:
    """The evidence from one round on. Errors of earlier rounds do not weigh on it."""

    number: int
    risk: float
    exposure: Reals
    """By image id: that of its class in the table. Zero for images that are decided."""
    costs: Reals
    """By kind of error and class id: what the draws paid for those that they met."""
    refuted: Reals
    """Likewise: the exposure of the guesses that the person's answers showed to be wrong."""
    draws: int = 0

    @cached_property
    def rooms(self) -> Reals:
        """Likewise: the most exposure that the wrong guesses still in the table can have."""
        draws = max(self.draws, _FEWEST_DRAWS)  # Counting too many is safe.
        allowed = draws * (np.sqrt(1 + 2 * (self.costs - math.log(self.risk)) / draws) - 1)
        # With none left the unlikely has happened, and the refuted guesses are not relied on.
        return np.where(allowed > self.refuted, allowed - self.refuted, allowed)

    def room(self, missed: int | None = None) -> float:
        """That for the misses of a class, or else for the table, which no part's may exceed."""
        return float(self.rooms.max() if missed is None else self.rooms[_MISSES, missed])


class Evidence:
    """Every figure holds with the given confidence at all times, whatever happened between."""

    def __init__(self, rounds: Sequence[Round], facts: Facts, confidence: float) -> None:
        self.facts, self._risk = facts, 1 - confidence
        self.checks: list[Check] = []
        self.waiting: list[int] = []
        """The images drawn for the latest account that still need an answer, in order."""
        self.outdated = 0
        """How many of those had a class that has since gone or been split."""
        self.accounts = [self.blank_account(0)]
        answered = [facts.is_known(each.asked, each.time) for each in rounds]
        worth = [np.zeros(1, np.int64)]
        for each, given in zip(rounds, answered, strict=True):
            waits = ~given & facts.unsure[each.asked] & (each.account == rounds[-1].account)
            self.waiting += each.asked[waits].tolist()
            self.outdated += int((~self._kept(each, each.drawn[waits])).sum())
            worth.append(given - _GAP * waits)
        # The bound holds after any number of draws. An image that was labelled out of turn does
        # not make the draws before it count, and one that was cleared does not void those after.
        left = int(np.concatenate(worth).cumsum().argmax())
        self.unused = sum(map(len, answered)) - left
        """How many of the last draws the bound does not rest on."""
        for each, given in zip(rounds, answered, strict=True):
            if each.account > self.accounts[-1].number:
                self.accounts.append(self.blank_account(each.account))
            if len(counted := given[:left]):
                self._add(each, counted)
            left -= len(counted)

    def blank_account(self, number: int) -> Account:
        costs, refuted = np.zeros((2, 3, len(self.facts.becomes)))
        risk = self._risk * share_of_risk(number)
        return Account(number, risk, np.zeros(len(self.facts.table)), costs, refuted)

    def most_wrong(self, among: Mask | None = None) -> int:
        """The most images of the table, or of those `among` it, that can be wrong."""
        ladders = self._ladders if among is None else self._ladders_of(among & self.facts.unsure)
        return int(min(map(_most, ladders, map(Account.room, self.accounts))))

    def most_missed(self, class_id: int, among: Mask | bool = True) -> int:
        """The most images of the class that the table can hold under another name, or none."""
        ladders = self._ladders_of(self.facts.unsure & (self.facts.table != class_id) & among)
        return int(min(map(_most, ladders, (each.room(class_id) for each in self.accounts))))

    def counts(self, class_ids: Iterable[int]) -> dict[int, tuple[int, int, int]]:
        """Each class's images in the table, and the least and most that it can truly have.

        The true count differs by no more than the errors that take from the class or add to it.
        """
        facts, rooms = self.facts, (each.rooms[_MOVES] for each in self.accounts)
        slack = np.min([*map(_most, self._ladders, rooms)], axis=0)
        count, unsure = (self._by_class(each) for each in (facts.table, facts.table[facts.unsure]))
        low, high = count - np.minimum(slack, unsure), np.minimum(slack, unsure.sum() - unsure)
        return {c: (int(count[c]), int(low[c]), int(count[c] + high[c])) for c in class_ids}

    def _by_class(self, classes: Ints, weights: Reals | None = None) -> NDArray[Any]:
        """Sums by class id. The last is for no class."""
        return np.roll(np.bincount(classes + 1, weights, len(self.facts.becomes)), -1)

    @cached_property
    def _ladders(self) -> list[Reals]:
        return self._ladders_of(self.facts.unsure)

    def _ladders_of(self, images: Mask) -> list[Reals]:
        """For each account, the least exposure that 1, 2, 3 and so on of the images can have."""
        return [np.cumsum(np.sort(each.exposure[images])) for each in self.accounts]

    def _kept(self, each: Round, places: Ints | slice) -> Mask:
        """Whether guesses kept their meaning, so that one that is wrong now was wrong then."""
        guesses = self.facts.becomes[each.guesses[places]]
        exists = (guesses >= 0) | (each.guesses[places] == NO_CLASS)
        return exists & (self.facts.split_at[guesses] < each.time)

    def _add(self, each: Round, given: Mask) -> None:
        """Count the round's first draws, of which those `given` have an answer."""
        facts, images, drawn = self.facts, each.images, each.drawn[: len(given)]
        weights = each.weights.astype(np.float64)
        left = weights.sum() - np.cumsum(weights[drawn]) + weights[drawn]
        per_weight = np.cumsum(1 / left)
        exposure = weights * per_weight[-1]
        exposure[drawn] = weights[drawn] * per_weight
        exposure *= each.stakes / 256 * self._kept(each, slice(None))
        guesses = facts.becomes[each.guesses]
        stands = facts.unsure[images] & (facts.table[images] == guesses)
        decided = np.flatnonzero(facts.answered_at[images] >= each.time)
        wrong = decided[facts.becomes[facts.answers[images[decided]]] != guesses[decided]]
        is_settled = ~facts.unsure[images[wrong]]
        missed = self._by_class(facts.table[images[wrong]], exposure[wrong] * is_settled)
        refuted = _by_kind(exposure[wrong], missed, self._by_class(guesses[wrong], exposure[wrong]))

        answers = np.where(given, facts.answers[images[drawn]], UNANSWERED)
        is_new = facts.answered_at[images[drawn]] >= each.time
        said = facts.becomes[answers.clip(-1)]
        is_error = (answers != each.guesses[drawn]) & (is_new | ~given | (said != guesses[drawn]))
        paid = -np.log1p(-(each.stakes[drawn] / 256)) * is_error
        # These can be of any class, for all that their answers say now.
        is_open = (answers == UNANSWERED) | (facts.split_at[said] >= each.time)
        missed = self._by_class(said, paid * ~is_open) + paid[is_open].sum()
        taken = self._by_class(guesses[drawn], paid * (~is_open & (guesses[drawn] != said)))
        costs = _by_kind(paid, missed, taken)

        made = is_error | is_new
        checked, errors = images[drawn[made]].tolist(), is_error[made].tolist()
        self.checks += map(Check, checked, repeat(each.time), errors)
        for account in self.accounts:
            account.exposure[images] += exposure * stands
            account.costs += costs
            account.refuted += refuted
            account.draws += len(drawn)


def _by_kind(every: Reals, missed: Reals, taken: Reals) -> Reals:
    """From a figure for every error, and its sums by the true class and by the guessed one."""
    return np.array([np.full(len(missed), every.sum()), missed, missed + taken])


def _most(ladder: Reals, room: Any) -> Any:
    """How many of the least exposed guesses fit in the room."""
    return np.searchsorted(ladder, room, "right")
