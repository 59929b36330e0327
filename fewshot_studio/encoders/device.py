"""Chooses where networks run."""

import ctypes
import logging
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from fewshot_studio.errors import first_line

log = logging.getLogger(__name__)
Result = TypeVar("Result")


@dataclass
class Device:
    """Where some work runs: on a GPU for as long as that works, and from then on the CPU."""

    name: str
    """`cuda`, `mps` or `cpu`."""
    idle_gpu: str = ""
    """Why this machine's GPU is not used, if it has one."""

    def run(self, work: Callable[[str], Result]) -> Result:
        """Call `work` with the device's name, and again with "cpu" if a GPU fails at it."""
        try:
            return work(self.name)
        except RuntimeError as error:
            if self.name == "cpu":
                raise
            self.name, self.idle_gpu = "cpu", first_line(error)
        log.warning("The GPU failed, so the CPU goes on with the work: %s.", self.idle_gpu)
        return work(self.name)


def choose_device() -> Device:
    """A GPU that passes a trial, or else the CPU. FEWSHOT_STUDIO_DEVICE names the one to try."""
    # Importing torch takes seconds, and the CPU path with a converted model never needs it.
    name = os.environ.get("FEWSHOT_STUDIO_DEVICE") or _gpu_present() or "cpu"
    if name == "cpu" or not (problem := _problem_with(name)):
        return Device(name)
    log.warning("The GPU is not used, so the CPU does the work: %s.", problem)
    return Device("cpu", problem)


def summary() -> str:
    """Which build of torch is installed, and what it will run on."""
    import torch

    device = choose_device()
    build = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
    if device.idle_gpu:
        use = f"The CPU does the work, and the GPU is idle: {device.idle_gpu}."
    elif device.name != "cpu":
        use = f"The GPU does the work ({device.name})."
    elif torch.version.cuda and not _gpu_present():
        use = "There is no NVIDIA GPU, so a build for the CPU would save several gigabytes."
    else:
        use = "The CPU does the work."
    return f"torch {torch.__version__}, built {build}. {use}"


def _gpu_present() -> str | None:
    if sys.platform == "darwin":
        return "mps"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    return "cuda"


def _problem_with(name: str) -> str | None:
    """`torch.cuda.is_available()` only counts devices, even those too old or too full to use."""
    import torch

    if name.startswith("cuda") and not torch.backends.cuda.is_built():
        return "it needs a torch built for CUDA (see docs/installing.md)"
    try:
        with warnings.catch_warnings(action="ignore"):
            square = torch.ones(8, 8, device=name)
            (square @ square).relu().cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        return first_line(error)
    return None
