"""How often the one-click fine-tuning's test chooses the better encoder.

python -m benchmarks.switching

The tasks are made from the meta-train sets. DINOv2-small reads them at 98 pixels, which makes a run
take a minute, and the tuned encoders are kept in the cache. Each task's test is drawn 1,000 times
from the images that were not trained on, and all of those together say which encoder is better.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from benchmarks import image_sets
from benchmarks.pools import photos
from fewshot_studio import encoders
from fewshot_studio.encoders.registry import model_folder
from fewshot_studio.engine.arrays import sums_by, top_two, unit
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import UNLABELLED, Labels
from fewshot_studio.images import Source
from fewshot_studio.locations import cache_folder
from fewshot_studio.training import material, tuning
from fewshot_studio.training.plans import TuningPlan

IMAGES = 340
TASKS = [
    ("cifar100", 5, 3, "near"), ("grocery", "marks"), ("grocery", 5, 3, "near"),
    ("caltech101", "quality"), ("cifar100", 4, 4, "any"), ("cifar100", 10, 1, "near"),
    ("caltech101", 3, 12, "any"), ("cifar100", "turn"), ("grocery", 3, 6, "near"),
    ("cifar100", 2, 8, "near"), ("caltech101", "marks"),
]  # fmt: skip


def merged(rng, name: str, classes: int, looks: int, which: str) -> dict[Path, int]:
    """Each class joins several of the set's, which are alike or drawn at random."""
    truth, pool = image_sets.labelled(name), photos(name, False)
    names = sorted(set(truth.values()))
    means = sums_by(pool.truth, pool.vectors, pool.classes) / np.bincount(pool.truth)[:, None]
    means = unit(means - means.mean(axis=0))
    if which == "near":
        order = np.argsort(-means @ means[rng.integers(len(means))])
    else:
        order = rng.permutation(len(means))
    dealt = rng.permutation(order[: classes * looks])
    class_of = {names[look]: place % classes for place, look in enumerate(dealt)}
    return {path: class_of[look] for path, look in truth.items() if look in class_of}


def altered(rng, name: str, how: str, folder: Path) -> dict[Path, int]:
    """Four classes that differ in what was done to the image, and not in what it shows."""
    truth, made = image_sets.labelled(name), {}
    kept = set(rng.choice(sorted(set(truth.values())), 16, False))
    paths = rng.permutation([path for path in truth if truth[path] in kept])[:IMAGES]
    for place, path in enumerate(paths):
        image, kind = Image.open(path).convert("RGB").resize((112, 112)), place % 4
        pen, (x, y) = ImageDraw.Draw(image), rng.integers(20, 92, 2)
        colour = tuple(rng.integers(0, 255, 3).tolist()) if how == "marks" else None
        match how, kind:
            case "marks", 1:
                pen.line([x - 20, y - rng.integers(-15, 15), x + 20, y], colour, 2)
            case "marks", 2:
                pen.ellipse([x - 8, y - 8, x + 8, y + 8], colour)
            case "marks", 3:
                pen.rectangle([x - 12, y - 12, x + 12, y + 12], None, colour, 2)
            case "quality", 1:
                image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.6, 1.6)))
            case "quality", 2:
                noisy = image + rng.normal(0, rng.uniform(6, 20), (112, 112, 3))
                image = Image.fromarray(noisy.clip(0, 255).astype(np.uint8))
            case "quality", 3:
                image = ImageEnhance.Color(image).enhance(rng.uniform(0, 0.3))
            case "turn", _:
                image = image.rotate([0, 90, 180, 45][kind])
        image.save(file := folder / f"{place}.png")
        made[file] = kind
    return made


def small_encoder() -> str:
    if not (folder := cache_folder("switching") / "base").exists():
        folder.mkdir()
        for name in ("config.json", "model.safetensors"):
            (folder / name).symlink_to(model_folder("dinov2-small").path / name)
        (folder / "preprocessor_config.json").write_text('{"size": 98}')
    return str(folder)


def margins(engine: Engine, rows, truth) -> np.ndarray:
    """How far each row's true class is ahead of its best rival, from -1 to 1.

    They are relative to the engine's usual lead, so that being surer of everything gains nothing.
    """

    def logs_of(some) -> np.ndarray:
        """With a last column for a class that has no example."""
        return np.log(np.pad(engine.probabilities(some), ((0, 0), (0, 1))) + 1e-6)

    _, first, second = top_two(logs_of(np.flatnonzero(engine.is_open)))
    logs, is_true = logs_of(rows), np.append(engine.classes, -1) == truth[:, None]
    own, rival = (logs.max(axis=1, where=w, initial=logs.min()) for w in (is_true, ~is_true))
    return np.tanh((own - rival) / (np.mean(first - second) + 1e-6))


def measure(number: int, scratch: Path) -> tuple[float, float, float]:
    """The true gain, and how often the studio switches, as it is and if margins broke ties."""
    rng, task, base = np.random.default_rng(number), TASKS[number], small_encoder()
    classes = altered(rng, *task, scratch) if len(task) == 2 else merged(rng, *task)
    data = material.of_sources({Source(path): each for path, each in classes.items()})
    data = data.take(rng.permutation(len(classes))[:IMAGES])
    truth, ways = data.classes, len(data.members)
    shots = [80, 60, 80][number % 3] // ways
    trained = np.concatenate([rows[:shots] for rows in data.members])
    rest = np.setdiff1d(np.arange(len(truth)), trained)
    if not (tuned := cache_folder("switching") / str(number)).exists():
        tuning.tune(data.take(trained), data.take(rest[:4]), TuningPlan(base), scratch / "model")
        shutil.move(scratch / "model", tuned)
    codes = np.where(np.isin(np.arange(len(truth)), trained), truth, UNLABELLED)

    def marks(encoder: str, is_flattered) -> np.ndarray:
        found = encoders.embed_joined([encoder], list(data.inputs))
        engine = Engine.of(found.vectors, found.patches, ways)
        labels = Labels(codes, is_flattered=is_flattered)
        return margins(engine.with_labels(labels), rest, truth[rest])

    old, new = marks(base, None), marks(str(tuned), codes >= 0)
    members, each = [np.flatnonzero(truth[rest] == c) for c in range(ways)], max(shots // 4, 1)
    draws = (np.hstack([rng.permutation(m)[:each] for m in members]) for _ in range(1000))
    held = np.array(list(draws))
    hits = (new > 0).astype(int) - (old > 0)
    more, wider = hits[held].sum(axis=1), (new - old)[held].sum(axis=1)
    return hits.mean(), np.mean(more > 0), np.mean(np.where(more == 0, wider, more) > 0)


def main() -> None:
    rows = []
    for number, task in enumerate(TASKS):
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(measure(number, Path(scratch)))
        print(*task, "gains {:+.1%}; switches {:.0%}, or {:.0%} with margins".format(*rows[-1]))
    gains, *rules = np.array(rows).T
    print(f"Choosing rightly every time would gain {100 * gains.clip(0).mean():.1f} points")
    for name, switches in zip(("The studio's test", "With margins"), rules, strict=True):
        right, gain = np.where(gains > 0, switches, 1 - switches).mean(), (switches * gains).mean()
        print(f"{name}: right in {right:.0%} of draws, and gains {100 * gain:.1f} points")


if __name__ == "__main__":
    main()
