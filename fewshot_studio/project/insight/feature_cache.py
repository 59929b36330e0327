"""Keeps a large project's features on disk, so that reopening need not place every image again."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from fewshot_studio.engine.arrays import Ints
from fewshot_studio.engine.study import Packed
from fewshot_studio.locations import cache_folder
from fewshot_studio.staging import staged

_SECONDS_KEPT = 30 * 24 * 3600


def load(project: Path, key: str) -> tuple[Ints, Ints, Packed] | None:
    """Image ids, their content ids and their features, if they were saved under `key`."""
    with suppress(OSError, ValueError, EOFError), _file(project).open("rb") as file:
        if file.readline(1000) == f"{key}\n".encode():
            _file(project).touch()
            ids, contents = np.load(file), np.load(file)
            return ids, contents, Packed(*(np.load(file) for _ in vars(Packed.empty())))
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
                np.save(file, array)


def _file(project: Path) -> Path:
    return cache_folder("features") / hashlib.sha256(os.fsencode(project)).hexdigest()[:32]
