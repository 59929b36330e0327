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

    Look-alikes such as blank tiles may chain nearly all the groups of a class. Those links are cut,
    beginning with pictures that are in three groups or more.
    """
    looks = families(alike, store.catalog.content_id[ids], resized_copies(store, ids, classes))
    if not (fields := _binding_fields(store, ids, classes)):
        return looks, ["To keep a site or a person on one side, import it as a column “group”."]
    has_value, names = (np.array([*fields.values()]) >= 0).any(axis=0), "” or “".join(fields)
    groups = np.where(has_value, families(*fields.values()), -1)
    notes = [f"Images with the same “{names}” are on one side."]
    if lacking := int((~has_value).sum()):
        notes.append(f"Images with no “{names}”, which may be on either side: {lacking:,}.")
    spans = np.unique(np.stack([looks, groups])[:, has_value], axis=1)[0]
    spans, is_cut = np.bincount(spans, minlength=len(ids))[looks], np.zeros(len(ids), bool)
    joined = families(groups, looks)
    for most in (2, 1):
        is_cut |= (spans > most) & np.isin(joined, _swamping(joined, groups, classes))
        joined = families(groups, np.where(is_cut, -1, looks))
    if is_cut.any():
        notes.append(f"Look-alikes that many share, and may be on both sides: {is_cut.sum():,}.")
    return joined, notes


def _swamping(joined: Ints, groups: Ints, classes: Ints) -> Ints:
    """The families that hold nearly all of some class, from several of its groups."""
    pairs, cells, sizes = np.unique(
        np.stack([joined, classes]), axis=1, return_inverse=True, return_counts=True
    )
    spans = np.bincount(np.unique(np.stack([cells.ravel(), groups]), axis=1)[0])
    is_most = sizes > _NEARLY_ALL * np.bincount(classes)[pairs[1]]
    return pairs[0][is_most & (spans >= _FEWEST_VALUES)]


def _binding_fields(store: Store, ids: Ints, classes: Ints) -> dict[str, Ints]:
    """`group`, then those that name a person or a specimen, until one covers nearly every image.

    A field that merely repeats the class binds nothing.
    """
    found, group = {}, store.fields.spelt(GROUP)
    sources = (n for each in SOURCES for n in store.fields.given() if each.fullmatch(key(n)))
    for name in (group, *sources):
        codes = (store.fields.groups() if name == group else store.fields.column(name)).codes[ids]
        if (codes >= 0).any() if name == group else _divides(codes, classes):
            found[name] = codes
            if np.mean(codes >= 0) > _NEARLY_ALL:
                break
    return found


def _divides(codes: Ints, classes: Ints) -> bool:
    """Whether a field has several values, and parts one class many ways, or more than a few."""
    pairs = np.stack([classes, codes])[:, codes >= 0]
    (kinds, values), sizes = np.unique(pairs, axis=1, return_counts=True)
    is_parted = ~np.isin(kinds, kinds[sizes > _NEARLY_ALL * np.bincount(pairs[0])[kinds]])
    is_wide = sizes[is_parted].sum() > (1 - _NEARLY_ALL) * sizes.sum()
    ways = len(set(values)) if is_wide else np.bincount(kinds[is_parted]).max(initial=0)
    return bool(ways >= _FEWEST_VALUES)
