"""Latent embedding optimisation (Rusu and others 2019): gradient descent on a code for weights.

Departures from the paper: the relation network pairs class means, not examples. One code is sampled
for each class, the weights' spread is a parameter, and the KL term is exact. There is no dropout.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.methods.descent import descend
from fewshot_studio.methods.learner import (
    Learner,
    Task,
    class_means,
    cross_entropy,
    features_for,
    log_parameter,
    loss_over_classes,
    randomised,
    unit,
)

_HIDDEN = 64
_KL_WEIGHT = 1.5
_STAY_WEIGHT = 1e-3
_ORTHOGONALITY_WEIGHT = 0.1


class Solution(NamedTuple):
    weights: Tensor
    """(classes, d): the linear classifier."""
    codes: list[Tensor]
    """Each (classes, latents): the first, and one after each latent step."""
    features: Tensor
    classes: Tensor
    divergence: Tensor
    """The KL divergence of the first code's distribution from the unit Gaussian."""


class Leo(Learner[Solution]):
    """Encodes each class as a code, decodes codes to classifier weights, and descends on the codes.

    A code is half as wide as the weights. The same number of steps on the weights themselves
    follows. Codes and weights are sampled during training; otherwise they are their means.
    """

    name = "leo"
    settings = ("steps",)
    summary = (
        "Each class becomes a code that generates classifier weights, and gradient steps on the "
        "examples move the codes."
    )

    steps = 5

    def __init__(self, source: int | Kind, narrowing: int = 2) -> None:
        super().__init__(source)
        self.features, width = features_for(source, unit=True)
        latents = width // narrowing
        self.encoder = randomised(nn.Linear(width, latents, bias=False), latents**-0.5)
        self.relation_own = nn.Linear(latents, _HIDDEN)
        self.relation_other = nn.Linear(latents, _HIDDEN, bias=False)
        self.relation_out = randomised(nn.Linear(_HIDDEN, 2 * latents), 0.01)
        self.decoder = nn.Linear(latents, width, bias=False)
        nn.init.orthogonal_(self.decoder.weight)
        self.log_code_spread = log_parameter(0.5)
        self.log_weight_spread = log_parameter(0.1, width)
        self.log_code_rates = log_parameter(0.004 * width, latents)
        self.log_weight_rates = log_parameter(0.0002 * width, width)
        self.log_scale = log_parameter(10 / width**0.5)

    def encode(self, features: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log spread of each class's code, given its relations to all classes."""
        own = self.encoder(class_means(features, classes))
        pairs = self.relation_own(own).unsqueeze(-2) + self.relation_other(own).unsqueeze(-3)
        shift, log_spread = self.relation_out(pairs.relu().mean(-2)).chunk(2, -1)
        return own.shape[-1] ** 0.5 * (own + shift), self.log_code_spread + log_spread

    def adapt(self, examples: Tensor, classes: Tensor) -> Solution:
        features = self._features(examples)
        mean, log_spread = self.encode(features, classes)
        divergence = ((mean.square() + (2 * log_spread).exp() - 1) / 2 - log_spread).mean()

        def path(start: Tensor, decode: Callable[[Tensor], Tensor], rates: Tensor) -> list[Tensor]:
            steps = descend(
                [start],
                lambda at: [self._loss(features, classes, decode(at[0]))],
                [rates.exp()],
                self.steps,
                self.training,
                self.halvings,
            )
            return [start, *(moved for (moved,) in steps)]

        codes = path(self._sample(mean, log_spread), self._decode, self.log_code_rates)
        weights = path(self._decode(codes[-1]), nn.Identity(), self.log_weight_rates)[-1]
        return Solution(weights, codes, features, classes, divergence)

    def logits(self, state: Solution, queries: Tensor) -> Tensor:
        return self._classify(self._features(queries), state.weights)

    def step_logits(self, state: Solution, queries: Tensor) -> Tensor:
        """Along the latent steps, which come before those on the weights."""
        return self._classify(self._features(queries), self._decode(torch.stack(state.codes)))

    def penalties(self, state: Solution) -> tuple[Tensor, Tensor, Tensor]:
        """KL divergence; the first code's distance from the last; the decoder's correlations."""
        stay = (state.codes[-1].detach() - state.codes[0]).square().mean()
        correlations = torch.corrcoef(self.decoder.weight.T)
        off_diagonal = correlations - torch.eye(len(correlations), device=correlations.device)
        return state.divergence, stay, off_diagonal.square().mean()

    def objective(self, task: Task) -> tuple[Tensor, Tensor]:
        state = self.adapt(task.support, task.classes)
        logits = self.logits(state, task.query)
        divergence, stay, correlation = self.penalties(state)
        penalty = (
            _KL_WEIGHT * divergence + _STAY_WEIGHT * stay + _ORTHOGONALITY_WEIGHT * correlation
        )
        return cross_entropy(logits, task.truth) + penalty, logits

    def explain(self, state: Solution, query: Tensor) -> dict[str, Any]:
        losses = [self._loss(state.features, state.classes, self._decode(z)) for z in state.codes]
        return {
            "class_measure": "logit",
            "class_scores": self.logits(state, query)[0],
            "losses": torch.stack(losses) / len(state.weights),
            "step_probabilities": self.step_logits(state, query)[:, 0].softmax(1),
            "latent_path": torch.stack(state.codes),
        }

    def _features(self, vectors: Tensor) -> Tensor:
        return unit(self.features(vectors))

    def _classify(self, features: Tensor, weights: Tensor) -> Tensor:
        return self.log_scale.exp() * features @ weights.transpose(-1, -2)

    def _loss(self, features: Tensor, classes: Tensor, weights: Tensor) -> Tensor:
        return loss_over_classes(self._classify(features, weights), classes, classes.bincount())

    def _decode(self, codes: Tensor) -> Tensor:
        return self._sample(self.decoder(codes), self.log_weight_spread)

    def _sample(self, mean: Tensor, log_spread: Tensor) -> Tensor:
        return mean + log_spread.exp() * torch.randn_like(mean) if self.training else mean
