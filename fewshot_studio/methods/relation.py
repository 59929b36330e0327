"""Relation Networks (Sung and others 2018): a learned comparator in place of a distance.

Departures from the paper: a class's maps are averaged, not summed, so that any number of examples
works. Maps are 3×3, and the comparator has one convolution and three dense layers, with no batch
normalisation.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.conv4 import MAP_SIDE, Kind
from fewshot_studio.methods.learner import (
    LEAST_WIDTH,
    Learner,
    Task,
    class_means,
    log_parameter,
    randomised,
)

_HIDDEN = 32


class Relation(Learner[Tensor]):
    """A network scores each class's mean feature map beside the query's, from 0 to 1.

    Its first convolution over the concatenated pair is computed as the sum of one over each half,
    so that each map passes through it once; the class halves are the state. A vector is a map of
    one cell. A class's probability is its share of the scores.
    """

    name = "relation"
    reads = "feature maps"
    summary = "A learned network scores how well the image goes with each class's examples."

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.side = 1 if self.conv4 is None else MAP_SIDE
        channels = 2 * max(self.width, LEAST_WIDTH)
        self.class_half = nn.Conv2d(self.width, channels, self.side, padding="same")
        self.query_half = nn.Conv2d(self.width, channels, self.side, padding="same", bias=False)
        self.pair_width = channels * self.side**2
        self.comparator = nn.Sequential(
            nn.ReLU(),
            nn.Linear(self.pair_width, _HIDDEN),
            nn.LeakyReLU(),
            nn.Linear(_HIDDEN, 8),
            nn.LeakyReLU(),
            nn.Linear(8, 1),
        )
        self.log_scale = log_parameter(1.0)
        for half in (self.class_half, self.query_half):
            randomised(half, 0.5)
        for layer in self.comparator:
            if isinstance(layer, nn.Linear):
                randomised(layer, layer.in_features**-0.5)

    def adapt(self, examples: Tensor, classes: Tensor) -> Tensor:
        means = self.keep_length(class_means(examples, classes), examples)
        return self._convolve(self.class_half, means)

    def score_logits(self, state: Tensor, queries: Tensor) -> Tensor:
        """(m, classes): the relation scores before their sigmoid."""
        pairs = self._convolve(self.query_half, queries).unsqueeze(-2) + state.unsqueeze(-3)
        return self._compare(pairs)

    def logits(self, state: Tensor, queries: Tensor) -> Tensor:
        return functional.logsigmoid(self.score_logits(state, queries))

    def objective(self, task: Task) -> tuple[Tensor, Tensor]:
        """Squared error against one-hot targets."""
        logits = self.logits(self.adapt(task.support, task.classes), task.query)
        targets = functional.one_hot(task.truth, logits.shape[-1])
        return (logits.exp() - targets).square().sum(-1).mean(), logits

    def explain(self, state: Tensor, query: Tensor) -> dict[str, Any]:
        """A cell's part in a score is its activations times the score's slope along them."""
        with torch.enable_grad():
            pairs = (self._convolve(self.query_half, query) + state).detach().requires_grad_()
            scores = self._compare(pairs)
            (slopes,) = torch.autograd.grad(scores.sum(), pairs)
        return {
            "class_measure": "relation score",
            "class_scores": scores.sigmoid(),
            "relation_maps": (slopes * pairs).view(len(pairs), -1, self.side, self.side).sum(1),
        }

    def floats_per_query(self, examples: int, ways: int) -> int:
        return 2 * ways * self.pair_width

    def _convolve(self, half: nn.Conv2d, maps: Tensor) -> Tensor:
        convolved = half(maps.reshape(-1, self.width, self.side, self.side))
        return convolved.reshape(*maps.shape[:-1], self.pair_width)

    def _compare(self, pairs: Tensor) -> Tensor:
        return self.log_scale.exp() * self.comparator(pairs)[..., 0]
