"""Prototypical Networks (Snell, Swersky and Zemel 2017), with the embedding meta-trained."""

from typing import Any

from torch import Tensor

from fewshot_studio.encoders.conv4 import Kind
from fewshot_studio.methods.learner import (
    Learner,
    class_means,
    features_for,
    log_parameter,
    squared_distances,
)


class PrototypicalNetwork(Learner[Tensor]):
    """A softmax over negative squared distances to class means, which are its state."""

    name = "prototypical"
    summary = "Each class is the mean of its examples, and the nearest mean wins."

    def __init__(self, source: int | Kind) -> None:
        super().__init__(source)
        self.features, _ = features_for(source)
        self.log_scale = log_parameter(6.0)

    def adapt(self, examples: Tensor, classes: Tensor) -> Tensor:
        features = self.features(examples)
        return self.keep_length(class_means(features, classes), features)

    def logits(self, state: Tensor, queries: Tensor) -> Tensor:
        return -self.log_scale.exp() * squared_distances(self.features(queries), state)

    def explain(self, state: Tensor, query: Tensor) -> dict[str, Any]:
        return {
            "class_measure": "squared distance to the prototype",
            "class_scores": -self.logits(state, query)[0],
        }
