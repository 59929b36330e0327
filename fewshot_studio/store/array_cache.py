"""Arrays that are slow to work out, kept in the user's cache.

They are mapped and not read, so loading takes no time and processes share one copy.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.locations import cache_folder
from fewshot_studio.staging import partial_path, staged, sweep

Arrays = Sequence[NDArray[Any]]


def load(name: str) -> Arrays | None:
    """Read-only. None unless all of them are there."""
    with suppress(OSError, ValueError, EOFError):
        os.utime(folder := _folder(name))
        count, _ = stamp = np.load(folder / "stamp.npy").tolist()
        arrays = [np.asarray(np.load(folder / f"{n}.npy", mmap_mode="r")) for n in range(count)]
        if np.load(folder / "stamp.npy").tolist() == stamp:  # Or they were replaced meanwhile.
            return arrays
    return None


def save(name: str, arrays: Arrays) -> None:
    """Also clears out what has long been unused. Raises `OSError`."""
    remove(name)
    sweep(_folder(name).parent, "*", days=30)
    (partial := partial_path(_folder(name).parent)).mkdir()
    try:
        for stem, array in (*enumerate(arrays), ("stamp", np.array([len(arrays), time.time_ns()]))):
            # Flushed, as a power cut could leave a file of the right size that is partly zeros.
            with staged(partial / f"{stem}.npy") as path, path.open("wb") as file:
                np.save(file, array)
        partial.rename(_folder(name))
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def remove(name: str) -> None:
    """All or none: Windows keeps files that are mapped, and then refuses the renaming too."""
    with suppress(OSError):
        shutil.rmtree(_folder(name).rename(partial_path(_folder(name).parent)))


def _folder(name: str) -> Path:
    return cache_folder("arrays") / hashlib.sha256(os.fsencode(name)).hexdigest()[:32]
