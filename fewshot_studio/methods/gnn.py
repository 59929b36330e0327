"""Few-shot learning with a graph network (Garcia and Bruna 2018).

Departures from the paper: all classes share the weights that act on labels, so their number is
free. A node hears from its 32 nearest nodes only, and never from the query. There is no batch
normalisation.
"""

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
    randomised,
    squared_distances,
)

LINKS = 32
_HIDDEN_LAYERS = 2
_NEW_FEATURES = 16
_NEW_CHANNELS = 4
_EDGE_UNITS = 32
_MOST_EXPLAINED = 256


class Nodes(NamedTuple):
    """The tasks of a batch follow one another, as parts of one graph with no links between them."""

    features: Tensor
    """(n, d)"""
    labels: Tensor
    """(n, classes, channels). All classes share their weights, so there may be any number."""


class Graph(NamedTuple):
    embeddings: Tensor
    links: Tensor
    """(n, links): the nodes that each node hears from."""
    layers: list[Nodes]
    edges: list[Tensor]
    """For each hidden layer, the weights of `links`."""


class Edges(nn.Module):
    """A = softmax over j of MLP(|hᵢ − hⱼ|), where h is a node's features and labels.

    Of each label channel, it sees the largest difference in any class.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.direct = randomised(nn.Linear(width, 1, bias=False), 0.1 / width**0.5)
        self.deep = nn.Sequential(
            nn.Linear(width, _EDGE_UNITS),
            nn.LeakyReLU(),
            randomised(nn.Linear(_EDGE_UNITS, 1, bias=False), 0.02),
        )
        self.log_scale = log_parameter(15.0)

    def forward(self, receivers: Nodes, senders: Nodes, links: Tensor) -> Tensor:
        features, labels = (
            (own.flatten(1)[:, None] - functional.embedding(links, sent.flatten(1))).abs()
            for own, sent in zip(receivers, senders, strict=True)
        )
        labels = labels.view(*links.shape, *senders.labels.shape[1:]).amax(2)
        differences = torch.cat([features, labels], 2)
        scores = self.direct(differences) + self.deep(differences)
        return (self.log_scale.exp() * scores[:, :, 0]).softmax(1)


class GraphNetwork(Learner[Graph]):
    """Labels pass to the query over edges that each layer learns afresh.

    Unlabelled images are nodes whose labels start at zero, as the query's do. A node hears from
    its nearest nodes, and none hears from the query, so one graph serves all queries.
    """

    name = "gnn"
    summary = "Labels pass from the examples to the image along edges that the network learned."
    most_examples = MOST_COMPARED
    reads_unlabelled = True

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        widths = [self.width + layer * _NEW_FEATURES for layer in range(_HIDDEN_LAYERS + 1)]
        channels = [1 + layer * _NEW_CHANNELS for layer in range(_HIDDEN_LAYERS + 1)]
        self.edges = nn.ModuleList(Edges(w + c) for w, c in zip(widths, channels, strict=True))
        self.new_features = nn.ModuleList(nn.Linear(2 * w, _NEW_FEATURES) for w in widths[:-1])
        self.new_labels = nn.ModuleList(nn.Linear(2 * c, _NEW_CHANNELS) for c in channels[:-1])
        self.read_out = nn.Linear(2 * channels[-1], 1, bias=False)
        # With mixed signs, training can settle on ruling out the farthest example's class.
        for layer in (*self.new_labels, self.read_out):
            nn.init.uniform_(layer.weight, 0, 2 / layer.in_features)
        self.log_scale = log_parameter(8.0)

    def adapt(self, examples: Tensor, classes: Tensor) -> Graph:
        known = functional.one_hot(classes).to(examples)
        labels = functional.pad(known, (0, 0, 0, examples.shape[-2] - len(classes)))
        labels = labels.expand(*examples.shape[:-1], -1).flatten(0, -2)
        layers, edges = [Nodes(examples.flatten(0, -2), labels[:, :, None])], []
        step = max(1, FLOATS_AT_ONCE // self.floats_per_query(*labels.shape))
        rows = torch.arange(examples.shape[-2]).split(step)
        links = torch.cat([self._nearest(examples[..., r, :], examples, r) for r in rows], -2)
        links = links.flatten(0, -2)
        for layer in range(_HIDDEN_LAYERS):
            parts = zip(*(whole.split(step) for whole in (*layers[-1], links)), strict=True)
            grown = [self._grow(layer, Nodes(*own), layers[-1], linked) for *own, linked in parts]
            layers.append(Nodes(*map(torch.cat, zip(*(nodes for nodes, _ in grown), strict=True))))
            edges.append(torch.cat([weights for _, weights in grown]))
        return Graph(examples, links, layers, edges)

    def logits(self, state: Graph, queries: Tensor) -> Tensor:
        return self._answer(state, queries)[0]

    def explain(self, state: Graph, query: Tensor) -> dict[str, Any]:
        logits, links, edges = self._answer(state, query)
        count = len(state.embeddings)
        heard = logits.new_zeros(len(edges), count + 1)
        heard[:, links[0]] = torch.cat(edges)
        graph = None
        if count < _MOST_EXPLAINED:
            graph = logits.new_zeros(len(edges), count + 1, count + 1)
            graph[:, count] = heard
            for layer, weights in enumerate(state.edges):
                graph[layer, :count].scatter_(1, state.links, weights)
        is_example = state.layers[0].labels.sum((1, 2)) > 0
        return {
            "example_measure": "weight of the edge, averaged over the layers",
            "example_scores": heard[:, :count].mean(0)[is_example],
            "edges": graph,
            "class_measure": "logit",
            "class_scores": logits[0],
        }

    def floats_per_query(self, examples: int, ways: int) -> int:
        return 3 * LINKS * (self.width + _EDGE_UNITS + 6 * ways) + 3 * examples

    @torch.no_grad()
    def _nearest(self, receivers: Tensor, nodes: Tensor, own_rows: Tensor | None = None) -> Tensor:
        """(m, links): the nodes that each receiver may hear from, which exclude itself."""
        distances = squared_distances(receivers, nodes)
        count = available = nodes.shape[-2]
        if own_rows is not None and available > 1:
            distances[..., torch.arange(len(own_rows)), own_rows] = torch.inf
            available -= 1
        links = distances.topk(min(LINKS, available), largest=False).indices
        if nodes.ndim > 2:
            links += count * torch.arange(len(nodes), device=links.device)[:, None, None]
        return links

    def _answer(self, state: Graph, queries: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Logits, the queries' links, and their weights in each layer."""
        links = self._nearest(queries, state.embeddings).flatten(0, -2)
        ways, last, edges = state.layers[0].labels.shape[1], state.layers[-1], []
        nodes = Nodes(queries.flatten(0, -2), queries.new_zeros(links.shape[0], ways, 1))
        for layer in range(_HIDDEN_LAYERS):
            nodes, weights = self._grow(layer, nodes, state.layers[layer], links)
            edges.append(weights)
        edges.append(self.edges[-1](nodes, last, links))
        scores = self.read_out(_with_heard(nodes.labels, last.labels, links, edges[-1]))
        return self.log_scale.exp() * scores.view(*queries.shape[:-1], ways), links, edges

    def _grow(
        self, layer: int, nodes: Nodes, senders: Nodes, links: Tensor
    ) -> tuple[Nodes, Tensor]:
        """Append leakyReLU(W₁hᵢ + W₂ Σ Aᵢⱼ hⱼ) to both parts of each node. Also returns A."""
        edges = self.edges[layer](nodes, senders, links)
        maps = (self.new_features[layer], self.new_labels[layer])
        grown = [
            torch.cat([own, functional.leaky_relu(new(_with_heard(own, sent, links, edges)))], -1)
            for own, sent, new in zip(nodes, senders, maps, strict=True)
        ]
        return Nodes(*grown), edges


def _with_heard(own: Tensor, sent: Tensor, links: Tensor, edges: Tensor) -> Tensor:
    """Each node's own values beside the weighted sum of its senders'."""
    heard = functional.embedding_bag(links, sent.flatten(1), mode="sum", per_sample_weights=edges)
    return torch.cat([own, heard.view_as(own)], -1)
