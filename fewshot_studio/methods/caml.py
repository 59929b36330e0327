"""Conditional class-aware meta-learning (Jiang and others 2019).

The paper and its code were not available, and only the outline is
confirmed: MAML, with features modulated by a metric space of classes. The triplet loss and the
scale and shift after each normalisation are recalled or chosen. The metric network is a second
Conv-4, or a residual network over vectors, where the paper's is recalled to be a ResNet-12. It is
unrelated to the 2024 transformer of the same name.
"""

import torch
from torch import Tensor, nn

from fewshot_studio.encoders.conv4 import FILTERS, Kind
from fewshot_studio.encoders.conv4_network import Conv4, Statistics
from fewshot_studio.methods.learner import (
    HIDDEN_FEATURES,
    Features,
    Task,
    class_best,
    log_parameter,
    randomised,
    squared_distances,
)
from fewshot_studio.methods.maml import Maml

_MARGIN = 0.5


class Caml(Maml):
    """MAML whose learner is modulated, image by image, by where the image lies in a metric space.

    The metric network is trained first and apart, on triplets, and then frozen. A small network
    turns its embedding into a scale and a shift for each of the learner's channels.
    """

    name = "caml"
    settings = ("steps", "adapt_modulator")
    summary = (
        "A metric space tunes the network to each image, and the network takes a few gradient "
        "steps on the examples."
    )
    warm_up_share = 0.75
    modulator_units = 128

    adapt_modulator = False
    """Whether the inner steps change the modulator too."""

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.metric = Features(source) if isinstance(source, int) else Conv4(source, self.strided)
        channels = HIDDEN_FEATURES if self.conv4 is None else 4 * FILTERS
        self.modulator = nn.Sequential(
            randomised(nn.Linear(self.width, self.modulator_units), 0.5),
            nn.ReLU(),
            randomised(nn.Linear(self.modulator_units, 2 * channels), 0.03),
        )
        self.log_modulator_rate = log_parameter(0.003)

    def with_context(self, inputs: Tensor) -> Tensor:
        with torch.no_grad():
            embeddings = self.metric(inputs).view(*inputs.shape[:-1], self.width)
            return torch.cat([inputs, embeddings], -1)

    def modulation(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """γ and β, each (n, channels)."""
        scale, shift = self.modulator(embeddings).chunk(2, 1)
        return 1 + scale, shift

    def forward(self, inputs: Tensor, statistics: Statistics | None = None) -> Tensor:
        inputs, embeddings = inputs[:, : -self.width].contiguous(), inputs[:, -self.width :]
        scale, shift = self.modulation(embeddings)
        if self.conv4 is None:
            return self.features(inputs, (scale, shift))
        by_block = list(zip(scale.chunk(4, 1), shift.chunk(4, 1), strict=True))
        return self.conv4(inputs, by_block, statistics)

    def inner_rates(self) -> dict[str, Tensor]:
        adapted = self.modulator.named_parameters("modulator") if self.adapt_modulator else ()
        return super().inner_rates() | {name: self.log_modulator_rate.exp() for name, _ in adapted}

    def warm_up_objective(self, task: Task) -> tuple[Tensor, Tensor]:
        """Triplets of a query, an example of its class, and the nearest example of another."""
        images = torch.cat([task.support, task.query], -2)
        embeddings = self.metric.train()(images).view(*images.shape[:-1], self.width)
        support, query = embeddings.split([len(task.classes), len(task.truth)], -2)
        distances = squared_distances(query, support)
        same = task.truth[:, None] == task.classes
        nearest_other = distances.masked_fill(same, torch.inf).amin(-1, keepdim=True)
        loss = (distances - nearest_other + _MARGIN).relu()[..., same].mean()
        return loss, class_best(-distances, task.classes)
