"""How many looks are left. The figure is shown to the person, and steers nothing.

Luck can shorten the checks only so far, while each error lengthens them by dozens. So the forecast
stays nearly twofold above the luckiest future, which leaves it within twofold of most others.
Further from the end, what the plan expects is more than that, and is given instead.
"""

import numpy as np

from fewshot_studio.labelling.audit.evidence import Reals
from fewshot_studio.labelling.audit.planning import Plan
from fewshot_studio.labelling.audit.situation import FEW, Situation
from fewshot_studio.store.audits import Kind, Round

_HEDGE = 1.85
# The shares of a plan's corrections and checks that usually come about. With luck no correction is
# needed, and even checks that meet no error are fewer than planned, because the stakes then rise.
_CUT, _CHECKS = 1.1, 0.65
_LUCKY_CHECKS = 0.9
_USUAL_STAKE = 0.8


def of_checks(plan: Plan, kept: int) -> float:
    """The looks from a round of checks on, for a pool where errors are sure to be met."""
    return _CHECKS * plan.checks + kept


def of_plan(plan: Plan, cut: int, kept: int) -> float:
    """The looks from a round that teaches or corrects on. `cut` leaves out the `kept`."""
    luckiest = _LUCKY_CHECKS * plan.fewest + kept
    return max(_HEDGE * luckiest, _CUT * cut + of_checks(plan, kept))


def is_known(now: Situation) -> bool:
    """Whether the engine knew enough for `looks_left` to mean something.

    A search for a rare class may lead to any number of others, which it does not foresee.
    """
    is_taught = len(now.rounds) > 3 or any(each.kind is not Kind.TEACH for each in now.rounds)
    return bool(now.own) and is_taught and now.own[-1].kind is not Kind.SEARCH


def looks_left(now: Situation) -> int:
    """About how many more images the person will see."""
    if now.is_finished:
        return 0
    undecided = int(now.covered.sum())
    if not now.own:
        return undecided
    last, pending = now.own[-1], len(now.due[1]) if now.due else 0
    searches = _HEDGE * FEW * len(np.unique(now.examples[now.leads]))
    looks = last.plan["looks"] - len(last.drawn) + pending
    if now.is_proved or len(now.closing):
        looks = pending + searches
    elif last.kind is Kind.CHECK:
        luckiest = _LUCKY_CHECKS * _fewest_checks(now, last) + len(now.kept)
        looks = max(looks, _HEDGE * luckiest) + searches
    return min(max(round(looks + _for_misses(now)), 1), undecided)


def _fewest_checks(now: Situation, last: Round) -> float:
    """How many bring every guess to the exposure that it needs, if they meet no error."""
    account, bears = now.evidence.accounts[-1], now.covered.copy()
    bears[now.kept] = False
    goal, images, _ = now.goal(account, last.images[bears[last.images]])
    stakes = np.maximum(last.stakes[last.images.searchsorted(images)], 1) / 256
    level = goal.room / (goal.budget(len(images)) + 1)
    return max(_checks_to(level, account.exposure[images], stakes), 1)


def _for_misses(now: Situation) -> float:
    """The further checks that limits on misses will take. Plans turn to them only at the end."""
    if now.is_within_budget or not now.terms.missed:
        return 0
    account = now.evidence.accounts[-1]
    level = account.room() / (now.terms.budget(now.size) + 1)
    exposure = np.maximum(account.exposure[now.covered], level)
    level = max(account.room(c) / (most + 1) for c, most in now.terms.missed.items())
    return _checks_to(level, exposure, _USUAL_STAKE)


def _checks_to(level: float, exposure: Reals, stakes: Reals | float) -> float:
    return float(-np.expm1(-np.maximum(level - exposure, 0) / stakes).sum())
