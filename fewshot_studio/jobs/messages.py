"""What a worker tells the process that started it."""

import pickle
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from fewshot_studio.progress import Progress

_PIECE = 1 << 16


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
    """Arrays go in small pieces, as copying one whole would stall the window."""
    arrays: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(message, 5, buffer_callback=arrays.append)
    pipe.send((pickled, [each.raw().nbytes for each in arrays]))
    for array in (each.raw() for each in arrays):
        for start in range(0, array.nbytes, _PIECE):
            pipe.send_bytes(array[start : start + _PIECE])


def receive(pipe: Connection) -> Any:
    """From a worker of our own."""
    pickled, sizes = pipe.recv()
    arrays = [np.empty(size, np.uint8).data for size in sizes]
    for array in arrays:
        for start in range(0, array.nbytes, _PIECE):
            pipe.recv_bytes_into(array, start)
    return pickle.loads(pickled, buffers=arrays)
