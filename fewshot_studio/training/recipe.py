"""What the user asks of a training run, and what it reports. Importing this does not load torch."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, get_args

from fewshot_studio import encoders
from fewshot_studio.encoders import conv4
from fewshot_studio.errors import InputError
from fewshot_studio.methods import LEARNERS
from fewshot_studio.training.tuning_plan import Flips

Goal = Literal["fine-tune", "meta-train encoder", "meta-train method"]

NEW_CONV4 = "conv4"
"""Stands for a Conv-4 that has not been trained."""
ONE_IN = 5
"""One label in this many is held out from fine-tuning."""
MOST_STEPS = 10_000_000
TRAINING_STAGES = ("Fine-tuning", "Meta-training")
"""The stages of a run's progress that count steps. The others count images or tasks."""


@dataclass(frozen=True)
class Recipe:
    goal: Goal
    encoder: str | None
    """The encoder to start from. None stands for the user's own vectors."""
    method: str = "prototypical"
    """The method to meta-train."""
    steps: int | None = None
    """Batches or episodes. Here and below, None is the default for the goal."""
    blocks: int | None = None
    """How many of a pretrained encoder's last blocks learn."""
    ways: int | None = None
    shots: int | None = None
    flips: Flips = "mirror"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.goal not in get_args(Goal):
            raise InputError(f"The goal is one of {', '.join(get_args(Goal))}, not {self.goal!r}.")
        if self.flips not in get_args(Flips):
            raise InputError(f"Flips are one of {', '.join(get_args(Flips))}, not {self.flips!r}.")
        if self.method not in LEARNERS:
            raise InputError(
                f"There is no method to meta-train named {self.method!r}. "
                f"Choose from {', '.join(LEARNERS)}."
            )
        if self.steps is not None and not 1 <= self.steps <= MOST_STEPS:
            raise InputError(f"Training takes 1 to {MOST_STEPS:,} steps or episodes.")
        for name, least in (("blocks", 1), ("ways", 2), ("shots", 1), ("seed", 0)):
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"The value for {name} must be at least {least}, not {value}.")
        if self.goal != "meta-train method":
            self._check_trainable()

    @property
    def is_end_to_end(self) -> bool:
        """Whether a Conv-4 is meta-trained together with the method."""
        is_conv4 = self.encoder == NEW_CONV4 or conv4.claims(self.encoder or "")
        return is_conv4 and self.goal != "fine-tune"

    @property
    def reads_vectors(self) -> bool:
        """Whether the encoder stays as it is."""
        return self.goal == "meta-train method" and not self.is_end_to_end

    @property
    def length(self) -> int:
        """The number of steps, with the default filled in."""
        if self.is_end_to_end or self.reads_vectors:
            return self.steps or 2000
        return self.steps or 100

    def check(self, sizes: Collection[int]) -> None:
        """Say what is needed, unless classes with this many images each are enough."""
        if self.goal == "fine-tune":
            work, classes, least, why = "Fine-tuning", 2, ONE_IN, ""
        else:
            work, classes, least, why = "Meta-training", 4, 2, ", 2 to train on and 2 to hold out"
        if (have := sum(size >= least for size in sizes)) < classes:
            raise InputError(
                f"{work} needs at least {classes} classes with {least} images each{why}. "
                f"{'Only ' if have else ''}{have or 'No'} "
                f"{'classes have' if have > 1 else 'class has'} that many."
            )

    def _check_trainable(self) -> None:
        if self.encoder is None:
            raise InputError("This project holds your own vectors, so it has no encoder to train.")
        if self.encoder == NEW_CONV4 and self.goal == "fine-tune":
            raise InputError("Fine-tuning needs a trained encoder; conv4 can be meta-trained.")
        if len(parts := encoders.parts_of(self.encoder)) > 1:
            raise InputError(f"A joined encoder cannot be trained. Choose a part, like {parts[0]}.")
        if self.encoder == "pixels":
            raise InputError("The encoder pixels has no weights to train. Choose another encoder.")


@dataclass(frozen=True)
class Outcome:
    """Accuracies, from 0 to 1, on what was held out from training."""

    before: float
    after: float
    images: int
    """How many images were held out."""
    classes: int
    """How many classes they belong to."""
    auto: float | None = None
    """For a method: what `auto`, which needs no training, scores on tasks of the same kind."""

    @property
    def verdict(self) -> str:
        points = round(100 * (self.after - self.before), 1)
        if not points:
            return "Training made no difference"
        return f"{abs(points):g} points {'better' if points > 0 else 'worse'} after training"

    def describe(self, goal: Goal) -> list[str]:
        """Sentences that say what the figures were measured on, and how far to trust them."""
        if goal != "fine-tune":
            sentences = [
                f"Measured on few-shot tasks from {self.classes:,} held-out classes "
                f"({self.images:,} images). “Before” is with the weights that the run started from."
            ]
            if self.auto is not None:
                sentences.append(f"With no training, auto scores {self.auto:.1%} on such tasks.")
            return sentences
        before, after = round(self.before * self.images), round(self.after * self.images)
        sentences = [
            f"Of {self.images:,} held-out labels, auto got {before:,} right before training "
            f"and {after:,} after."
        ]
        # At most this many answers differ. A fair coin would split them to within its square root.
        differing = min(2 * self.images - before - after, self.images)
        if 0 < abs(after - before) < 2 * differing**0.5:
            sentences.append("With so few labels, a difference this size may be chance.")
        return sentences
