"""Keeps an `Engine` in step with the project, and answers by image id."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats, blocks
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import ACCEPTED, NO_CLASS, SKIPPED, UNLABELLED, Labels
from fewshot_studio.engine.look_alikes import look_alikes
from fewshot_studio.engine.outlook import Outlook
from fewshot_studio.labelling.identical import refused_copies
from fewshot_studio.labelling.units import Units, background_class, units_of
from fewshot_studio.methods import create_method
from fewshot_studio.methods.base import Method
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project.insight.embedded import Embeddings
from fewshot_studio.project.insight.studying import Studied, stored
from fewshot_studio.project.insight.suggestions import Evidence, Suggestions
from fewshot_studio.project.insight.text_search import TextSearch
from fewshot_studio.project.library.embedding import Embedder
from fewshot_studio.project.training.models import Training
from fewshot_studio.store import Aside, Catalog, Standing, Store
from fewshot_studio.store.database import Ids, Ints, Mask

_BARELY_ALIKE = 0.05
_NEAREST = 6


class Suggester:
    """Each call first catches up with the project file, and depends on nothing else."""

    def __init__(self, store: Store, embedder: Embedder, models: Training) -> None:
        self._store, self._embedder, self._models = store, embedder, models
        self._text = TextSearch()
        self._engine: Engine | None = None
        self._studied: Studied | None = None
        self._outlook: Outlook | None = None
        self._refused: Ints = np.zeros(0, np.int64)
        self._version: object = None
        self._recipe: object = None
        self._pool_version: object = None

    @property
    def studied(self) -> Studied:
        """As of the last `sync`."""
        assert self._studied
        return self._studied

    @property
    def ids(self) -> Ints:
        """As of the last `sync`: the image id of each of the engine's rows."""
        return self.studied.ids

    def sync(self, progress: OnProgress = ignore_progress) -> Engine:
        """The engine for the file as it now is."""
        version = self._store.database.version()
        if self._engine is None or version != self._version:
            self._engine, self._version = self._catch_up(progress), version
        return self._engine

    def create_method(self) -> Method:
        """The project's method, not yet fitted."""
        return create_method(*self._method_recipe())

    def suggestions(self, progress: OnProgress = ignore_progress) -> Suggestions:
        engine = self.sync(progress)
        return Suggestions(self._store, self._catalog, engine, self.studied)

    def outlook_at(self, ids: Ints) -> Outlook:
        """An entry for each of these images. Quick, however many others there are."""
        engine, rows = self.sync(), self.studied.rows_of(ids)
        found = engine.outlook_at(rows[rows >= 0]).spread(np.flatnonzero(rows >= 0), len(ids))
        return _refusing(found, np.isin(ids, self._refused))

    def outlook(self, pause: Callable[[], object] = lambda: None) -> Outlook:
        """By image id. `embedded` tells of the project's own encoder, even while another serves.

        `pause` is called now and then, and may raise to stop the work.
        """
        engine, size = self.sync(), self._store.catalog.size
        self._outlook = outlook = (
            self._outlook or _refusing(engine.outlook(pause).spread(self.ids, size), self._refused)
        ).sized(size)
        if self.studied.embeddings.is_current:
            return outlook
        embedded = self._embedder.embedded()
        return replace(outlook.sized(len(embedded)), embedded=embedded, poor=False)

    def queue(self, count: int) -> Ints:
        rows = self.sync().queue(count)
        return self.ids[rows]

    def row_of(self, image: int) -> int | None:
        """After `sync`: the image's row, if it is embedded."""
        row = int(self.studied.rows_of(np.array(image)))
        return row if row >= 0 else None

    def evidence(self, image: int) -> Evidence | None:
        engine = self.sync()
        if (row := self.row_of(image)) is None or not len(engine.classes):
            return None
        classes, others = engine.classes.tolist(), np.setdiff1d(engine.examples, [row])
        likeness = engine.likeness(row, others)
        nearest = np.argsort(-likeness, kind="stable")[:_NEAREST]
        nearest = nearest[likeness[nearest] >= _BARELY_ALIKE]
        examples = self.ids[others[nearest]].tolist()
        return Evidence(
            image,
            dict(zip(classes, engine.probabilities(np.array([row]))[0].tolist(), strict=True)),
            dict(zip(classes, engine.class_likeness(row).clip(0, 1).tolist(), strict=True)),
            list(zip(examples, likeness[nearest].clip(0, 1).tolist(), strict=True)),
        )

    def chances(self, ids: Ints, classes: Ints) -> Floats:
        """Each image's probability of its entry in `classes`. NaN if that is not judged."""
        engine, rows = self.sync(), self.studied.rows_of(ids)
        found = np.full(len(ids), np.nan, np.float32)
        judged = np.flatnonzero((rows >= 0) & np.isin(classes, engine.classes))
        for part in (judged[each] for each in blocks(len(judged), 2048)):
            places = engine.classes.searchsorted(classes[part])
            found[part] = engine.probabilities(rows[part])[np.arange(len(part)), places]
        return found

    def likeness(self, image: int) -> Floats:
        """By image id: the cosine to `image`, or minus infinity where there is no embedding."""
        engine = self.sync()
        likeness = np.full(self._store.catalog.size, -np.inf, np.float32)
        if (row := self.row_of(image)) is not None:
            likeness[self.ids] = engine.likeness(row)
        return likeness

    def directions(self, ids: Ints) -> Floats:
        """A row an image, of zeros if it is not embedded. Look-alikes have products near 1."""
        engine, rows = self.sync(), self.studied.rows_of(ids)
        return engine.directions(np.maximum(rows, 0)) * (rows >= 0)[:, None]

    def text_likeness(self, text: str, progress: OnProgress) -> Floats:
        """By image id: the cosine to a description, or minus infinity."""
        self.sync(progress)
        likeness = np.full(self._store.catalog.size, -np.inf, np.float32)
        likeness[self.ids] = self._text.likeness(self.studied, [text.strip()], progress)[:, 0]
        return likeness

    def stack_ids(self) -> list[Ints]:
        """The images of each stack of near-duplicates."""
        self.sync()
        return self.studied.stacks

    def group_ids(self, count: int, novel: bool = False, without: Ids = ()) -> list[Ints]:
        """Sets of unlabelled look-alikes; with `novel`, of those unlike every class."""
        engine = self.sync()
        found = look_alikes(engine, count, novel, np.flatnonzero(np.isin(self.ids, without)))
        return [self.ids[rows] for rows in found]

    def _catch_up(self, progress: OnProgress) -> Engine:
        store, studied = self._store, self._studied
        with store.database.read():  # Another process may be adding images.
            catalog = store.catalog
            taught = int(np.count_nonzero(np.bincount(catalog.class_id[catalog.labelled])))
            # Most changes are labels, which leave the pool and its study as they are.
            version = (
                *(catalog.file_changes, catalog.removals, store.files.skipped_count(), taught),
                *(store.vectors.revision(), self._embedder.spaces(), stored(store)),
            )
            if is_new := not studied or version != self._pool_version:
                embeddings, covered = Embeddings.in_use(store, self._embedder)
        if is_new or not studied:
            studied = Studied.caught_up(studied, embeddings, covered, taught, progress)
        units = units_of(store)
        refused = refused_copies(catalog, units)
        labels = self._labels(studied, catalog, units, refused, progress)
        # Other methods need the embeddings of the encoder that they were chosen with.
        recipe = self._method_recipe() if studied.embeddings.is_current else None
        engine = self._engine
        if not engine or (studied, recipe, labels) != (self._studied, self._recipe, engine.labels):
            other = (
                _fitter(studied, self.create_method()) if recipe and recipe[0] != "auto" else None
            )
            engine = Engine(studied.study, studied.placed, studied.vectors, labels, other)
            self._outlook = None
        if not np.array_equal(refused, self._refused):
            self._refused, self._outlook = refused, None
        self._studied, self._recipe, self._pool_version = studied, recipe, version
        self._catalog = catalog
        return engine

    def _labels(
        self, studied: Studied, catalog: Catalog, units: Units, refused: Ints, progress: OnProgress
    ) -> Labels:
        store, ids = self._store, studied.ids
        said = np.flatnonzero((catalog.standing | catalog.aside) != 0)  # Flags are far quicker.
        standing, aside = catalog.standing[said], catalog.aside[said]
        given = np.where(standing >= Standing.UNVERIFIED.value, catalog.class_id[said], ACCEPTED)
        given[aside == Aside.SKIPPED.value] = SKIPPED
        given[aside == Aside.NO_CLASS.value] = NO_CLASS

        def by_row(images: Ints, values: Any, otherwise: Any) -> NDArray[Any]:
            array = np.full(len(ids) + 1, otherwise)  # The last entry takes those with no row.
            array[studied.rows_of(images)] = values
            return array[:-1]

        learnt = self._models.learnt()
        codes = np.append(given, np.full(len(refused), NO_CLASS))
        return Labels(
            by_row(np.append(said, refused), codes, np.int32(UNLABELLED)),
            is_unchecked=by_row(said, standing < Standing.LABEL.value, True),
            is_blind=by_row(store.audits.checked(), True, False),
            is_flattered=by_row(learnt, True, False) if len(learnt) else None,
            units=units.leader[ids] if units.joins_any else None,
            background=background_class(catalog) if units.joins_any else -1,
            stand_ins=self._text.stand_ins(studied, catalog, progress),
        )

    def _method_recipe(self) -> tuple[str, str | None, Path | None]:
        method, encoder = (self._store.settings.get(name) for name in ("method", "encoder"))
        located = encoder and self._models.locate(encoder)
        return method, located, self._models.weights_for(method, encoder)


def _refusing(outlook: Outlook, places: Ints | Mask) -> Outlook:
    """Makes these entries unlike any class, as a person said of their copies."""
    outlook.best[places], outlook.confidence[places], outlook.novelty[places] = -1, 0, 1
    return outlook


def _fitter(studied: Studied, method: Method) -> Callable[[Ints, Ints], Method]:
    return lambda rows, classes: method.fit(studied.pool.vectors[rows], classes, studied.pool)
