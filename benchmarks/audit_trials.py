"""Simulated audits at 5% and 95%: the last part of `benchmarks.few_labels`."""

import numpy as np

from benchmarks.image_sets import TEST_SETS
from benchmarks.simulated_user import User, numbered
from fewshot_studio.engine.audit import AuditTest

MAX_ERROR, CONFIDENCE = 0.05, 0.95
SIZE = 3000
NEARLY_RIGHT = "3,000 clustered vectors"


def nearly_right_pool():
    """Ten overlapping clusters, on which 100 queued labels make `auto` about 97% right."""
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=SIZE + 100)
    return rng.normal(size=(10, 64))[truth] + 1.95 * rng.normal(size=(len(truth), 64)), truth


def through_the_api(vectors, truth, repeats: int):
    """The suggestions' accuracy; each audit's checks, accepted share, and whether it broke."""
    with User(vectors, truth) as user:
        for _ in range(10):
            user.answer_queue(user.classes)
        rows, guesses, _, _ = user.suggested()
        trials = []
        for _ in range(repeats):
            result = user.audit(MAX_ERROR, CONFIDENCE)
            wrong = sum(name != user.name(path) for path, name in result.accepted.items())
            count = len(result.accepted)
            trials.append((result.checks, count / len(rows), wrong > MAX_ERROR * count))
            user.project.undo()
        return (guesses == truth[rows]).mean(), np.array(trials)


def worst_case(size: int, error: float, repeats: int):
    """The test alone, where confidence says nothing and the error is close to the bound."""
    rng, trials = np.random.default_rng(0), []
    for _ in range(repeats):
        wrong = rng.permutation(size) < error * size
        test = AuditTest(rng.permutation(size), MAX_ERROR, CONFIDENCE)
        while (rank := test.next()) is not None:
            test.record(rank, bool(wrong[rank]))
        ranks = test.accepted()
        broke = wrong[ranks].sum() > MAX_ERROR * len(ranks)
        trials.append((len(test.answers), len(ranks) / size, broke))
    return 1 - error, np.array(trials)


def run(repeats: int) -> dict[str, bool]:
    pools = {name: numbered(name) for name in TEST_SETS}
    pools[NEARLY_RIGHT] = nearly_right_pool()
    found = {name: through_the_api(*pool, repeats) for name, pool in pools.items()}
    for size, error in ((300, 0.05), (SIZE, 0.03), (SIZE, 0.051)):
        found[f"{size:,} with {error:.1%} wrong at random"] = worst_case(size, error, 10 * repeats)
    print("\n| Pool | Right | Audits | Checks, mean | Checks, most | Accepted, mean | Broken |")
    print("|---" * 7 + "|")
    for name, (right, trials) in found.items():
        checks, share, broke = trials.T
        print(
            f"| {name} | {right:.1%} | {len(trials):,} | {checks.mean():.0f} | {checks.max():.0f} "
            f"| {share.mean():.0%} | {broke.mean():.1%} |"
        )
    checks, share, _ = found[NEARLY_RIGHT][1].T
    print(f"\n{NEARLY_RIGHT}: {(share >= 0.7).mean():.0%} of the audits accepted 70% or more.")
    broken = max(trials[:, 2].mean() for _, trials in found.values())
    return {
        "The promise breaks in at most 5% of any pool's audits": broken <= 1 - CONFIDENCE,
        "300 checks accept 70% of a pool that is 97% right": checks.max() <= 300
        and share.mean() >= 0.7,
    }
