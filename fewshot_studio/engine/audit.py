"""The audit's statistics: which image to check next, and how many can then be accepted.

Images are known by rank, the most confident first. The candidates for acceptance are a few
leading shares of that list, fixed before the first check, and the allowed risk is divided among
them. One random order, also fixed beforehand, gives each candidate its stream of draws without
replacement.

A stream scores a point for each draw and loses a fixed number for each error, as in Wald's
sequential test. If a candidate of N images holds D errors, the probability that its score ever
reaches a given height is found exactly by counting paths, and it falls as D grows. A candidate
passes when its best score so far is too improbable for every D that would leave too many errors
among its *unchecked* images. The probability covers the whole stream, so neither the choice of
which candidate to pursue nor the moment of stopping can break it.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.methods.base import Ints

# (share of the ranked list, share of the risk, an error's penalty times the allowed error rate).
# A high penalty passes a faultless candidate soonest; a low one is more forgiving.
CANDIDATES = ((1.0, 0.42, 2.4), (0.8, 0.46, 1.5), (0.58, 0.07, 1.7), (0.35, 0.05, 1.7))
# The largest candidate with the first chance of passing is pursued. With none above the second,
# the audit ends.
_PROMISING, _HOPELESS = 0.3, 0.04


def check_terms(max_error: float, confidence: float) -> None:
    if not 0.001 <= max_error <= 0.5:
        raise InputError(f"max_error must be between 0.001 and 0.5, not {max_error}.")
    if not 0.5 <= confidence <= 0.9999:
        raise InputError(f"confidence must be between 0.5 and 0.9999, not {confidence}.")


def most_checks(max_error: float, confidence: float) -> int:
    """Five times the fewest checks that could ever prove the bound: 295 at 5% and 95%."""
    return 5 * max(math.ceil(math.log1p(-confidence) / math.log1p(-max_error)), 10)


@lru_cache(maxsize=16)
def fewest_checks(count: int, max_error: float, confidence: float) -> int | None:
    """How many checks without an error accept any of `count` images. None if no number does."""
    test = AuditTest(np.arange(count), max_error, confidence)
    return None if test.next() is None else test.checks_to_go()


@lru_cache(maxsize=4096)
def chance_of_score(score: int, size: int, errors: int, penalty: int, length: int) -> float:
    """The probability that a stream of `length` draws ever scores `score`.

    The draws come from `size` images with `errors` among them. A stream with x errors first gets
    there on draw score + x × penalty, and by the hitting-time theorem the share score / draws of
    the ways to place those errors does not get there sooner.
    """
    total = 0.0
    for wrong, draws in enumerate(range(score, length + 1, penalty)):
        if wrong <= errors and draws - wrong <= size - errors:
            exactly = (
                _log_choose(errors, wrong)
                + _log_choose(size - errors, draws - wrong)
                - _log_choose(size, draws)
            )
            total += score / draws * math.exp(exactly)
    return total


@dataclass
class _Candidate:
    size: int
    risk: float
    penalty: int
    stream: list[int]
    goal: int = 0
    """The score that is expected to pass. It steers, and promises nothing."""
    drawn: int = 0
    """How much of the stream has been answered without a gap."""
    drawn_wrong: int = 0
    best_score: int = 0
    checked: int = 0
    """All answers inside the candidate, in its stream's turn or not."""
    checked_wrong: int = 0


class AuditTest:
    """The sequential test over ranks 0 to n - 1. `order` is a random permutation of them."""

    def __init__(self, order: Ints, max_error: float, confidence: float) -> None:
        check_terms(max_error, confidence)
        self.max_error = max_error
        self.limit = most_checks(max_error, confidence)
        self.answers: dict[int, bool] = {}
        """Whether each checked rank's suggestion was wrong."""
        self._count = len(order)
        self._candidates = []
        for share, risk, penalty in CANDIDATES:
            size = round(share * len(order))
            stream = order[order < size][: min(self.limit, size * 4 // 5)].tolist()
            each = _Candidate(size, risk * (1 - confidence), round(penalty / max_error), stream)
            scores = range(1, len(stream) + 1)
            passing = (s for s in scores if self._rules_out(each, s, 0, size - s))
            each.goal = next(passing, len(stream) + 1)
            self._candidates.append(each)

    def record(self, rank: int, wrong: bool) -> None:
        self.answers[rank] = wrong
        for each in self._candidates:
            if rank < each.size:
                each.checked += 1
                each.checked_wrong += wrong
            while each.drawn < len(each.stream) and each.stream[each.drawn] in self.answers:
                each.drawn_wrong += self.answers[each.stream[each.drawn]]
                each.drawn += 1
                score = each.drawn - each.penalty * each.drawn_wrong
                each.best_score = max(each.best_score, score)

    def next(self) -> int | None:
        """The rank to check, or None when more checks are unlikely to gain anything."""
        each = self._pursued()
        return each.stream[each.drawn] if each else None

    def checks_to_go(self) -> int:
        """About how many more checks are needed, if none finds an error."""
        if not (each := self._pursued()):
            return 0
        ahead = each.stream[each.drawn : each.goal + each.penalty * each.drawn_wrong]
        return max(sum(rank not in self.answers for rank in ahead), 1)

    def _pursued(self) -> _Candidate | None:
        hopes = []
        for each in self._candidates:
            if self._rules_out(each, each.best_score, each.checked_wrong, each.size - each.checked):
                break
            chance = self._chance(each)
            if chance >= _PROMISING:
                return each
            if chance >= _HOPELESS:
                hopes.append((chance, each))
        return max(hopes, key=lambda hope: hope[0])[1] if hopes else None

    def accepted(self, withdrawn: Collection[int] = ()) -> Ints:
        """The unchecked ranks of the largest candidate that passes.

        `withdrawn` ranks, such as images labelled since the start, are left out. They are taken
        to have been right, which is the worst case for the rest.
        """
        open_ranks = np.ones(self._count, bool)
        open_ranks[[*self.answers, *withdrawn]] = False
        for each in self._candidates:
            ranks = np.flatnonzero(open_ranks[: each.size])
            if self._rules_out(each, each.best_score, each.checked_wrong, len(ranks)):
                return ranks
        return np.zeros(0, np.int64)

    def _rules_out(self, each: _Candidate, score: int, found: int, left: int) -> bool:
        """Whether `score` rules out too many errors among `left` images, besides those `found`."""
        if score <= 0 or left <= 0:
            return False
        too_many = found + math.floor(self.max_error * left) + 1
        chance = chance_of_score(score, each.size, too_many, each.penalty, len(each.stream))
        return chance <= each.risk

    def _chance(self, each: _Candidate) -> float:
        """Roughly how likely the remaining checks are to reach the candidate's goal."""
        end = min(each.drawn + self.limit - len(self.answers), len(each.stream))
        more = end - each.drawn
        spare = (end - max(each.goal, each.best_score + 1)) // each.penalty - each.drawn_wrong
        # A beta-binomial forecast, from a prior that expects a third of the allowed error.
        wrong = each.drawn_wrong + 1
        right = each.drawn - each.drawn_wrong + round(3 / self.max_error)
        return sum(
            math.exp(
                _log_choose(wrong + errors - 1, errors)
                + _log_choose(right + more - errors - 1, more - errors)
                - _log_choose(wrong + right + more - 1, more)
            )
            for errors in range(min(spare + 1, more))
        )


def _log_choose(total: int, count: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)
