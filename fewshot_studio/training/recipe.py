"""What the user asks of a training run, and what it reports. Importing this does not load torch."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from fewshot_studio import encoders
from fewshot_studio.encoders import conv4
from fewshot_studio.errors import InputError
from fewshot_studio.methods import LEARNERS, parts_for
from fewshot_studio.training.plans import ENCODER_EPISODES, Flips

Goal = Literal["fine-tune", "meta-train encoder", "meta-train method"]

NEW_CONV4 = "conv4"
"""Stands for a Conv-4 that has not been trained."""
ONE_IN = 5
"""One label in this many is held out from fine-tuning."""
MOST_STEPS = 10_000_000
_MOST_IN_A_TASK = 200
_MOST_NAMED = 5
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

    def check(self, sizes: Collection[int], remark: str = "") -> None:
        """Say what is needed, unless classes with this many images each are enough."""
        work, classes, why = "Meta-training", 4, ", 2 to train on and 2 to hold out"
        if self.goal == "fine-tune":
            work, classes, why = "Fine-tuning", 2, ""
        least = self._least_in_a_class
        if (have := sum(size >= least for size in sizes)) < classes:
            raise InputError(
                f"{work} needs at least {classes} classes with {least} images each{why}. "
                f"{'Only ' if have else ''}{have or 'No'} "
                f"{'classes have' if have > 1 else 'class has'} that many.{remark}"
            )

    def too_small(self, sizes: Mapping[str, int]) -> list[str]:
        """The classes, of those with this many images each, that cannot take a full part."""
        return [name for name, size in sizes.items() if size < self._least_in_a_class]

    @property
    def _least_in_a_class(self) -> int:
        return ONE_IN if self.goal == "fine-tune" else 2

    def _check_trainable(self) -> None:
        if self.encoder is None:
            raise InputError("This project holds your own vectors, so it has no encoder to train.")
        if self.encoder == NEW_CONV4 and self.goal == "fine-tune":
            raise InputError("Fine-tuning needs a trained encoder; conv4 can be meta-trained.")
        if len(parts := encoders.parts_of(self.encoder)) > 1:
            raise InputError(f"A joined encoder cannot be trained. Choose a part, like {parts[0]}.")
        if self.encoder == "pixels":
            raise InputError("The encoder pixels has no weights to train. Choose another encoder.")
        if self.goal == "meta-train encoder" and not self.is_end_to_end:
            usual = ENCODER_EPISODES
            size = (self.ways or usual.ways[1]) * ((self.shots or usual.shots[1]) + usual.queries)
            if size > _MOST_IN_A_TASK:
                raise InputError(
                    f"A task of {size:,} images would not fit in memory; an encoder trains on at "
                    f"most {_MOST_IN_A_TASK}. Choose fewer classes (ways) or examples (shots)."
                )


def start_of(encoder: str) -> str:
    """What training starts from. A folder of methods stands for the encoder that they read."""
    return "+".join(parts_for("auto", encoder))


def describe_too_small(goal: Goal, names: Sequence[str]) -> list[str]:
    """A sentence about the classes that `Recipe.too_small` gave, if there are any."""
    listed = ", ".join(f"“{name}”" for name in names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        listed += f" and {len(names) - _MOST_NAMED:,} more"
    if goal == "fine-tune":
        fate = f"Trained on but not scored, with fewer than {ONE_IN} images"
    else:
        fate = "Left out, with fewer than 2 distinct images"
    return [f"{fate}: {listed}."] if names else []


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
    too_small: list[str] = field(default_factory=list)
    """The classes that had too few images to take a full part."""
    is_rough: bool = False
    """Whether held-out labels may be unchecked, or near copies of those that were trained on."""
    idle_gpu: str = ""
    """Why the CPU did the work, on a machine that has a GPU."""
    has_smaller_tasks: bool = False
    """Whether there were too few classes or images for the ways and shots that were asked for."""

    @property
    def verdict(self) -> str:
        points = round(100 * (self.after - self.before), 1)
        if not points:
            return "Training made no difference"
        words = f"{abs(points):g} points {'better' if points > 0 else 'worse'} after training"
        is_behind = points > 0 and self.after < (self.auto or 0)
        return words + ", but still behind auto" * is_behind

    def describe(self, goal: Goal) -> list[str]:
        """Sentences that say what the figures were measured on, and how far to trust them."""
        remarks = describe_too_small(goal, self.too_small)
        if self.idle_gpu:
            remarks.append(f"The CPU did the work, as the GPU could not be used: {self.idle_gpu}.")
        if goal != "fine-tune":
            sentences = [
                f"Measured on few-shot tasks from {self.classes:,} held-out classes "
                f"({self.images:,} images). “Before” is with the weights that the run started from."
            ]
            if self.has_smaller_tasks:
                sentences.append("The data allowed fewer ways or shots than you asked for.")
            if self.auto is not None:
                sentences.append(f"With no training, auto scores {self.auto:.1%} on such tasks.")
            return sentences + remarks
        before, after = round(self.before * self.images), round(self.after * self.images)
        sentences = [
            f"Of {self.images:,} held-out labels, auto got {before:,} right before training "
            f"and {after:,} after."
        ]
        if self.is_rough:
            sentences.append(
                "This is a rough test: too few labels were given one by one, to unrelated images."
            )
        # At most this many answers differ. A fair coin would split them to within its square root.
        differing = min(2 * self.images - before - after, self.images)
        if 0 < abs(after - before) < 2 * differing**0.5:
            sentences.append("With so few labels, a difference this size may be chance.")
        return sentences + remarks
