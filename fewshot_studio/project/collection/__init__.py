"""`project.collection`: fields, units, tags, notes and counts. Each change is one undo step."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.labelling import decisions, learning, units
from fewshot_studio.labelling.counts import held_counts, set_counts
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project.collection import browsing, chart, counts, search
from fewshot_studio.project.collection.counts import By, Tally
from fewshot_studio.project.collection.news import News, news
from fewshot_studio.project.library import captures, scans
from fewshot_studio.project.library.ingest import PathLike, ids_for
from fewshot_studio.project.library.reconciling import MISSING
from fewshot_studio.project.library.sightings import VIDEO
from fewshot_studio.project.parts import Parts
from fewshot_studio.store import Origin, Standing
from fewshot_studio.store.columns import Column
from fewshot_studio.store.database import Ints
from fewshot_studio.store.facts import Kind
from fewshot_studio.store.tags import UNDECIDED, YES
from fewshot_studio.wording import counted

log = logging.getLogger(__name__)
STACKS = "near-duplicates"


@dataclass(frozen=True)
class UnitsReport:
    images: int
    units: int
    """Each image that is alone counts as one."""
    several: int
    """The units with more than one frame."""
    warnings: tuple[str, ...]
    """Where the clocks could not be trusted, and what was done there."""

    def summary(self) -> str:
        images = counted(self.images, "image")
        if not self.several:
            return f"{images}, each decided on its own."
        return f"{images} in {counted(self.units, 'unit')}; {self.several:,} of several frames."


class Collection:
    def __init__(self, project: Parts) -> None:
        self._project, self._store = project, project.store
        self._read_at: object = None

    # Fields

    def fields(self, path: PathLike) -> dict[str, Any]:
        ids = ids_for(self._store, [path])
        self.read_captures()
        return self._store.fields.rows(ids)[0]

    def describe(self, path: PathLike) -> dict[str, Any]:
        """An image's fields, and its tags, count and note if it has any."""
        return self.fields(path) | self.remarks(int(ids_for(self._store, [path])[0]))

    def remarks(self, image: int) -> dict[str, Any]:
        """By image id. A count may be held by another frame of the unit."""
        store = self._store
        tags = ", ".join(store.tags.of([image])[0])
        held = held_counts(store).of([image, *units.units_of(store).frames(image)])
        count = next((int(each) for each in held if each), None)
        found = {"tags": tags or None, "count": count, "note": store.notes.texts([image])[0]}
        return {name: said for name, said in found.items() if said is not None}

    def set_field(self, name: str, values: Mapping[Any, object]) -> None:
        """{path: value}. None clears."""
        ids = ids_for(self._store, values)
        with self._store.history.edit("Set field") as edit:
            self._store.fields.set(edit, name, ids, [*values.values()])

    def delete_field(self, name: str) -> None:
        with self._store.history.edit("Delete field") as edit:
            self._store.fields.delete(edit, name)

    def read_captures(self, progress: OnProgress | None = None) -> None:
        """Read the EXIF that is still unread, as in a project of an older release."""
        if self._read_at != self._store.database.version():
            with self._store.database.working_out():
                captures.read(self._store, progress or ignore_progress)
            self._read_at = self._store.database.version()

    def find(self, query: str = "", order: str | None = None) -> list[Path]:
        """The images that match a line such as `site:north is:night`, sorted by a field."""
        self.read_captures()
        ids = np.flatnonzero(search.matching(self._store, query, self.classes))
        if order:
            ids = ids[np.argsort(browsing.image_ranks(self._store, order)[ids], kind="stable")]
        return self._store.files.paths(ids)

    # Units

    def set_units(self, gap: float | None = None, by: str | None = None) -> UnitsReport:
        """`by="near-duplicates"` finds the present stacks, and keeps them as a field."""
        store = self._store
        self.read_captures()
        stacks = self._project.assist.stack_ids() if by == STACKS else []
        step = "Remove units" if (gap, by) == (None, None) else "Set units"
        with store.history.edit(step) as edit:
            if stacks:
                store.facts.clear(edit, Kind.FIELD, STACKS)
                numbers = np.repeat(1 + np.arange(len(stacks)), [*map(len, stacks)])
                store.fields.set(edit, STACKS, np.concatenate(stacks), numbers.tolist())
            elif by == STACKS:
                raise InputError("No embedded images are near-duplicates of each other.")
            units.set_rule(store, edit, units.checked_rule(store, gap, by))
        report = self.try_units(gap, by)
        for warning in report.warnings:
            log.warning("%s", warning)
        return report

    def try_units(self, gap: float | None = None, by: str | None = None) -> UnitsReport:
        """What `set_units` would give. Changes nothing."""
        rule = units.checked_rule(self._store, gap, by)
        self.read_captures()
        with self._store.database.lock:
            ids = np.flatnonzero(self._store.catalog.present)
            found = units.units_of(self._store, rule)
        sizes = found.size[found.leaders(ids)]
        return UnitsReport(len(ids), len(sizes), int((sizes > 1).sum()), found.warnings)

    def proposed_gap(self) -> float | None:
        """The gap that shows this project's bursts, if it seems to have some and has no units."""
        self.read_captures()
        return None if units.rule_of(self._store) else units.telling_gap(self._store)

    def units(self) -> list[list[Path]]:
        store = self._store
        if not units.rule_of(store):
            return []
        self.read_captures()
        ids = np.flatnonzero(store.catalog.present)
        found = units.units_of(store)
        ids = ids[np.argsort(store.places.current().rank[ids])]
        paths = iter(store.files.paths(found.whole(ids)))
        return [[next(paths) for _ in range(size)] for size in found.size[found.leaders(ids)]]

    # Tags

    def tag(self, name: str, said: Mapping[Any, bool | None]) -> None:
        ids = ids_for(self._store, said)
        with self._store.history.edit(f"Tag {counted(len(said), 'image')}") as edit:
            self._store.tags.set(edit, name, ids, [*said.values()])

    def tags(self) -> dict[Path, set[str]]:
        store, found = self._store, dict[int, set[str]]()
        with store.database.read():
            for name in store.tags.names():
                is_tagged = (store.tags.said(name) == YES) & store.catalog.present
                for image in np.flatnonzero(is_tagged).tolist():
                    found.setdefault(image, set()).add(name)
        return dict(zip(store.files.paths(list(found)), found.values(), strict=True))

    def tag_suggestions(self, name: str, progress: OnProgress | None = None) -> dict[Path, float]:
        name = self._store.tags.existing(name)
        chances = learning.tag_chances(self._project, name, progress or ignore_progress)
        is_open = self._store.tags.said(name)[: len(chances)] == UNDECIDED
        ids = np.flatnonzero(is_open & ~np.isnan(chances))
        return dict(zip(self._store.files.paths(ids), chances[ids].tolist(), strict=True))

    def next_to_tag(self, name: str, count: int = 10) -> list[Path]:
        """The images whose yes or no would teach the tag most."""
        name = self._store.tags.existing(name)
        chances = learning.tag_chances(self._project, name)
        return self._store.files.paths(learning.tag_queue(self._project, name, chances, count))

    def rename_tag(self, name: str, new_name: str) -> None:
        with self._store.history.edit("Rename tag") as edit:
            self._store.tags.rename(edit, name, new_name)

    def delete_tag(self, name: str) -> None:
        with self._store.history.edit("Delete tag") as edit:
            self._store.tags.delete(edit, name)

    # Notes and counts

    def note(self, path: PathLike, text: str | None, *, unit: bool = False) -> None:
        """None clears. With `unit`, it goes to every frame of the image's unit."""
        self.write(dict.fromkeys(self._frames(path, unit), text), {})

    def count(self, path: PathLike, number: int | str | None, *, unit: bool = False) -> None:
        """How many individuals an image shows. None clears.

        With `unit`, the unit's other frames lose their counts, so that a sum counts it once.
        """
        [own] = ids_for(self._store, [path])
        self.write({}, dict.fromkeys(self._frames(path, unit)) | {own: number})

    def write(self, notes: Mapping[int, str | None], numbers: Mapping[int, object]) -> None:
        """Notes and counts by image id."""
        with self._store.history.edit("Write note" if notes else "Set count") as edit:
            self._store.notes.set_texts(edit, [*notes], [*notes.values()])
            set_counts(self._store, edit, [*numbers], [*numbers.values()])

    def notes(self) -> dict[Path, str]:
        return self._filled(self._store.notes.text_column)

    def counts(self) -> dict[Path, int]:
        return {path: int(n) for path, n in self._filled(held_counts(self._store)).items()}

    # Splitting a class

    def propose_split(
        self, name: str, parts: int = 2, progress: OnProgress | None = None
    ) -> list[list[Path]]:
        """The images that have or are suggested this class, in parts of look-alikes.

        The largest part comes first, and in each part the most typical image.
        """
        found = self._division(name, parts, progress or ignore_progress)
        return [self._store.files.paths(ids) for ids in found]

    def split_class(self, name: str, into: Sequence[str]) -> None:
        """Name the parts that `propose_split` gives, in its order.

        The class's examples move to their part's class. Nobody judged them there one by one, so a
        label becomes confirmed, and an unverified one stays so. A part with no example takes its
        most typical unit. Accepted images await a class again. The old class goes unless it names
        a part, or still has images.
        """
        if isinstance(into, str) or len(set(into)) < len(into):
            raise InputError("Give a list of different names, one for each part.")
        parts = self._division(name, len(into), ignore_progress)
        with self._store.history.edit("Split class") as edit:
            old, catalog = edit.catalog.existing_class(name), edit.catalog
            left = catalog.class_id == old.id
            for new, ids in zip(into, parts, strict=False):
                examples = ids[catalog.labelled[ids] & left[ids]]
                # A part with no example could never be suggested. Frames of other classes stay.
                typical = np.intersect1d(units.units_of(self._store).frames(ids[0]), ids)
                moving = examples if len(examples) else typical
                waiting, checked = (moving[catalog.unverified[moving] == x] for x in (True, False))
                edit.give(waiting, edit.class_named(new), Standing.UNVERIFIED, Origin.PERSON)
                decisions.apply(edit, Decision(Verb.NAME, checked, new, at_once=True))
                decisions.apply(edit, Decision(Verb.CLEAR, np.setdiff1d(ids[left[ids]], moving)))
                left[ids] = False
            if not left.any() and old.id not in map(edit.class_named, into):
                edit.delete_class(old)

    # Results

    def whats_new(self, progress: OnProgress | None = None) -> News:
        """Take in and embed what has been put in the project's folders, and say what it is."""
        first_new, progress = self._store.catalog.size, progress or ignore_progress
        files = scans.rescan(self._store, progress)
        if self._project.encoder:
            self._project.embedder.embed(progress)
        found = news(self._project.embedder, self._store, first_new, self.classes(progress))
        relinked, changed, missing = map(len, (files.relinked, files.changed, files.missing))
        listed = self._store.files.skipped()
        skipped = tuple((path, why) for path, why in listed if why not in (VIDEO, MISSING))
        return replace(found, relinked=relinked, changed=changed, missing=missing, skipped=skipped)

    def tally(self, by: By = None, where: str = "") -> list[Tally]:
        """The units of each class, by the values of one field or several. Suggestions count too."""
        self.read_captures()
        found = self.classes()
        with self._store.database.read():  # A scan may have added images meanwhile.
            classes = np.append(found, np.full(self._store.catalog.size - len(found), -1))
            chosen = search.matching(self._store, where, lambda: classes)
            return counts.tally(self._store, classes, chosen, by)

    def plot(self, tallies: Iterable[Tally], by: By = None) -> str:
        """A bar chart of `tally`'s rows, as SVG."""
        colours = {each.name: each.colour for each in self._store.catalog.classes.values()}
        noun = "units" if units.rule_of(self._store) else "images"
        return chart.plot([*tallies], colours, by, noun)

    def classes(self, progress: OnProgress | None = None) -> Ints:
        """By image id: its class, or else its suggestion, or -1."""
        if not (catalog := self._store.catalog).remaining.any():
            return catalog.class_id
        self._project.assist.sync(progress or ignore_progress)
        outlook, catalog = self._project.assist.outlook(), self._store.catalog
        return catalog.shown_classes(outlook.sized(catalog.size).best)

    def _division(self, name: str, parts: int, progress: OnProgress) -> list[Ints]:
        known, classes = self._store.catalog.existing_class(name), self.classes(progress)
        return learning.division(self._project, classes, known.id, parts, progress)

    def _frames(self, path: PathLike, unit: bool) -> Ints:
        ids = ids_for(self._store, [path])
        return units.units_of(self._store).whole(ids) if unit else ids

    def _filled(self, column: Column) -> dict[Path, Any]:
        ids = np.flatnonzero((column.codes >= 0) & self._store.catalog.present[: len(column.codes)])
        return dict(zip(self._store.files.paths(ids), column.of(ids), strict=True))
