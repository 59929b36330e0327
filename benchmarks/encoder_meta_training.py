"""Meta-training DINOv2-small's last blocks: whether it helps, and the shipped `dinov2-small-meta`.

python -m benchmarks.encoder_meta_training grocery   two thirds of the classes, tested on the rest
python -m benchmarks.encoder_meta_training ship      writes pretrained/dinov2-small-meta
python -m benchmarks.encoder_meta_training test      that encoder on the five test sets
"""

import argparse
import hashlib
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks import image_sets
from benchmarks.photo_vectors import photo_vectors
from fewshot_studio.encoders import tuned
from fewshot_studio.encoders.device import choose_device
from fewshot_studio.exchange import examples_in
from fewshot_studio.images import Source
from fewshot_studio.locations import bundled, cache_folder
from fewshot_studio.methods import create_method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.progress import Progress
from fewshot_studio.training.episodes import Labelled
from fewshot_studio.training.evaluation import draw_episodes, embed_classes, evaluate
from fewshot_studio.training.material import of_sources
from fewshot_studio.training.plans import ENCODER_EPISODES, TuningPlan
from fewshot_studio.training.recipe import Recipe
from fewshot_studio.training.runner import train
from fewshot_studio.training.tuning import tune

BASE = "dinov2-small"


def first_of_each_class(name: str, count: int) -> dict[Source, str]:
    seen: Counter[str] = Counter()
    chosen = {}
    for path, label in image_sets.labelled(name).items():
        seen[label] += 1
        if seen[label] <= count:
            chosen[Source(path)] = f"{name}/{label}"
    return chosen


def accuracy(data: Labelled, method: str, shots: int, episodes: int = 200) -> float:
    """With all classes at once. The episodes depend on the classes alone, so they are paired."""
    tasks = draw_episodes(data, len(data.members), shots, 10, episodes)
    return 100 * evaluate(create_method(method), Pool(data.inputs), tasks).accuracy


def show(progress: Progress) -> None:
    if "validation_accuracy" in progress.values:
        print(f"{progress.done}: held out {progress.values['validation_accuracy']:.1%}", flush=True)


def grocery() -> None:
    files = examples_in(image_sets.folder("grocery"))
    held_out = sorted(np.random.default_rng(0).permutation(sorted(files))[: len(files) // 3])
    data = of_sources(first_of_each_class("grocery", 16))
    is_held = np.isin(data.classes, [f"grocery/{name}" for name in held_out])
    training, validation = (data.take(np.flatnonzero(rows)) for rows in (~is_held, is_held))
    with tempfile.TemporaryDirectory() as model:
        plan = TuningPlan(BASE, ENCODER_EPISODES, blocks=2)
        tune(training, validation, plan, Path(model), show, choose_device().name)
        after = embed_classes({name: files[name] for name in held_out}, model)
    before = photo_vectors("grocery")
    before = before.take(np.flatnonzero(np.isin(before.classes, held_out)))
    for method in ("prototypical", "auto"):
        old, new = (accuracy(vectors, method, 1) for vectors in (before, after))
        print(f"{method}, {len(held_out)}-way 1-shot: {old:.1f} before, {new:.1f} after")


def ship() -> None:
    classes: dict[Source, str] = {}
    for name in image_sets.META_TRAIN_SETS:
        classes |= first_of_each_class(name, 10)
    data = of_sources(classes)
    sets = np.array([name.partition("/")[0] for name in data.classes])
    recipe, started = Recipe("meta-train encoder", BASE, steps=150), time.process_time()
    folder = bundled("pretrained") / tuned.SHIPPED
    outcome = train(recipe, Labelled(data.inputs, data.classes, sets), folder, show)
    print(outcome, f"{time.process_time() - started:.0f} s of processor time")


def shipped_vectors(name: str) -> Labelled:
    """The set as the shipped encoder sees it, cached for as long as the weights stay the same."""
    weights = (bundled("pretrained") / tuned.SHIPPED / tuned.FILE_NAME).read_bytes()
    cached = cache_folder("image-sets") / f"{name}-{hashlib.sha256(weights).hexdigest()[:16]}.npz"
    if not cached.exists():
        data = embed_classes(examples_in(image_sets.folder(name)), tuned.SHIPPED)
        np.savez(cached, vectors=data.inputs, classes=data.classes)
    with np.load(cached) as saved:
        return Labelled(saved["vectors"], saved["classes"])


def test() -> None:
    tasks = [(method, shots) for method in ("prototypical", "auto") for shots in (1, 5)]
    print("| Set |", " | ".join(f"`{method}`, {shots}" for method, shots in tasks), "|")
    scores = []
    for name in image_sets.TEST_SETS:
        pair = photo_vectors(name), shipped_vectors(name)
        scores.append([[accuracy(data, *task) for data in pair] for task in tasks])
        print_row(name, scores[-1])
    print_row("Mean", np.mean(scores, axis=0).tolist())


def print_row(name: str, pairs: list[list[float]]) -> None:
    cells = " | ".join(f"{before:.1f} → {after:.1f}" for before, after in pairs)
    print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (grocery, ship, test)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
