"""Opens the methods that were saved in format 1, so that they answer as they always did."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.methods.caml import Caml
from fewshot_studio.methods.gnn import GraphNetwork
from fewshot_studio.methods.learner import LEAST_WIDTH, Learner, class_means
from fewshot_studio.methods.leo import Leo
from fewshot_studio.methods.maml import Maml
from fewshot_studio.methods.matching import Matching


class ProtoMaml(Maml):
    """A hybrid of MAML and prototypes.

    Features are centred on the examples and normalised, and all classes start from one row of
    the head, so the first step makes the head their prototypes. Its second tensor is that centre.
    """

    strided = False
    most_halvings = 5
    summary = (
        "Proto-MAML: the first gradient step makes a classifier of the class means, and further "
        "steps on the examples refine it."
    )

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.head = nn.Parameter(self.head[0].detach())
        del self.bias, self.log_bias_rate

    def first_head(self, examples: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        means = class_means(torch.cat([self(part) for part in self.batches(examples)]), classes)
        return self.head.expand_as(means), means.mean(0)

    def step_rates(self, step: int, ways: int, network: list[Tensor]) -> list[Tensor]:
        head = self.log_head_rate.exp() / (1 if self.width < LEAST_WIDTH else 1 + step)
        return [head, 0 * head, *(rate / ways for rate in network)]

    def apply_head(self, features: Tensor, head: Tensor, bias: Tensor) -> Tensor:
        return functional.normalize(features - bias, eps=1e-3) @ head.T


class ProtoCaml(ProtoMaml, Caml):
    modulator_units = 32


def upgraded(
    learner: Learner[Any], saved: dict[str, Tensor]
) -> tuple[Learner[Any], dict[str, Tensor]]:
    """The network and the weights that compute what `learner`'s kind did with `saved`."""
    if isinstance(learner, Caml):
        return ProtoCaml(learner.source), saved
    if isinstance(learner, Maml):
        return ProtoMaml(learner.source), saved
    if isinstance(learner, Leo):
        return Leo(learner.source, narrowing=1), saved
    if isinstance(learner, Matching):
        return Matching(learner.source, hidden=48), saved | {"log_read_scale": saved["log_scale"]}
    if isinstance(learner, GraphNetwork):
        # Its edges gave labels no weight, and it never met an unlabelled image.
        learner.reads_unlabelled = False
        for name, weight in learner.edges.state_dict(prefix="edges.").items():
            if weight.ndim == 2:
                padding = (0, weight.shape[1] - saved[name].shape[1])
                saved[name] = functional.pad(saved[name], padding)
    return learner, saved
