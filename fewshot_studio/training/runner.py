"""Carries out a `Recipe`: the one way in for the window, the command line and projects."""

from collections import Counter
from collections.abc import Set
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fewshot_studio.encoders import conv4
from fewshot_studio.encoders.conv4_network import load_conv4
from fewshot_studio.encoders.device import choose_device
from fewshot_studio.images import Source
from fewshot_studio.methods import create_method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.training import material
from fewshot_studio.training.episodes import Labelled, Reshuffled, Shape
from fewshot_studio.training.evaluation import OnSkipped, embedded, evaluate
from fewshot_studio.training.meta import choose_device_for, meta_train
from fewshot_studio.training.plans import ENCODER_EPISODES, MetaPlan, TuningPlan
from fewshot_studio.training.recipe import NEW_CONV4, Outcome, Recipe
from fewshot_studio.training.tuning import tune

Sides = tuple[Labelled, Labelled]

_MOST_FOR_CONV4 = 100_000
_IMAGES_A_STEP = 40
_LEAST_FOR_TUNING = 1000
_LOOKED_AT = 50
_WITHOUT_A_DISTANCE = ("black-box", "relation")
"""These would learn a user's few classes by heart sooner than learn to compare."""


def train(
    recipe: Recipe,
    data: Labelled,
    folder: Path,
    progress: OnProgress = ignore_progress,
    on_skipped: OnSkipped = lambda path, reason: None,
    held: Set[Source] = frozenset(),
) -> Outcome:
    """Train on `data`, which has vectors if `recipe.reads_vectors` and otherwise `Source`s.

    The weights and checkpoints go to `folder`; the same call again resumes. Fine-tuning is
    scored on the images in `held`, or else on a fifth of the files. With `held` the last
    checkpoint stays, so that stopping a further test on them loses no training.
    """
    recipe.check(Counter(data.classes.tolist()).values())
    if not recipe.reads_vectors:
        most = max(_IMAGES_A_STEP * recipe.length, _LEAST_FOR_TUNING)
        most = _MOST_FOR_CONV4 if recipe.is_end_to_end else most
        data = material.thinned(data, most, recipe.seed, held)
    data, seen = _readable(recipe, data, bool(held), progress, on_skipped)
    sizes = Counter(map(str, data.classes.tolist()))
    recipe.check(sizes.values(), " Unreadable images and repeats of others do not count.")
    is_fair, is_method = True, recipe.reads_vectors or recipe.is_end_to_end
    if recipe.goal == "fine-tune":
        trained, tested, is_fair = material.hold_out_images(data, held, recipe.seed, seen)
        work = partial(_train_encoder, recipe, (trained, tested), bool(held), folder, progress)
    elif is_method:
        data = _pixels(recipe, data, progress, on_skipped) if recipe.is_end_to_end else data
        work = partial(_train_method, recipe, data, folder, progress)
    else:
        work = partial(_train_encoder, recipe, data.hold_out(recipe.seed), False, folder, progress)
    device = choose_device_for(recipe.method) if is_method else choose_device()
    outcome = device.run(work)
    too_small = recipe.too_small(sizes)
    if recipe.goal != "fine-tune":
        ways, shots = min(outcome.classes, len(sizes) - outcome.classes), max(sizes.values()) - 1
        is_cut = (recipe.ways or 0) > ways or (recipe.shots or 0) > shots
        outcome = replace(outcome, has_smaller_tasks=is_cut)
    return replace(outcome, too_small=too_small, is_rough=not is_fair, idle_gpu=device.idle_gpu)


def _readable(
    recipe: Recipe, data: Labelled, is_split: bool, progress: OnProgress, on_skipped: OnSkipped
) -> tuple[Labelled, Labelled | None]:
    """What can be read of `data`, such that no image need test its own near-duplicate.

    Meta-training gets one of each. Fine-tuning gets all, with their vectors unless it `is_split`.
    """
    if is_split:
        readable = [row for row, _ in material.decoded(data, 32, progress, on_skipped)]
        return data.take(np.array(readable, np.int64)), None
    seen = data
    if not recipe.reads_vectors:
        encoder = "pixels" if recipe.encoder == NEW_CONV4 else str(recipe.encoder)
        data, seen = embedded(data, [encoder], progress, on_skipped)
    if recipe.goal == "fine-tune":
        return data, seen
    return data.take(seen.distinct()), None


def _train_encoder(
    recipe: Recipe, sides: Sides, keep: bool, out: Path, progress: OnProgress, device: str
) -> Outcome:
    plan = TuningPlan(
        str(recipe.encoder), None, recipe.length, flips=recipe.flips, seed=recipe.seed
    )
    if recipe.goal != "fine-tune":
        plan = replace(plan, shape=_shape(recipe, ENCODER_EPISODES), blocks=2)
    plan = replace(plan, blocks=recipe.blocks or plan.blocks)
    result = tune(*sides, plan, out, progress, device, keep_checkpoint=keep)
    return Outcome(result.before, result.after, result.images, len(set(sides[1].classes)))


def _train_method(
    recipe: Recipe, data: Labelled, out: Path, progress: OnProgress, device: str
) -> Outcome:
    tasks = 8 if device.startswith("cuda") else 2
    plan = MetaPlan(recipe.method, recipe.length, _shape(recipe, Shape()), recipe.seed, tasks)
    if recipe.reads_vectors:
        plan = replace(plan, encoder=recipe.encoder or "")
    else:
        start = None if recipe.encoder == NEW_CONV4 else conv4.vectors_file(str(recipe.encoder))
        plan = replace(plan, start_from=start, inner_steps=1, mirror=recipe.flips != "none")
    if recipe.method == "gnn":
        shape = replace(plan.shape, unlabelled=(0, 3))
        plan = replace(plan, shape=shape, validation_shape=plan.shape)
    training, validation = data.hold_out(recipe.seed)
    auto = None
    if recipe.reads_vectors:
        rng = np.random.default_rng([recipe.seed, 2])
        episodes = [validation.episode(plan.shape, rng) for _ in range(plan.validation_episodes)]
        auto = evaluate(create_method("auto"), Pool(validation.inputs), episodes, progress).accuracy
        if recipe.method in _WITHOUT_A_DISTANCE:
            training = Reshuffled(training.inputs, training.classes, training.groups)
    result = meta_train(training, plan, out, validation, progress, device)
    return Outcome(result.before, result.after, result.images, len(validation.members), auto)


def _shape(recipe: Recipe, default: Shape) -> Shape:
    ways = (recipe.ways, recipe.ways) if recipe.ways else default.ways
    shots = (recipe.shots, recipe.shots) if recipe.shots else default.shots
    return replace(default, ways=ways, shots=shots)


def _pixels(
    recipe: Recipe, data: Labelled, progress: OnProgress, on_skipped: OnSkipped
) -> Labelled:
    if recipe.encoder == NEW_CONV4:
        spread = data.take(np.unique(np.linspace(0, len(data.inputs) - 1, _LOOKED_AT, dtype=int)))
        looked_at = material.decoded(spread, 64, ignore_progress, lambda path, reason: None)
        kind = conv4.kind_of(image for _, image in looked_at)
    else:
        kind = load_conv4(conv4.vectors_file(str(recipe.encoder))).kind
    shape = conv4.SHAPES[kind]
    pixels, rows = np.empty((len(data.inputs), *shape), np.uint8), []
    for row, image in material.decoded(data, 4 * shape[0], progress, on_skipped):
        pixels[row] = conv4.to_pixels(image, kind)
        rows.append(row)
    return Labelled(pixels, data.classes).take(np.array(rows, np.int64))
