"""Unverified labels: the order to review them in, and what the review changed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_studio.engine.review import cross_check
from fewshot_studio.exchange import csv_file
from fewshot_studio.images import absolute
from fewshot_studio.labelling.disputes import disputes
from fewshot_studio.project.library.ingest import PathLike
from fewshot_studio.project.parts import Parts
from fewshot_studio.store import Standing, Store


@dataclass(frozen=True)
class Doubt:
    """An unverified label, with what the other labels say of it."""

    image: int
    path: Path
    label: str
    rival: str | None
    """The class that a person gave before, or else that looks likelier than `label`, if any."""
    doubt: float | None
    """Above zero for a rival or a dispute. Otherwise None for an image that is not embedded."""


@dataclass(frozen=True)
class ReviewReport:
    confirmed: int
    changed: list[tuple[Path, str, str | None]]
    """(path, imported class, class now). None where the label was taken away."""
    remaining: int

    def write(self, path: PathLike) -> None:
        """The changes, as a new CSV file that can itself be imported."""
        rows = ((str(image), now, was) for image, was, now in self.changed)
        csv_file.save(absolute(path), ("path", "label", "before"), rows)


def queue(project: Parts, count: int | None) -> list[Doubt]:
    """The unverified labels, the most doubtful first."""
    catalog, assist = project.store.catalog, project.assist
    if not len(waiting := np.flatnonzero(catalog.unverified)):
        return []
    check = cross_check(assist.sync())
    doubt, rival = np.full(catalog.size, np.nan, np.float32), np.full(catalog.size, -1)
    doubt[assist.ids] = 0  # A class's only example has nothing to speak against it.
    doubt[assist.ids[check.rows]], rival[assist.ids[check.rows]] = check.doubt, check.expected
    torn, before = disputes(catalog)
    doubt[torn], rival[torn] = np.nanmax(doubt, initial=0) + 1, before
    ids = waiting[np.argsort(-doubt[waiting], kind="stable")][:count]
    return [
        Doubt(
            image.id,
            image.path,
            catalog.classes[catalog.class_id[image.id]].name,
            catalog.classes[rival[image.id]].name
            if doubt[image.id] > 0 and rival[image.id] >= 0
            else None,
            None if np.isnan(doubt[image.id]) else float(doubt[image.id]),
        )
        for image in project.store.files.get(ids)
    ]


def report(store: Store) -> ReviewReport:
    catalog = store.catalog
    claims = catalog.history[catalog.history["standing"] == Standing.UNVERIFIED.value]
    claims = claims[catalog.is_done(claims["step"])]
    imported = np.full(catalog.size, -1)
    imported[claims["image"]] = catalog.follow(claims["class"])  # The last claim stands.
    waiting = catalog.unverified
    settled = (imported >= 0) & ~waiting & ~catalog.accepted
    changed = np.flatnonzero(settled & (imported != catalog.class_id))
    names = {class_id: each.name for class_id, each in catalog.classes.items()}
    return ReviewReport(
        confirmed=int(settled.sum()) - len(changed),
        changed=[
            (image.path, names[imported[image.id]], names.get(catalog.class_id[image.id]))
            for image in store.files.get(changed)
        ],
        remaining=int(waiting.sum()),
    )
