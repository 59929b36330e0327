"""How many images a faultless person looks at, from no labels to a bound of 5% at 95%.

    python -m benchmarks.audit_looks [--seeds 5] [POOL ...]

A pool is a photo set, or a number of easy made-up vectors. Each seed shuffles the pool. The last
columns say how often, from a third of the way on, the forecast of looks left was within twofold,
and in how many runs it always was.
"""

import argparse
from collections import Counter

import numpy as np

from benchmarks.image_sets import TEST_SETS
from benchmarks.pools import Sorted, photos
from benchmarks.simulated_user import User
from fewshot_studio.labelling.audit import flow
from fewshot_studio.labelling.decisions import Decision, Verb, apply
from fewshot_studio.store.audits import Kind


def easy_pool(size: int) -> Sorted:
    """Ten clusters that hardly overlap."""
    random = np.random.default_rng(0)
    truth = random.integers(10, size=size)
    centres = random.normal(size=(10, 64))
    return Sorted(centres[truth] + 1.6 * random.normal(size=(size, 64)), truth)


def user_of(pool: Sorted) -> User:
    """With the patches that a project of the same photos would have."""
    store = (user := User(pool.vectors, pool.truth)).project.store
    store.database.run("PRAGMA synchronous = OFF")
    if pool.patches is not None:
        rows = pool.patches.to_rows()
        store.patches.put(user.project.embedder.spaces()[0], store.catalog.content_id[1:], rows)
    return user


def one_run(pool: Sorted, seed: int) -> dict[str, float]:
    random, truth = np.random.default_rng(seed), pool.truth
    flow.random_source, order = lambda: random, random.permutation(len(truth))
    with user_of(pool[order]) as user:
        audit, forecasts, kinds = user.project.start_audit(of="table"), [], Counter()
        while audit.next() is not None:
            kind, images = audit.flow.due()
            # Only a check's answer can change the rest of its round.
            images = images[:1] if kind is Kind.CHECK else images
            forecasts += list(np.maximum(audit.checks_to_go - np.arange(len(images)), 1))
            kinds[kind] += len(images)
            names = user.truth[images - 1].astype(str)
            with user.project.store.history.edit("Answer") as edit:
                for name in dict.fromkeys(names.tolist()):
                    same = images[names == name]
                    apply(edit, Decision(Verb.NAME, same, name, audit=audit.flow.id))
        result, table = audit.result(), user.project.labels() | user.project.accepted()
        wrong = len(truth) - sum(name == user.name(path) for path, name in table.items())
    looks = len(forecasts)
    ratios = (np.array(forecasts) / np.arange(looks, 0, -1))[looks // 3 :]
    return {
        "looks": looks,
        "checks": kinds[Kind.CHECK],
        "taught": kinds[Kind.TEACH],
        "wrong": wrong / len(truth),
        "bounded": result.max_wrong <= 0.05 * len(truth),
        "foreseen": np.mean((ratios >= 0.5) & (ratios <= 2)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", nargs="*", default=TEST_SETS)
    parser.add_argument("--seeds", type=int, default=5)
    options, shares = parser.parse_args(), []
    print("| Pool | Looks | Most | Teaching | Checks | Wrong, most | Bounded | Foreseen | Always |")
    print("|---" * 9 + "|")
    for name in options.pools:
        pool = easy_pool(int(name)) if name.isdigit() else photos(name)
        runs = [one_run(pool, seed) for seed in range(options.seeds)]
        found = {key: np.array([run[key] for run in runs]) for key in runs[0]}
        looks, size = found["looks"], len(pool.truth)
        shares += list(looks / size)
        print(
            f"| {name} | {looks.mean():,.0f} ({looks.mean() / size:.1%}) "
            f"| {looks.max():,} ({looks.max() / size:.1%}) | {found['taught'].mean():.0f} "
            f"| {found['checks'].mean():.0f} | {found['wrong'].max():.1%} "
            f"| {found['bounded'].sum()} of {len(runs)} | {found['foreseen'].mean():.1%} "
            f"| {(found['foreseen'] == 1).sum()} |",
            flush=True,
        )
    print(f"\nLooked at: {np.mean(shares):.1%} in the mean, {max(shares):.1%} at worst.")


if __name__ == "__main__":
    main()
