"""How a method or an encoder is trained, and what came of it. This does not load torch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fewshot_studio.training.episodes import Shape

Flips = Literal["none", "mirror", "all"]
"""Which flips leave an image's class as it is: none, left to right, or also quarter turns."""

ENCODER_EPISODES = Shape(ways=(12, 12), shots=(1, 2), queries=2)
"""Small, because every image of an episode is held in memory for the backward pass."""


@dataclass(frozen=True)
class TuningPlan:
    encoder: str
    """The encoder to start from."""
    shape: Shape | None = None
    """With a shape, each step is an episode (meta-training). Without, a batch (fine-tuning)."""
    steps: int = 100
    blocks: int = 4
    """How many of the last blocks get adapters."""
    flips: Flips = "mirror"
    rank: int = 16
    learning_rate: float = 2e-3
    seed: int = 0


@dataclass(frozen=True)
class MetaPlan:
    method: str
    steps: int = 2000
    shape: Shape = field(default_factory=Shape)
    seed: int = 0
    tasks: int = 4
    """How many episodes each step computes together."""
    pace: float = 1.0
    """A factor on the learning rates of the method's own weights."""
    inner_steps: int | None = None
    """For the gradient methods: how many to take in training, if not as many as in use."""
    start_from: Path | None = None
    """A saved method whose Conv-4 is the starting point. If the data is not pixels but what that
    Conv-4 makes of them, the Conv-4 stays as it is."""
    encoder: str = ""
    """The name of the encoder that made the vectors, to be recorded with the weights."""
    normalise: bool = True
    """Whether to centre vectors and scale them to length one. Pixels never are."""
    mirror: bool = True
    """Whether a photo keeps its class when it is mirrored."""
    validation_shape: Shape | None = None
    """By default, as in training."""
    validation_episodes: int = 100
    validations: int = 10
    """How many times to validate."""


@dataclass(frozen=True)
class Result:
    file: Path
    """A method's weights, or the folder that serves as the trained encoder."""
    before: float
    """Accuracy on what was held out, from 0 to 1, before training."""
    after: float
    """The same, with the saved weights."""
    images: int
    """How many held-out images that was measured on."""
    step: int
    """The step after which the weights were taken."""
    seconds: float
    """Processor time, over all sittings."""
