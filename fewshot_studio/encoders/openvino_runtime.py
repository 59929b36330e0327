"""Runs a network on the CPU with OpenVINO. Converted models are kept in the cache."""

import ctypes
import hashlib
import logging
import os
import shutil
import sys
import tempfile
import threading
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.encoders import int8
from fewshot_studio.locations import cache_folder

if TYPE_CHECKING:
    from torch import nn

log = logging.getLogger(__name__)
_FORM = 5
"""Raise this when the networks or their conversion change, so that cached ones are made anew."""
_LEAST_COSINE = 0.98
# Each run of this many activations gets its own scale, so an outlier coarsens only its own run.
_GROUP = 128


def import_openvino() -> Any:
    """OpenVINO reports its own import to Intel unless its telemetry package fails to load."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


class OpenVinoRuntime:
    """One image a request and one stream a core, so that no core waits for another.

    Linear layers run in int8 and the rest in bfloat16, or in float32 where the CPU lacks it. A
    form is used only if, on this machine, it gives what torch gave for a probe image.
    """

    def __init__(self, build: "Callable[[], nn.Module]", identity: str, side: int) -> None:
        openvino = import_openvino()
        core = openvino.Core()
        has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        hint, precision = ("bf16", "bfloat16") if has_bf16 else ("f32", "float32")
        key = hashlib.sha256(f"{identity} {hint} {openvino.__version__} {_FORM}".encode())
        folder = cache_folder("converted") / key.hexdigest()[:32]
        if folder.exists() and not _is_whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            _convert(build(), side, folder, has_bf16)
        self._settings = {
            "PERFORMANCE_HINT": "THROUGHPUT",
            "INFERENCE_PRECISION_HINT": hint,
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": _GROUP,
        }
        expected = np.fromfile(folder / "probe", np.float32)
        for is_int8 in ((folder / "int8.xml").exists(), False):
            try:
                self._model = core.read_model(folder / ("int8.xml" if is_int8 else "float.xml"))
                self._queues = {os.getpid(): self._new_queue(core)}
                _check(self.run(_probe(side))[0][0], expected)
                break
            except RuntimeError:
                if not is_int8:
                    raise
                log.debug("int8 failed", exc_info=True)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=partial(_never_free, weakref.ref(self)))
        self.batch_size = 8 * len(self._queues[os.getpid()][0])
        self.description = f"OpenVINO {'int8 and ' if is_int8 else ''}{precision} on CPU"

    def run(self, batch: NDArray[np.generic]) -> list[NDArray[np.float32]]:
        outputs: dict[int, list[NDArray[np.float32]]] = {}
        if (process := os.getpid()) not in self._queues:  # A fork lacks its parent's threads.
            self._queues[process] = self._new_queue(import_openvino().Core())
        requests, lock = self._queues[process]
        with lock:
            for index in range(len(batch)):
                requests.start_async(batch[index : index + 1], (outputs, index))
            requests.wait_all()
        in_order = (outputs[index] for index in range(len(batch)))
        return [np.stack(each) for each in zip(*in_order, strict=True)]

    def _new_queue(self, core: Any) -> tuple[Any, threading.Lock]:
        compiled = core.compile_model(self._model, "CPU", self._settings)
        requests = import_openvino().AsyncInferQueue(compiled)
        requests.set_callback(_keep_output)
        return requests, threading.Lock()


def _never_free(inherited: Callable[[], OpenVinoRuntime | None]) -> None:
    """On exit, a forked process would wait for ever for the threads of its parent's queue."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited()))


def _is_whole(folder: Path) -> bool:
    """Programs that clean caches remove single files."""
    try:
        return all((folder / name).exists() for name in (folder / "files").read_text().split())
    except OSError:
        return False


def _keep_output(request: Any, place: tuple[dict[int, list[NDArray[np.float32]]], int]) -> None:
    outputs, index = place
    outputs[index] = [tensor.data[0].astype(np.float32) for tensor in request.output_tensors]


def _probe(side: int, blots: int = 6) -> NDArray[np.uint8]:
    coarse = Image.fromarray(np.random.default_rng(0).integers(0, 256, (blots, blots, 3), np.uint8))
    return np.array(coarse.resize((side, side), Image.Resampling.BICUBIC))[None]


def _check(found: NDArray[np.float32], expected: NDArray[np.float32]) -> None:
    cosine = found @ expected / (np.linalg.norm(found) * np.linalg.norm(expected))
    if not cosine >= _LEAST_COSINE:
        raise RuntimeError(f"The result differs from torch's: their cosine is {cosine:.3f}.")


def _convert(network: "nn.Module", side: int, folder: Path, has_bf16: bool) -> None:
    import torch

    openvino, example = import_openvino(), torch.tensor(_probe(side))
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        outputs = network.eval()(example)
        expected = (outputs[0] if isinstance(outputs, tuple) else outputs).numpy()
        model = openvino.convert_model(torch.export.export(network, (example,)))
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        written = Path(scratch, "model")
        written.mkdir()
        openvino.save_model(model, written / "float.xml", compress_to_fp16=False)
        if int8.linear_layers(model):
            if has_bf16:
                int8.quantise_weights(openvino, model)
            else:
                probes = np.concatenate([_probe(side, blots) for blots in (2, 7, 20, 70)])
                int8.convolve_in_int8(openvino, model, probes)
            openvino.save_model(model, written / "int8.xml", compress_to_fp16=False)
        expected.tofile(written / "probe")
        (written / "files").write_text(" ".join(file.name for file in written.iterdir()))
        with suppress(OSError):  # Another process converted the same model meanwhile.
            written.rename(folder)
