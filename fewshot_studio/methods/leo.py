"""Latent embedding optimisation (Rusu and others 2019): gradient descent on a code for weights."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.methods.descent import descend
from fewshot_studio.methods.learner import (
    Learner,
    Task,
    balanced_loss,
    class_means,
    features_for,
    identity,
    log_parameter,
    zeroed,
)

_HIDDEN = 64
_KL_WEIGHT = 1e-3
_STAY_WEIGHT = 1e-3
_ORTHOGONALITY_WEIGHT = 0.1


class Solution(NamedTuple):
    weights: Tensor
    """(classes, d): the linear classifier."""
    codes: list[Tensor]
    """Each (classes, latents): the first, and one after each latent step."""
    losses: list[float]
    """Before each latent step, and after the last."""
    divergence: Tensor
    """The KL divergence of the first code's distribution from the unit Gaussian."""


class Leo(Learner[Solution]):
    """Encodes each class as a code, decodes codes to classifier weights, and descends on the codes.

    The same number of steps on the weights themselves follows. Codes and weights are sampled
    during training; otherwise they are their distributions' means.
    """

    name = "leo"
    settings = ("steps",)
    summary = (
        "Each class becomes a code that generates classifier weights, and gradient steps on the "
        "examples move the codes."
    )

    steps = 5

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.features, width = features_for(source, unit=True)
        self.encoder = identity(nn.Linear(width, width, bias=False))
        self.relation_own = nn.Linear(width, _HIDDEN)
        self.relation_other = nn.Linear(width, _HIDDEN, bias=False)
        self.relation_out = zeroed(nn.Linear(_HIDDEN, 2 * width))
        self.decoder = identity(nn.Linear(width, width, bias=False))
        self.log_code_spread = log_parameter(0.1)
        self.log_weight_spread = log_parameter(0.1, width)
        self.log_code_rates = log_parameter(0.02 * width, width)
        self.log_weight_rates = log_parameter(0.005 * width, width)
        self.log_scale = log_parameter(10 / width**0.5)

    def encode(self, features: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log spread of each class's code, given its relations to all classes."""
        own = self.encoder(class_means(features, classes))
        pairs = (self.relation_own(own)[:, None] + self.relation_other(own)).relu()
        shift, log_spread = self.relation_out(pairs.mean(1)).chunk(2, 1)
        return own.shape[1] ** 0.5 * (own + shift), self.log_code_spread + log_spread

    def adapt(self, examples: Tensor, classes: Tensor) -> Solution:
        features = self._features(examples)
        counts = classes.bincount()
        mean, log_spread = self.encode(features, classes)
        divergence = ((mean.square() + (2 * log_spread).exp() - 1) / 2 - log_spread).mean()

        def loss(weights: Tensor) -> Tensor:
            """Summed over classes, so that a code's gradient does not fade as they multiply."""
            return len(counts) * balanced_loss(self._classify(features, weights), classes, counts)

        codes, losses = [self._sample(mean, log_spread)], []
        for (code,), before in descend(
            codes,
            lambda at: [loss(self._decode(at[0]))],
            [self.log_code_rates.exp()],
            self.steps,
            self.training,
            self.backs_off,
        ):
            codes.append(code)
            losses.append(before / len(counts))
        weights = [self._decode(codes[-1])]
        losses.append(loss(weights[0]).item() / len(counts))
        rates = [self.log_weight_rates.exp()]
        for tuned, _ in descend(
            weights, lambda at: [loss(at[0])], rates, self.steps, self.training, self.backs_off
        ):
            weights = tuned
        return Solution(weights[0], codes, losses, divergence)

    def logits(self, state: Solution, queries: Tensor) -> Tensor:
        return self._classify(self._features(queries), state.weights)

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
        return functional.cross_entropy(logits, task.truth) + penalty, logits

    def explain(self, state: Solution, query: Tensor) -> dict[str, Any]:
        return {
            "class_measure": "logit",
            "class_scores": self.logits(state, query)[0],
            "losses": torch.tensor(state.losses),
            "latent_path": torch.stack(state.codes),
        }

    def _features(self, vectors: Tensor) -> Tensor:
        return functional.normalize(self.features(vectors))

    def _classify(self, features: Tensor, weights: Tensor) -> Tensor:
        return self.log_scale.exp() * features @ weights.T

    def _decode(self, codes: Tensor) -> Tensor:
        return self._sample(self.decoder(codes), self.log_weight_spread)

    def _sample(self, mean: Tensor, log_spread: Tensor) -> Tensor:
        return mean + log_spread.exp() * torch.randn_like(mean) if self.training else mean
