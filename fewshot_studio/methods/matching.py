"""Matching Networks (Vinyals and others 2016), with full context embeddings."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.methods.learner import (
    MOST_COMPARED,
    Learner,
    features_for,
    log_parameter,
    ways_of,
    zeroed,
)

_HIDDEN = 48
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

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.features, width = features_for(source, unit=True)
        self.example_lstm = nn.LSTM(width, _HIDDEN, bidirectional=True)
        self.example_out = zeroed(nn.Linear(2 * _HIDDEN, width, bias=False))
        self.query_lstm = nn.LSTMCell(2 * width, _HIDDEN)
        self.query_out = zeroed(nn.Linear(_HIDDEN, width, bias=False))
        self.log_scale = log_parameter(12.0)

    def adapt(self, examples: Tensor, classes: Tensor) -> Memory:
        features = self.features(examples)
        context, _ = self.example_lstm(features)
        return Memory(functional.normalize(features + self.example_out(context)), classes)

    def attention(self, state: Memory, queries: Tensor) -> Tensor:
        """(m, n), after the query has read the examples several times."""
        features = self.features(queries)
        attention, carried = self._attend(features, state), None
        for _ in range(_READS):
            carried = self.query_lstm(torch.cat([features, attention @ state.keys], 1), carried)
            attention = self._attend(features + self.query_out(carried[0]), state)
        return attention

    def logits(self, state: Memory, queries: Tensor) -> Tensor:
        attention = self.attention(state, queries)
        shares = attention.new_zeros(len(queries), ways_of(state.classes))
        return shares.index_add(1, state.classes, attention).clamp_min(1e-30).log()

    def explain(self, state: Memory, query: Tensor) -> dict[str, Any]:
        return {"example_measure": "attention", "example_scores": self.attention(state, query)[0]}

    def _attend(self, queries: Tensor, state: Memory) -> Tensor:
        return (self.log_scale.exp() * functional.normalize(queries) @ state.keys.T).softmax(1)
