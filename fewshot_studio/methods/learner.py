"""What the networks of all meta-trained methods share."""

import copy
import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewshot_studio.encoders.conv4 import FILTERS, Kind
from fewshot_studio.encoders.conv4_network import Conv4

State = TypeVar("State")
Layer = TypeVar("Layer", bound=nn.Module)

FLOATS_AT_ONCE = 1 << 23
"""The size of the largest intermediate result. Work is cut into batches that keep to it."""
MOST_COMPARED = 4096
"""The most examples for a method that compares every query with every example."""
HIDDEN_FEATURES = 128
LEAST_WIDTH = 32
"""Narrower inputs, such as points in a plane, are lifted to this width where a method needs it."""


class Task(NamedTuple):
    """An episode as tensors. In a batch, `support` and `query` have a first axis of tasks."""

    support: Tensor
    classes: Tensor
    query: Tensor
    truth: Tensor


class Learner(nn.Module, ABC, Generic[State]):
    """A differentiable few-shot method: `adapt` to the examples, then give `logits` for queries.

    It is built either over vectors of a given width or with a Conv-4 of its own. Parameters whose
    names start with `log_` are scales, which training moves faster than weights. Inputs may
    have a first axis of tasks, which share their `classes`; shapes below leave it out.
    """

    name: ClassVar[str]
    reads: ClassVar[Literal["vectors", "feature maps", "pixels"]] = "vectors"
    """What `adapt` and `logits` take when there is a Conv-4."""
    strided: ClassVar[bool] = False
    """Whether a new Conv-4 strides in place of pooling."""
    reads_unlabelled = False
    """Whether `adapt` takes unlabelled images, as further rows after the examples."""
    settings: ClassVar[tuple[str, ...]] = ()
    """Attributes that may be changed after training."""
    summary: ClassVar[str]
    """One sentence on how to read `explain`."""
    warm_up_share: ClassVar[float] = 0.0
    """The share of training that goes first to `warm_up_objective`."""
    most_halvings: ClassVar[int] = 5
    most_examples: int | None = None
    """How many examples it reads in use, where each costs too much to read them all."""

    def __init__(self, source: int | Kind) -> None:
        super().__init__()
        self.source = source
        self.width = source if isinstance(source, int) else FILTERS
        self.conv4 = None if isinstance(source, int) else Conv4(source, self.strided)

    @property
    def halvings(self) -> int:
        """How often an inner step may be halved when it would raise the loss.

        Rates that suit the training tasks can diverge on others. Points in a plane hold no such
        surprises, and keep the plain steps.
        """
        return 0 if self.training or self.width < LEAST_WIDTH else self.most_halvings

    def embed(self, inputs: Tensor) -> Tensor:
        """The encoder's part: pixels to what the method reads. Vectors pass through."""
        if self.conv4 is None or self.reads == "pixels":
            return inputs
        return self.conv4.maps(inputs) if self.reads == "feature maps" else self.conv4(inputs)

    @abstractmethod
    def adapt(self, examples: Tensor, classes: Tensor) -> State:
        """All that is worked out from examples (n, d) of classes (n,) before any query."""

    @abstractmethod
    def logits(self, state: State, queries: Tensor) -> Tensor:
        """(m, d) to (m, classes), whose softmax gives the probabilities."""

    @abstractmethod
    def explain(self, state: State, query: Tensor) -> dict[str, Any]:
        """The optional fields of an `Explanation`, for one query (1, d)."""

    def step_logits(self, state: State, queries: Tensor) -> Tensor | None:
        """(steps + 1, m, classes): before each inner step and after the last, if it has steps."""
        return None

    def objective(self, task: Task) -> tuple[Tensor, Tensor]:
        """The loss that meta-training lowers, and the queries' logits."""
        logits = self.logits(self.adapt(task.support, task.classes), task.query)
        return cross_entropy(logits, task.truth), logits

    def warm_up_objective(self, task: Task) -> tuple[Tensor, Tensor]:
        """`objective`, for the parts that must be trained before the rest."""
        return self.objective(task)

    def start_from(self, conv4: Conv4) -> None:
        """Take a copy of a trained Conv-4."""
        self.conv4 = copy.deepcopy(conv4)

    def keep_length(self, means: Tensor, members: Tensor) -> Tensor:
        """Means of a pretrained encoder's vectors, stretched to the usual length of `members`.

        Such vectors lie far apart on a sphere, so the mean of many falls towards its centre,
        where it would be nearer to every query than a class with one example.
        """
        if self.conv4 is not None or self.width < LEAST_WIDTH:
            return means
        return unit(means) * members.norm(dim=-1, keepdim=True).mean(-2, keepdim=True)

    def floats_per_query(self, examples: int, ways: int) -> int:
        """Roughly the memory that `logits` needs for each query."""
        return 4 * (examples + self.width)


class Features(nn.Module):
    """A learned embedding of vectors, which starts as the identity.

    With `unit`, results have length one, and narrow inputs, which that would ruin, are first
    lifted by random features.
    """

    def __init__(self, width: int, unit: bool = False) -> None:
        super().__init__()
        self.unit = unit
        self.width = max(width, LEAST_WIDTH) if unit else width
        self.inner = nn.Linear(width, HIDDEN_FEATURES)
        self.outer = nn.Linear(HIDDEN_FEATURES, self.width)
        if self.width == width:
            zeroed(self.outer)
        else:
            nn.init.normal_(self.outer.weight, std=HIDDEN_FEATURES**-0.5)

    def forward(self, vectors: Tensor, modulation: tuple[Tensor, Tensor] | None = None) -> Tensor:
        hidden = self.inner(vectors)
        if modulation is not None:
            hidden = hidden * modulation[0] + modulation[1]
        padded = functional.pad(vectors, (0, self.width - vectors.shape[-1]))
        features = padded + self.outer(hidden.relu())
        return unit(features) if self.unit else features


def features_for(source: int | Kind, unit: bool = False) -> tuple[nn.Module, int]:
    """The part of the embedding that the method learns, and its width. Conv-4 needs no more."""
    if not isinstance(source, int):
        return nn.Identity(), FILTERS
    features = Features(source, unit)
    return features, features.width


def zeroed(layer: nn.Linear) -> nn.Linear:
    """`layer`, set to add nothing until it is trained."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def randomised(layer: Layer, spread: float) -> Layer:
    """`layer`, with normal random weights of this standard deviation and no bias to start with."""
    for name, parameter in layer.named_parameters():
        nn.init.normal_(parameter, std=spread if name == "weight" else 0.0)
    return layer


def unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1)


def log_parameter(value: float, *shape: int) -> nn.Parameter:
    """A positive scale, stored as its logarithm."""
    return nn.Parameter(torch.full(shape, math.log(value)))


def ways_of(classes: Tensor) -> int:
    return int(classes.max()) + 1


def class_sums(values: Tensor, classes: Tensor) -> Tensor:
    """(m, n) for items of classes (n,) to (m, classes)."""
    sums = values.new_zeros(*values.shape[:-1], ways_of(classes))
    return sums.index_add(values.ndim - 1, classes, values)


def class_means(vectors: Tensor, classes: Tensor) -> Tensor:
    """(n, d) of classes (n,) to (classes, d)."""
    sums = vectors.new_zeros(*vectors.shape[:-2], ways_of(classes), vectors.shape[-1])
    return sums.index_add(-2, classes, vectors) / classes.bincount()[:, None]


def class_best(scores: Tensor, classes: Tensor) -> Tensor:
    """Scores (m, n) for items of classes (n,) to each class's highest, (m, classes)."""
    lowest = scores.new_full((*scores.shape[:-1], ways_of(classes)), -torch.inf)
    return lowest.scatter_reduce(scores.ndim - 1, classes.expand_as(scores), scores, "amax")


def squared_distances(queries: Tensor, others: Tensor) -> Tensor:
    """(m, d) and (n, d) to (m, n)."""
    lengths = queries.square().sum(-1, keepdim=True) + others.square().sum(-1).unsqueeze(-2)
    return (lengths - 2 * queries @ others.transpose(-1, -2)).clamp_min(0)


def cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    """The mean loss of logits (m, classes)."""
    return _losses(logits, truth).mean()


def loss_over_classes(logits: Tensor, classes: Tensor, counts: Tensor) -> Tensor:
    """These examples' part of the sum, over classes and tasks, of each class's mean loss.

    As it is a sum, the gradient for one class does not fade as classes or tasks multiply.
    """
    return (_losses(logits, classes) / counts[classes]).sum()


def _losses(logits: Tensor, truth: Tensor) -> Tensor:
    return -logits.log_softmax(-1)[..., torch.arange(len(truth)), truth]
