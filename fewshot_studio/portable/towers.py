"""Each encoder as a resize and a torch module that reads the result."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders import Encoder
from fewshot_studio.encoders.conv4_network import Conv4Encoder
from fewshot_studio.encoders.pretrained import Pretrained


@dataclass(frozen=True)
class Tower:
    network: nn.Module
    """Pixels (1, side, side, 3), from 0 to 255, to an embedding (1, d), or to that and patches."""
    side: int
    resampling: str
    """The mode of ONNX's Resize."""


def tower_of(encoder: Encoder, with_patches: bool = False) -> Tower:
    if isinstance(encoder, Pretrained):
        return Tower(encoder.build(with_patches), encoder.side, "cubic")
    if isinstance(encoder, Conv4Encoder):
        return Tower(_Conv4(encoder), encoder.network.shape[0], "linear")
    return Tower(_Pixels(), 256, "linear")


class _Pixels(nn.Module):
    def forward(self, pixels: Tensor) -> Tensor:
        boxes = functional.avg_pool2d(pixels.permute(0, 3, 1, 2), 16)
        return boxes.permute(0, 2, 3, 1).flatten(1) / 255


class _Conv4(nn.Module):
    """`conv4.to_pixels`, then the network."""

    def __init__(self, encoder: Conv4Encoder) -> None:
        super().__init__()
        self.network, self.read = encoder.network, encoder.read

    def forward(self, pixels: Tensor) -> Tensor:
        if self.network.kind == "photos":
            return self.read(pixels.flatten(1) / 255)
        grey = (pixels[0] @ torch.tensor([0.299, 0.587, 0.114])).round()
        border = torch.cat([grey[0], grey[-1], grey[:, 0], grey[:, -1]]).sort().values
        middle = 2 * self.network.shape[0]
        ink = (grey - border[middle - 1 : middle + 1].mean()).abs()
        return self.read((ink * 255 / ink.max().clamp_min(1)).round().reshape(1, -1) / 255)
