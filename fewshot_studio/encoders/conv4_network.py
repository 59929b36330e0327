"""The four-block convolutional network of the few-shot papers."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import cast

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


class Conv4(nn.Module):
    """Flattened pixels in [0, 1] to vectors, or feature maps, of about unit length.

    For speed on a CPU, the first block strides in place of pooling, and the others pool before
    they normalise. The last pools over the whole map and has no ReLU, so its vectors are centred.
    """

    def __init__(self, kind: Kind) -> None:
        super().__init__()
        self.kind = kind
        self.shape = SHAPES[kind]
        self.convolutions = nn.ModuleList(
            [nn.Conv2d(self.shape[2], FILTERS, 5, stride=2, padding=2, bias=False)]
            + [nn.Conv2d(FILTERS, FILTERS, 3, padding=1, bias=False) for _ in range(3)]
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(FILTERS) for _ in range(4))

    def forward(self, pixels: Tensor, modulation: Modulation | None = None) -> Tensor:
        """(n, pixels) to (n, filters)."""
        pooled = self._last_maps(pixels, modulation).amax((2, 3), keepdim=True)
        return self._normalise(3, pooled, modulation).flatten(1).float() / FILTERS**0.5

    def maps(self, pixels: Tensor) -> Tensor:
        """(n, pixels) to flattened maps (n, filters * 3 * 3), without the last pooling."""
        maps = functional.adaptive_max_pool2d(self._last_maps(pixels, None), MAP_SIDE)
        return self.norms[3](maps).relu().flatten(1).float() / (FILTERS**0.5 * MAP_SIDE / 2)

    def _last_maps(self, pixels: Tensor, modulation: Modulation | None) -> Tensor:
        maps = pixels.view(-1, *self.shape).permute(0, 3, 1, 2)
        maps = self._normalise(0, self.convolutions[0](maps), modulation).relu()
        for block in (1, 2):
            maps = functional.max_pool2d(self.convolutions[block](maps), 2)
            maps = self._normalise(block, maps, modulation).relu()
        return self.convolutions[3](maps)

    def _normalise(self, block: int, maps: Tensor, modulation: Modulation | None) -> Tensor:
        maps = self.norms[block](maps)
        if modulation is None:
            return maps
        scale, shift = modulation[block]
        return maps * scale[:, :, None, None] + shift[:, :, None, None]


def load_conv4(file: Path) -> Conv4:
    """The Conv-4 in a saved method."""
    header = read_header(file)
    if header is None or header.source not in SHAPES:
        raise InputError(f"{file} does not hold a Conv-4.")
    network = Conv4(header.source)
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
