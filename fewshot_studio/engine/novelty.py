"""Decides how unfamiliar an image must be to be called unlike every class."""

import numpy as np

from fewshot_studio.engine.arrays import Floats, Ints, top_two
from fewshot_studio.engine.fit import Fit

NOVEL = 0.5
"""Above this novelty, an image is shown as unlike every class."""

_CLEARLY_UNLIKE, _CLEARLY_LIKE = -0.15, 0.15
_FALSE_ALARMS = 0.025
_MOST_HELD = 500


def novelty_bar(fit: Fit, held: Ints, pool: Floats) -> float:
    """The familiarity below which an image is novel: the highest that few known images fall below.

    That is so of the least familiar few of `pool`, of what lies below nearly all of the held-out
    examples `held`, and, between two or more classes, of what is clearly unlike them all.
    """
    bars = [_CLEARLY_UNLIKE if fit.count > 1 else -1]
    if len(pool):
        familiarity = fit.familiarity(*top_two(fit.scores(pool))[:2], pool @ fit.known)
        bars.append(float(np.quantile(familiarity, _FALSE_ALARMS, method="lower")) - 1e-4)
    if len(held := held[:_MOST_HELD]) > 5 and fit.count > 1:
        own = fit.familiarity(*top_two(fit.held_out(held))[:2], fit.held_out_known(held))
        allowance = 2 + 6 / len(held)  # About Student's t.
        bars.append(min(own.mean() - allowance * own.std(), np.quantile(own, _FALSE_ALARMS)))
    return float(min(max(bars), _CLEARLY_LIKE))


def novelty(familiarity: Floats, bar: float) -> Floats:
    """From 0 to 1, and `NOVEL` at the bar."""
    return 0.5 + 0.5 * np.tanh(2.5 * (bar - familiarity))
