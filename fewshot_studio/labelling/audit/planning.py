"""Forecasts of the cheapest way to a bound. They steer the questions, and prove nothing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewshot_studio.labelling.audit.evidence import Bools, Reals, allowance

_SAMPLE, _LEVELS = 400, 96
_ERRORS = np.unique(np.geomspace(1, 1e6, 40).astype(int)) - 1
# Errors fall about as this power of the number of labels.
_LEARNING = 0.4
# How far the engine's log odds are trusted: the spread of their shift, and of their slope.
_SHIFT, _SLOPE = 1.0, 0.3
_PIVOT = -1.5


@dataclass(frozen=True)
class Goal:
    """What is to be proved, and what the checks so far have brought."""

    budget: Callable[[Reals], Reals | int]
    """How many may be wrong, given how many are left undecided."""
    errors: int
    refuted: float
    risk: float


@dataclass(frozen=True)
class Plan:
    cut: int
    """How many of the likeliest errors to deal with directly."""
    checks: float
    level: float
    """The exposure that the rest need."""
    error: float
    """The share of the rest that is expected to be wrong."""

    @property
    def looks(self) -> float:
        return self.cut + self.checks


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
    marks = np.append(np.geomspace(1, count + 1, _SAMPLE) - 1, np.linspace(0, count, _SAMPLE // 4))
    edges = np.unique(np.append(marks.round().astype(int), most_cut))
    cuts, sizes = edges[:-1], np.diff(edges)
    risk, had = (np.add.reduceat(each, cuts)[:, None] for each in (risks, exposure))
    had = had / sizes[:, None]
    levels = np.geomspace(0.5 / count, 8, _LEVELS)
    needed = np.maximum(levels - had, 0)
    drawn = -np.expm1(-needed)

    def after_cut(values: Reals) -> Reals:
        return np.cumsum(values[::-1], axis=0)[::-1]

    learnt = 1.0 if labels is None else (1 + cuts[:, None] / max(labels, 1)) ** -_LEARNING
    checks = after_cut(sizes[:, None] * drawn)
    errors = goal.errors + learnt * after_cut(risk * drawn)
    refuted = goal.refuted + np.cumsum(risk * had, axis=0) - risk * had
    refuted = refuted + learnt * after_cut(risk * drawn * (had + needed / 2))
    left = count - cuts[:, None] - checks
    budget = goal.budget(left)
    allowed = np.interp(errors, _ERRORS, [allowance(each, goal.risk) for each in _ERRORS.tolist()])
    spare = (budget + 1) * levels + refuted - allowed
    is_enough = ((spare > 0) | (left <= budget)) & (checks <= most_checks)
    looks = np.where(is_enough & (cuts[:, None] <= most_cut), cuts[:, None] + checks, np.inf)
    cut, level = np.unravel_index(looks.argmin(), looks.shape)
    if np.isinf(looks[cut, level]):
        return None
    share = 1.0  # Of the way up from the level below, which falls short.
    if level and spare[cut, level] > 0 > spare[cut, level - 1]:
        share = spare[cut, level - 1] / (spare[cut, level - 1] - spare[cut, level])
    fewer = checks[cut, max(level - 1, 0)]
    error = float(risk[cut:].sum() / sizes[cut:].sum())
    needs = float(fewer + share * (checks[cut, level] - fewer))
    return Plan(int(cuts[cut]), needs, float(levels[level]), error)


def recalibrated(risks: Reals, past: Reals, was_wrong: Bools, weights: Reals) -> Reals:
    """The engine's `risks`, corrected by how its `past` ones turned out."""
    design = np.stack([np.ones(len(past)), _log_odds(past) - _PIVOT], axis=1)
    trusted, firmness = np.array([_PIVOT, 1.0]), np.diag([_SHIFT**-2, _SLOPE**-2])
    line = trusted.copy()
    for _ in range(30):
        expected = _chance(design @ line)
        slope = design.T @ (weights * (was_wrong - expected)) - firmness @ (line - trusted)
        curve = (design.T * weights * expected * (1 - expected)) @ design + firmness
        line += np.clip(np.linalg.solve(curve, slope), -0.5, 0.5)
    return _chance(line[0] + line[1] * (_log_odds(risks) - _PIVOT))


def _log_odds(chances: Reals) -> Reals:
    kept = np.clip(chances, 1e-4, 0.99)
    return np.log(kept / (1 - kept))


def _chance(log_odds: Reals) -> Reals:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
