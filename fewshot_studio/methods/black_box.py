"""A black-box learner, after SNAIL (Mishra and others 2018): a transformer reads the task.

Departures from the paper: a two-block, one-head transformer with no positions stands in for SNAIL's
causal convolutions and attention, so SNAIL's scores are only a guide.
"""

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
    Task,
    cross_entropy,
    features_for,
    log_parameter,
    randomised,
    unit,
    ways_of,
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
        self.query = _random(token, width, 0.3)
        self.key = _random(token, width, 0.3)
        self.value = _random(token, token, 0.2)
        self.feed_forward = nn.Sequential(
            nn.Linear(token, _HIDDEN), nn.GELU(), _random(_HIDDEN, token, 0.1)
        )
        self.log_scale = log_parameter(10.0)

    def forward(self, tokens: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        attention = (self.log_scale.exp() * self.query(tokens) @ keys.transpose(-1, -2)).softmax(-1)
        tokens = tokens + attention @ values
        return tokens + self.feed_forward(tokens), attention


class BlackBox(Learner[Reading]):
    """Reads tokens [embedding, one-hot label], then [query, 0], and answers at the last token.

    It has no distance and no inner gradient, and every layer starts at random. Nothing attends to
    the query, so the examples are read once for all queries. Training deals the classes into
    random slots, to exercise them all.
    """

    name = "black-box"
    summary = "A transformer reads the examples and the image, and writes its answer."
    most_examples = MOST_COMPARED

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.features, width = features_for(source, unit=True)
        self.blocks = nn.ModuleList(Block(width) for _ in range(_BLOCKS))
        self.read_out = _random(width + SLOTS, SLOTS, 0.2)
        self.log_scale = log_parameter(8.0)

    def adapt(self, examples: Tensor, classes: Tensor) -> Reading:
        ways = ways_of(classes)
        if ways > SLOTS:
            raise InputError(f"The method black-box takes at most {SLOTS} classes, not {ways}.")
        slots = (torch.randperm if self.training else torch.arange)(SLOTS)[:ways].to(classes)
        tokens = self._tokens(examples, functional.one_hot(slots[classes], SLOTS))
        step = max(1, FLOATS_AT_ONCE // self.floats_per_query(len(classes), ways))
        memories = []
        for block in cast("list[Block]", self.blocks):
            memories.append((block.key(tokens), block.value(tokens)))
            if len(memories) < _BLOCKS:
                parts = [block(part, *memories[-1])[0] for part in tokens.split(step, -2)]
                tokens = torch.cat(parts, -2)
        return Reading(memories, slots)

    def logits(self, state: Reading, queries: Tensor) -> Tensor:
        return self._answer(state, queries)[0][..., state.slots]

    def objective(self, task: Task) -> tuple[Tensor, Tensor]:
        """The answer is chosen from all slots, so it first learns to copy the labels it reads."""
        state = self.adapt(task.support, task.classes)
        logits = self._answer(state, task.query)[0]
        return cross_entropy(logits, state.slots[task.truth]), logits[..., state.slots]

    def explain(self, state: Reading, query: Tensor) -> dict[str, Any]:
        attention = torch.cat(self._answer(state, query)[1])
        return {
            "example_measure": "attention, averaged over the blocks",
            "example_scores": attention.mean(0),
            "attention": attention,
            "class_measure": "logit",
            "class_scores": self.logits(state, query)[0],
        }

    def _tokens(self, vectors: Tensor, labels: Tensor) -> Tensor:
        labels = labels.expand(*vectors.shape[:-1], SLOTS)
        return torch.cat([unit(self.features(vectors)), labels.to(vectors)], -1)

    def _answer(self, state: Reading, queries: Tensor) -> tuple[Tensor, list[Tensor]]:
        """A logit for every slot, and each block's attention."""
        tokens, attentions = self._tokens(queries, queries.new_zeros(SLOTS)), []
        for block, memory in zip(self.blocks, state.memories, strict=True):
            tokens, attention = block(tokens, *memory)
            attentions.append(attention)
        return self.log_scale.exp() * self.read_out(tokens), attentions


def _random(inputs: int, outputs: int, gain: float) -> nn.Linear:
    """A layer that turns a vector of length one into a random one of about length `gain`."""
    return randomised(nn.Linear(inputs, outputs, bias=False), gain / outputs**0.5)
