"""A black-box learner, after SNAIL (Mishra and others 2018): a transformer reads the task."""

from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.errors import InputError
from fewshot_studio.methods.learner import (
    FLOATS_AT_ONCE,
    MOST_COMPARED,
    Learner,
    features_for,
    identity,
    log_parameter,
    ways_of,
    zeroed,
)

SLOTS = 128
"""The length of a one-hot label, and so the most classes."""
_BLOCKS = 2
_HIDDEN = 128


class Reading(NamedTuple):
    memories: list[tuple[Tensor, Tensor]]
    """For each block, the examples' keys and values."""
    slots: Tensor
    """(classes,): the place of each class in a one-hot label."""


class Block(nn.Module):
    """Attention over the examples' tokens, then a feed-forward layer, each added to the token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        token = width + SLOTS
        self.query = identity(nn.Linear(token, width, bias=False))
        self.key = identity(nn.Linear(token, width, bias=False))
        self.value = zeroed(nn.Linear(token, token, bias=False))
        self.feed_forward = nn.Sequential(
            nn.Linear(token, _HIDDEN), nn.GELU(), zeroed(nn.Linear(_HIDDEN, token, bias=False))
        )
        self.log_scale = log_parameter(10.0)

    def forward(self, tokens: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        attention = (self.log_scale.exp() * self.query(tokens) @ keys.T).softmax(1)
        tokens = tokens + attention @ values
        return tokens + self.feed_forward(tokens), attention


class BlackBox(Learner[Reading]):
    """Reads tokens [embedding, one-hot label], then [query, 0], and answers at the last token.

    It has no distance and no inner gradient. Nothing attends to the query, so the examples are
    read once for all queries. Training deals the classes into random slots, to exercise them all.
    """

    name = "black-box"
    summary = "A transformer reads the examples and the image, and writes its answer."
    pace = 0.15
    most_examples = MOST_COMPARED

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.features, width = features_for(source, unit=True)
        blocks = [Block(width) for _ in range(_BLOCKS)]
        self.blocks = nn.ModuleList(blocks)
        self.read_out = zeroed(nn.Linear(width + SLOTS, SLOTS, bias=False))
        self.log_scale = log_parameter(8.0)
        # From random weights, learning to copy labels at all takes days on a CPU.
        nn.init.eye_(blocks[-1].value.weight[width:, width:])
        nn.init.eye_(self.read_out.weight[:, width:])

    def adapt(self, examples: Tensor, classes: Tensor) -> Reading:
        ways = ways_of(classes)
        if ways > SLOTS:
            raise InputError(f"The method black-box takes at most {SLOTS} classes, not {ways}.")
        slots = (torch.randperm if self.training else torch.arange)(SLOTS)[:ways].to(classes)
        tokens = self._tokens(examples, functional.one_hot(slots[classes], SLOTS))
        step = max(1, FLOATS_AT_ONCE // self.floats_per_query(len(examples), ways))
        memories = []
        for block in cast("list[Block]", self.blocks):
            memories.append((block.key(tokens), block.value(tokens)))
            if len(memories) < _BLOCKS:
                tokens = torch.cat([block(part, *memories[-1])[0] for part in tokens.split(step)])
        return Reading(memories, slots)

    def logits(self, state: Reading, queries: Tensor) -> Tensor:
        return self._answer(state, queries)[0]

    def explain(self, state: Reading, query: Tensor) -> dict[str, Any]:
        logits, attention = self._answer(state, query)
        return {
            "example_measure": "attention in the last block",
            "example_scores": attention[0],
            "class_measure": "logit",
            "class_scores": logits[0],
        }

    def _tokens(self, vectors: Tensor, labels: Tensor) -> Tensor:
        return torch.cat([functional.normalize(self.features(vectors)), labels], 1)

    def _answer(self, state: Reading, queries: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self._tokens(queries, queries.new_zeros(len(queries), SLOTS))
        for block, memory in zip(self.blocks, state.memories, strict=True):
            tokens, attention = block(tokens, *memory)
        return self.log_scale.exp() * self.read_out(tokens)[:, state.slots], attention
