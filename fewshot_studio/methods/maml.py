"""Model-agnostic meta-learning (Finn, Abbeel and Levine 2017), second order and first order.

Departures from the paper: each tensor's inner rate is learned, and the inner loss weighs classes
alike. The paper normalises with the query batch's statistics, which makes its scores transductive.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.func import functional_call

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.encoders.conv4_network import Conv4, Statistics
from fewshot_studio.methods.descent import descend
from fewshot_studio.methods.learner import (
    FLOATS_AT_ONCE,
    Learner,
    features_for,
    log_parameter,
    loss_over_classes,
    ways_of,
)

_MOST_IMAGES = 512
"""The batch for Conv-4's inner steps."""
_ROWS = 20


class Adapted(NamedTuple):
    path: list[list[Tensor]]
    """The weights at the start and after each step: the head's, then the network's."""
    statistics: Statistics | None
    examples: Tensor
    classes: Tensor


class Maml(Learner[Adapted]):
    """Every weight of a network and its linear head takes a few gradient steps on the examples.

    All that is meta-learned is where the weights start, and a rate for each tensor. Past 20
    classes, the head's starting rows repeat. Batch normalisation uses the statistics of a
    batch's examples in training and running statistics otherwise, never those of the queries.
    """

    name = "maml"
    reads = "pixels"
    strided = True
    most_halvings = 12
    """Its features are not normalised, and on unfamiliar images can be many times too large."""
    settings: ClassVar[tuple[str, ...]] = ("steps",)
    summary = "The network takes a few gradient steps on the examples, then classifies the image."
    second_order: ClassVar[bool] = True

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.steps = 5 if self.conv4 is None else 3
        self.most_examples = None if self.conv4 is None else _MOST_IMAGES
        self.features, width = features_for(source, unit=True)
        self.inner_names = [name for name, _ in self.named_parameters()]
        self.head = nn.Parameter(torch.randn(_ROWS, width) / width**0.5)
        self.bias = nn.Parameter(torch.zeros(_ROWS, 1))
        self.log_head_rate = log_parameter(6.0)
        self.log_bias_rate = log_parameter(0.3)
        self.log_rates = log_parameter(0.003, len(self.inner_names))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.children():
            if isinstance(module, Conv4):
                module.eval()
        return self

    def forward(self, inputs: Tensor, statistics: Statistics | None = None) -> Tensor:
        """The features (n, d) of `with_context(inputs)`."""
        return self.features(inputs) if self.conv4 is None else self.conv4(inputs, None, statistics)

    def with_context(self, inputs: Tensor) -> Tensor:
        """The inputs, with whatever else the network needs that no inner step changes."""
        return inputs

    def inner_rates(self) -> dict[str, Tensor]:
        """The rate of each weight that adapts, other than the head."""
        return dict(zip(self.inner_names, self.log_rates.exp(), strict=True))

    def adapt(self, examples: Tensor, classes: Tensor) -> Adapted:
        examples = torch.cat([self.with_context(part) for part in self.batches(examples)], -2)
        statistics: Statistics | None = None
        if self.training and self.conv4 is not None:
            self(examples.flatten(0, -2), statistics := [])
        rates = self.inner_rates()
        start = [*self.first_head(examples, classes), *map(self.get_parameter, rates)]
        path = [[weight.expand(*examples.shape[:-2], *weight.shape) for weight in start]]
        state = Adapted(path, statistics, examples, classes)
        for step in range(self.steps):
            path += descend(
                path[-1],
                partial(self._loss_parts, state),
                self.step_rates(step, ways_of(classes), list(rates.values())),
                1,
                self.second_order and self.training,
                self.halvings,
            )
        return state

    def first_head(self, examples: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        """The head's two tensors before any step. They know nothing of the examples."""
        rows = torch.arange(ways_of(classes)) % _ROWS
        return self.head[rows], self.bias[rows]

    def step_rates(self, step: int, ways: int, network: list[Tensor]) -> list[Tensor]:
        """The rates of the head's two tensors, then those of the `network`'s."""
        return [self.log_head_rate.exp(), self.log_bias_rate.exp(), *network]

    def apply_head(self, features: Tensor, head: Tensor, bias: Tensor) -> Tensor:
        return features @ head.T + bias.T

    def logits(self, state: Adapted, queries: Tensor) -> Tensor:
        return self._classify(state.statistics, state.path[-1], self.with_context(queries))

    def step_logits(self, state: Adapted, queries: Tensor) -> Tensor:
        inputs = self.with_context(queries)
        return torch.stack([self._classify(state.statistics, at, inputs) for at in state.path])

    def explain(self, state: Adapted, query: Tensor) -> dict[str, Any]:
        losses = [sum(part.item() for part in self._loss_parts(state, at)) for at in state.path]
        logits = self.step_logits(state, query)[:, 0]
        return {
            "class_measure": "logit",
            "class_scores": logits[-1],
            "losses": torch.tensor(losses) / ways_of(state.classes),
            "step_probabilities": logits.softmax(1),
        }

    def floats_per_query(self, examples: int, ways: int) -> int:
        return 8 * self.width + ways if self.conv4 is None else 64 * self.conv4.shape[0] ** 2

    def batches(self, rows: Tensor, axis: int = -2) -> tuple[Tensor, ...]:
        return rows.split(FLOATS_AT_ONCE // self.floats_per_query(0, 0), axis)

    def _classify(
        self, statistics: Statistics | None, weights: list[Tensor], inputs: Tensor
    ) -> Tensor:
        if inputs.ndim > 2:
            return torch.vmap(partial(self._classify, statistics))(weights, inputs)
        network = dict(zip(self.inner_rates(), weights[2:], strict=True))
        return self.apply_head(functional_call(self, network, (inputs, statistics)), *weights[:2])

    def _loss_parts(self, state: Adapted, weights: list[Tensor]) -> Iterator[Tensor]:
        counts = state.classes.bincount()
        for inputs, classes in zip(
            self.batches(state.examples), self.batches(state.classes, 0), strict=True
        ):
            logits = self._classify(state.statistics, weights, inputs)
            yield loss_over_classes(logits, classes, counts)


class FirstOrderMaml(Maml):
    """MAML whose meta-gradient treats the inner gradients as constants.

    Its head always starts at zero (Kao, Chiu and Chen 2022). An inner step can overshoot on the
    head, and then the first-order gradient drives the head's start the wrong way.
    """

    name = "fomaml"
    second_order = False

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        for start in (self.head, self.bias):
            start.requires_grad_(False).zero_()
