"""Infinite Mixture Prototypes (Allen, Shelhamer, Shin and Tenenbaum 2019).

Departures from the paper: the threshold has the sign of the official code, with α = 0.1. An example
is compared with all of its class's clusters, as in the paper, where the code compares it with the
first. Examples never join a cluster that an unlabelled image began.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.methods.learner import (
    Learner,
    Task,
    class_best,
    class_means,
    cross_entropy,
    features_for,
    log_parameter,
    squared_distances,
)

_CONCENTRATION = 0.1
_EMPTY = 1e-3


class Clusters(NamedTuple):
    means: Tensor
    classes: Tensor
    """(clusters,). Those that unlabelled images began come last, and have no class or mean."""
    stages: Tensor
    """(3, images): each image's cluster at the start, once new ones have begun, and at the end."""


class InfiniteMixture(Learner[Clusters]):
    """Each class is as many clusters as its examples call for, and the nearest cluster wins.

    An unlabelled image joins the clusters near it, and so moves them. One that is far from all
    begins a cluster of no class, which keeps it and its like away from the classes.
    """

    reads_unlabelled = True
    name = "imp"
    settings = ("threshold",)
    summary = "Each class has as many clusters as its examples need, and the nearest cluster wins."

    threshold: float | None = None
    """The squared distance past which an example starts a cluster. Infinity gives prototypes, a
    negative value gives every example its own, and None infers it from the learned variance."""

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.features, _ = features_for(source)
        self.log_variance = log_parameter(0.06)

    def inferred_threshold(self, prototypes: Tensor) -> float:
        """λ = −2σ log α + dσ log(1 + ρ/σ), where ρ is the variance among the prototypes."""
        variance = self.log_variance.exp().item()
        spread = prototypes.var(0, correction=0).mean().item()
        return variance * (
            -2 * math.log(_CONCENTRATION) + prototypes.shape[1] * math.log1p(spread / variance)
        )

    def adapt(self, examples: Tensor, classes: Tensor) -> Clusters:
        """One task at a time, as each has its own number of clusters."""
        features, unlabelled = self.features(examples).tensor_split([len(classes)])
        prototypes = class_means(features, classes).detach()
        threshold = (
            self.inferred_threshold(prototypes) if self.threshold is None else self.threshold
        )
        stages = classes.new_full((3, len(examples)), -1)
        centres, sums, sizes = [], [], []
        owners: list[int] = []
        for number, prototype in enumerate(prototypes):
            rows = (classes == number).nonzero()[:, 0]
            found, began, shares = self._cluster(features[rows], prototype[None], threshold)
            kept = shares.sum(0) > _EMPTY
            places = len(owners) + (kept.cumsum(0) - 1).clamp_min(0)
            stages[:, rows] = places[torch.stack([0 * began, began, shares.argmax(1)])]
            centres.append(found[kept])
            sums.append(shares[:, kept].T @ features[rows])
            sizes.append(shares[:, kept].sum(0))
            owners += [number] * len(centres[-1])
        total, size, strangers = torch.cat(sums), torch.cat(sizes), 0
        if len(unlabelled):
            known = self.keep_length(torch.cat(centres), features)
            found, began, shares = self._cluster(unlabelled, known, threshold)
            stages[1:, len(classes) :] = torch.stack([began, shares.argmax(1)])
            shares, strangers = shares[:, : len(owners)], len(found) - len(owners)
            total, size = total + shares.T @ unlabelled, size + shares.sum(0)
        means = self.keep_length(total / size[:, None], features)
        return Clusters(means, classes.new_tensor(owners + [-1] * strangers), stages)

    def logits(self, state: Clusters, queries: Tensor) -> Tensor:
        return -self._distances(state, queries) / (2 * self.log_variance.exp())

    def objective(self, task: Task) -> tuple[Tensor, Tensor]:
        if task.support.ndim == 2:
            return super().objective(task)
        states = [self.adapt(support, task.classes) for support in task.support]
        logits = torch.stack(list(map(self.logits, states, task.query)))
        return cross_entropy(logits, task.truth), logits

    def explain(self, state: Clusters, query: Tensor) -> dict[str, Any]:
        nearest = squared_distances(self.features(query), state.means).argmin()
        of_query = torch.tensor([[-1], [-1], [int(nearest)]])
        return {
            "class_measure": "squared distance to the nearest cluster",
            "class_scores": self._distances(state, query)[0],
            "clusters": state.stages[2, state.stages[0] >= 0],
            "cluster_stages": torch.cat([state.stages, of_query], 1),
            "cluster_classes": state.classes,
        }

    def _distances(self, state: Clusters, queries: Tensor) -> Tensor:
        distances = squared_distances(self.features(queries), state.means)
        return -class_best(-distances, state.classes[: len(state.means)])

    @torch.no_grad()
    def _cluster(
        self, members: Tensor, centres: Tensor, threshold: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each member in turn begins a cluster if it is too far from all that there are.

        Returns every cluster's centre, the cluster that each member began or was first near, and
        soft assignments (members, clusters).
        """
        distances = [squared_distances(members, centres)]
        nearest, began = distances[0].min(1)
        covered = nearest <= threshold
        founders: list[int] = []
        for member in (~covered).nonzero()[:, 0].tolist():
            if not covered[member]:
                distances.append((members - members[member]).square().sum(1, keepdim=True))
                joins = ~covered & (distances[-1][:, 0] <= threshold)
                joins[member] = True
                began[joins] = len(centres) + len(founders)
                covered |= joins
                founders.append(member)
        shares = (-torch.cat(distances, 1) / (2 * self.log_variance.exp())).softmax(1)
        return torch.cat([centres, members[founders]]), began, shares
