"""Runs a network with torch: on a GPU, or on a CPU where the tuned runtime fails."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn


class TorchRuntime:
    """Halves its batch when the device runs out of memory, and in the end moves to the CPU."""

    def __init__(self, network: nn.Module, device: str, note: str = "") -> None:
        self._device = torch.device(device)
        self._network = network.eval().to(self._device)
        self._note = note
        self.batch_size = 8 if device == "cpu" else 64

    @property
    def description(self) -> str:
        precision = "float16" if self._device.type == "cuda" else "float32"
        return f"torch {precision} on {self._device.type.upper()}{self._note}"

    def run(self, batch: NDArray[np.generic]) -> NDArray[np.float32]:
        parts, done = [], 0
        while done < len(batch):
            try:
                parts.append(self._forward(batch[done : done + self.batch_size]))
                done += len(parts[-1])
            except torch.OutOfMemoryError:
                if self.batch_size > 1:
                    self.batch_size //= 2
                elif self._device.type != "cpu":
                    self._device = torch.device("cpu")
                    self._network.to(self._device)
                    self._note, self.batch_size = " (the GPU ran out of memory)", 8
                else:
                    raise
        return np.concatenate(parts)

    @torch.inference_mode()
    def _forward(self, batch: NDArray[np.generic]) -> NDArray[np.float32]:
        images = torch.tensor(batch)
        if self._device.type == "cuda":
            images = images.pin_memory().to(self._device, non_blocking=True)
            with torch.autocast("cuda", torch.float16):
                vectors = self._network(images)
        else:
            vectors = self._network(images.to(self._device))
        return vectors.float().cpu().numpy()
