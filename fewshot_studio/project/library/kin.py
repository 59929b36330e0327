"""Which images must stay on one side of a test, because they would give each other away."""

import re

import numpy as np

from fewshot_studio.engine.duplicates import families
from fewshot_studio.exchange.headers import key
from fewshot_studio.project.library.resized import resized_copies
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints

_SOURCE = re.compile(
    r"group|(patient|subject|participant|donor|specimen|slide)(id|name|no|nr|number|code)?"
)
_FEWEST_VALUES = 4
"""With fewer, `subject` is more likely what a photo shows, and nothing could be held out."""


def binding_fields(store: Store, ids: Ints) -> dict[str, Ints]:
    """`group` and the fields that name a person or a specimen: each image's code, or -1."""
    found = {}
    for name in store.fields.given():
        if _SOURCE.fullmatch(key(name)):
            codes = store.fields.column(name).codes[ids]
            least = 1 if key(name) == "group" else _FEWEST_VALUES
            if len(np.unique(codes[codes >= 0])) >= least:
                found[name] = codes
    return found


def kin(store: Store, ids: Ints, classes: Ints, alike: Ints) -> Ints:
    """A number shared through those fields, copies of a picture, and equal keys in `alike`.

    A picture that turns up in three groups or more, such as a blank tile, joins none of them.
    """
    contents = store.catalog.content_id[ids]
    looks = families(alike, contents, resized_copies(store, ids, classes))
    if not (fields := [*binding_fields(store, ids).values()]):
        return looks
    groups, has_group = families(*fields), np.max(fields, axis=0) >= 0
    spans = np.unique(np.stack([looks, groups])[:, has_group], axis=1)[0]
    is_common = np.bincount(spans, minlength=len(ids))[looks] > 2
    return families(groups, np.where(is_common, -1, looks))


def describe_kin(store: Store, ids: Ints) -> list[str]:
    if not (fields := binding_fields(store, ids)):
        return ["To keep a site or a person on one side, import it as a column named “group”."]
    lacking = int((np.max([*fields.values()], axis=0) < 0).sum())
    kept = f"Images that share a value of “{'” or “'.join(fields)}” are on one side."
    return [kept + f" Images without one, which may be on either: {lacking:,}." * bool(lacking)]
