"""The four-block convolutional network of the few-shot papers."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.conv4 import FILTERS, MAP_SIDE, SHAPES, Kind, to_pixels
from fewshot_studio.encoders.learned_file import Header, read_header
from fewshot_studio.errors import InputError

Modulation = Sequence[tuple[Tensor, Tensor]]
"""For each block, a scale and a shift (images, filters) to apply after normalisation."""
Statistics = list[tuple[Tensor, Tensor]]
"""For each block, the variance and the mean to normalise with. An empty list is filled from the
images that it is passed with, which also move the running statistics."""
_STATISTICS_RATE = 0.05


class Conv4(nn.Module):
    """Flattened pixels in [0, 1] to vectors, or feature maps, of about unit length.

    For speed on a CPU, the first block strides in place of pooling, and the others pool before
    they normalise. The last pools over the whole map and has no ReLU, so its vectors are centred.
    With `strided`, as in the MAML paper, every block strides, which takes a third of the time.
    """

    def __init__(self, kind: Kind, strided: bool = False) -> None:
        super().__init__()
        self.kind, self.strided = kind, strided
        self.shape = SHAPES[kind]
        stride = 2 if strided else 1
        self.convolutions = nn.ModuleList(
            [nn.Conv2d(self.shape[2], FILTERS, 5, stride=2, padding=2, bias=False)]
            + [nn.Conv2d(FILTERS, FILTERS, 3, stride, padding=1, bias=False) for _ in range(3)]
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(FILTERS) for _ in range(4))

    def forward(
        self,
        pixels: Tensor,
        modulation: Modulation | None = None,
        statistics: Statistics | None = None,
    ) -> Tensor:
        """(n, pixels) to (n, filters)."""
        pooled = self._last_maps(pixels, modulation, statistics).amax((2, 3), keepdim=True)
        return self._normalise(3, pooled, modulation, statistics).flatten(1).float() / FILTERS**0.5

    def maps(self, pixels: Tensor) -> Tensor:
        """(n, pixels) to flattened maps (n, filters * 3 * 3), without the last pooling."""
        maps = self._last_maps(pixels, None, None)
        if (side := maps.shape[-1]) < MAP_SIDE:
            maps = functional.adaptive_max_pool2d(maps, MAP_SIDE)
        else:  # The same, in a form that torch 2.11 can write as ONNX.
            maps = functional.max_pool2d(maps, side // MAP_SIDE)
        return self.norms[3](maps).relu().flatten(1).float() / (FILTERS**0.5 * MAP_SIDE / 2)

    def _last_maps(
        self, pixels: Tensor, modulation: Modulation | None, statistics: Statistics | None
    ) -> Tensor:
        maps = pixels.reshape(-1, *self.shape).permute(0, 3, 1, 2)
        for block in range(3):
            maps = self.convolutions[block](maps)
            if block and not self.strided:
                maps = functional.max_pool2d(maps, 2)
            maps = self._normalise(block, maps, modulation, statistics).relu()
        return self.convolutions[3](maps)

    def _normalise(
        self, block: int, maps: Tensor, modulation: Modulation | None, statistics: Statistics | None
    ) -> Tensor:
        norm: Any = self.norms[block]
        if statistics is None and modulation is None:
            return norm(maps)
        if statistics is not None and len(statistics) == block:
            mean = maps.mean((0, 2, 3))
            statistics.append(((maps - mean[:, None, None]).square().mean((0, 2, 3)), mean))
            norm.running_var.lerp_(statistics[block][0].detach(), _STATISTICS_RATE)
            norm.running_mean.lerp_(mean.detach(), _STATISTICS_RATE)
        variance, mean = statistics[block] if statistics else (norm.running_var, norm.running_mean)
        scale = norm.weight * (variance + norm.eps).rsqrt()
        shift = norm.bias - mean * scale
        if modulation is not None:
            gamma, beta = modulation[block]
            scale, shift = gamma * scale, gamma * shift + beta
        return maps * scale[..., None, None] + shift[..., None, None]


def load_conv4(file: Path) -> Conv4:
    """The Conv-4 in a saved method."""
    header = read_header(file)
    if header is None or header.source not in SHAPES:
        raise InputError(f"{file} does not hold a Conv-4.")
    network = Conv4(header.source, header.strided)
    try:
        saved = load_file(file)
        network.load_state_dict({name: saved[f"conv4.{name}"] for name in network.state_dict()})
    except (RuntimeError, KeyError, SafetensorError) as error:
        raise InputError(f"{file} does not hold the weights that it says it does.") from error
    return network.eval()


class Conv4Encoder(Encoder):
    """Gives what the method saved in `file` reads or, with `vectors_only`, its Conv-4's vectors."""

    runtime = "PyTorch, CPU, float32"

    def __init__(self, file: Path, vectors_only: bool) -> None:
        self.network = load_conv4(file)
        self._gives = "vectors" if vectors_only else cast(Header, read_header(file)).reads
        self.weights = hashlib.sha256(file.read_bytes()).hexdigest()
        self.preprocessing = f"conv4 {self.network.kind} to {self._gives}"
        self.side = 4 * self.network.shape[0]

    def prepare(self, image: Image.Image) -> NDArray[np.generic]:
        return to_pixels(image, self.network.kind)

    @torch.no_grad()
    def encode(self, batch: NDArray[np.generic]) -> NDArray[np.float32]:
        return self.read(torch.tensor(batch).flatten(1) / 255).numpy()

    def read(self, pixels: Tensor) -> Tensor:
        """Flattened pixels in [0, 1] to what the method reads."""
        if self._gives == "pixels":
            return pixels
        return (self.network if self._gives == "vectors" else self.network.maps)(pixels)
