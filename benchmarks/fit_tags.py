"""Fits the weights in `engine/tags.py` on made-up tags.

    python -m benchmarks.fit_tags

A person meets one tag at a time, so the fit lowers each tag's own calibration error as well as the
log loss. A fifth of the pools is kept out of it, for the figures that it prints.

Examples come in equal numbers, at random, as yeses alone, or from the queue. The queue uses the
weights that are in the source, so run it again after pasting them in.
"""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from benchmarks.made_up_tags import made_up_tag, pools
from benchmarks.tags import calibration_error
from fewshot_studio.engine import tags
from fewshot_studio.engine.engine import Engine

WAYS = ("equal", "equal", "equal", "equal", "random", "yeses", "queue")
_UNITS, _STEPS, _OWN_ERROR = 4, 1500, 5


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


def fitted(signs, pulls, truths):
    """The two arrays of weights. `pulls` are (tags, images, 3), of which the first is 1."""
    mean, spread = np.append(0, signs.mean(0)[1:]), np.append(1, signs.std(0)[1:])
    signs, pulls, truths = (
        torch.tensor(a).float() for a in ((signs - mean) / spread, pulls, truths)
    )
    torch.manual_seed(0)
    reading = (0.15 * torch.randn(signs.shape[1], _UNITS)).requires_grad_()
    weights = torch.tensor([[-2.0, 5, -2]] + [[0, 0, 0]] * _UNITS, requires_grad=True)
    optimiser = torch.optim.Adam([reading, weights], 0.03)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
    for batch in torch.randint(len(signs), (_STEPS, 256)):
        each = weights[0] + (signs[batch] @ reading).tanh() @ weights[1:]
        odds, truth = torch.einsum("tik,tk->ti", pulls[batch], each), truths[batch]
        bins = (10 * odds.sigmoid()).clip(max=9).long()
        errors = torch.zeros(len(batch), 10).scatter_add(1, bins, odds.sigmoid() - truth)
        loss = binary_cross_entropy_with_logits(odds, truth) + 0.003 * reading.square().sum()
        optimiser.zero_grad()
        (loss + _OWN_ERROR * errors.abs().sum() / truth.numel()).backward()
        optimiser.step()
        schedule.step()
    reading = reading.detach().numpy() / spread[:, None]
    reading[0] -= mean @ reading
    return reading.round(2), weights.detach().double().numpy().round(2)


def main():
    tasks, rng = [], np.random.default_rng(0)
    for vectors, classes in pools(80, rng):
        features = Engine.of(vectors).features
        for way in WAYS * 16:
            truth = made_up_tag(vectors, classes, rng)
            said = examples(way, features, truth, rng)
            rows = rng.choice(np.flatnonzero(said == tags.UNDECIDED), 200)
            lesson = tags.Lesson(features, said)
            pulls = np.insert((features[rows] - lesson.centre) @ lesson.pulls, 0, 1, axis=1)
            tasks.append(
                (way, lesson.signs, pulls, truth[rows], tags.probabilities(features, said)[rows])
            )
    ways, signs, pulls, truths, before = map(np.array, zip(*tasks, strict=True))
    is_fitted = np.arange(len(ways)) < 0.8 * len(ways)
    reading, weights = fitted(signs[is_fitted], pulls[is_fitted], truths[is_fitted])
    print(f"READING = np.array({reading.tolist()})\nWEIGHTS = np.array({weights.tolist()})")
    each = weights[0] + np.tanh(signs @ reading) @ weights[1:]
    after = 0.5 + 0.5 * np.tanh(np.einsum("tik,tk->ti", pulls, each) / 2)
    print("Examples | weights | calibration error | of each tag alone | squared error")
    for way in sorted(set(WAYS)):
        kept = ~is_fitted & (ways == way)
        for name, chances in (("present", before[kept]), ("new", after[kept])):
            pooled = calibration_error(chances.ravel(), truths[kept].ravel())
            alone = np.mean([*map(calibration_error, chances, truths[kept])])
            squared = np.mean((chances - truths[kept]) ** 2)
            print(f"{way} | {name} | {pooled:.3f} | {alone:.3f} | {squared:.3f}")


if __name__ == "__main__":
    main()
