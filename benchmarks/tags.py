"""Tags learnt from five yeses and five noes each on `aerial`, beside logistic regression.

    python -m benchmarks.tags

The floor is the error that sampling alone would give, if each probability were exactly true.
"""

import csv

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks import image_sets
from benchmarks.pools import photos
from fewshot_studio.engine import tags
from fewshot_studio.engine.engine import Engine

DRAWS, EXAMPLES = 20, 5


def calibration_error(chances, truth):
    """The mean distance between the probability and the share of yeses, over ten equal bins."""
    bins = np.minimum(chances * 10, 9).astype(int)
    return np.abs(np.bincount(bins, chances - truth)).sum() / len(truth)


def main():
    vectors = (pool := photos("aerial")).vectors
    with (image_sets.ARCHIVES / "aerial-tags.csv").open() as file:
        rows = {path: marks for path, *marks in csv.reader(file)}
    paths = image_sets.labelled("aerial")
    truths = np.array([rows[f"{path.parent.name}/{path.name}"] for path in paths]).T == "1"
    features, rng = Engine.of(vectors, pool.patches).features, np.random.default_rng(0)
    plain, centred = (
        each / np.linalg.norm(each, axis=1, keepdims=True)
        for each in (vectors, vectors - vectors.mean(axis=0))
    )

    def logistic(inputs, strength=100):
        def fit(said):
            model = LogisticRegression(C=strength).fit(inputs[said >= 0], said[said >= 0])
            return model.predict_proba(inputs)[:, 1]

        return fit

    learners = {
        "The studio": lambda said: tags.probabilities(features, said),
        "Logistic regression": logistic(plain),
        "The same, on centred vectors": logistic(centred),
        "The same, on the engine's features": logistic(features),
    }
    results = {name: [] for name in learners}
    for truth in np.tile(truths, (DRAWS, 1)):
        said = np.full(len(truth), tags.UNDECIDED, np.int8)
        for answer in (True, False):
            said[rng.choice(np.flatnonzero(truth == answer), EXAMPLES, replace=False)] = answer
        for name, learn in learners.items():
            results[name].append((learn(said)[said < 0], truth[said < 0]))
    print("Learner | mean average precision | calibration error | of each tag alone | its floor")
    for name, pairs in results.items():
        precision = np.mean([average_precision_score(truth, chances) for chances, truth in pairs])
        draws = (pairs[start : start + len(truths)] for start in range(0, len(pairs), len(truths)))
        pooled = np.mean([calibration_error(*np.concatenate(draw, axis=1)) for draw in draws])
        alone = np.mean([calibration_error(*pair) for pair in pairs])
        floor = np.mean([calibration_error(p, rng.random(len(p)) < p) for p, _ in pairs])
        print(f"{name} | {100 * precision:.1f} | {pooled:.3f} | {alone:.3f} | {floor:.3f}")


if __name__ == "__main__":
    main()
