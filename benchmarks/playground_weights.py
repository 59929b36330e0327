"""The recipe behind the playground's weights, which are meta-trained on points in a plane.

python -m benchmarks.playground_weights
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewshot_studio.locations import bundled
from fewshot_studio.methods.weights import load_learner, write_tensors
from fewshot_studio.training.episodes import Labelled, Shape
from fewshot_studio.training.meta import meta_train
from fewshot_studio.training.meta_plan import MetaPlan

SHAPE = Shape((2, 4), (2, 12), 12)
POINTS_A_CLASS = 30
PLANS = {
    plan.method: replace(plan, shape=SHAPE, normalise=False, validations=4, validation_episodes=200)
    for plan in (
        MetaPlan("siamese", 3000, learning_rate=5e-3),
        MetaPlan("matching", 2000, learning_rate=2e-3),
        MetaPlan("relation", 4000),
        # A low rate leaves the plane unbent, so its threshold runs from prototypes to neighbours.
        MetaPlan("imp", 1000, learning_rate=1e-6),
        MetaPlan("gnn", 1500),
        MetaPlan("black-box", 3000, learning_rate=1e-3),
        MetaPlan("maml", 2500),
        MetaPlan("fomaml", 2500, learning_rate=1e-3),
        MetaPlan("caml", 2500),
        MetaPlan("leo", 2000),
    )
}

CARD = """# Weights for the playground

They read points in the square from −1 to 1, and are of no use on images.

- **Data:** made by the recipe. Each of 1,500 scenes has 4 classes, and each class is 1 to 3 round
  or long Gaussian clusters. No label is wrong.
- **Training:** 2 to 4-way, 2 to 12-shot episodes, from random weights, with seed 0.
- **Validation:** 200 such episodes from 200 other scenes. The best of 4 checks is kept.
- **Command:** `python -m benchmarks.playground_weights`
- **Stored** as float16. `knn`, `prototypical`, `logistic` and `auto` need no weights.

| Method | Episodes | Accuracy before (%) | After (%) | Seconds on one AMD EPYC core |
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
        learner, header = load_learner(result.file)
        write_tensors(result.file, learner.half().state_dict(), header.metadata())
        line = (
            f"| `{method}` | {plan.episodes:,} | {100 * result.before:.1f} | "
            f"{100 * result.after:.1f} | {result.seconds:.0f} |"
        )
        print(line, flush=True)
        card += line + "\n"
    (folder / "README.md").write_text(card, encoding="utf-8")


if __name__ == "__main__":
    main()
