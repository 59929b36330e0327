"""Which images are new: those of the last scan that brought any to sort."""

from contextlib import suppress

from fewshot_studio.errors import ProjectError
from fewshot_studio.store import Store

_KEY = "newest arrival"


def first_new(store: Store) -> int:
    """The lowest id among the new images. Ids only rise."""
    return _newest(store)[0]


def note(store: Store) -> None:
    """Call this when a scan has ended."""
    if (newest := _newest(store)) != store.settings.get(_KEY, [1, 1]):
        with suppress(ProjectError):  # A read-only project can still be opened.
            store.settings.update({_KEY: newest})


def _newest(store: Store) -> list[int]:
    start, stop = store.settings.get(_KEY, [1, 1])
    catalog = store.catalog
    return [stop if catalog.remaining[stop:].any() else start, catalog.size]
