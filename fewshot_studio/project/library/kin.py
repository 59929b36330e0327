"""Which images must stay on one side of a test, because they would give each other away."""

import numpy as np

from fewshot_studio.engine.duplicates import families
from fewshot_studio.exchange.headers import SOURCES, key
from fewshot_studio.project.library.resized import resized_copies
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints
from fewshot_studio.store.fields import GROUP

_FEWEST_VALUES = 4
_NEARLY_ALL = 0.8


def kin(store: Store, ids: Ints, classes: Ints, alike: Ints) -> tuple[Ints, list[str]]:
    """A number shared by a group, by copies of a picture and by equal keys in `alike`; and notes.

    Blank tiles may join nearly all the groups. Then a picture of three groups or more joins none.
    """
    looks = families(alike, store.catalog.content_id[ids], resized_copies(store, ids, classes))
    if (name := _binding_field(store, ids, classes)) is None:
        return looks, ["To keep a site or a person on one side, import it as a column “group”."]
    groups = store.fields.column(name).codes[ids]
    notes = [f"Images with the same “{name}” are on one side."]
    if lacking := int((groups < 0).sum()):
        notes.append(f"Images with no “{name}”, which may be on either side: {lacking:,}.")
    spans = np.unique(np.stack([looks, groups])[:, groups >= 0], axis=1)[0]
    is_common, joined = np.bincount(spans, minlength=len(ids))[looks] > 2, families(groups, looks)
    if is_common.any() and np.bincount(joined).max() > _NEARLY_ALL * len(ids):
        notes.append(f"Look-alikes that many share, and may be on both sides: {is_common.sum():,}.")
        joined = families(groups, np.where(is_common, -1, looks))
    return joined, notes


def _binding_field(store: Store, ids: Ints, classes: Ints) -> str | None:
    """`group`, or else a field that names a person or a specimen, and not merely the class."""
    if (store.fields.groups().codes[ids] >= 0).any():
        return store.fields.spelt(GROUP)
    for name in (n for each in SOURCES for n in store.fields.given() if each.fullmatch(key(n))):
        codes = store.fields.column(name).codes[ids]
        pairs = np.unique(np.stack([classes, codes])[:, codes >= 0], axis=1)
        if len(set(pairs[1])) >= _FEWEST_VALUES and len(pairs[0]) >= 2 * len(set(pairs[0])):
            return name
    return None
