"""Siamese networks (Koch, Zemel and Salakhutdinov 2015): is this pair the same or different?

Departures from the paper: it reads Conv-4 at 28 pixels, as in Vinyals' comparison, not Koch's
larger network. Pairs come from episodes. With several examples, a class scores its best pair.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.methods.learner import (
    LEAST_WIDTH,
    MOST_COMPARED,
    Learner,
    Task,
    class_best,
    log_parameter,
)


class Examples(NamedTuple):
    codes: Tensor
    classes: Tensor


class Siamese(Learner[Examples]):
    """p(same) = sigmoid(b + Σ α |f(x) − f(x′)|), where f ends in a sigmoid layer.

    The most similar example wins: a class's probability is in proportion to its best pair's odds.
    """

    name = "siamese"
    summary = "The image is paired with every example, and the pair most likely the same wins."
    most_examples = MOST_COMPARED

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.units = max(self.width, LEAST_WIDTH)
        self.layer = nn.Linear(self.width, self.units)
        nn.init.orthogonal_(self.layer.weight)
        if self.units == self.width:
            nn.init.zeros_(self.layer.bias)
        self.log_gain = log_parameter(0.7 * self.width**0.5)
        self.alpha = nn.Parameter(0.3 * torch.randn(self.units))
        self.log_margin = log_parameter(0.03)
        self.log_scale = log_parameter(70.0)

    @property
    def bias(self) -> Tensor:
        return (self.log_scale + self.log_margin).exp()

    def encode(self, vectors: Tensor) -> Tensor:
        return (self.log_gain.exp() * self.layer(vectors)).sigmoid()

    def pair_logits(self, codes: Tensor, others: Tensor) -> Tensor:
        """The log-odds (m, n) that each pair is of one class."""
        alpha = self.alpha * self.log_scale.exp() / self.units
        # As two L1 distances, the sum needs no array of every pair's differences.
        raising, lowering = (
            torch.cdist((codes * alpha)[..., units], (others * alpha)[..., units], p=1)
            for units in (alpha > 0, alpha <= 0)
        )
        return self.bias + raising - lowering

    def adapt(self, examples: Tensor, classes: Tensor) -> Examples:
        return Examples(self.encode(examples), classes)

    def logits(self, state: Examples, queries: Tensor) -> Tensor:
        return class_best(self.pair_logits(self.encode(queries), state.codes), state.classes)

    def objective(self, task: Task) -> tuple[Tensor, Tensor]:
        """Binary cross-entropy on pairs, with same and different ones counting alike."""
        pairs = self.pair_logits(self.encode(task.query), self.encode(task.support))
        same = task.truth[:, None] == task.classes
        losses = functional.softplus(torch.where(same, -pairs, pairs))
        loss = (losses[..., same].mean() + losses[..., ~same].mean()) / 2
        return loss, class_best(pairs, task.classes)

    def explain(self, state: Examples, query: Tensor) -> dict[str, Any]:
        return {
            "example_measure": "probability that the pair is the same",
            "example_scores": self.pair_logits(self.encode(query), state.codes)[0].sigmoid(),
            "class_measure": "log-odds of the best pair",
            "class_scores": self.logits(state, query)[0],
        }
