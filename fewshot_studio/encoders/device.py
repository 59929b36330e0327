"""Chooses where networks run."""

import ctypes
import functools
import os
import sys


@functools.cache
def best_device() -> str:
    """`cuda`, `mps` or `cpu`. FEWSHOT_STUDIO_DEVICE overrides the choice."""
    if chosen := os.environ.get("FEWSHOT_STUDIO_DEVICE"):
        return chosen
    # Importing torch takes seconds, and the CPU path with a converted model never needs it.
    if sys.platform != "darwin" and not _has_nvidia_driver():
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
