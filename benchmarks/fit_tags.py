"""Fits the weights in `engine/tags.py` on tags made up over `grocery` and made-up pools.

    python -m benchmarks.fit_tags

Examples come in equal numbers, at random, as yeses alone, or from the queue. The queue uses the
weights that are in the source, so run it again after pasting them in.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from benchmarks.made_up_tags import made_up_tag, pools
from benchmarks.tags import calibration_error, engine_features
from fewshot_studio.engine import tags

WAYS = ("equal", "equal", "equal", "random", "yeses", "queue")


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
        for way in WAYS * 8:
            truth = made_up_tag(vectors, classes, rng)
            said = examples(way, features, truth, rng)
            rows = rng.choice(np.flatnonzero(said == tags.UNDECIDED), 150)
            lesson = tags.Lesson(features, said)
            pulls = np.insert((features[rows] - lesson.centre) @ lesson.pulls, 0, 1, axis=1)
            tasks.append((way, lesson, pulls, truth[rows], truth.mean()))
    ways, lessons, pulls, truths, shares = zip(*tasks, strict=True)
    odds = np.log(np.array(shares) / (1 - np.array(shares)))
    share = Ridge(0.1, fit_intercept=False).fit(signs := [each.signs for each in lessons], odds)
    terms = [
        np.kron(block, lesson.context(share.coef_))
        for lesson, block in zip(lessons, pulls, strict=True)
    ]
    model = LogisticRegression(C=1, fit_intercept=False, solver="newton-cholesky")
    model.fit(np.concatenate(terms), np.concatenate(truths))
    print(f"SHARE_WEIGHTS = np.array({share.coef_.round(3).tolist()})")
    print(f"WEIGHTS = np.array({model.coef_.reshape(3, -1).round(3).tolist()})")
    print(f"The share's log odds: R² {share.score(signs, odds):.2f}")
    for way in dict.fromkeys(WAYS):
        chosen = [place for place, each in enumerate(ways) if each == way]
        chances = model.predict_proba(np.concatenate([terms[place] for place in chosen]))[:, 1]
        truth = np.concatenate([truths[place] for place in chosen])
        loss = -np.log(np.where(truth, chances, 1 - chances)).mean()
        print(f"{way}: calibration error {calibration_error(chances, truth):.3f}, loss {loss:.3f}")


if __name__ == "__main__":
    main()
