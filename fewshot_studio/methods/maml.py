"""Model-agnostic meta-learning (Finn, Abbeel and Levine 2017), second order and first order."""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.encoders.conv4_network import Conv4
from fewshot_studio.methods.descent import descend
from fewshot_studio.methods.learner import (
    FLOATS_AT_ONCE,
    LEAST_WIDTH,
    Learner,
    Task,
    balanced_loss,
    class_means,
    features_for,
    log_parameter,
    squared_distances,
)

_MOST_IMAGES = 512
"""The batch for Conv-4's inner steps."""


class Adapted(NamedTuple):
    weights: list[Tensor]
    """The head (classes, d), then the rest of the network."""
    centre: Tensor
    losses: list[float]
    """Before each step."""
    examples: Tensor
    classes: Tensor


class Maml(Learner[Adapted]):
    """Every weight takes a few gradient steps on the examples, from a meta-learned start.

    Each class's row of the head starts from the same vector, so there may be any number of
    classes. Each tensor has its own meta-learned rate. Batch normalisation keeps its running
    statistics; the last features are centred on the examples' mean.
    """

    name = "maml"
    reads = "pixels"
    settings: ClassVar[tuple[str, ...]] = ("steps",)
    summary = "The network takes a few gradient steps on the examples, then classifies the image."
    second_order: ClassVar[bool] = True

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.steps = 5 if self.conv4 is None else 3
        self.most_examples = None if self.conv4 is None else _MOST_IMAGES
        self.features, width = features_for(source, unit=True)
        self.inner_names = [name for name, _ in self.named_parameters()]
        self.head = nn.Parameter(torch.zeros(width))
        self.log_head_rate = log_parameter(8.0)
        self.log_rates = log_parameter(0.05, len(self.inner_names))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.children():
            if isinstance(module, Conv4):
                module.eval()
        return self

    def forward(self, inputs: Tensor) -> Tensor:
        """The features of `with_context(inputs)`."""
        return self.features(inputs) if self.conv4 is None else self.conv4(inputs)

    def with_context(self, inputs: Tensor) -> Tensor:
        """The inputs, with whatever else the network needs that no inner step changes."""
        return inputs

    def inner_rates(self) -> dict[str, Tensor]:
        """The rate of each weight that adapts, other than the head."""
        return dict(zip(self.inner_names, self.log_rates.exp(), strict=True))

    def adapt(self, examples: Tensor, classes: Tensor) -> Adapted:
        examples = torch.cat([self.with_context(part) for part in self._batches(examples)])
        features = torch.cat([self(part) for part in self._batches(examples)])
        means = class_means(features, classes)
        rates = self.inner_rates()
        start = [self.head.expand_as(means), *map(self.get_parameter, rates)]
        state = unadapted = Adapted(start, means.mean(0), [], examples, classes)
        for step in range(self.steps):
            ((weights, loss),) = descend(
                state.weights,
                lambda weights: self._loss_parts(unadapted._replace(weights=weights)),
                [self._head_rate(step, len(means)), *rates.values()],
                1,
                self.second_order and self.training,
                self.backs_off,
            )
            state = state._replace(weights=weights, losses=[*state.losses, loss])
        return state

    def logits(self, state: Adapted, queries: Tensor) -> Tensor:
        return self._classify(state, self.with_context(queries))

    def explain(self, state: Adapted, query: Tensor) -> dict[str, Any]:
        last = sum(part.item() for part in self._loss_parts(state))
        return {
            "class_measure": "logit",
            "class_scores": self.logits(state, query)[0],
            "losses": torch.tensor([*state.losses, last]),
        }

    def warm_up_share(self, conv4_is_trained: bool) -> float:
        return 0.0 if self.conv4 is None or conv4_is_trained else 0.6

    def warm_up_objective(self, task: Task) -> tuple[Tensor, Tensor]:
        """Prototypes give a new Conv-4 its first features and its running statistics."""
        support, query = embed_while_training(self.conv4 or self.features, task)
        logits = -6 * squared_distances(query, class_means(support, task.classes))
        return functional.cross_entropy(logits, task.truth), logits

    def floats_per_query(self, examples: int, ways: int) -> int:
        return 8 * self.width + ways if self.conv4 is None else 64 * self.conv4.shape[0] ** 2

    def _head_rate(self, step: int, ways: int) -> Tensor:
        """A row of the head gets 1/ways of the gradient, so its rate grows to match.

        The rate falls step by step, or rows of look-alike classes overshoot each other. Narrow
        inputs keep it, as the head must follow features that the steps are still bending.
        """
        return self.log_head_rate.exp() * ways / (1 if self.width < LEAST_WIDTH else 1 + step)

    def _classify(self, state: Adapted, inputs: Tensor) -> Tensor:
        head, *rest = state.weights
        features = functional_call(self, dict(zip(self.inner_rates(), rest, strict=True)), inputs)
        return functional.normalize(features - state.centre, eps=1e-3) @ head.T

    def _loss_parts(self, state: Adapted) -> Iterator[Tensor]:
        counts = state.classes.bincount()
        for inputs, classes in zip(
            *map(self._batches, (state.examples, state.classes)), strict=True
        ):
            yield balanced_loss(self._classify(state, inputs), classes, counts)

    def _batches(self, rows: Tensor) -> tuple[Tensor, ...]:
        return rows.split(FLOATS_AT_ONCE // self.floats_per_query(0, 0))


class FirstOrderMaml(Maml):
    """MAML whose meta-gradient treats the inner gradients as constants."""

    name = "fomaml"
    second_order = False


def embed_while_training(network: nn.Module, task: Task) -> tuple[Tensor, ...]:
    """The task's support and query through `network`, updating its running statistics."""
    features = network.train()(torch.cat([task.support, task.query]))
    return features.split([len(task.support), len(task.query)])
