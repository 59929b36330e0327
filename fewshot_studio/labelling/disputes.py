"""Unverified labels that took the place of what a person had said. Both answers need a look."""

import numpy as np

from fewshot_studio.labelling.audit.facts import earlier_rows
from fewshot_studio.store import Aside, Catalog, Standing
from fewshot_studio.store.database import Ints


def disputes(catalog: Catalog) -> tuple[Ints, Ints]:
    """The images, and the class that each had before, or -1 for "no class"."""
    ids = np.flatnonzero(catalog.unverified)
    rows = earlier_rows(catalog, catalog.current_row[ids])
    was = catalog.history[rows]
    before = catalog.follow(was["class"])
    is_other = (
        (was["standing"] == Standing.LABEL) & (before >= 0) & (before != catalog.class_id[ids])
    )
    is_torn = (rows >= 0) & (is_other | (was["aside"] == Aside.NO_CLASS))
    return ids[is_torn], before[is_torn]
