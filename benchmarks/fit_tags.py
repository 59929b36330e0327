"""Fits the weights in `engine/tags.py` on tags made up over `grocery` and made-up pools.

    python -m benchmarks.fit_tags

The fit is calibrated over many tags together. A person meets one tag at a time, and there bolder
odds err less, so the weights are raised until the error over all tags reaches `SLACK`.

Examples come in equal numbers, at random, as yeses alone, or from the queue. The queue uses the
weights that are in the source, so run it again after pasting them in.
"""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from benchmarks.made_up_tags import made_up_tag, pools
from benchmarks.tags import calibration_error, engine_features
from fewshot_studio.engine import tags

WAYS = ("equal", "equal", "equal", "random", "yeses", "queue")
SLACK = 0.03


def examples(way, features, truth, rng):
    said = np.full(len(truth), tags.UNDECIDED, np.int8)
    count = rng.choice([1, 2, 3, 5, 5, 8, 15, 30])
    yes, no = (rng.permutation(np.flatnonzero(truth == answer)) for answer in (True, False))
    chosen = {
        "equal": np.append(
            *(rows[: min(count, len(yes) // 2, len(no) // 2)] for rows in (yes, no))
        ),
        "random": np.append(yes[0], rng.permutation(len(truth))[: min(5 * count, len(truth) // 2)]),
        "yeses": yes[: min(count, len(yes) // 2)],
        "queue": yes[:2],
    }[way]
    said[chosen] = truth[chosen]
    for _ in range(3 if way == "queue" else 0):
        chances, rows = tags.probabilities(features, said), np.flatnonzero(said == tags.UNDECIDED)
        asked = tags.queue(features, said, chances, rows, min(count, 20))
        said[asked] = truth[asked]
    return said


def main():
    tasks, rng = [], np.random.default_rng(0)
    for vectors, classes in pools(40, rng):
        features = engine_features(vectors)
        for way in WAYS * 16:
            truth = made_up_tag(vectors, classes, rng)
            said = examples(way, features, truth, rng)
            rows = rng.choice(np.flatnonzero(said == tags.UNDECIDED), 80)
            lesson = tags.Lesson(features, said)
            pulls = np.insert((features[rows] - lesson.centre) @ lesson.pulls, 0, 1, axis=1)
            tasks.append((way, np.kron(lesson.signs, pulls), truth[rows]))
    ways, terms, truths = map(np.array, zip(*tasks, strict=True))
    model = LogisticRegression(C=1, fit_intercept=False, solver="newton-cholesky")
    weights = model.fit(np.concatenate(terms), truths.ravel()).coef_[0]

    def error(weights, chosen=slice(None)):
        return calibration_error(expit(terms[chosen] @ weights).ravel(), truths[chosen].ravel())

    while error(1.02 * weights) < SLACK:
        weights = 1.02 * weights
    print(f"WEIGHTS = np.array({weights.reshape(-1, 3).round(2).tolist()})")
    print("Calibration error:", *(f"{way} {error(weights, ways == way):.3f}" for way in WAYS[2:]))


if __name__ == "__main__":
    main()
