"""Keeps a large project's features on disk, so that reopening need not place every image again."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from fewshot_studio.engine.arrays import Ints
from fewshot_studio.engine.study import Placed
from fewshot_studio.locations import cache_folder
from fewshot_studio.staging import staged

_SECONDS_KEPT = 30 * 24 * 3600


def load(project: Path, key: str) -> tuple[Ints, Ints, Placed] | None:
    """Image ids, their content ids and their features, if they were saved under `key`."""
    with suppress(OSError, SafetensorError), safe_open(file := _file(project), "numpy") as saved:
        if saved.metadata() == {"key": key}:
            file.touch()
            placed = Placed(*(saved.get_tensor(name) for name in vars(Placed.empty())))
            return saved.get_tensor("ids"), saved.get_tensor("contents"), placed
    return None


def save(project: Path, key: str, ids: Ints, contents: Ints, placed: Placed) -> None:
    """Also clears out the features of projects that have long been left alone."""
    with suppress(OSError, SafetensorError):
        for old in _file(project).parent.iterdir():
            if old.stat().st_mtime < time.time() - _SECONDS_KEPT:
                old.unlink()
        with staged(_file(project), durable=False) as partial:
            save_file({"ids": ids, "contents": contents, **vars(placed)}, partial, {"key": key})


def _file(project: Path) -> Path:
    return cache_folder("features") / hashlib.sha256(os.fsencode(project)).hexdigest()[:32]
