"""Conditional class-aware meta-learning (Jiang and others 2019)."""

import torch
from torch import Tensor, nn

from fewshot_studio.encoders.conv4 import FILTERS, Kind
from fewshot_studio.encoders.conv4_network import Conv4
from fewshot_studio.methods.learner import (
    HIDDEN_FEATURES,
    Features,
    Task,
    class_best,
    log_parameter,
    squared_distances,
    zeroed,
)
from fewshot_studio.methods.maml import Maml, embed_while_training

_HIDDEN = 32
_MARGIN = 0.5


class Caml(Maml):
    """MAML whose learner is modulated, image by image, by where the image lies in a metric space.

    The metric network is trained first, on triplets, and then frozen. A small network turns its
    embedding into a scale and a shift for each of the learner's channels.
    """

    name = "caml"
    settings = ("steps", "adapt_modulator")
    summary = (
        "A metric space tunes the network to each image, and the network takes a few gradient "
        "steps on the examples."
    )

    adapt_modulator = False
    """Whether the inner steps change the modulator too."""

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.metric = Features(source) if isinstance(source, int) else Conv4(source)
        channels = HIDDEN_FEATURES if self.conv4 is None else 4 * FILTERS
        self.modulator = nn.Sequential(
            nn.Linear(self.width, _HIDDEN), nn.ReLU(), zeroed(nn.Linear(_HIDDEN, 2 * channels))
        )
        self.log_modulator_rate = log_parameter(0.05)

    def with_context(self, inputs: Tensor) -> Tensor:
        with torch.no_grad():
            return torch.cat([inputs, self.metric(inputs)], 1)

    def modulation(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """γ and β, each (n, channels)."""
        scale, shift = self.modulator(embeddings).chunk(2, 1)
        return 1 + scale, shift

    def forward(self, inputs: Tensor) -> Tensor:
        inputs, embeddings = inputs[:, : -self.width].contiguous(), inputs[:, -self.width :]
        scale, shift = self.modulation(embeddings)
        if self.conv4 is None:
            return self.features(inputs, (scale, shift))
        return self.conv4(inputs, list(zip(scale.chunk(4, 1), shift.chunk(4, 1), strict=True)))

    def inner_rates(self) -> dict[str, Tensor]:
        adapted = self.modulator.named_parameters("modulator") if self.adapt_modulator else ()
        return super().inner_rates() | {name: self.log_modulator_rate.exp() for name, _ in adapted}

    def warm_up_share(self, conv4_is_trained: bool) -> float:
        return super().warm_up_share(conv4_is_trained) or 0.25

    def warm_up_objective(self, task: Task) -> tuple[Tensor, Tensor]:
        """Triplets of a query, each example of its class, and the nearest example of another."""
        support, query = embed_while_training(self.metric, task)
        distances = squared_distances(query, support)
        same = task.truth[:, None] == task.classes
        nearest_other = distances.masked_fill(same, torch.inf).amin(1, keepdim=True)
        loss = (distances - nearest_other + _MARGIN).relu()[same].mean()
        if self.conv4 is not None:
            loss = loss + super().warm_up_objective(task)[0]
        return loss, class_best(-distances, task.classes)
