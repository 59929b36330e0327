"""What a worker tells the process that started it."""

import pickle
from dataclasses import dataclass
from multiprocessing.connection import Connection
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


def send(pipe: Connection, message: Message) -> None:
    """Arrays go one by one, as unpickling them all at once would stall the window."""
    arrays: list[pickle.PickleBuffer] = []
    pipe.send((pickle.dumps(message, 5, buffer_callback=arrays.append), len(arrays)))
    for array in arrays:
        pipe.send_bytes(array.raw())


def receive(pipe: Connection) -> Any:
    """From a worker of our own."""
    message, count = pipe.recv()
    return pickle.loads(message, buffers=[bytearray(pipe.recv_bytes()) for _ in range(count)])
