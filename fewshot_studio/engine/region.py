"""Says which part of an image decided its suggestion."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, Ints, unit
from fewshot_studio.engine.details import oddness
from fewshot_studio.engine.engine import Engine

_LEAST_SAY = 0.25
_MOST_SHOWN = 4


def deciding_patches(engine: Engine, row: int, patches: NDArray[Any]) -> tuple[Ints, Floats] | None:
    """Which of a row's `patches` (kept, width) speak for its best class, and how much: up to 1.

    None if the image as a whole decided, and its details had little say.
    """
    judge, study = engine.judge, engine.study
    if not judge or not judge.detail_share or judge.fit.count < 2 or engine.other:
        return None
    if not study.detail or study.bank is None:
        return None
    seen = engine.placed[np.array([row])]
    [scores] = judge.scores(seen)
    best = engine.classes.searchsorted(engine.outlook().best[row])
    rival = np.where(np.arange(len(scores)) == best, -np.inf, scores).argmax()
    towards = judge.detail_weights[:, best] - judge.detail_weights[:, rival]
    lead = scores[best] - scores[rival]
    if lead <= 0 or seen.detail[0] @ towards < _LEAST_SAY * lead:
        return None
    # A patch says as much as is lost without it.
    directions = unit(patches.astype(np.float32))
    [shares] = oddness(directions[None], study.bank)
    chosen = np.argsort(-shares)[:_MOST_SHOWN]
    weighted = shares[:, None] * directions
    without = (weighted.sum(axis=0) - weighted[chosen]) / (1.001 - shares[chosen, None])
    says = (seen.detail - study.detail.place(without)[0]) @ towards
    return (chosen[says > 0], says[says > 0] / says.max()) if says.max() > 0 else None
