"""Finds sets of unlabelled images that look alike, so that each can be named at once."""

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, Ints, nearest, unit
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import UNLABELLED
from fewshot_studio.engine.queue import MOST_KNOWN, most_telling, shortlist

FEWEST_ALIKE, MOST_ALIKE = 4, 48

_HEART = 10
_CLOSE = 0.6
_LEAST_LIKENESS = 0.35
_SAME_CENTRE = 0.55
_CONSIDERED = 20_000


def look_alikes(
    engine: Engine, count: int, novel: bool = False, without: Ints | None = None
) -> list[Ints]:
    """Up to `count` disjoint sets of unlabelled rows, each with its most typical row first.

    With `novel`, only rows that are unlike every class take part. Rows `without` never do.
    """
    wanted = engine.labels.codes == UNLABELLED
    if without is not None:
        wanted[without] = False
    if novel:
        wanted &= engine.outlook().is_novel(slice(None))
    if wanted.sum() < FEWEST_ALIKE or count <= 0:
        return []
    rows, _ = shortlist(wanted.astype(np.float32), engine.placed.draws, _CONSIDERED)
    features = unit(engine.placed[rows].whole)
    few, counts = shortlist(engine.counts_for(wanted), engine.placed.draws)
    candidates, known = engine.directions(few), engine.directions(engine.teachers[:MOST_KNOWN])
    picks = most_telling(candidates, counts, known, count)
    centres = unit(engine.placed[few[picks]].whole)
    for _ in range(2):
        centres = unit(features[_hearts(centres, features)[0]].mean(axis=1))
    for _ in range(2):
        centres = unit(_members(centres, features).astype(np.float32) @ features + 1e-3 * centres)
    sets = []
    for centre, belongs in zip(centres, _members(centres, features), strict=True):
        if len(members := np.flatnonzero(belongs)) >= FEWEST_ALIKE:
            sets.append(rows[members[np.argsort(-features[members] @ centre)[:MOST_ALIKE]]])
    return sets


def _hearts(centres: Floats, features: Floats) -> tuple[Ints, Floats]:
    return nearest(centres, features, min(_HEART, len(features) // 2))


def _members(centres: Floats, features: Floats) -> NDArray[np.bool_]:
    """(centres, rows): a row joins its nearest centre, if it is nearly as close as the closest."""
    likeness = centres @ features.T
    # Centres that drifted onto an earlier one would only split its set.
    likeness[np.triu(centres @ centres.T > _SAME_CENTRE, 1).any(axis=0)] = -1
    bar = np.maximum(_CLOSE * _hearts(centres, features)[1].mean(axis=1), _LEAST_LIKENESS)
    owns = likeness.argmax(axis=0) == np.arange(len(centres))[:, None]
    return owns & (likeness >= bar[:, None])
