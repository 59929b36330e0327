"""What the next card brought: how many images, of which classes, and whether they look familiar."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_studio.engine.arrays import unit
from fewshot_studio.labelling.units import unit_classes, units_of
from fewshot_studio.project.library.embedding import Embedder
from fewshot_studio.project.library.sightings import VIDEO
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints
from fewshot_studio.wording import class_counts, counted

_SAMPLE = 1500
_FEWEST_EXAMPLES = 6
_UNUSUALLY_FAR = 0.05
"""An image is unlike the examples if only this share of old images lie as far from them."""
_WARN_FROM = 0.4


@dataclass(frozen=True)
class News:
    images: int
    units: int
    classes: dict[str, int]
    """The new units that each class is suggested for."""
    unlike: int
    """About how many of the new images look unlike the examples."""
    videos: int
    """The videos in the project's folders. They are not read."""
    relinked: int = 0
    changed: int = 0
    missing: int = 0
    skipped: tuple[tuple[Path, str], ...] = ()
    """The other files and folders that cannot be read, each with the reason."""

    @property
    def looks_unlike(self) -> bool:
        return self.unlike >= max(_WARN_FROM * self.images, 3)

    def summary(self) -> str:
        files = {"Moved or renamed": self.relinked, "Edited": self.changed, "Missing": self.missing}
        moves = [f"{what}: {counted(count, 'image')}." for what, count in files.items() if count]
        if self.skipped:
            moves.append(f"Files or folders that cannot be read: {len(self.skipped):,}.")
        nothing = "No image is new." if moves else "Nothing is new."
        parts = [f"Found {counted(self.images, 'new image')}." if self.images else nothing]
        if self.classes:
            units = f" for {counted(self.units, 'unit')}" * (self.units != self.images)
            parts.append(f"Suggested{units}: {class_counts(self.classes)}.")
        if self.looks_unlike:
            parts.append(
                f"{self.unlike / self.images:.0%} of them look unlike your examples, so label "
                "a few before you trust their suggestions."
            )
        if self.videos:
            parts.append(f"{counted(self.videos, 'video was', 'videos were')} not read.")
        return " ".join(parts + moves)


def news(embedder: Embedder, store: Store, first_new: int, classes: Ints) -> News:
    """Of the images from this id on. `classes` holds each image's label or suggestion."""
    catalog, units = store.catalog, units_of(store)
    new = first_new + np.flatnonzero(catalog.present[first_new : len(classes)])
    given = unit_classes(units, classes, catalog)[units.leaders(new)]
    ids, counts = np.unique(given[given >= 0], return_counts=True)
    by_name = {
        catalog.classes[i].name: n for i, n in zip(ids.tolist(), counts.tolist(), strict=True)
    }
    unlike = round(len(new) * _share_unlike(embedder, store, first_new)) if len(new) else 0
    return News(len(new), len(given), by_name, unlike, store.files.skipped_count(VIDEO))


def _share_unlike(embedder: Embedder, store: Store, first_new: int) -> float:
    """Compares how far the new images lie from the examples with how far the old ones do."""
    embedded, rng = embedder.embedded(), np.random.default_rng(0)
    is_new = np.arange(len(embedded)) >= first_new
    is_example = store.catalog.labelled[: len(embedded)]
    examples, old, new = (
        np.sort(rng.permutation(np.flatnonzero(embedded & each))[:_SAMPLE])
        for each in (is_example & ~is_new, ~is_new, is_new)
    )
    if len(examples) < _FEWEST_EXAMPLES or not len(new):
        return 0.0
    leader, known = units_of(store).leader, unit(embedder.load(examples))

    def nearness(ids: Ints) -> np.ndarray:
        likeness = unit(embedder.load(ids)) @ known.T
        likeness[leader[ids][:, None] == leader[examples]] = -1  # Its own unit proves nothing.
        return likeness.max(axis=1)

    return float((nearness(new) < np.quantile(nearness(old), _UNUSUALLY_FAR)).mean())
