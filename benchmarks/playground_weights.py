"""The recipe behind the playground's weights, which are meta-trained on points in a plane.

python -m benchmarks.playground_weights
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.pretrain import halve
from fewshot_studio.locations import bundled
from fewshot_studio.training.episodes import Labelled, Shape
from fewshot_studio.training.meta import meta_train
from fewshot_studio.training.plans import MetaPlan

SHAPE = Shape((2, 4), (2, 12), 12)
POINTS_A_CLASS = 30
PLANS = {
    plan.method: replace(plan, shape=SHAPE, normalise=False, validations=2)
    for plan in (
        MetaPlan("siamese", 800, pace=2),
        MetaPlan("matching", 600),
        MetaPlan("relation", 1500, pace=2),
        # A low rate leaves the plane unbent, so its threshold runs from prototypes to neighbours.
        MetaPlan("imp", 1000, tasks=1, pace=3e-4),
        MetaPlan("gnn", 400),
        MetaPlan("black-box", 1000),
        MetaPlan("maml", 600),
        MetaPlan("fomaml", 600, pace=0.5),
        MetaPlan("caml", 1600),
        MetaPlan("leo", 600),
    )
}

CARD = """# Weights for the playground

They read points in the square from −1 to 1, and are of no use on images.

- **Data:** made by the recipe. Each of 1,500 scenes has 4 classes, and each class is 1 to 3 round
  or long Gaussian clusters. No label is wrong.
- **Training:** steps of four (`imp`: one) 2 to 4-way, 2 to 12-shot episodes,
  from random weights, with seed 0.
- **Validation:** 100 such episodes from 200 other scenes. The better of 2 checks is kept.
- **Command:** `python -m benchmarks.playground_weights`
- **Stored** as float16. `knn`, `prototypical`, `logistic` and `auto` need no weights.

| Method | Steps | Accuracy before (%) | After (%) | Seconds on one AMD EPYC core |
|---|---|---|---|---|
"""


def scenes(count: int, seed: int) -> Labelled:
    rng = np.random.default_rng(seed)
    points = []
    for _ in range(4 * count):
        clusters = rng.choice([1, 2, 3], p=[0.45, 0.4, 0.15])
        centres = rng.uniform(-0.85, 0.85, (clusters, 2))
        spreads = rng.uniform(0.05, 0.2, (clusters, 2))
        turns = np.exp(1j * rng.uniform(0, np.pi, clusters))
        joined = rng.integers(clusters, size=POINTS_A_CLASS)
        offsets = rng.normal(0, spreads[joined]) @ [1, 1j] * turns[joined]
        points.append(centres[joined] + np.column_stack([offsets.real, offsets.imag]))
    classes = np.arange(4 * count).repeat(POINTS_A_CLASS)
    return Labelled(np.concatenate(points).clip(-1, 1).astype(np.float32), classes, classes // 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=bundled("pretrained") / "playground")
    folder = parser.parse_args().out
    training, validation = scenes(1500, seed=0), scenes(200, seed=1)
    card = CARD
    for method, plan in PLANS.items():
        result = meta_train(training, plan, folder, validation)
        halve(result.file)
        line = (
            f"| `{method}` | {plan.steps:,} | {100 * result.before:.1f} | "
            f"{100 * result.after:.1f} | {result.seconds:.0f} |"
        )
        print(line, flush=True)
        card += line + "\n"
    (folder / "README.md").write_text(card, encoding="utf-8")


if __name__ == "__main__":
    main()
