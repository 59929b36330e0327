"""How few labels the studio needs, and how honest it is, through the public API.

    python -m benchmarks.few_labels [PART ...] [--seeds 10] [--plot docs/images/learning-curve.png]

The true labels answer the queue. Each seed shuffles a set and leaves a tenth of it
out, because the queue itself holds no chance. Exits with status 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.image_sets import TEST_SETS
from benchmarks.simulated_user import User, numbered
from fewshot_studio.methods.pool import Pool, unit
from fewshot_studio.methods.prototypical import class_means

BUDGETS = (1, 2, 3, 5, 8, 12)
CLEAR_SETS = ("flowers", "aerial")
STUDIO, MARGIN, RANDOM = "Queue and auto", "Margin and logistic", "Random and logistic"
Table = dict[str, dict[str, list[float]]]


def pools(seeds: int, tail: float = 1) -> Iterator[tuple[str, User, np.random.Generator]]:
    """With a `tail`, class sizes fall geometrically, the largest `tail` times the smallest."""
    for name in TEST_SETS:
        vectors, truth = numbered(name)
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            rows = rng.permutation(len(truth))[: len(truth) * 9 // 10]
            if tail > 1:
                members = [rows[truth[rows] == c] for c in rng.permutation(truth.max() + 1)]
                shares = np.geomspace(1, 1 / tail, len(members))
                largest = min(len(each) / s for each, s in zip(members, shares, strict=True))
                kept = [m[: round(largest * s)] for m, s in zip(members, shares, strict=True)]
                rows = rng.permutation(np.concatenate(kept))
            with User(vectors[rows], truth[rows]) as user:
                yield name, user, rng


def balanced(guesses, truth) -> float:
    return 100 * float(np.mean(np.bincount(truth, guesses == truth) / np.bincount(truth)))


def logistic(user: User, rows):
    """(images, classes): scikit-learn's probabilities, on centred and normalised embeddings."""
    inputs = Pool(user.vectors).normalise(user.vectors)
    chances = np.zeros((len(inputs), user.classes))
    if len(known := np.unique(user.truth[rows])) == 1:
        chances[:, known] = 1
    else:
        model = LogisticRegression(C=100, max_iter=1000).fit(inputs[rows], user.truth[rows])
        chances[:, known] = model.predict_proba(inputs)
    return chances


def calibration_error(confidence, right, bins: int = 10) -> float:
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, confidence - right)).sum() / len(right))


def examples_of(user: User, shots: int, rng, classes: Iterable[int] | None = None):
    members = (np.flatnonzero(user.truth == c) for c in classes or range(user.classes))
    return np.concatenate([rng.permutation(rows)[:shots] for rows in members])


def note(table: Table, row: str, name: str, value: float) -> None:
    table.setdefault(row, {}).setdefault(name, []).append(value)


def mean(table: Table, row: str, names: Iterable[str] = TEST_SETS) -> float:
    return float(np.mean([np.mean(table[row][name]) for name in names if name in table[row]]))


def show(title: str, table: Table, digits: int = 1) -> None:
    print(f"\n| {title} | {' | '.join(TEST_SETS)} | Mean |\n{'|---' * (len(TEST_SETS) + 2)}|")
    for row, found in table.items():
        cells = [f"{np.mean(found[n]):.{digits}f}" if n in found else "" for n in TEST_SETS]
        print(f"| {row} | {' | '.join(cells)} | {mean(table, row):.{digits}f} |", flush=True)


def curves(seeds: int, tail: float) -> Table:
    """Balanced accuracy over the whole pool. A round labels one image for each class."""
    table: Table = {}
    for name, user, rng in pools(seeds, tail):
        chosen = rng.permutation(len(user.truth))[: user.classes]
        for turn in range(1, max(BUDGETS) + 1):
            user.answer_queue(user.classes)
            chances = logistic(user, chosen)
            if turn in BUDGETS:
                note(table, f"{STUDIO}, {turn}", name, balanced(user.sorted(), user.truth))
                note(table, f"{MARGIN}, {turn}", name, balanced(chances.argmax(1), user.truth))
                for _ in range(16 if turn == 8 else 2):
                    rows = rng.permutation(len(user.truth))[: turn * user.classes]
                    guesses = logistic(user, rows).argmax(axis=1)
                    note(table, f"{RANDOM}, {turn}", name, balanced(guesses, user.truth))
            margins = np.diff(np.sort(chances)[:, -2:])[:, 0]
            margins[chosen] = np.inf
            chosen = np.append(chosen, np.argsort(margins, kind="stable")[: user.classes])
    return table


def queue(options) -> dict[str, bool]:
    targets, tables = {}, {}
    for title, tail in (("Even pools", 1), ("Long-tailed pools, 10:1", 10)):
        table = tables[title] = curves(options.seeds, tail)
        rows = [f"{way}, {turn}" for way in (STUDIO, MARGIN, RANDOM) for turn in (3, 5, 8)]
        show(f"{title}; labels a class", {row: table[row] for row in rows})
        reached = mean(table, f"{STUDIO}, 3") >= mean(table, f"{RANDOM}, 8")
        targets[f"{title}: 3 queued labels a class match 8 random ones"] = reached
    if options.plot:
        from benchmarks.curve_plot import plot

        ways = (STUDIO, MARGIN, RANDOM)
        panels = {
            title: {way: [mean(table, f"{way}, {turn}") for turn in BUDGETS] for way in ways}
            for title, table in tables.items()
        }
        plot(options.plot, BUDGETS, panels)
    return targets


def examples(options) -> dict[str, bool]:
    """Accuracy on the unlabelled images, from random examples."""
    table: Table = {}
    for name, user, rng in pools(options.seeds):
        inputs = Pool(user.vectors).normalise(user.vectors)
        for shots in (1, 1, 1, 1, 5, 5, 5, 20, 50):
            if shots == 50 and np.bincount(numbered(name)[1]).min() <= shots:
                continue
            rows = examples_of(user, shots, rng)
            user.give(rows)
            rest = np.setdiff1d(np.arange(len(inputs)), rows)
            prototypes = unit(class_means(inputs[rows], user.truth[rows]))
            for way, guesses in (
                ("`auto`", user.sorted()),
                ("Prototypes", (inputs @ prototypes.T).argmax(axis=1)),
                ("Logistic", logistic(user, rows).argmax(axis=1)),
            ):
                note(table, f"{way}, {shots}", name, 100 * (guesses == user.truth)[rest].mean())
            user.project.undo()
    show("Method, examples a class", table)
    leads = {("Prototypes", 1): 5, ("Prototypes", 5): 5, ("Logistic", 20): -1, ("Logistic", 50): -1}
    return {
        f"auto less {peer.lower()} at {shots} is at least {lead}": mean(table, f"`auto`, {shots}")
        >= mean(table, f"{peer}, {shots}") + lead
        for (peer, shots), lead in leads.items()
    }


def calibration(options) -> dict[str, bool]:
    table: Table = {}
    for name, user, _ in pools(options.seeds):
        for turn in range(1, 13):
            user.answer_queue(user.classes)
            if turn in (2, 5, 12):
                rows, guesses, confidence, _ = user.suggested()
                right, estimate = guesses == user.truth[rows], user.project.assist.accuracy()
                note(
                    table, f"Calibration error, {turn}", name, calibration_error(confidence, right)
                )
                note(table, f"Confidence less accuracy, {turn}", name, (confidence - right).mean())
                held = estimate.low <= right.mean() <= estimate.high
                note(table, f"Accuracy inside its interval, {turn}", name, held)
    show("Queued labels a class", dict(sorted(table.items(), key=lambda row: row[0][:3])), 3)
    return {"Calibration error at most 0.06": mean(table, "Calibration error, 5") <= 0.06}


def novelty(options) -> dict[str, bool]:
    """Each class in turn is left out, and the others have five random examples."""
    table: Table = {}
    for name, user, rng in pools(options.seeds):
        for hidden in range(user.classes):
            user.give(examples_of(user, 5, rng, set(range(user.classes)) - {hidden}))
            rows, _, _, scores = user.suggested()
            note(table, "AUROC", name, roc_auc_score(user.truth[rows] == hidden, scores))
            user.project.undo()
    show("Novelty", table, 3)
    return {f"Novelty on {name}": mean(table, "AUROC", [name]) >= 0.85 for name in CLEAR_SETS}


def mistakes(options) -> dict[str, bool]:
    """The share of flipped labels among the most doubted 15% of labels, when 10% are flipped."""
    table: Table = {}
    for name, user, rng in pools(options.seeds):
        for shots in (10, 20, len(user.truth)):
            rows = rng.permutation(examples_of(user, shots, rng))
            classes, flips = user.truth[rows], round(0.1 * len(rows))
            classes[:flips] = (
                classes[:flips] + rng.integers(1, user.classes, flips)
            ) % user.classes
            user.give(rows, classes)
            doubted = user.project.assist.likely_mistakes(round(0.15 * len(rows)))
            found = np.isin(rows[:flips], [user.row(each.path) for each in doubted]).mean()
            row = f"{shots} labels a class" if shots <= 20 else "All labelled"
            note(table, row, name, 100 * found)
            user.project.undo()
    show("Flips found", table)
    return {
        f"Likely mistakes on {name}": all(mean(table, row, [name]) >= 85 for row in table)
        for name in CLEAR_SETS
    }


PARTS = {part.__name__: part for part in (queue, examples, calibration, novelty, mistakes)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    targets = {name: met for part in options.parts for name, met in PARTS[part](options).items()}
    print(
        "", *(f"{'met   ' if met else 'MISSED'} {name}" for name, met in targets.items()), sep="\n"
    )
    sys.exit(not all(targets.values()))


if __name__ == "__main__":
    main()
