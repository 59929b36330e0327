"""Fits the coefficients in `methods/auto_confidence.py`, on the meta-train sets alone.

Those sets are easy for the encoder, so tasks are made harder in the ways that real ones are:
classes of several looks, uneven sizes, clutter from unrelated images, wrong labels and
near-duplicates. One task in five is made up. Prints the coefficients, and the widths of the
accuracy interval in `assist/review.py`.
"""

import numpy as np
from scipy.special import expit, logit

from benchmarks.image_sets import META_TRAIN_SETS
from benchmarks.simulated_user import numbered
from fewshot_studio.engine.assistant import UNLABELLED, Assistant
from fewshot_studio.engine.groups import look_alikes
from fewshot_studio.methods.auto_confidence import strangeness, top_two

TASKS = 750
MOST_CLASSES = 16
QUERIES = 60
PENALTY = 1e-3


def make_task(vectors, truth, rng):
    count = rng.choice([2, 3, 4, 5, 6, 8, 12, MOST_CLASSES])
    looks = rng.choice([1, 1, 2, 3]) if count <= 8 else 1
    # Classes that are neighbours by name are often alike: kinds of apple, of juice, of crab.
    order = np.roll(np.arange(truth.max() + 1), rng.integers(100))
    order = order if rng.random() < 0.4 else rng.permutation(order)
    chosen, others = order[: count * looks], order[count * looks :]
    merged = np.full(len(order), -1)
    merged[chosen] = np.arange(len(chosen)) // looks
    classes = merged[truth]
    share = 0.2 ** (classes / count) if rng.random() < 0.3 else 1
    rows = np.flatnonzero((classes >= 0) & (rng.random(len(truth)) < share))

    clutter = rng.choice([0, 0.7, 1, 1.2, 1.4])
    rows = np.tile(rows, max(1, rng.choice([200, 400]) // len(rows)) if clutter else 1)
    unrelated = np.flatnonzero(np.isin(truth, rng.permutation(others)[: rng.choice([8, 25, 55])]))
    layers = rng.choice([1, 2, 4, 8])
    noise = vectors[rng.choice(unrelated, (layers, len(rows)))].sum(axis=0) / layers**0.5
    images, classes = vectors[rows] + clutter * noise, classes[rows]

    wrong = rng.random(len(rows)) < rng.choice([0, 0, 0.03, 0.06])
    classes[wrong] = rng.choice(classes, wrong.sum())
    if rng.random() < 0.3:
        copies = np.repeat(rng.permutation(len(rows))[: max(len(rows) // 2, 12 * count)], 3)
        jitter = vectors[rng.choice(len(vectors), (4, len(copies)))].sum(axis=0)
        images = images[copies] + 0.2 * np.hypot(1, clutter) * jitter
        classes = classes[copies]
    return images.astype(np.float32), np.unique(classes, return_inverse=True)[1]


def made_up_task(rng):
    """Gaussian clusters of any width, round or with a few long axes, as other encoders give."""
    count, width = rng.choice([2, 3, 4, 6, 8, 12]), rng.choice([16, 64, 256, 768])
    looks, axes = rng.choice([1, 1, 2, 4]), np.arange(1, width + 1) ** -rng.choice([0, 0.3, 0.6])
    look = rng.integers(count * looks, size=rng.choice([300, 600]))
    spread = rng.uniform(0.45, 1.15) * (np.sum(axes**2) ** 2 / np.sum(axes**4)) ** 0.25
    images = rng.normal(size=(count * looks, width))[look]
    images += spread * rng.normal(size=images.shape)
    return (axes * images).astype(np.float32), look % count


def label_sets(assistant, truth, rng):
    """Labels as users come by them: queued, a few of each class, half the pool, in groups."""
    count, labels = truth.max() + 1, np.full(len(truth), UNLABELLED)
    for turn in range(1, min(12, len(truth) // count // 2) + 1):
        assistant.set_labels(labels)
        rows = assistant.queue(count)
        labels[rows] = truth[rows]
        if turn in (1, 2, 3, 4, 6, 8, 12):
            yield "queue", labels
    order = rng.permutation(len(truth))
    for shots in (1, 2, 5, 20):
        if shots <= 0.6 * np.bincount(truth).min():
            rows = np.concatenate([order[truth[order] == each][:shots] for each in range(count)])
            yield "random", np.where(np.isin(np.arange(len(truth)), rows), truth, UNLABELLED)
    yield "random", np.where(order % 2, truth, UNLABELLED)
    labels = np.full(len(truth), UNLABELLED)
    for turn in range(1, 2 * count + 1):
        assistant.set_labels(labels)
        if (labels < 0).mean() < 0.25 or not (groups := look_alikes(assistant, 3)):
            return
        name = np.bincount(truth[groups[0]]).argmax()
        labels[groups[0][truth[groups[0]] == name]] = name
        if turn in (count // 2, count, 2 * count):
            yield "groups", labels


def observe(assistant, truth, rng):
    """For some unlabelled images: the evidence, the scores, and whether the best class is right."""
    judge = assistant.judge
    rows = rng.choice(np.flatnonzero(assistant.labels == UNLABELLED), QUERIES)
    best, first, second = top_two(judge.fit.final(assistant.features[rows]))
    others = np.full((QUERIES, MOST_CLASSES), -1e3)
    others[:, : judge.fit.count] = judge.fit.plain(assistant.features[rows])
    own = others[np.arange(QUERIES), best]
    others[np.arange(QUERIES), best] = -1e3
    rivals = (others - own[:, None]).T.astype(np.float32)
    right = assistant.classes[best] == truth[rows]
    strange = strangeness(judge.judge(assistant.features[rows]).familiarity)
    traits = np.stack([np.ones(QUERIES), first - second, strange])
    return judge.evidence, rivals, traits.astype(np.float32), right, len(assistant.examples)


def odds(coefficients, terms, rivals, traits):
    """`calibrated`, as the log odds of the best class, with its slope in each of the four rows."""
    values = (coefficients @ terms.T).astype(np.float32)[:, :, None]
    traits, sharpness = traits.swapaxes(0, 1), np.exp(values[0])
    top = rivals.max(axis=1)
    shares = np.exp(np.maximum((rivals - top[:, None]) * sharpness[:, None], -50))
    total = shares.sum(axis=1)
    pull = sharpness * (shares * rivals).sum(axis=1) / total
    top = top * sharpness
    own, floor = (values[1:] * traits).sum(axis=0), top + 0.1 * np.sqrt(traits[1])
    free = own > floor
    slopes = np.stack([np.where(free, 0, top) - pull, *(free * traits)])
    return np.maximum(own, floor) - top - np.log(total), slopes


def fit(terms, rivals, traits, right, weights):
    """Damped Gauss-Newton steps on the log loss, with a light penalty on the coefficients."""
    found = np.zeros((4, terms.shape[1]))
    found[:, 0] = 1.5, 0.5, 1, 0
    penalty = np.tile(np.where(np.arange(terms.shape[1]), PENALTY, 1e-6), 4)
    weights = weights[:, None] / weights.sum() / right.shape[1]
    for _ in range(16):
        values, slopes = odds(found, terms, rivals, traits)
        chances = expit(values)
        gradient = (slopes * weights * (chances - right)).sum(axis=2) @ terms
        bends = np.einsum("asq,bsq->sab", slopes * weights * chances * (1 - chances), slopes)
        curvature = np.einsum("sab,si,sj->aibj", bends, terms, terms, optimize=True)
        curvature = curvature.reshape(found.size, -1) + np.diag(penalty)
        step = np.linalg.solve(curvature, gradient.ravel() + penalty * found.ravel())
        found -= 0.5 * step.reshape(found.shape)
    return found


def collect():
    seen, sets = [], [numbered(name) for name in META_TRAIN_SETS]
    for number in range(TASKS):
        rng = np.random.default_rng(number)
        vectors, truth = make_task(*sets[number % 3], rng) if number % 5 else made_up_task(rng)
        assistant = Assistant(vectors)
        for kind, labels in label_sets(assistant, truth, rng):
            if rng.random() < (0.3 if kind == "queue" else 0.55):
                continue
            assistant.set_labels(labels)
            if len(assistant.classes) > 1:
                seen.append((*observe(assistant, truth, rng), kind))
    return [np.array(column) for column in zip(*seen, strict=True)]


def report(terms, rivals, traits, right, labelled, kinds):
    # Groups leave whole classes unseen, which no confidence can foresee. They count for less.
    coefficients = fit(terms, rivals, traits, right, np.where(kinds == "groups", 0.3, 1))
    print("COEFFICIENTS =", coefficients.T.round(2).tolist())
    expected = expit(odds(coefficients, terms, rivals, traits)[0]).mean(axis=1)
    misses = logit((right.sum(axis=1) + 0.5) / (QUERIES + 1)) - logit(expected)
    print("Labels, and the 5% and 95% points of the estimate's miss in log odds:")
    for low, high in ((2, 10), (10, 30), (30, 100), (100, 1000)):
        within = (low <= labelled) & (labelled < high) & (kinds != "groups")
        print(f"{low:4} to {high:4}", np.quantile(misses[within], [0.05, 0.95]).round(2))


if __name__ == "__main__":
    report(*collect())
