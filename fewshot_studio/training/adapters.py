"""Encoders cut in two: a frozen front, and last layers with low-rank adapters (Hu et al. 2022)."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders import conv4, tuned
from fewshot_studio.encoders.conv4_network import load_conv4
from fewshot_studio.encoders.dinov2 import Dinov2
from fewshot_studio.encoders.learned_file import file_of
from fewshot_studio.encoders.networks import FromBytes, build_body
from fewshot_studio.encoders.registry import model_folder
from fewshot_studio.images import Source, content_hashes
from fewshot_studio.methods.weights import new_learner, save_learner, write_tensors
from fewshot_studio.progress import OnProgress
from fewshot_studio.training.plans import TuningPlan

Layer = nn.Linear | nn.Conv2d

_USUAL_BLOCKS = 12


class Adapter(nn.Module):
    """Acts as if `up @ down` were added to a layer's weights. It starts at zero."""

    def __init__(self, layer: Layer, rank: int) -> None:
        super().__init__()
        outputs, inputs = layer.weight.flatten(1).shape
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        # Steps are in proportion to the layer's weights, so that one rate suits every network.
        self.gain = layer.weight.square().sum(dtype=torch.float32).div(outputs).sqrt().item()
        layer.register_forward_hook(self._add)

    def _add(self, layer: Layer, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        up = self.gain * self.up
        if isinstance(layer, nn.Linear):
            return output + functional.linear(functional.linear(inputs[0], self.down), up)
        down = self.down.view(-1, *layer.weight.shape[1:])
        thin = functional.conv2d(inputs[0], down, None, layer.stride, layer.padding, layer.dilation)
        return output + functional.conv2d(thin, up[:, :, None, None])


class Adapted(ABC):
    """A network of which only `adapters` learn. It stays in evaluation mode throughout."""

    side: int
    """Images may be decoded at reduced size, down to this many pixels on the shorter side."""

    def __init__(self, network: nn.Module, layers: dict[str, Layer], rank: int) -> None:
        self.network = network.eval().requires_grad_(False)
        self._by_layer = {name: Adapter(layer, rank) for name, layer in layers.items()}
        self.adapters = nn.ModuleList(self._by_layer.values())

    def move(self, device: torch.device, precision: torch.dtype | None) -> None:
        """Get ready to run on `device`, with autocast to `precision`."""
        self.network.to(device)
        self.adapters.to(device)

    @abstractmethod
    def prepare(self, image: Image.Image) -> NDArray[np.uint8]:
        """An image as the encoder sees it: (height, width, channels)."""

    def front(self, pixels: Tensor) -> Tensor:
        """The part of the work that training does not change."""
        return pixels

    @abstractmethod
    def back(self, fronts: Tensor) -> Tensor:
        """Results of `front` to embeddings (n, d)."""

    @abstractmethod
    def save(self, folder: Path, learnt: Iterable[Source]) -> None:
        """Make `folder` an encoder, which was trained on the images in `learnt`."""

    def changes(self) -> dict[str, Tensor]:
        changes = {}
        for name, adapter in self._by_layer.items():
            changes[f"{name}.up"] = (adapter.gain * adapter.up).detach().cpu()
            changes[f"{name}.down"] = adapter.down.detach().cpu()
        return changes


def adapt(plan: TuningPlan, progress: OnProgress) -> Adapted:
    return _Conv4(plan) if conv4.claims(plan.encoder) else _Pretrained(plan, progress)


def _layers(network: nn.Module) -> dict[str, Layer]:
    return {
        name: layer
        for name, layer in network.named_modules()
        if type(layer) is nn.Linear or (type(layer) is nn.Conv2d and layer.groups == 1)
    }


class _Pretrained(Adapted):
    """Only DINOv2 can be run from the middle. Others adapt a like share of their last layers."""

    def __init__(self, plan: TuningPlan, progress: OnProgress) -> None:
        is_tuned = tuned.claims(plan.encoder)
        base = tuned.base_of(plan.encoder) if is_tuned else plan.encoder
        folder = model_folder(base, progress)
        self.side, self._feed = folder.side, folder.feed
        self._base = tuned.Base(base, folder.digest())
        self._learnt = tuned.learnt_by([plan.encoder])
        self._body = body = build_body(folder)
        self._earlier = tuned.apply(plan.encoder, folder, body) if is_tuned else {}
        layers = _layers(body)
        if isinstance(body, Dinov2):
            self._depth = max(len(body.blocks) - plan.blocks, 0)
            last = set(body.blocks[self._depth :].modules())
        else:
            count = max(len(layers) * plan.blocks // _USUAL_BLOCKS, 2)
            last = set(list(layers.values())[-count:])
        chosen = {name: layer for name, layer in layers.items() if layer in last}
        self._normalise = FromBytes(nn.Identity(), folder)
        super().__init__(nn.Sequential(self._normalise, body), chosen, plan.rank)

    def move(self, device: torch.device, precision: torch.dtype | None) -> None:
        super().move(device, precision)
        if precision and device.type == "cpu" and isinstance(self._body, Dinov2):
            # Autocast alone keeps sums and norms in float32, which takes a third longer.
            self._body.to(precision)

    def prepare(self, image: Image.Image) -> NDArray[np.uint8]:
        return self._feed.resized(image)

    def front(self, pixels: Tensor) -> Tensor:
        if isinstance(self._body, Dinov2):
            return self._body.tokens(self._normalise(pixels), self._depth).bfloat16()
        return pixels

    def back(self, fronts: Tensor) -> Tensor:
        if isinstance(self._body, Dinov2):
            return self._body.finish(fronts.to(self._body.class_token.dtype), self._depth)
        return self.network(fronts)

    def save(self, folder: Path, learnt: Iterable[Source]) -> None:
        changes = dict(self._earlier)
        for key, tensor in self.changes().items():
            # The sum of two low-rank changes is one change with their ranks side by side.
            parts = [changes[key], tensor] if key in changes else [tensor]
            changes[key] = torch.cat(parts, dim=1 if key.endswith(".up") else 0)
        halves = {key: tensor.half() for key, tensor in changes.items()}
        hashes = sorted(each.hex() for each in self._learnt | content_hashes(learnt))
        base = replace(self._base, learnt=tuple(hashes))
        write_tensors(folder / tuned.FILE_NAME, halves, base.metadata())


class _Conv4(Adapted):
    """Small enough to adapt whole. It is saved whole too, as a prototypical network."""

    def __init__(self, plan: TuningPlan) -> None:
        self._file = conv4.vectors_file(plan.encoder)
        network = load_conv4(self._file)
        self._kind, self.side = network.kind, 4 * network.shape[0]
        super().__init__(network, _layers(network), plan.rank)

    def prepare(self, image: Image.Image) -> NDArray[np.uint8]:
        return conv4.to_pixels(image, self._kind)

    def back(self, fronts: Tensor) -> Tensor:
        return self.network(fronts.flatten(1) / 255)

    def save(self, folder: Path, learnt: Iterable[Source]) -> None:
        network = load_conv4(self._file)
        tuned.merge(self.changes(), network)
        learner = new_learner("prototypical", self._kind)
        learner.start_from(network)
        save_learner(file_of(folder, learner.name), learner)
