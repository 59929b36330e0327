"""Random distortions of the small images that Conv-4 trains on."""

import torch
from torch import Tensor
from torch.nn import functional

_STRETCH = 0.12
_SHIFT = 0.12
_BOLD_SHARE = 0.15


def distort(pixels: Tensor, mirror: bool = True) -> Tensor:
    """Shift, turn and stretch each of (n, height, width, channels) a little.

    With `mirror`, photos may be mirrored. Some batches of drawings get a broader pen.
    """
    images = pixels.permute(0, 3, 1, 2)
    is_drawing = images.shape[1] == 1
    noise = (2 * torch.rand(len(images), 2, 3) - 1) * torch.tensor([_STRETCH, _STRETCH, _SHIFT])
    transforms = torch.eye(2, 3) + noise
    if mirror and not is_drawing:
        transforms[torch.rand(len(images)) < 0.5, 0] *= -1
    grid = functional.affine_grid(transforms.to(images), list(images.shape), align_corners=False)
    images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    if is_drawing and torch.rand(()) < _BOLD_SHARE:
        images = (3 * functional.avg_pool2d(images, 3, stride=1, padding=1)).clamp(max=1)
    return images.permute(0, 2, 3, 1)
