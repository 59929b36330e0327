"""Runs a network with torch: on a GPU, or on a CPU where the tuned runtime fails."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn


class TorchRuntime:
    """Halves its batch when memory runs out, and gives up float16 if that overflows."""

    def __init__(self, network: nn.Module, device: str, float16: bool = False) -> None:
        self._device = torch.device(device)
        self._network = network.eval().to(self._device)
        self._float16 = float16
        self.batch_size = 8 if device == "cpu" else 64

    @property
    def description(self) -> str:
        return f"torch float{16 if self._float16 else 32} on {self._device.type.upper()}"

    def run(self, batch: NDArray[np.generic]) -> list[NDArray[np.float32]]:
        parts, done = [], 0
        while done < len(batch):
            try:
                outputs = self._forward(batch[done : done + self.batch_size])
            except RuntimeError as error:
                if self.batch_size == 1 or not is_out_of_memory(error):
                    raise
                self.batch_size //= 2
                continue
            if self._float16 and not all(np.isfinite(each).all() for each in outputs):
                self._float16 = False
            else:
                parts.append(outputs)
                done += len(outputs[0])
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    @torch.inference_mode()
    def _forward(self, batch: NDArray[np.generic]) -> list[NDArray[np.float32]]:
        images = torch.tensor(batch).to(self._device)
        if self._float16:
            with torch.autocast(self._device.type, torch.float16):
                outputs = self._network(images)
        else:
            outputs = self._network(images)
        outputs = [outputs] if isinstance(outputs, Tensor) else outputs
        return [each.float().cpu().numpy() for each in outputs]


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA's allocator raises `torch.OutOfMemoryError`. Apple's raises a plain error."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)
