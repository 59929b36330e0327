"""Suggestions as the API gives them: a mapping that reads paths and judges images when asked."""

import os
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.outlook import Outlook
from fewshot_studio.project.insight.studying import Studied
from fewshot_studio.project.library.ingest import source_of
from fewshot_studio.store import Catalog, Store
from fewshot_studio.store.database import Database, Ints
from fewshot_studio.store.files import Files

__all__ = ["Evidence", "Outlook", "Suggestion", "Suggestions"]


@dataclass(frozen=True)
class Suggestion:
    label: str
    """The best class."""
    confidence: float
    novelty: float
    """From 0 to 1. The higher, the less the image is like any class; above 0.5, like none."""
    margin: float
    """The best class's probability less the second best's."""
    entropy: float
    """Of the class probabilities, in bits."""


@dataclass(frozen=True)
class Evidence:
    """What the inspector shows for one image."""

    image: int
    probabilities: dict[int, float]
    """By class id."""
    likeness: dict[int, float]
    """To the mean of each class's examples: from 0, unrelated, to 1, identical."""
    nearest: list[tuple[int, float]]
    """Examples' image ids, with their likeness on the same scale."""


class Suggestions(Mapping[Path, Suggestion]):
    """Unlabelled images' suggestions as they were when this was made."""

    def __init__(self, store: Store, catalog: Catalog, engine: Engine, studied: Studied) -> None:
        self._store, self._engine, self._studied = store, engine, studied
        self._names = {each.id: each.name for each in catalog.classes.values()}
        self._suggested, self._lookups = np.zeros(catalog.size, bool), 0
        self._suggested[studied.ids] = engine.is_open & bool(len(engine.classes))
        engine.outlook_at(studied.ids[:0])  # Learning reads the project, which may be closed later.

    def __len__(self) -> int:
        return int(self._suggested.sum())

    def __iter__(self) -> Iterator[Path]:
        return (path for path, _ in self.pairs())

    def __getitem__(self, path: object) -> Suggestion:
        if isinstance(path, str | os.PathLike):
            with self._files() as files:
                [image] = files.find([source_of(path)])
            if image < len(self._suggested) and self._suggested[image]:
                self._lookups += 1
                if self._lookups > len(self._suggested) // 100:  # Now all at once is cheaper.
                    self._engine.outlook()
                return next(self._of(np.array([image])))
        raise KeyError(path)

    def __repr__(self) -> str:
        return f"<Suggestions for {len(self):,} images>"

    def items(self) -> ItemsView[Path, Suggestion]:
        return _Items(self)

    def values(self) -> ValuesView[Suggestion]:
        return _Values(self)

    def pairs(self) -> Iterator[tuple[Path, Suggestion]]:
        with self._files() as files:
            # Many callers want only a first page.
            ids = np.flatnonzero(self._suggested)
            for some in np.split(ids, [64, *range(256, len(ids), 4096)]):
                yield from zip(files.paths(some), self._of(some), strict=True)

    def _of(self, ids: Ints) -> Iterator[Suggestion]:
        found = self._engine.outlook_at(self._studied.rows_of(ids))
        names = (self._names[best] for best in found.best.tolist())
        figures = (found.confidence, found.novelty, found.margin, found.entropy)
        return map(Suggestion, names, *(each.tolist() for each in figures))

    @contextmanager
    def _files(self) -> Iterator[Files]:
        """The mapping stays usable after its project is closed."""
        if not self._store.database.closed:
            yield self._store.files
            return
        with closing(Database(self._store.path)) as database:
            yield Files(database)


class _Items(ItemsView[Path, Suggestion]):
    _mapping: Suggestions

    def __iter__(self) -> Iterator[tuple[Path, Suggestion]]:
        return self._mapping.pairs()


class _Values(ValuesView[Suggestion]):
    _mapping: Suggestions

    def __iter__(self) -> Iterator[Suggestion]:
        return (suggestion for _, suggestion in self._mapping.pairs())
