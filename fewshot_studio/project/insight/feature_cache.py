"""Keeps a large project's features on disk, so that reopening need not place every image again.

The file is a key and then NumPy arrays. It is mapped, so that processes share one copy.
"""

import hashlib
import math
import mmap
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from fewshot_studio.engine.arrays import Ints
from fewshot_studio.engine.study import Packed
from fewshot_studio.locations import cache_folder
from fewshot_studio.staging import staged

_SECONDS_KEPT = 30 * 24 * 3600
_ALIGNMENT = 64


def load(project: Path, key: str) -> tuple[Ints, Ints, Packed] | None:
    """Image ids, their content ids and their features, if they were saved under `key`."""
    with suppress(OSError, ValueError), _file(project).open("rb") as file:
        if file.readline(1000) == f"{key}\n".encode():
            _file(project).touch()
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            ids, contents = _next_array(file, mapped), _next_array(file, mapped)
            return ids, contents, Packed(*(_next_array(file, mapped) for _ in vars(Packed.empty())))
    return None


def save(project: Path, key: str, ids: Ints, contents: Ints, packed: Packed) -> None:
    """Also clears out the features of projects that have long been left alone."""
    with suppress(OSError):
        for old in _file(project).parent.iterdir():
            if old.stat().st_mtime < time.time() - _SECONDS_KEPT:
                old.unlink()
        with staged(_file(project), durable=False) as partial, partial.open("wb") as file:
            file.write(f"{key}\n".encode())
            for array in (ids, contents, *vars(packed).values()):
                file.write(bytes(-file.tell() % _ALIGNMENT))
                np.save(file, np.ascontiguousarray(array))


def _next_array(file: BinaryIO, mapped: mmap.mmap) -> Any:
    file.seek(-file.tell() % _ALIGNMENT, os.SEEK_CUR)
    npy.read_magic(file)
    shape, _, kind = npy.read_array_header_1_0(file)
    array = np.frombuffer(mapped, kind, math.prod(shape), file.tell())
    file.seek(array.nbytes, os.SEEK_CUR)
    return array.reshape(shape)


def _file(project: Path) -> Path:
    return cache_folder("features") / hashlib.sha256(os.fsencode(project)).hexdigest()[:32]
