"""Relation Networks (Sung and others 2018): a learned comparator in place of a distance."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.conv4 import MAP_SIDE, Kind
from fewshot_studio.methods.learner import LEAST_WIDTH, Learner, Task, class_means, log_parameter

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
        self.log_scale = log_parameter(10.0)
        self._start_sensitive_to_differences()

    def adapt(self, examples: Tensor, classes: Tensor) -> Tensor:
        means = self.keep_length(class_means(examples, classes), examples)
        return self._convolve(self.class_half, means)

    def score_logits(self, state: Tensor, queries: Tensor) -> Tensor:
        """(m, classes): the relation scores before their sigmoid."""
        pairs = self._convolve(self.query_half, queries)[:, None] + state
        return self.log_scale.exp() * self.comparator(pairs)[:, :, 0]

    def logits(self, state: Tensor, queries: Tensor) -> Tensor:
        return functional.logsigmoid(self.score_logits(state, queries))

    def objective(self, task: Task) -> tuple[Tensor, Tensor]:
        """Squared error against one-hot targets."""
        logits = self.logits(self.adapt(task.support, task.classes), task.query)
        targets = functional.one_hot(task.truth, logits.shape[1])
        return (logits.exp() - targets).square().sum(1).mean(), logits

    def explain(self, state: Tensor, query: Tensor) -> dict[str, Any]:
        scores = self.score_logits(state, query)[0].sigmoid()
        return {"class_measure": "relation score", "class_scores": scores}

    def floats_per_query(self, examples: int, ways: int) -> int:
        return 2 * ways * self.pair_width

    def _convolve(self, half: nn.Conv2d, maps: Tensor) -> Tensor:
        return half(maps.view(len(maps), self.width, self.side, self.side)).flatten(1)

    @torch.no_grad()
    def _start_sensitive_to_differences(self) -> None:
        """From random weights, the comparator takes some 100,000 episodes to learn to subtract."""
        directions = nn.init.orthogonal_(torch.empty(self.class_half.out_channels // 2, self.width))
        if len(directions) == self.width:
            directions = torch.eye(self.width)
        for half, sign in ((self.class_half, 1), (self.query_half, -1)):
            for parameter in half.parameters():
                parameter.zero_()
            middle = half.weight[:, :, self.side // 2, self.side // 2]
            middle.copy_(sign * torch.cat([directions, -directions]))
        means = ((self.pair_width / 2) ** -0.5, 1 / _HIDDEN, -1 / 8)
        for layer, mean in zip(list(self.comparator)[1::2], means, strict=True):
            weight, bias = layer.parameters()
            weight.normal_(mean, abs(mean) / 4)
            bias.fill_(0.5 if mean < 0 else 0.0)
