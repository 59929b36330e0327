"""DINOv2 (Oquab et al. 2023).

Position embeddings are resized once, when the weights load. Blocks can be run on their own, so
that fine-tuning can cache the frozen ones. Where no patches are wanted, the last block computes
only the class token.
"""

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.model_folder import ModelFolder
from fewshot_studio.encoders.patches import DEPTHS, GRID, KEPT, WIDTH

_STEPS_A_LOG = 14


class Block(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, eps: float) -> None:
        super().__init__()
        self.heads = heads
        self.norm1 = nn.LayerNorm(width, eps)
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.mix = nn.Linear(width, width)
        self.scale1 = nn.Parameter(torch.ones(width))
        self.norm2 = nn.LayerNorm(width, eps)
        self.fc1 = nn.Linear(width, hidden)
        self.fc2 = nn.Linear(hidden, width)
        self.scale2 = nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor, class_token_only: bool = False) -> Tensor:
        """(n, tokens, width) to the same, or to (n, 1, width)."""
        normed = asking = self.norm1(tokens)
        if class_token_only:
            tokens, asking = tokens[:, :1], normed[:, :1]
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(asking), self.key(normed), self.value(normed))
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2)) * self.scale1
        return tokens + self.fc2(functional.gelu(self.fc1(self.norm2(tokens)))) * self.scale2


class Dinov2(nn.Module):
    """Normalised images (n, 3, side, side) to class tokens (n, width)."""

    def __init__(self, folder: ModelFolder) -> None:
        super().__init__()
        config = folder.config
        width, patch = config["hidden_size"], config["patch_size"]
        eps, grid = config["layer_norm_eps"], folder.side // patch
        self.width, self.grid = width, grid
        with torch.device("meta"):
            self.patches = nn.Conv2d(3, width, patch, stride=patch)
            self.class_token = nn.Parameter(torch.empty(1, 1, width))
            self.positions = nn.Parameter(torch.empty(1, 1 + grid * grid, width))
            self.blocks = nn.ModuleList(
                Block(width, config["num_attention_heads"], int(width * config["mlp_ratio"]), eps)
                for _ in range(config["num_hidden_layers"])
            )
            self.norm = nn.LayerNorm(width, eps)
        stored = load_file(folder.path / "model.safetensors")
        weights = {_our_name(name): tensor.float() for name, tensor in stored.items()}
        weights["positions"] = _resized(weights["positions"], grid)
        self.load_state_dict({name: weights[name] for name in self.state_dict()}, assign=True)

    def tokens(self, images: Tensor, depth: int) -> Tensor:
        """The tokens that enter block `depth`."""
        patches = self.patches(images).flatten(2).transpose(1, 2)
        first = self.class_token.expand(patches.shape[0], -1, -1)
        tokens = torch.cat([first, patches], dim=1) + self.positions
        for index in range(depth):
            tokens = self.blocks[index](tokens)
        return tokens

    def finish(self, tokens: Tensor, depth: int) -> Tensor:
        """Embeddings from the tokens that enter block `depth`."""
        for index in range(depth, len(self.blocks)):
            tokens = self.blocks[index](tokens, index == len(self.blocks) - 1)
        return self.norm(tokens[:, 0])

    def forward(self, images: Tensor) -> Tensor:
        return self.finish(self.tokens(images, 0), 0)


class WithPatches(nn.Module):
    """Normalised images to class tokens, and the three arrays of their `Patches`."""

    def __init__(self, body: Dinov2) -> None:
        super().__init__()
        self.body = body

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        body, grid = self.body, self.body.grid
        tokens, layers = body.tokens(images, 0), []
        for part in np.array_split(range(len(body.blocks)), DEPTHS):
            for index in part.tolist():
                tokens = body.blocks[index](tokens)
            layers.append(functional.layer_norm(tokens[:, 1:].float(), (body.width,)))
        texture = torch.cat([*map(_texture, layers)], dim=1)
        tokens = body.norm(tokens)
        layers[-1] = tokens[:, 1:].float()
        chosen = _most_distinct(functional.normalize(layers[-1], dim=2))
        kept = torch.cat([_narrowed(each, chosen, body.width) for each in layers], dim=2)
        features = (kept * 127 / kept.abs().amax(2, keepdim=True).clamp_min(1e-6)).round()
        cells = (torch.arange(grid, device=chosen.device) * 2 + 1) * GRID // (2 * grid)
        return tokens[:, 0], features, (cells[:, None] * GRID + cells).flatten()[chosen], texture


def _texture(patches: Tensor) -> Tensor:
    """(n, width), in whole numbers that fit a byte."""
    variances = (patches - patches.mean(1, keepdim=True)).square().mean(1)
    return (_STEPS_A_LOG * variances.clamp_min(1e-9).log()).round().clamp(-127, 127)


def _narrowed(patches: Tensor, chosen: Tensor, width: int) -> Tensor:
    """The `chosen` of one depth's patches, in that depth's share of `WIDTH`."""
    kept = functional.normalize(patches.gather(1, chosen[:, :, None].expand(-1, -1, width)), dim=2)
    # Adding channels up in groups is a projection that needs no matrix.
    share = WIDTH // DEPTHS
    return functional.pad(kept, (0, -width % share)).unflatten(2, (-1, share)).sum(2)


def _most_distinct(patches: Tensor) -> Tensor:
    """Indices (n, KEPT). Each is the patch least like the most typical one and those before it."""
    cosines = patches @ patches.transpose(1, 2)
    last = cosines.mean(2).argmax(1, keepdim=True)
    closest, chosen = torch.full_like(cosines[:, 0], -1), []
    for _ in range(KEPT):
        row = cosines.gather(1, last[:, :, None].expand(-1, -1, cosines.shape[2]))[:, 0]
        closest = torch.maximum(closest, row)
        chosen.append(last := closest.argmin(1, keepdim=True))
    return torch.cat(chosen, dim=1)


_RENAMED = {
    "embeddings.patch_embeddings.projection": "patches",
    "embeddings.cls_token": "class_token",
    "embeddings.position_embeddings": "positions",
    "encoder.layer": "blocks",
    "attention.attention.": "",
    "attention.output.dense": "mix",
    "layer_scale1.lambda1": "scale1",
    "layer_scale2.lambda1": "scale2",
    "mlp.": "",
    "layernorm": "norm",
}


def _our_name(name: str) -> str:
    for theirs, ours in _RENAMED.items():
        name = name.replace(theirs, ours)
    return name


def _resized(positions: Tensor, grid: int) -> Tensor:
    stored = round((positions.shape[1] - 1) ** 0.5)
    square = positions[:, 1:].unflatten(1, (stored, stored)).permute(0, 3, 1, 2)
    square = functional.interpolate(square, (grid, grid), mode="bicubic", align_corners=False)
    return torch.cat([positions[:, :1], square.flatten(2).transpose(1, 2)], dim=1)
