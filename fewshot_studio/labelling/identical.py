"""Identical files are one picture, so an answer about one of them is about all.

Frames of a unit are left out: their class may come from the unit's other frames.
"""

import numpy as np

from fewshot_studio.labelling.decisions import Verb
from fewshot_studio.labelling.units import Units
from fewshot_studio.store import Aside, Catalog, Standing
from fewshot_studio.store.database import Ints, Mask


def copies_of(catalog: Catalog, units: Units | None, ids: Ints) -> tuple[Ints, Ints]:
    """The other images that are identical to these, and the place of each one's twin in `ids`."""
    contents, repeated = catalog.content_id, _alone(units, catalog.repeated)
    places = np.flatnonzero(np.isin(ids, repeated))
    kinds, firsts = np.unique(contents[ids[places]], return_index=True)
    copies = repeated[np.isin(contents[repeated], kinds) & ~np.isin(repeated, ids)]
    copies = copies[catalog.aside[copies] != Aside.REMOVED.value]
    return copies, places[firsts[kinds.searchsorted(contents[copies])]]


def followers(catalog: Catalog, units: Units | None, verb: Verb, ids: Ints) -> tuple[Ints, Ints]:
    """`copies_of`, less those that were decided otherwise. Files are removed one by one."""
    copies, places = copies_of(catalog, units, ids[:0] if verb is Verb.REMOVE else ids)
    state = catalog.class_id, catalog.standing, catalog.aside
    follows = np.all([each[copies] == each[ids[places]] for each in state], axis=0)
    if verb not in (Verb.SKIP, Verb.CLEAR):
        is_refused = catalog.aside[copies] == Aside.NO_CLASS.value
        follows |= (catalog.standing[copies] < Standing.LABEL.value) & ~is_refused
    return copies[follows], places[follows]


def refused_copies(catalog: Catalog, units: Units) -> Ints:
    """The images that await a class, although their picture was said to have none."""
    refused = catalog.repeated[catalog.aside[catalog.repeated] == Aside.NO_CLASS.value]
    copies = copies_of(catalog, units, refused)[0]
    return copies[catalog.awaits_class(copies)]


def is_contradicted(catalog: Catalog, units: Units, ids: Ints, classes: Ints) -> Mask:
    """Whether a person gave each image's picture another class than this, or none."""
    said = _alone(units, catalog.repeated)
    is_refused = catalog.aside[said] == Aside.NO_CLASS.value
    said = said[is_refused | (catalog.standing[said] >= Standing.CONFIRMED.value)]
    own, others = catalog.content_id[np.where(ids < catalog.size, ids, 0)], catalog.content_id[said]
    width = len(catalog.becomes) + 2  # With room for no class, and for a new one.
    is_agreed = np.isin(own * width + classes, others * width + catalog.class_id[said])
    return np.isin(own, others) & ~is_agreed & np.isin(ids, _alone(units, ids))


def _alone(units: Units | None, ids: Ints) -> Ints:
    if not units or not units.joins_any:
        return ids
    ids = ids[ids < len(units.size)]
    return ids[units.size[ids] == 1]
