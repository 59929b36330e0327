"""What to meta-train and what came of it. Importing this does not load torch."""

from dataclasses import dataclass, field
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.training.episodes import Shape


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
    validation_shape: Shape | None = None
    """By default, as in training."""
    validation_episodes: int = 100
    validations: int = 10
    """How many times to validate."""

    def __post_init__(self) -> None:
        if min(self.steps, self.tasks, self.validation_episodes, self.validations) < 1:
            raise InputError("Meta-training needs at least 1 episode.")


@dataclass(frozen=True)
class MetaResult:
    file: Path
    """The weights that did best on the held-out classes."""
    before: float
    """Accuracy on the held-out classes before training, from 0 to 1."""
    after: float
    """The same, with the saved weights."""
    step: int
    """The step after which they were taken."""
    seconds: float
    """Processor time, over all sittings."""
