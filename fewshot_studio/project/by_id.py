"""What the window may read and do by image id, besides `Project.decide`."""

from functools import partial

from fewshot_studio.labelling import units
from fewshot_studio.labelling.counts import held_counts
from fewshot_studio.labelling.page import Page
from fewshot_studio.project.collection import browsing
from fewshot_studio.project.library import arrivals, scans
from fewshot_studio.project.parts import Parts
from fewshot_studio.store import Catalog
from fewshot_studio.store.database import Ints


class ById:
    """All of it is quick enough for the window's own thread."""

    def __init__(self, project: Parts) -> None:
        self._project, self._store = project, (store := project.store)
        self.version, self.is_busy = store.database.version, store.database.is_busy
        self.next_undo, self.next_redo = store.history.next_undo, store.history.next_redo
        self.files, self.scale = store.files.get, store.files.scale
        self.skipped_count, self.audits = store.files.skipped_count, store.audits.rows
        self.tags, self.notes = store.tags, store.notes.texts
        self.units_rule = partial(units.rule_of, store)
        self.given_fields = store.fields.given
        self.field_names = partial(browsing.field_names, store)
        self.colouring = partial(browsing.colouring, store)
        self.first_new = partial(arrivals.first_new, store)
        self.queued_scans = store.scans.steps
        self.queue_scan = partial(scans.enqueue, store)
        self.clear_scans = partial(scans.clear_queue, store)
        self.recall, self.remember = store.settings.get, store.settings.update
        """Small facts, such as what the person has been told or has declined."""

    def now(self) -> tuple[object, Catalog, object, tuple[str | None, str]]:
        """At one moment: the version, the catalog, the revision of the facts, and the model."""
        store, project = self._store, self._project
        with store.database.read():
            model = project.encoder, project.method
            return self.version(), store.catalog, store.facts.revision(), model

    def marks(self, page: Page, tiles: Ints, shown: Ints) -> list[list[str]]:
        return page.marks(tiles, self._store, shown)

    def counts(self, ids: Ints) -> list[int]:
        """Of the images that have one."""
        return [int(count) for count in held_counts(self._store).of(ids) if count]

    def set_units(self, rule: units.Rule) -> None:
        with self._store.history.edit("Set units" if rule else "Remove units") as edit:
            units.set_rule(self._store, edit, rule)
