"""Finds the cheapest way to a bound. Plans steer the questions, and prove nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewshot_studio.labelling.audit.evidence import Reals
from fewshot_studio.store.database import Mask

_SAMPLE, _LEVELS = 48, 48
_MOST_STAKE = 0.85
# Errors fall about as this power of the number of labels.
_LEARNING = 0.4
# How far the engine's log odds are trusted: the spread of their shift, and of their slope.
_SHIFT, _SLOPE = 1.0, 0.7
_PIVOT = -1.5
# The usual share of its surest guesses that is wrong, and the spread of its logarithm.
_FLOOR, _FLOOR_SPREAD = 0.001, 1.3


@dataclass(frozen=True)
class Goal:
    """What is to be proved, and what the checks so far have brought."""

    budget: Callable[[Any], Any]
    """How many may be wrong, given how many are left undecided."""
    room: float
    """The exposure that so many guesses and one more must come to."""


@dataclass(frozen=True)
class Plan:
    cut: int
    """How many of the likeliest errors to deal with directly."""
    checks: float
    level: float
    """The exposure that the rest need."""
    price: float
    """How many looks it is worth to spare a unit of cost, which sets the stakes."""
    fewest: float
    """The checks that it takes if they meet no error."""

    @property
    def looks(self) -> float:
        return self.cut + self.checks


def stakes_for(risks: Reals, price: float) -> Reals:
    """A doubtful guess gets a low stake, and is drawn the more often. Its errors then cost less.

    The stake s gives the least looks and costs for a unit of exposure where
    s / (1 - s) + log(1 - s) = 1 / (price × risk).
    """
    stakes = np.linspace(0.05, _MOST_STAKE, 50)
    return np.interp(
        1 / (price * (risks + 1e-9)), stakes / (1 - stakes) + np.log1p(-stakes), stakes
    )


def cheapest(
    goal: Goal,
    risks: Reals,
    exposure: Reals,
    most_cut: int,
    labels: int | None = None,
    most_checks: float = np.inf,
) -> Plan | None:
    """The plan with the fewest looks, for images that are ranked by their `risks` of being wrong.

    With the number of `labels` so far, what is cut is taken to teach the engine too.
    """
    if not (count := len(risks)):
        return None
    marks = np.append(np.geomspace(1, count + 1, _SAMPLE) - 1, np.linspace(0, count, _SAMPLE // 2))
    edges = np.unique(np.append(marks.round().astype(int), most_cut))
    # Arrays are by price, by slice of the ranking, and by level of exposure.
    cuts, sizes = edges[:-1, None], np.diff(edges)[:, None]
    risk, had = (np.add.reduceat(each, edges[:-1])[:, None] / sizes for each in (risks, exposure))
    budget = goal.budget(count)
    prices = count / (budget + 1) * np.geomspace(1, 30, 6)
    stakes = np.stack([stakes_for(risk, price) for price in prices])
    levels = np.geomspace(max(goal.room, 0.5) / (budget + 1) / 2, 8, _LEVELS)
    rate = np.maximum(levels - had, 0) / stakes
    drawn = -np.expm1(-rate)
    # An error that is met costs, but the exposure that it had by then is known to be of an error.
    costs = -np.log1p(-stakes) * drawn - had * drawn - stakes * (drawn - rate * (1 - drawn))

    def after_cut(values: Reals) -> Reals:
        return np.cumsum((sizes * values)[:, ::-1], axis=1)[:, ::-1]

    learnt = 1.0 if labels is None else (1 + cuts / max(labels, 1)) ** -_LEARNING
    refuted = np.cumsum(sizes * risk * had, axis=0) - sizes * risk * had
    checks = after_cut(drawn)
    budget = goal.budget(left := count - cuts - checks)
    spare = (budget + 1) * levels + refuted - goal.room - learnt * after_cut(risk * costs)
    is_enough = ((spare > 0) | (left <= budget)) & (checks <= most_checks) & (cuts <= most_cut)
    # The level that is just enough lies between two that were tried.
    below, fewer = np.roll(spare, 1, axis=2), np.roll(checks, 1, axis=2)
    excess = np.where((below < 0) & (spare > 0), spare / np.maximum(spare - below, 1e-9), 0)
    checks = checks - excess * np.maximum(checks - fewer, 0)
    looks = np.where(is_enough, cuts + checks, np.inf)
    price, cut, level = best = np.unravel_index(looks.argmin(), looks.shape)
    if np.isinf(looks[best]):
        return None
    lucky = np.broadcast_to((budget + 1) * levels - goal.room, looks.shape)[price, cut]
    fewest = np.interp(0, lucky, after_cut(drawn)[price, cut])
    return Plan(int(edges[cut]), *map(float, (checks[best], levels[level], prices[price], fewest)))


def recalibrated(risks: Reals, past: Reals, was_wrong: Mask, weights: Reals) -> Reals:
    """The engine's `risks`, corrected by how its `past` ones turned out.

    Their log odds are shifted and steepened. They are never flattened: most past ones were chosen
    for being high, and so turn out lower than they seemed. Errors that the engine is sure of raise
    a floor under all of them instead.
    """

    def corrected(risks: Reals, shift: Any, slope: Any, floor: Any) -> Reals:
        odds = _SHIFT * shift + (1 + _SLOPE * slope) * _log_odds(risks) + _PIVOT
        least = _FLOOR * np.exp(_FLOOR_SPREAD * floor)
        return least + (0.999 - least) / (1 + np.exp(-odds))

    # The three corrections that are tried, in units of their spread.
    tried = np.mgrid[-4:4:25j, 0:3:7j, -2:4.5:9j].reshape(3, -1).astype(np.float32)
    expected = corrected(past.astype(np.float32), *tried[..., None])
    fit = np.log(np.where(was_wrong, expected, 1 - expected)) @ weights - (tried**2).sum(axis=0) / 2
    return corrected(risks, *np.average(tried, 1, np.exp(fit - fit.max())))


def _log_odds(chances: Reals) -> Reals:
    kept = np.clip(chances, 1e-4, 0.99)
    return np.log(kept / (1 - kept)) - _PIVOT
