"""Infinite Mixture Prototypes (Allen, Shelhamer, Shin and Tenenbaum 2019)."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.methods.learner import (
    Learner,
    class_best,
    class_means,
    features_for,
    log_parameter,
    squared_distances,
)

_CONCENTRATION = 0.1
_EMPTY = 1e-3


class Clusters(NamedTuple):
    means: Tensor
    classes: Tensor
    """(clusters,)"""
    joined: Tensor
    """(n,): the cluster that each example mostly belongs to."""


class InfiniteMixture(Learner[Clusters]):
    """Each class is as many clusters as its examples call for, and the nearest cluster wins."""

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
        features = self.features(examples)
        prototypes = class_means(features, classes).detach()
        threshold = (
            self.inferred_threshold(prototypes) if self.threshold is None else self.threshold
        )
        means: list[Tensor] = []
        owners: list[int] = []
        joined = torch.empty_like(classes)
        for number, prototype in enumerate(prototypes):
            mine = classes == number
            members = features[mine]
            shares = self._assign(members.detach(), prototype, threshold)
            joined[mine] = len(owners) + shares.argmax(1)
            means.append((shares / shares.sum(0)).T @ members)
            owners += [number] * shares.shape[1]
        centres = self.keep_length(torch.cat(means), features)
        return Clusters(centres, classes.new_tensor(owners), joined)

    def logits(self, state: Clusters, queries: Tensor) -> Tensor:
        return -self._distances(state, queries) / (2 * self.log_variance.exp())

    def explain(self, state: Clusters, query: Tensor) -> dict[str, Any]:
        return {
            "class_measure": "squared distance to the nearest cluster",
            "class_scores": self._distances(state, query)[0],
            "clusters": state.joined,
        }

    def _distances(self, state: Clusters, queries: Tensor) -> Tensor:
        return -class_best(-squared_distances(self.features(queries), state.means), state.classes)

    @torch.no_grad()
    def _assign(self, members: Tensor, prototype: Tensor, threshold: float) -> Tensor:
        """Soft assignments (members, clusters) of one class's examples."""
        distances = [(members - prototype).square().sum(1)]
        covered = distances[0] <= threshold
        for member in (~covered).nonzero()[:, 0].tolist():
            if not covered[member]:
                distances.append((members - members[member]).square().sum(1))
                covered |= distances[-1] <= threshold
        shares = (-torch.stack(distances, 1) / (2 * self.log_variance.exp())).softmax(1)
        return shares[:, shares.sum(0) > _EMPTY]
