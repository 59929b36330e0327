"""Keeps an `Engine` in step with the project, and answers by image id."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewshot_studio.engine.arrays import Floats
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import ACCEPTED, NO_CLASS, SKIPPED, UNLABELLED, Labels
from fewshot_studio.engine.look_alikes import look_alikes
from fewshot_studio.engine.outlook import Outlook
from fewshot_studio.labelling.units import background_class, units_of
from fewshot_studio.methods import create_method
from fewshot_studio.methods.base import Method
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project.insight.embedded import Embeddings
from fewshot_studio.project.insight.studying import Studied
from fewshot_studio.project.insight.suggestions import Evidence
from fewshot_studio.project.insight.text_search import TextSearch
from fewshot_studio.project.library.embedding import Embedder
from fewshot_studio.project.training.models import Training
from fewshot_studio.store import Aside, Standing, Store
from fewshot_studio.store.database import Ids, Ints

_NEAREST = 6


class Suggester:
    """Each call first catches up with the project file, and depends on nothing else."""

    def __init__(self, store: Store, embedder: Embedder, models: Training) -> None:
        self._store, self._embedder, self._models = store, embedder, models
        self._text = TextSearch()
        self._engine: Engine | None = None
        self._studied: Studied | None = None
        self._version: object = None
        self._recipe: object = None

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

    prepare = sync

    def create_method(self) -> Method:
        """The project's method, not yet fitted."""
        return create_method(*self._method_recipe())

    def outlook(self) -> Outlook:
        """By image id. `embedded` tells of the project's own encoder, even while another serves."""
        outlook = self.sync().outlook().spread(self.ids, self._store.catalog.size)
        if self.studied.embeddings.is_current:
            return outlook
        embedded = self._embedder.embedded()
        return replace(outlook.sized(len(embedded)), embedded=embedded, poor=False)

    def queue(self, count: int) -> Ints:
        rows = self.sync().queue(count)
        return self.ids[rows]

    def row_of(self, image: int) -> int | None:
        """After `sync`: the image's row, if it is embedded."""
        rows = np.flatnonzero(self.ids == image)
        return int(rows[0]) if len(rows) else None

    def evidence(self, image: int) -> Evidence | None:
        engine = self.sync()
        if (row := self.row_of(image)) is None or not len(engine.classes):
            return None
        classes, others = engine.classes.tolist(), np.setdiff1d(engine.examples, [row])
        likeness = engine.likeness(row, others)
        nearest = np.argsort(-likeness, kind="stable")[:_NEAREST]
        return Evidence(
            image,
            dict(zip(classes, engine.probabilities(np.array([row]))[0].tolist(), strict=True)),
            dict(zip(classes, engine.class_likeness(row).clip(0, 1).tolist(), strict=True)),
            list(
                zip(
                    self.ids[others[nearest]].tolist(),
                    likeness[nearest].clip(0, 1).tolist(),
                    strict=True,
                )
            ),
        )

    def likeness(self, image: int) -> Floats:
        """By image id: the cosine to `image`, or minus infinity where there is no embedding."""
        engine = self.sync()
        likeness = np.full(self._store.catalog.size, -np.inf, np.float32)
        if (row := self.row_of(image)) is not None:
            likeness[self.ids] = engine.likeness(row)
        return likeness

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
        catalog = self._store.catalog
        embeddings, covered = Embeddings.in_use(self._store, self._embedder)
        taught = int(np.count_nonzero(np.bincount(catalog.class_id[catalog.labelled])))
        studied = Studied.caught_up(self._studied, embeddings, covered, taught, progress)
        labels = self._labels(studied, progress)
        # Other methods need the embeddings of the encoder that they were chosen with.
        recipe = self._method_recipe() if embeddings.is_current else None
        engine = self._engine
        if not engine or (studied, recipe, labels) != (self._studied, self._recipe, engine.labels):
            other = (
                _fitter(studied, self.create_method()) if recipe and recipe[0] != "auto" else None
            )
            engine = Engine(studied.study, studied.placed, studied.vectors, labels, other)
        self._studied, self._recipe = studied, recipe
        return engine

    def _labels(self, studied: Studied, progress: OnProgress) -> Labels:
        store, catalog, ids = self._store, self._store.catalog, studied.ids
        standing, aside = catalog.standing[ids], catalog.aside[ids]
        codes = np.where(standing >= Standing.UNVERIFIED.value, catalog.class_id[ids], UNLABELLED)
        codes[standing == Standing.ACCEPTED.value] = ACCEPTED
        codes[aside == Aside.SKIPPED.value] = SKIPPED
        codes[aside == Aside.NO_CLASS.value] = NO_CLASS
        is_blind = np.zeros(catalog.size, bool)
        is_blind[store.audits.checked()] = True
        units, learnt = units_of(store), self._models.learnt()
        return Labels(
            codes,
            is_unchecked=standing < Standing.LABEL.value,
            is_blind=is_blind[ids],
            is_flattered=np.isin(ids, learnt) if len(learnt) else None,
            units=units.leader[ids] if units.joins_any else None,
            background=background_class(catalog) if units.joins_any else -1,
            stand_ins=self._text.stand_ins(studied, catalog, progress),
        )

    def _method_recipe(self) -> tuple[str, str | None, Path | None]:
        method, encoder = (self._store.settings.get(name) for name in ("method", "encoder"))
        located = encoder and self._models.locate(encoder)
        return method, located, self._models.weights_for(method, encoder)


def _fitter(studied: Studied, method: Method) -> Callable[[Ints, Ints], Method]:
    return lambda rows, classes: method.fit_pool(studied.pool, rows, classes)
