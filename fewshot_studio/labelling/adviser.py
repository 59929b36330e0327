"""What questions, audits and tags need of a project."""

from typing import Protocol

from fewshot_studio.engine.arrays import Floats
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.outlook import Outlook
from fewshot_studio.progress import OnProgress
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ids, Ints, Mask


class Adviser(Protocol):
    """`project.assist`, by image id."""

    @property
    def ids(self) -> Ints: ...
    def sync(self, progress: OnProgress = ...) -> Engine: ...
    def outlook(self) -> Outlook: ...
    def outlook_at(self, ids: Ints) -> Outlook: ...
    def queue(self, count: int) -> Ints: ...
    def likeness(self, image: int) -> Floats: ...
    def directions(self, ids: Ints) -> Floats: ...
    def group_ids(self, count: int, novel: bool, without: Ids) -> list[Ints]: ...
    def stack_ids(self) -> list[Ints]: ...
    def doubts(self, suspects_only: bool = False) -> tuple[Ints, Ints]: ...
    def witnesses(self, image: int, class_id: int) -> Ints: ...


class Source(Protocol):
    @property
    def store(self) -> Store: ...
    @property
    def assist(self) -> Adviser: ...


def among(wanted: Mask, ids: Ints) -> Mask:
    """`wanted[ids]`. The adviser may have seen a later state of the file, with more images."""
    return wanted.take(ids, mode="clip") & (ids < len(wanted))


def unread(source: Source) -> Ints:
    """The images that await a class, and have not been embedded."""
    source.assist.sync()
    catalog, read = source.store.catalog, source.assist.ids
    waiting = catalog.remaining & ~catalog.missing
    waiting[read] = False
    return waiting.nonzero()[0]
