"""How many units with something in one frame are found, and how many empty ones raise an alarm.

    python -m benchmarks.units

`camtrap-tundra` has real bursts. A part is four random images of `kolektor`, and a faulty one has
one crack. A few units of each class are labelled, each with one key.
"""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import image_sets, pools
from benchmarks.pools import Sorted
from fewshot_studio import Project, encoders
from fewshot_studio.encoders.patches import Patches
from fewshot_studio.engine.arrays import unit as unit_length
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import UNLABELLED, Labels
from fewshot_studio.images import Source
from fewshot_studio.locations import cache_folder

DRAWS = 12


def bursts() -> tuple[Sorted, np.ndarray]:
    """`camtrap-tundra`, as empty frames and animals, and each frame's burst."""
    folder, cached = image_sets.folder("camtrap-tundra"), cache_folder("image-sets") / "tundra.npz"
    if not cached.exists():
        with folder.with_name("camtrap-tundra-truth.csv").open() as file:
            shows = {folder / row["path"]: row["label"] != "empty" for row in csv.DictReader(file)}
        with TemporaryDirectory() as scratch, Project.create(Path(scratch, "a.fewshot")) as project:
            project.add_images(folder)
            project.set_units(gap=60)
            unit_of = {path: n for n, unit in enumerate(project.units()) for path in unit}
        batch = encoders.embed_joined(["dinov2-small"], [Source(path) for path in unit_of])
        truth = [int(shows[path]) for path in unit_of]
        np.savez(cached, batch.vectors, truth, batch.patches.to_rows(), [*unit_of.values()])
    vectors, truth, rows, units = np.load(cached).values()
    return Sorted(vectors, truth, Patches.from_rows(rows)), units


def outvoted(pool: Sorted, units: np.ndarray) -> tuple[Sorted, np.ndarray]:
    """Each animal keeps one frame, and is joined by the three empty ones that are most like it."""
    rows, empty = [], np.flatnonzero(pool.truth == 0)
    for unit in range(units.max() + 1):
        frames = np.flatnonzero(units == unit)
        alike = empty[np.argsort(-unit_length(pool.vectors[empty]) @ pool.vectors[frames[0]])[:3]]
        rows.append([frames[0], *alike] if pool.truth[frames[0]] else frames)
    return pool[np.concatenate(rows)], np.repeat(np.arange(len(rows)), [*map(len, rows)])


def parts(pool: Sorted, rng, views: int = 4) -> tuple[Sorted, np.ndarray]:
    """Class 0 is the background. A third of the units have another class in one view."""
    sound, faulty = (
        rng.permutation(np.flatnonzero(each)) for each in (pool.truth == 0, pool.truth)
    )
    rows = sound[: len(sound) // views * views].reshape(-1, views)
    count = min(len(rows) // 3, len(faulty))
    rows[:count, 0] = faulty[:count]
    return pool[rows.ravel()], np.repeat(np.arange(len(rows)), views)


def outcome(engine: Engine, truth: np.ndarray, units: np.ndarray, shots: int, rng) -> list[float]:
    """The shares of the other units that are suggested as not empty: those that are, and not."""
    of_unit = np.zeros(units.max() + 1, int)
    np.maximum.at(of_unit, units, truth)
    taught = Sorted(of_unit, of_unit).examples(shots, rng)
    codes = np.where(np.isin(units, taught), of_unit[units], UNLABELLED)
    best = engine.with_labels(Labels(codes, units=units, background=0)).outlook().best
    is_alarm = np.delete(np.bincount(units, best) > 0, taught)
    is_empty = np.delete(of_unit, taught) == 0
    return [100 * is_alarm[~is_empty].mean(), 100 * is_alarm[is_empty].mean()]


def main() -> None:
    kolektor, (frames, burst_of) = pools.photos("kolektor"), bursts()
    is_cracked = kolektor.truth == np.bincount(kolektor.truth).argmin()
    kolektor = Sorted(kolektor.vectors, is_cracked.astype(int), kolektor.patches)
    print("| Units | Labelled, a class | Found | False alarms |\n" + "|---" * 4 + "|")
    for name, made in (
        ("Bursts", lambda _: (frames, burst_of)),
        ("Bursts with the animal in one frame of four", lambda _: outvoted(frames, burst_of)),
        ("Parts", lambda rng: parts(kolektor, rng)),
    ):
        found: dict[int, list] = {3: [], 10: []}
        for seed in range(DRAWS):
            pool, units = made(rng := np.random.default_rng(seed))
            engine = Engine.of(pool.vectors, pool.patches, 2)
            for shots, rows in found.items():
                rows.append(outcome(engine, pool.truth, units, shots, rng))
        for shots, rows in found.items():
            print("| {} | {} | {:.0f}% | {:.0f}% |".format(name, shots, *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
