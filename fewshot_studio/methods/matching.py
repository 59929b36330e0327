"""Matching Networks (Vinyals and others 2016), with full context embeddings.

Departures from the paper: the LSTMs add to the embedding through a linear map. The query takes what
it read as input, not as hidden state. Cosines have a learned scale, without which no answer could
be confident. Full context is on for Omniglot too.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.methods.learner import (
    MOST_COMPARED,
    Learner,
    class_sums,
    features_for,
    log_parameter,
    randomised,
    unit,
)

_READS = 3


class Memory(NamedTuple):
    keys: Tensor
    """(n, d): each example in the context of the others, at unit length."""
    classes: Tensor


class Matching(Learner[Memory]):
    """A class's probability is the attention that the query pays to its examples.

    A bidirectional LSTM puts each example in the context of the rest, and a second LSTM refines
    the query while it attends to them. Both add to the embedding through a linear map.
    """

    name = "matching"
    summary = (
        "The image attends to the examples, and each class gets the attention paid to its own."
    )
    most_examples = MOST_COMPARED

    def __init__(self, source: int | Kind, hidden: int = 64) -> None:
        super().__init__(source)
        self.features, width = features_for(source, unit=True)
        self.example_lstm = nn.LSTM(width, hidden, batch_first=True, bidirectional=True)
        self.example_out = randomised(nn.Linear(2 * hidden, width, bias=False), 0.3 / width**0.5)
        self.query_lstm = nn.LSTMCell(2 * width, hidden)
        self.query_out = randomised(nn.Linear(hidden, width, bias=False), 0.3 / width**0.5)
        for name, weight in self.named_parameters():
            if "weight_ih" in name:
                nn.init.normal_(weight, std=0.4)
        self.log_scale = log_parameter(12.0)
        self.log_read_scale = log_parameter(4.0)

    def adapt(self, examples: Tensor, classes: Tensor) -> Memory:
        features = self.features(examples)
        context, _ = self.example_lstm(features)
        return Memory(unit(features + self.example_out(context)), classes)

    def attention(self, state: Memory, queries: Tensor) -> list[Tensor]:
        """Each (m, n): in each of the query's reads of the examples, and then for its answer."""
        refined = features = self.features(queries)
        attentions, carried = [], None
        for _ in range(_READS):
            attentions.append(_attend(refined, state.keys, self.log_read_scale))
            read = torch.cat([features, attentions[-1] @ state.keys], -1)
            carried = self.query_lstm(read.flatten(0, -2), carried)
            refined = features + self.query_out(carried[0]).view_as(features)
        return [*attentions, _attend(refined, state.keys, self.log_scale)]

    def logits(self, state: Memory, queries: Tensor) -> Tensor:
        shares = class_sums(self.attention(state, queries)[-1], state.classes)
        return shares.clamp_min(1e-30).log()

    def explain(self, state: Memory, query: Tensor) -> dict[str, Any]:
        attention = torch.cat(self.attention(state, query))
        return {
            "example_measure": "attention",
            "example_scores": attention[-1],
            "attention": attention,
        }


def _attend(queries: Tensor, keys: Tensor, log_scale: Tensor) -> Tensor:
    return (log_scale.exp() * unit(queries) @ keys.transpose(-1, -2)).softmax(-1)
