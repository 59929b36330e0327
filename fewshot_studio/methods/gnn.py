"""Few-shot learning with a graph network (Garcia and Bruna 2018)."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.methods.learner import (
    FLOATS_AT_ONCE,
    MOST_COMPARED,
    Learner,
    log_parameter,
    squared_distances,
    zeroed,
)

LINKS = 32
_HIDDEN_LAYERS = 2
_NEW_FEATURES = 16
_NEW_CHANNELS = 4
_EDGE_UNITS = 32


class Nodes(NamedTuple):
    features: Tensor
    """(n, d)"""
    labels: Tensor
    """(n, classes, channels). All classes share their weights, so there may be any number."""


class Edges(nn.Module):
    """A = softmax over j of MLP(|hᵢ − hⱼ|). It starts out favouring small differences."""

    def __init__(self, width: int, embedding_width: int) -> None:
        super().__init__()
        self.direct = zeroed(nn.Linear(width, 1, bias=False))
        nn.init.constant_(self.direct.weight[:, :embedding_width], -(embedding_width**-0.5))
        self.deep = nn.Sequential(
            nn.Linear(width, _EDGE_UNITS),
            nn.LeakyReLU(),
            zeroed(nn.Linear(_EDGE_UNITS, 1, bias=False)),
        )
        self.log_scale = log_parameter(15.0)

    def forward(self, receivers: Tensor, senders: Tensor, links: Tensor) -> Tensor:
        differences = (receivers[:, None] - functional.embedding(links, senders)).abs()
        scores = self.direct(differences) + self.deep(differences)
        return (self.log_scale.exp() * scores[:, :, 0]).softmax(1)


class GraphNetwork(Learner[list[Nodes]]):
    """Labels pass from examples to the query over edges that each layer learns afresh.

    A node hears from its nearest examples, and examples never hear from the query. So the
    examples' nodes at every layer are the state, shared by all queries.
    """

    name = "gnn"
    summary = "Labels pass from the examples to the image along edges that the network learned."
    most_examples = MOST_COMPARED

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        widths = [self.width + layer * _NEW_FEATURES for layer in range(_HIDDEN_LAYERS + 1)]
        channels = [1 + layer * _NEW_CHANNELS for layer in range(_HIDDEN_LAYERS + 1)]
        self.edges = nn.ModuleList(Edges(width, self.width) for width in widths)
        self.new_features = nn.ModuleList(nn.Linear(2 * w, _NEW_FEATURES) for w in widths[:-1])
        self.new_labels = nn.ModuleList(nn.Linear(2 * c, _NEW_CHANNELS) for c in channels[:-1])
        self.read_out = zeroed(nn.Linear(2 * channels[-1], 1, bias=False))
        nn.init.ones_(self.read_out.weight[:, channels[-1]])
        self.log_scale = log_parameter(8.0)

    def adapt(self, examples: Tensor, classes: Tensor) -> list[Nodes]:
        layers = [Nodes(examples, functional.one_hot(classes).to(examples)[:, :, None])]
        cost = self.floats_per_query(len(examples), layers[0].labels.shape[1])
        batches = torch.arange(len(examples)).split(max(1, FLOATS_AT_ONCE // cost))
        links = [self.links(examples[rows], examples, own_rows=rows) for rows in batches]
        for layer in range(_HIDDEN_LAYERS):
            nodes = layers[-1]
            grown = [
                self._grow(layer, Nodes(nodes.features[rows], nodes.labels[rows]), nodes, linked)
                for rows, linked in zip(batches, links, strict=True)
            ]
            layers.append(Nodes(*map(torch.cat, zip(*grown, strict=True))))
        return layers

    @torch.no_grad()
    def links(self, receivers: Tensor, examples: Tensor, own_rows: Tensor | None = None) -> Tensor:
        """(m, links): the examples that each node may hear from, which exclude itself."""
        distances = squared_distances(receivers, examples)
        available = len(examples)
        if own_rows is not None and available > 1:
            distances[torch.arange(len(receivers)), own_rows] = torch.inf
            available -= 1
        return distances.topk(min(LINKS, available), largest=False).indices

    def logits(self, state: list[Nodes], queries: Tensor) -> Tensor:
        return self._answer(state, queries)[0]

    def explain(self, state: list[Nodes], query: Tensor) -> dict[str, Any]:
        logits, links, edges = self._answer(state, query)
        weights = edges.new_zeros(len(state[0].features)).scatter(0, links[0], edges[0])
        return {
            "example_measure": "weight of the edge in the last layer",
            "example_scores": weights,
            "class_measure": "logit",
            "class_scores": logits[0],
        }

    def floats_per_query(self, examples: int, ways: int) -> int:
        return 3 * LINKS * (self.width + _EDGE_UNITS) + 3 * examples + 40 * ways

    def _answer(self, state: list[Nodes], queries: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, and the last layer's links and edges."""
        nodes = Nodes(queries, queries.new_zeros(len(queries), state[0].labels.shape[1], 1))
        links = self.links(queries, state[0].features)
        for layer in range(_HIDDEN_LAYERS):
            nodes = self._grow(layer, nodes, state[layer], links)
        edges = self.edges[-1](nodes.features, state[-1].features, links)
        labels = _with_heard(nodes.labels, state[-1].labels, links, edges)
        return self.log_scale.exp() * self.read_out(labels)[:, :, 0], links, edges

    def _grow(self, layer: int, nodes: Nodes, senders: Nodes, links: Tensor) -> Nodes:
        """Append leakyReLU(W₁hᵢ + W₂ Σ Aᵢⱼ hⱼ) to both parts of each node."""
        edges = self.edges[layer](nodes.features, senders.features, links)
        maps = (self.new_features[layer], self.new_labels[layer])
        grown = [
            torch.cat([own, functional.leaky_relu(new(_with_heard(own, sent, links, edges)))], -1)
            for own, sent, new in zip(nodes, senders, maps, strict=True)
        ]
        return Nodes(*grown)


def _with_heard(own: Tensor, sent: Tensor, links: Tensor, edges: Tensor) -> Tensor:
    """Each node's own values beside the weighted sum of its senders'."""
    heard = functional.embedding_bag(links, sent.flatten(1), mode="sum", per_sample_weights=edges)
    return torch.cat([own, heard.view_as(own)], -1)
