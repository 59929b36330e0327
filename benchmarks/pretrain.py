"""The recipes behind the shipped weights of the meta-trained methods, and their cards.

python -m benchmarks.pretrain conv4-omniglot maml matching
python -m benchmarks.pretrain dinov2-small leo
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks import omniglot
from benchmarks.method_tasks import Distracted, with_clutter
from benchmarks.photo_vectors import photo_vectors
from fewshot_studio.encoders.learned_file import file_of
from fewshot_studio.locations import bundled
from fewshot_studio.methods import LEARNERS
from fewshot_studio.methods.caml import Caml
from fewshot_studio.methods.weights import load_learner, write_tensors
from fewshot_studio.progress import Progress
from fewshot_studio.training.episodes import Reshuffled, Shape
from fewshot_studio.training.meta import choose_device_for, meta_train
from fewshot_studio.training.plans import MetaPlan, Result

SHIPPED = bundled("pretrained") / "conv4-omniglot"
ONE_SHOT = Shape((20, 20), (1, 1), 5)
_plan = partial(MetaPlan, validation_shape=ONE_SHOT, validation_episodes=60, validations=4)
_by_descent = partial(_plan, shape=Shape((10, 20), (1, 1), 2), tasks=32, inner_steps=1)
"""Sized for a GPU. On a CPU they take hours."""

END_TO_END = (
    _plan("prototypical", 16000, Shape((60, 60), (1, 1), 2), tasks=1),
    _plan(
        "imp",
        1500,
        Shape((20, 40), (1, 3), 2),
        tasks=1,
        start_from=file_of(SHIPPED, "prototypical"),
    ),
    _by_descent("maml", 5000),
    _by_descent("fomaml", 5000, validations=10, validation_episodes=30),
    _by_descent("caml", 10000, validations=8),
)
ON_A_FROZEN_CONV4 = (
    _plan("siamese", 8000, Shape((5, 20), (1, 1), 3)),
    _plan("matching", 2500, Shape((5, 10), (1, 3), 3), tasks=16),
    _plan("relation", 5000, Shape((5, 20), (1, 2), 2), tasks=32),
    _plan("gnn", 1200, Shape((5, 15), (1, 2), 3, (0, 5)), tasks=3),
    _plan("black-box", 5000, Shape((5, 20), (1, 5), 3), tasks=32),
    _plan("leo", 7000, Shape((5, 20), (1, 5), 3), tasks=8),
)
OMNIGLOT = {plan.method: plan for plan in END_TO_END} | {
    plan.method: replace(plan, start_from=file_of(SHIPPED, plan.method))
    for plan in ON_A_FROZEN_CONV4
}

_on_photos = partial(
    MetaPlan,
    shape=Shape((2, 20), (1, 10), 4),
    encoder="dinov2-small",
    validation_episodes=60,
    validations=2,
)
PHOTOS = {
    plan.method: plan
    for plan in (
        _on_photos("siamese", 1500, tasks=1),
        _on_photos("matching", 300, tasks=2, pace=0.3),
        _on_photos("relation", 1500, tasks=3),
        _on_photos("imp", 400, tasks=1, pace=0.5),
        _on_photos("gnn", 300, shape=Shape((2, 10), (1, 5), 3, (0, 4)), tasks=2),
        _on_photos("black-box", 5000, tasks=4),
        _on_photos("maml", 500, tasks=2, pace=0.5),
        _on_photos("fomaml", 400, tasks=2, pace=0.5),
        _on_photos("caml", 600, tasks=2, pace=0.5),
        _on_photos("leo", 700, tasks=3),
    )
}

OMNIGLOT_DATA = (
    "Omniglot (Lake, Salakhutdinov and Tenenbaum; MIT licence): the 1,028 training characters of "
    "Vinyals' split, with right-angle rotations as extra classes and small random distortions"
)
PHOTO_DATA = (
    "DINOv2-small embeddings of a sample from the Grocery Store Dataset (Klasson, Zhang and "
    "Kjellström; MIT licence): four fifths of its 81 classes, plain and with other classes' "
    "embeddings added as clutter. Each batch has its dimensions shuffled, so that the layers "
    "learn to compare and not the classes themselves"
)
FROZEN = (
    "random layers, on a frozen Conv-4 that the command takes from this file. That Conv-4 is the "
    "one of `prototypical.safetensors` (973 s), tuned for at most 1,500 episodes on the same "
    "characters. The time below leaves it out"
)
HELD_OUT_CHARACTERS = "the 172 validation characters"


def train_on_omniglot(plan: MetaPlan, folder: Path) -> None:
    data, start = OMNIGLOT_DATA, "random weights"
    if plan.start_from and plan.start_from.stem == plan.method:
        training, validation = (omniglot.embedded(plan.start_from, s) for s in ("train", "val"))
        start = FROZEN
    else:
        splits = map(omniglot.characters, ("train", "val"))
        training, validation = map(omniglot.with_rotations, splits)
        start = f"the Conv-4 of `{plan.start_from.name}`" if plan.start_from else start
    if plan.method == "caml":
        steps = int(plan.steps * Caml.warm_up_share)
        start += f". The first {steps:,} steps train the metric network alone, on triplets"
    if plan.method == "matching":
        training = Distracted(training.inputs, training.classes, share=0.5)
        validation = Distracted(validation.inputs, validation.classes, share=0.5)
        data += ". Half of the episodes, in validation too, have a distracting background"
    if plan.method in ("siamese", "gnn"):
        character, turns = np.divmod(training.classes, 4)
        training = replace(training, groups=4 * omniglot.alphabets("train")[character] + turns)
        data += ". An episode's characters come from one alphabet"
    result = meta_train(
        training, plan, folder, validation, show, choose_device_for(plan.method).name
    )
    write_card(plan, result, data, start, HELD_OUT_CHARACTERS)


def train_on_photos(plan: MetaPlan, folder: Path) -> None:
    training, validation = map(with_clutter, photo_vectors("grocery").hold_out(plan.seed))
    training = Reshuffled(training.inputs, training.classes, training.groups)
    result = meta_train(
        training, plan, folder, validation, show, choose_device_for(plan.method).name
    )
    halve(result.file)
    start = "random layers, on a frozen DINOv2-small"
    write_card(plan, result, PHOTO_DATA, start, "the other fifth of the classes")


def halve(file: Path) -> None:
    """Store the weights as float16."""
    learner, header = load_learner(file)
    write_tensors(file, learner.half().state_dict(), header.metadata())


def write_card(plan: MetaPlan, result: Result, data: str, start: str, held_out: str) -> None:
    encoder = result.file.parent.name
    tasks = "1 episode" if plan.tasks == 1 else f"{plan.tasks} episodes"
    on_gpu = choose_device_for(plan.method).name == "cuda"
    with_gpu = f", with one {torch.cuda.get_device_name()}" if on_gpu else ""
    card = f"""# `{plan.method}` for `{encoder}`

- **Data:** {data}.
- **Started from:** {start}.
- **Command:** `python -m benchmarks.pretrain {encoder} {plan.method}`
- **Seed:** {plan.seed}.
- **Training:** {plan.steps:,} steps of {tasks}, {describe(plan.shape)}.
- **Time:** {result.seconds:.0f} s of one processor core{with_gpu}.
- **Validation:** {plan.validation_episodes} episodes on {held_out}, \
{describe(plan.validation_shape or plan.shape)}. {result.before:.1%} before training and \
{result.after:.1%} with these weights, the best of {plan.validations} checks \
(step {result.step:,}).
- **Test scores:** in `docs/methods.md`. No test class was used to train or to choose weights.
"""
    result.file.with_suffix(".md").write_text(card, encoding="utf-8")
    print(card)


def describe(shape: Shape) -> str:
    spans = (shape.ways, shape.shots, shape.unlabelled)
    ways, shots, unlabelled = (" to ".join(map(str, sorted(set(span)))) for span in spans)
    extra = f", with {unlabelled} unlabelled images a class" if shape.unlabelled[1] else ""
    return f"{ways}-way {shots}-shot{extra}"


def show(progress: Progress) -> None:
    if "validation_loss" in progress.values:
        values = "  ".join(f"{name} {value:.4f}" for name, value in progress.values.items())
        print(f"{progress.done:>6}/{progress.total}  {values}", flush=True)


def main() -> None:
    recipes = {
        "conv4-omniglot": (train_on_omniglot, OMNIGLOT),
        "dinov2-small": (train_on_photos, PHOTOS),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", choices=recipes)
    parser.add_argument("methods", nargs="+", choices=LEARNERS)
    parser.add_argument("--out", type=Path, default=bundled("pretrained"))
    arguments = parser.parse_args()
    train, plans = recipes[arguments.encoder]
    for method in arguments.methods:
        train(plans[method], arguments.out / arguments.encoder)


if __name__ == "__main__":
    main()
