"""How long calls say how far they are."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Progress:
    """`done` of `total` units of a stage. A `total` of 0 means that it is not yet known."""

    stage: str
    done: int = 0
    total: int = 0
    values: Mapping[str, float] = field(default_factory=dict)
    """Figures for live curves, such as a training run's loss."""


OnProgress = Callable[[Progress], None]
"""A progress callback. It may raise `Cancelled` to stop the call."""


def ignore_progress(progress: Progress) -> None:
    """The default progress callback."""


class Countable(Protocol[T]):
    """A collection, or a source that makes its items as they are read."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[T]: ...


def reporting(progress: OnProgress, stage: str, items: Countable[T], every: int = 1) -> Iterator[T]:
    """The items, with word of how many are done ahead of `every` so many."""
    for done, item in enumerate(items):
        if done % every == 0:
            progress(Progress(stage, done, len(items)))
        yield item


class TimeLeft:
    """Estimates the seconds left in a stage from its pace so far."""

    def __init__(self) -> None:
        self._first: Progress | None = None
        self._started = 0.0

    def update(self, progress: Progress) -> float | None:
        now = time.monotonic()
        first = self._first
        if first is None or first.stage != progress.stage or progress.done <= first.done:
            self._first, self._started = progress, now
            return None
        if not progress.total or now - self._started < 1:
            return None
        pace = (now - self._started) / (progress.done - first.done)
        return pace * max(progress.total - progress.done, 0)
