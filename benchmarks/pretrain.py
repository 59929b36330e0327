"""The recipes behind the shipped weights of the meta-trained methods, and their cards.

python -m benchmarks.pretrain conv4-omniglot prototypical matching
python -m benchmarks.pretrain dinov2-small maml
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import image_sets, omniglot
from benchmarks.photo_vectors import photo_vectors
from fewshot_studio.encoders.learned_file import file_of
from fewshot_studio.locations import bundled
from fewshot_studio.progress import Progress
from fewshot_studio.training.episodes import Labelled, Shape
from fewshot_studio.training.meta import meta_train
from fewshot_studio.training.meta_plan import MetaPlan, MetaResult

ONE_SHOT = Shape((20, 20), (1, 1), 5)
_plan = partial(MetaPlan, validation_shape=ONE_SHOT, validation_episodes=200)
_from_conv4 = partial(_plan, shape=Shape((20, 40), (1, 3), 2), validations=2, conv4_rate=1e-4)
_by_descent = partial(
    _plan, shape=Shape((5, 20), (1, 2), 3), validations=1, validation_episodes=100, conv4_rate=3e-5
)

OMNIGLOT = {
    plan.method: plan
    for plan in (
        _plan("prototypical", 16000, Shape((60, 60), (1, 1), 2)),
        _from_conv4("siamese", 1000),
        _from_conv4("matching", 600),
        _from_conv4("relation", 1500),
        _from_conv4("imp", 1500, validations=3, conv4_rate=3e-4),
        _from_conv4("gnn", 600),
        _from_conv4("black-box", 1000),
        _by_descent("maml", 300),
        _by_descent("fomaml", 300),
        _by_descent("caml", 300),
        _from_conv4("leo", 600),
    )
}

PHOTOS = {
    method: MetaPlan(method, 2000, Shape((2, 20), (1, 10), 4), learning_rate=5e-5, validations=4)
    for method in OMNIGLOT
    if method != "prototypical"
}

OMNIGLOT_DATA = (
    "Omniglot (Lake, Salakhutdinov and Tenenbaum; MIT licence): the 1,028 training characters of "
    "Vinyals' split, with right-angle rotations as extra classes and small random distortions"
)
PHOTO_DATA = (
    "DINOv2-small embeddings of samples from the Grocery Store Dataset (Klasson, Zhang and "
    "Kjellström; MIT licence), Caltech-101 without faces (Fei-Fei, Fergus and Perona; no licence "
    "stated) and CIFAR-100 (Krizhevsky; no licence stated): four fifths of their 280 classes, "
    "plain and with other classes' embeddings added as clutter"
)


def train_on_omniglot(method: str, folder: Path) -> None:
    plan = OMNIGLOT[method]
    start = "random weights"
    if method != "prototypical":
        plan = replace(plan, start_from=file_of(folder, "prototypical"))
        start = "the Conv-4 of `prototypical.safetensors`, trained on the same characters"
    training, validation = (omniglot.characters(s).with_rotations() for s in ("train", "val"))
    result = meta_train(training, plan, folder, validation, show)
    write_card(plan, result, OMNIGLOT_DATA, start, "the 172 validation characters")


def train_on_photos(method: str, folder: Path) -> None:
    sets = {name: photo_vectors(name) for name in image_sets.META_TRAIN_SETS}
    data = Labelled(
        np.concatenate([part.inputs for part in sets.values()]),
        np.array([f"{name}/{c}" for name, part in sets.items() for c in part.classes]),
        np.array([name for name, part in sets.items() for _ in part.classes]),
    )
    plan = replace(PHOTOS[method], encoder="dinov2-small", validation_episodes=200)
    training, validation = map(with_clutter, data.hold_out(plan.seed))
    result = meta_train(training, plan, folder, validation, show)
    write_card(plan, result, PHOTO_DATA, "a frozen DINOv2-small", "the other fifth of the classes")


def with_clutter(data: Labelled) -> Labelled:
    """`data`, and copies in which each vector has an image of a few other classes added to it.

    DINOv2 tells these sets' classes apart too easily. In users' photos, the background often
    varies more than the subject, and the copies teach the methods to expect that.
    """
    assert data.groups is not None
    rng = np.random.default_rng(0)
    parts = [data]
    for group in np.unique(data.groups):
        rows = np.flatnonzero(data.groups == group)
        others = np.unique(data.classes[data.groups != group])
        for copy, strength in enumerate((0.6, 0.8, 1.0)):
            clutter = np.flatnonzero(np.isin(data.classes, rng.choice(others, 8, replace=False)))
            parts.append(
                Labelled(
                    data.inputs[rows] + strength * data.inputs[rng.choice(clutter, len(rows))],
                    np.char.add(data.classes[rows], f" {copy}"),
                    np.full(len(rows), f"{group} {copy}"),
                )
            )
    return Labelled(
        np.concatenate([part.inputs for part in parts]),
        np.concatenate([part.classes for part in parts]),
        np.concatenate([part.groups for part in parts]),
    )


def write_card(plan: MetaPlan, result: MetaResult, data: str, start: str, held_out: str) -> None:
    encoder = result.file.parent.name
    card = f"""# `{plan.method}` for `{encoder}`

- **Data:** {data}.
- **Started from:** {start}.
- **Command:** `python -m benchmarks.pretrain {encoder} {plan.method}`
- **Seed:** {plan.seed}.
- **Training:** {plan.episodes:,} episodes, {describe(plan.shape)}.
- **Time:** {result.seconds:.0f} s on one AMD EPYC core with AVX-512 bf16.
- **Validation:** {plan.validation_episodes} episodes on {held_out}, \
{describe(plan.validation_shape or plan.shape)}. {result.before:.1%} before training and \
{result.after:.1%} with these weights, the best of {plan.validations} checks \
(episode {result.episode:,}).
- **Test scores:** in `docs/methods.md`. No test class was used to train or to choose weights.
"""
    result.file.with_suffix(".md").write_text(card, encoding="utf-8")
    print(card)


def describe(shape: Shape) -> str:
    ways, shots = (" to ".join(map(str, sorted(set(span)))) for span in (shape.ways, shape.shots))
    return f"{ways}-way {shots}-shot"


def show(progress: Progress) -> None:
    if "validation_loss" in progress.values:
        values = "  ".join(f"{name} {value:.4f}" for name, value in progress.values.items())
        print(f"{progress.done:>6}/{progress.total}  {values}", flush=True)


def main() -> None:
    recipes = {"conv4-omniglot": train_on_omniglot, "dinov2-small": train_on_photos}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", choices=recipes)
    parser.add_argument("methods", nargs="+", choices=OMNIGLOT)
    parser.add_argument("--out", type=Path, default=bundled("pretrained"))
    arguments = parser.parse_args()
    for method in arguments.methods:
        recipes[arguments.encoder](method, arguments.out / arguments.encoder)


if __name__ == "__main__":
    main()
