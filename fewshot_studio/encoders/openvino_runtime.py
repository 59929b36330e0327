"""Runs a network on the CPU with OpenVINO. Converted models are kept in the cache."""

import hashlib
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio import __version__
from fewshot_studio.locations import cache_folder

if TYPE_CHECKING:
    from torch import nn


def import_openvino() -> Any:
    """OpenVINO reports its own import to Intel unless its telemetry package fails to load."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


class OpenVinoRuntime:
    """One image a request and one stream a core, so that no core waits for another."""

    def __init__(self, build: "Callable[[], nn.Module]", identity: str, side: int) -> None:
        openvino = import_openvino()
        core = openvino.Core()
        key = hashlib.sha256(f"{identity} {openvino.__version__} {__version__}".encode())
        folder = cache_folder("models") / key.hexdigest()[:32]
        if not folder.exists():
            _convert(build(), side, folder)
        has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        precision = "bf16" if has_bf16 else "f32"
        model = core.read_model(folder / "model.xml")
        settings = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": precision}
        self._requests = openvino.AsyncInferQueue(core.compile_model(model, "CPU", settings))
        self._requests.set_callback(_keep_output)
        self._lock = threading.Lock()
        self.batch_size = 8 * len(self._requests)
        self.description = f"OpenVINO {'bfloat16' if has_bf16 else 'float32'} on CPU"

    def run(self, batch: NDArray[np.generic]) -> NDArray[np.float32]:
        outputs: dict[int, NDArray[np.float32]] = {}
        with self._lock:
            for index in range(len(batch)):
                self._requests.start_async(batch[index : index + 1], (outputs, index))
            self._requests.wait_all()
        return np.stack([outputs[index] for index in range(len(batch))])


def _keep_output(request: Any, place: tuple[dict[int, NDArray[np.float32]], int]) -> None:
    outputs, index = place
    outputs[index] = request.get_output_tensor(0).data[0].astype(np.float32)


def _convert(network: "nn.Module", side: int, folder: Path) -> None:
    import torch

    openvino = import_openvino()
    example = torch.zeros(1, side, side, 3, dtype=torch.uint8)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        model = openvino.convert_model(network.eval(), example_input=example, input=example.shape)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        written = Path(scratch, "model")
        written.mkdir()
        openvino.save_model(model, written / "model.xml", compress_to_fp16=False)
        with suppress(OSError):  # Another process converted the same model meanwhile.
            written.rename(folder)
