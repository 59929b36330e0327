"""How to train an encoder and what came of it. Importing this does not load torch."""

from dataclasses import dataclass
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
class TuningResult:
    folder: Path
    """Serves as an encoder."""
    before: float
    """Accuracy from 0 to 1 on what was held out, with the encoder that the run started from."""
    after: float
    """The same, with the trained encoder."""
    images: int
    """How many held-out images that was measured on."""
    seconds: float
    """Processor time of the training steps, over all sittings."""
