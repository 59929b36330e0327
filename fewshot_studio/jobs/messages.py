"""What a worker tells the process that started it."""

from dataclasses import dataclass
from typing import Any

from fewshot_studio.progress import Progress


@dataclass(frozen=True)
class Finished:
    result: Any


@dataclass(frozen=True)
class Stopped:
    """The task was cancelled."""


@dataclass(frozen=True)
class Failed:
    message: str
    kind: type[Exception] | None = None
    """The `StudioError` class, if the user can put it right."""
    details: str = ""


@dataclass(frozen=True)
class Died:
    """The process ended without being asked to."""

    exit_code: int | None


Message = Progress | Finished | Stopped | Failed | Died
