"""What the engine's features say about tags, and about how a class divides. By image id."""

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine import tags
from fewshot_studio.engine.arrays import Floats, unit
from fewshot_studio.engine.division import divide
from fewshot_studio.errors import InputError
from fewshot_studio.labelling.adviser import Source
from fewshot_studio.labelling.units import Units, units_of
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ids, Ints

MOST_PARTS = 12


def tag_chances(
    source: Source, name: str, progress: OnProgress = ignore_progress
) -> NDArray[np.float32]:
    """Each image's probability of a yes. NaN with no embedding, or until the tag has a yes."""
    ids, features = _features(source, progress)
    said = source.store.tags.said(name)
    chances = np.full(len(said), np.nan, np.float32)
    if (said[ids] == tags.YES).any():
        teaching = _once_a_unit(said, ids, units_of(source.store))
        chances[ids] = tags.probabilities(features, teaching)
    return chances


def likely_tagged(store: Store, name: str, chances: NDArray[np.float32]) -> Ints:
    """The undecided images that probably have the tag, the likeliest first."""
    is_open = store.tags.said(name)[: len(chances)] == tags.UNDECIDED
    ids = np.flatnonzero(is_open & (chances >= 0.5))
    return ids[np.argsort(-chances[ids], kind="stable")]


def tag_queue(
    source: Source, name: str, chances: NDArray[np.float32], count: int, without: Ids = ()
) -> Ints:
    """The undecided images that would teach the tag most, each from a different unit."""
    ids, features = _features(source, ignore_progress)
    said, units = source.store.tags.said(name), units_of(source.store)
    known = np.nan_to_num(np.append(chances, np.float32(np.nan)).take(ids, mode="clip"), nan=0.5)
    # A unit is asked about through its undecided frame that is likeliest to be a yes.
    rows = np.flatnonzero((said[ids] == tags.UNDECIDED) & ~np.isin(ids, units.whole(without)))
    rows = rows[np.argsort(-known[rows], kind="stable")]
    rows = rows[np.unique(units.leader[ids[rows]], return_index=True)[1]]
    return ids[tags.queue(features, said[ids], known, rows, count)]


def division(
    source: Source, classes: Ints, class_id: int, parts: int, progress: OnProgress
) -> list[Ints]:
    """The images of each part of a class, the most typical first. No unit is divided."""
    if not 2 <= parts <= MOST_PARTS:
        raise InputError(f"A class splits into 2 to {MOST_PARTS} parts, not {parts}.")
    ids, features = _features(source, progress)
    rows = np.flatnonzero(np.isin(ids, np.flatnonzero(classes == class_id)))
    leaders, unit_of = np.unique(units_of(source.store).leader[ids[rows]], return_inverse=True)
    if len(leaders) < parts:
        raise InputError(f"This class has too few images to split in {parts}.")
    sums = np.zeros((len(leaders), features.shape[1]), np.float32)
    np.add.at(sums, unit_of, features[rows])
    found = []
    for units in divide(unit(sums), parts):
        place = np.full(len(leaders), -1)
        place[units] = np.arange(len(units))
        members = np.flatnonzero(place[unit_of] >= 0)
        found.append(ids[rows[members[np.argsort(place[unit_of[members]], kind="stable")]]])
    return found


def _features(source: Source, progress: OnProgress) -> tuple[Ints, Floats]:
    features = source.assist.sync(progress).features
    return source.assist.ids, features


def _once_a_unit(said: NDArray[np.int8], ids: Ints, units: Units) -> NDArray[np.int8]:
    """`said` for these images, with one frame speaking for those of its unit that agree."""
    rows = np.flatnonzero(said[ids] != tags.UNDECIDED)
    rows = rows[np.unique(units.leader[ids[rows]] * 2 + said[ids[rows]], return_index=True)[1]]
    teaching = np.full(len(ids), tags.UNDECIDED, np.int8)
    teaching[rows] = said[ids[rows]]
    return teaching
