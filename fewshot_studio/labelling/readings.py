"""Whether a file's class, tag, note, count or field is from before a later change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fewshot_studio.store import Catalog, Origin, Read, Store
from fewshot_studio.store.database import Ints, Mask
from fewshot_studio.store.history import Edit


class Past(NamedTuple):
    """All that was written of one thing for some images, oldest first, undone steps included."""

    table: str
    rows: Ints
    """Their numbers in the table."""
    images: Ints
    steps: Ints
    """0 for what an image had from the start."""
    is_import: Mask

    @classmethod
    def of_classes(cls, catalog: Catalog, ids: Ints) -> "Past":
        said = catalog.history[rows := np.flatnonzero(np.isin(catalog.history["image"], ids))]
        return cls("labels", rows, said["image"], said["step"], said["origin"] == Origin.IMPORT)

    def in_force(self, catalog: Catalog) -> tuple[Ints, Mask]:
        """The places of the rows that are not undone, image by image, and which are the last."""
        done = np.flatnonzero(catalog.is_done(self.steps))
        done = done[np.argsort(self.images[done], kind="stable")]
        return done, np.diff(self.images[done], append=-1) != 0

    def were_read(self, store: Store) -> Mask:
        """The rows, not undone, that a file wrote or agreed with."""
        agreed = store.settings.get(f"agreed {self.table}", [])
        return (self.is_import | np.isin(self.rows, agreed)) & store.catalog.is_done(self.steps)


@dataclass(frozen=True)
class Reading:
    """A file or folder, in the step that takes it in."""

    store: Store
    edit: Edit
    kind: Read
    since: Mapping[int, int] = field(default_factory=dict)
    """For our own exports, by image: the step after which its row left, or 0 if not known."""
    own_steps: Sequence[int] = ()
    """Those in which earlier versions of the same export changed something."""

    def outdated(self, past: Past, *, exported: bool) -> Mask:
        """The rows whose values the file must not bring back.

        A value that may have been `exported` only tells of its time, if the image has had it since.
        Any later change stands, unless an earlier version of the same file made it.

        Another value is no news if a file gave it before. A person's later change stands. So does
        a later import: of anything but examples against examples, and of another file against an
        edited export.
        """
        images, steps, is_done = past.images, past.steps, self.edit.catalog.is_done
        since = np.array([self.since.get(image, 0) for image in images.tolist()], np.int64)
        done, is_last = past.in_force(self.edit.catalog)
        if exported:
            # An export may have left before an undo. An import that was undone can be made again.
            is_known = ~past.is_import & ((since == 0) | ~is_done(since))
            is_known[done] = is_last | (np.roll(steps[done], -1) > since[done])
            yields = np.isin(steps, [0, *self.own_steps])
        else:
            is_known = past.were_read(self.store) & ((since == 0) | (steps > since))
            yields = past.is_import
            if self.kind is Read.EXAMPLES:
                yields = yields & np.isin(steps, self.edit.steps_that_read(self.kind))
            elif self.since:
                yields = yields & np.isin(steps, self.own_steps)
        last = done[is_last]
        stands = np.isin(images, images[last[~yields[last]]])
        stands[last] = True  # Its value differs if its class was renamed, merged or deleted.
        return is_known & stands

    def agree(self, past: Past, images: Ints) -> None:
        """Remember that the file gave what a person had given these images, as no row shows it."""
        done, is_last = past.in_force(self.edit.catalog)
        last, key = done[is_last], f"agreed {past.table}"
        last = last[np.isin(past.images[last], images) & ~past.were_read(self.store)[last]]
        if rows := past.rows[last].tolist():
            self.store.settings.update({key: self.store.settings.get(key, []) + rows})


def stay_removed(store: Store, ids: Ints, gets_class: Mask | bool) -> Mask:
    """The images that a person removed, but for those that a file now gives their first class."""
    past = Past.of_classes(store.catalog, ids[is_removed := store.catalog.was_removed(ids)])
    was_given = np.isin(ids, past.images[past.were_read(store)])
    return is_removed & (was_given | np.logical_not(gets_class))
