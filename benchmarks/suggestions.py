"""The engine beside its baselines, on the same embeddings, on every kind of pool.

    python -m benchmarks.suggestions [PART ...] [--seeds 3]

The true labels answer the queue. Exits with status 1 if a target is missed. The part `prior` is
not run unless it is named: it fits the confidence's prior, on pools that hold no test image.
"""

import argparse
import sys
import time
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks import marked_pools, pools
from benchmarks.image_sets import TEST_SETS
from benchmarks.pools import Sorted
from fewshot_studio.engine import confidence, review
from fewshot_studio.engine.arrays import sums_by, unit
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.labels import UNLABELLED, Labels
from fewshot_studio.methods.auto import Auto
from fewshot_studio.methods.logistic import Logistic
from fewshot_studio.methods.pool import Pool
from fewshot_studio.methods.prototypical import Prototypical


class Table:
    """Means of the figures that were noted, by row and column."""

    def __init__(self, title: str) -> None:
        self._title, self._rows = title, defaultdict(lambda: defaultdict(list))

    def note(self, row: str, column: object, value: float) -> None:
        self._rows[row][column].append(value)

    def __getitem__(self, row: str) -> np.ndarray:
        return np.array([np.mean(values) for values in self._rows[row].values()])

    def show(self) -> None:
        columns = list(dict.fromkeys(column for row in self._rows.values() for column in row))
        print(f"\n| {self._title} | {' | '.join(map(str, columns))} | Mean |")
        print("|---" * (len(columns) + 2) + "|")
        for name, row in self._rows.items():
            cells = [f"{np.mean(row[each]):.1f}" if each in row else "" for each in columns]
            print(f"| {name} | {' | '.join(cells)} | {self[name].mean():.1f} |", flush=True)


class Trial:
    """One pool, studied once, to be labelled in several ways."""

    def __init__(self, pool: Sorted) -> None:
        self.pool, self.truth = pool, pool.truth
        self._blank = Engine.of(pool.vectors, pool.patches, pool.classes)

    def redrawn(self, seed: int) -> "Trial":
        """With other random draws behind the engine's samples."""
        blank, draws = self._blank, 1 - np.random.default_rng(seed).random(len(self.truth))
        placed = replace(blank.placed, draws=draws)
        self._blank = Engine(blank.study, placed, blank.vectors, blank.labels)
        return self

    def given(self, rows, classes=None, **more) -> Engine:
        codes = np.full(len(self.truth), UNLABELLED)
        codes[rows] = self.truth[rows] if classes is None else classes
        return self._blank.with_labels(Labels(codes, **more))

    def queued(self, sizes, batch: int, given=()) -> dict[int, Engine]:
        """The engine at each of `sizes` labels: the rows `given`, then batches or a tenth more."""
        rows, found = np.array(given, np.int64), {}
        engine = self.given(rows)
        for size in sizes:
            while len(rows) < size:
                count = min(max(batch, len(rows) // 10), size - len(rows), 200)
                engine = self.given(rows := np.append(rows, engine.queue(count)))
            found[size] = engine
        return found

    def paged(self, rows, classes) -> Engine:
        """With `rows` labelled, and then the surest page of each of `classes` put right."""
        engine, confirmed = self.given(rows), np.zeros(len(self.truth), bool)
        for each in classes:
            outlook = engine.outlook()
            page = np.flatnonzero(engine.is_open & (outlook.best == each))
            confirmed[page[np.argsort(-outlook.confidence[page])[:24]]] = True
            rows = np.union1d(rows, np.flatnonzero(confirmed))
            engine = self.given(rows, is_unchecked=confirmed.copy())
        return engine

    def scores(self, guesses, rows) -> tuple[float, float]:
        """Plain and balanced accuracy (%) of the whole table, in which `rows` are labelled."""
        right = guesses == self.truth
        right[rows] = True
        return 100 * right.mean(), 100 * np.mean(
            np.bincount(self.truth, right) / np.bincount(self.truth)
        )

    def of_engine(self, engine: Engine) -> tuple[float, float]:
        return self.scores(engine.outlook().best, engine.examples)

    def of_logistic(self, rows, c: float) -> tuple[float, float]:
        names, numbers = np.unique(self.truth[rows], return_inverse=True)
        vectors = self.pool.vectors
        model = Logistic(c).fit(vectors[rows], numbers, Pool(vectors))
        return self.scores(names[model.predict_proba(vectors).argmax(axis=1)], rows)

    def right(self, engine: Engine) -> np.ndarray:
        """For each unlabelled image."""
        return (engine.outlook().best == self.truth)[engine.is_open]

    def note_honesty(self, engine: Engine, table: Table, column: object, case: str = "") -> None:
        right, sure = self.right(engine), engine.outlook().confidence[engine.is_open]
        bins = np.minimum(sure * 10, 9).astype(int)
        lots = np.random.default_rng(engine.examples).random(len(sure))
        estimate = review.estimate(engine)
        table.note(f"Estimate less truth{case}", column, 100 * (estimate.accuracy - right.mean()))
        # Even a confidence that is exactly right shows some error on so few images.
        for name, hits in (("Calibration error", right), ("Error by luck alone", lots < sure)):
            error = np.abs(np.bincount(bins, sure - hits)).sum()
            table.note(f"{name}{case}", column, 100 * error / len(right))
        inside = estimate.low <= right.mean() <= estimate.high
        table.note(f"Truth inside the interval{case}", column, 100 * inside)

    def note_shuffled(self, rng, table: Table, column: object) -> None:
        rows = self.pool.examples(3, rng)
        engine = self.given(rows, rng.permutation(self.truth[rows]))
        excess = review.estimate(engine).accuracy - 1 / self.pool.classes
        table.note("Shuffled labels: estimate less chance", column, 100 * excess)


def honest(name: str, table: Table, cases=("",)) -> dict[str, bool]:
    return {
        f"{name}: the estimate is within 5 points": all(
            (abs(table[f"Estimate less truth{case}"]) <= 5).all() for case in cases
        ),
        f"{name}: calibration error is under 5 points": all(
            (table[f"Calibration error{case}"] < 5).all() for case in cases
        ),
        f"{name}: shuffled labels read as chance": (
            table["Shuffled labels: estimate less chance"] <= 10
        ).all(),
    }


def plankton(seeds: int) -> dict[str, bool]:
    """The queue holds no chance, so each seed gives it other samples of the pool to choose from."""
    table, trial = Table("Plankton, labels"), Trial(pools.photos("plankton"))
    rng, ways = np.random.default_rng(0), ("Engine", "Logistic", "Random and logistic")
    runs = (  # A run's score varies by half a point. Only a few go on to the slow last size.
        trial.redrawn(seed).queued((100, 300, 1000, 3000)[: 4 if seed < seeds else 3], 20)
        for seed in range(4 * seeds)
    )
    for size, engine in (each for run in runs for each in run.items()):
        found = (
            trial.of_engine(engine),
            trial.of_logistic(engine.examples, 30),
            trial.of_logistic(rng.permutation(len(trial.truth))[:size], 30),
        )
        for way, (plain, balanced) in zip(ways, found, strict=True):
            table.note(f"{way}, plain", size, plain)
            table.note(f"{way}, balanced", size, balanced)
        table.note("Classes found", size, len(engine.classes))
        table.note("Chance that more remain", size, 100 * review.estimate(engine).more_classes)
        flagged = engine.outlook().is_novel(slice(None))[engine.is_open]
        table.note("Unlike any class", size, 100 * flagged.mean())
        trial.note_honesty(engine, table, size)
    trial.note_shuffled(rng, table, 300)
    table.show()
    return honest("Plankton", table) | {
        "Plankton: at most 5% are unlike any class": table["Unlike any class"].max() <= 5,
        "Plankton: no worse than either baseline": all(
            (table[f"Engine, {score}"] >= table[f"{way}, {score}"]).all()
            for way in ways[1:]
            for score in ("plain", "balanced")
        ),
        "Plankton: 64 / 44 at 300 labels, and 74 / 60 at 1,000": (
            (table["Engine, plain"][1:3] >= (64, 74)) & (table["Engine, balanced"][1:3] >= (44, 60))
        ).all(),
    }


def characters(seeds: int) -> dict[str, bool]:
    """Test characters first. Beyond 595 there are only those that the encoder was trained on."""
    table, every = Table("Omniglot, characters"), pools.characters("test", "val", "train")
    for count in (20, 100, 700, 1600):
        for seed in range(seeds if count <= 100 else 1):
            rng = np.random.default_rng(seed)
            pool = every[np.isin(every.truth, rng.permutation(max(count, 423))[:count])]
            trial, rows = Trial(pool), pool.examples(3, rng)
            engine, inputs = trial.given(rows), Pool(pool.vectors).normalise(pool.vectors)
            prototypes = unit(sums_by(pool.truth[rows], inputs[rows], count))
            right = (inputs @ prototypes.T).argmax(axis=1) == pool.truth
            table.note("Engine", count, 100 * trial.right(engine).mean())
            table.note("Prototypes", count, 100 * right[engine.is_open].mean())
            trial.note_honesty(engine, table, count)
            lone = trial.given(pool.one_each_and(8, rng))
            excess = review.estimate(lone).accuracy - trial.right(lone).mean()
            table.note("One example each and eight more: estimate less truth", count, 100 * excess)
            if count < 1600:
                trial.note_shuffled(rng, table, count)
    table.show()
    level = (table["Engine"] >= table["Prototypes"] - 0.5).all()
    return honest("Omniglot", table) | {"Omniglot: level with prototypes": level}


def alone(seeds: int) -> dict[str, bool]:
    """As `FewShotClassifier` is given embeddings: with no pool."""
    table, rng = (
        Table("No pool: engine less prototypes, examples a class"),
        np.random.default_rng(0),
    )
    for name in ("omniglot", *TEST_SETS):
        every = pools.characters("test") if name == "omniglot" else pools.photos(name, False)
        for shots in (1, 2, 5) * 8 * seeds:
            pool = every[np.isin(every.truth, rng.permutation(every.classes)[:20])]
            rows = pool.examples(shots, rng)
            rest = np.setdiff1d(np.arange(len(pool.truth)), rows)
            fitted = (m().fit(pool.vectors[rows], pool.truth[rows]) for m in (Auto, Prototypical))
            ours, theirs = (m.predict_proba(pool.vectors[rest]).argmax(1) for m in fitted)
            lead = np.mean(ours == pool.truth[rest]) - np.mean(theirs == pool.truth[rest])
            table.note(str(shots), name, 100 * lead)
    table.show()
    return {"No pool: level with prototypes": all((table[n] >= -0.5).all() for n in "125")}


def small(seeds: int) -> dict[str, bool]:
    """The five test sets. Each seed leaves a tenth out. A batch has one image for each class."""
    table, honesty = Table("Balanced accuracy, labels a class"), Table("Queued labels a class")
    for name in TEST_SETS:
        for seed, (shape, tail) in (
            (s, e) for s in range(4 * seeds) for e in (("even", 1), ("10:1", 10))
        ):
            rng = np.random.default_rng(seed)
            trial = Trial(pool := pools.photos(name).varied(rng, tail))
            for size, engine in trial.queued(
                (3 * pool.classes, 8 * pool.classes), pool.classes
            ).items():
                each = size // pool.classes
                table.note(f"Engine, {each}, {shape}", name, trial.of_engine(engine)[1])
                if tail == 1:
                    trial.note_honesty(engine, honesty, name, f", {each}")
                    flagged = engine.outlook().is_novel(slice(None))[engine.is_open]
                    honesty.note(f"Unlike any class, {each}", name, 100 * flagged.mean())
            for _ in range(4):
                rows = rng.permutation(len(pool.truth))[: 8 * pool.classes]
                table.note(
                    f"Random and logistic, 8, {shape}", name, trial.of_logistic(rows, 100)[1]
                )
                if tail == 1:
                    trial.note_shuffled(rng, honesty, name)
    table.show()
    honesty.show()
    targets = {
        f"Three queued labels beat eight random ones by 4, {shape}": table[
            f"Engine, 3, {shape}"
        ].mean()
        >= table[f"Random and logistic, 8, {shape}"].mean() + 4
        for shape in ("even", "10:1")
    }
    tiles = table["Engine, 8, even"][TEST_SETS.index("tile-defects")]
    return honest("Test sets", honesty, (", 3", ", 8")) | targets | {"Tiles reach 85": tiles >= 85}


def cracks(seeds: int) -> dict[str, bool]:
    table, whole = Table("Cracks in the first quarter"), pools.photos("kolektor")
    cracked = np.bincount(whole.truth).argmin()
    ways = ("Engine", whole), ("Without patches", replace(whole, patches=None))
    for (way, every), seed in product(ways, range(4 * seeds)):  # Each study draws other patches.
        rng = np.random.default_rng(seed)
        trial = Trial(pool := every.varied(rng))
        for _ in range(20):
            engine = trial.given(pool.examples(3, rng))
            rest = np.flatnonzero(engine.is_open)
            ranked = (
                pool.truth[rest[np.argsort(-engine.probabilities(rest)[:, cracked])]] == cracked
            )
            table.note(way, "Ranked", 100 * ranked[: len(rest) // 4].sum() / ranked.sum())
            table.note(way, "All images right", 100 * trial.right(engine).mean())
    table.show()
    return {"90% of the cracks rank in the first quarter": table["Engine"][0] >= 90}


def marks(seeds: int) -> dict[str, bool]:
    """The made-up pools on which the constants for patches were chosen."""
    table = Table("Balanced accuracy from three examples, by pool")
    for number, seed in product(range(marked_pools.COUNT), range(2 * seeds)):
        rng = np.random.default_rng(seed)
        pool = marked_pools.marked(number).varied(rng)
        for way, patches in (("Engine", pool.patches), ("Without patches", None)):
            trial = Trial(replace(pool, patches=patches))
            for _ in range(6):
                table.note(way, number, trial.of_engine(trial.given(pool.examples(3, rng)))[1])
    table.show()
    return {"Patches help with small marks": (table["Engine"] > table["Without patches"]).all()}


def repeats(seeds: int) -> dict[str, bool]:
    """One image is added 2,000 times with a little noise. Only the set's own images are scored."""
    table = Table("With 2,000 repeats, after 20 questions")
    for name in TEST_SETS:
        for seed in range(8 * seeds):  # One changed question moves a run by several points.
            rng = np.random.default_rng(seed)
            pool = pools.photos(name, False).varied(rng)
            count, plain = len(pool.truth), Trial(pool)
            before = plain.of_engine(plain.queued([20], 5)[20])[0]
            copied = np.full(2000, rng.integers(count))
            noise = 0.1 * pool.vectors.std(axis=0) * rng.standard_normal((2000, 384), np.float32)
            vectors = np.vstack([pool.vectors, pool.vectors[copied] + noise])
            engine = Trial(Sorted(vectors, np.append(pool.truth, pool.truth[copied]))).queued(
                [20], 5
            )[20]
            asked = engine.examples
            after = plain.scores(engine.outlook().best[:count], asked[asked < count])[0]
            table.note("Points lost", name, before - after)
            table.note("Questions taken", name, np.count_nonzero(asked >= count))
    table.show()
    harmless = table["Points lost"].max() <= 2 and table["Questions taken"].max() <= 3
    return {"Repeats cost at most 2 points and 3 questions": harmless}


def oddities(seeds: int) -> dict[str, bool]:
    """Novelty, with each class hidden in turn; false alarms; and a tenth of the labels flipped."""
    table = Table("Novelty and mistakes")
    cases = "three examples", "then a confirmed page", "then eight pages"
    for name in TEST_SETS:
        trial, rng = Trial(pool := pools.photos(name)), np.random.default_rng(0)
        for hidden in [*range(pool.classes)] * seeds:
            rows = pool.examples(5, rng)
            engine = trial.given(rows[pool.truth[rows] != hidden])
            is_new, novelty = (
                pool.truth[engine.is_open] == hidden,
                engine.outlook().novelty[engine.is_open],
            )
            table.note("AUROC", name, 100 * np.mean(novelty[is_new, None] > novelty[~is_new]))
        for _ in range(seeds):
            rows = pool.examples(3, rng)
            few = trial.given(rows)
            outlook, confirmed = few.outlook(), np.zeros(len(pool.truth), bool)
            first = np.flatnonzero(few.is_open & (outlook.best == pool.truth) & (pool.truth == 0))
            confirmed[first[np.argsort(-outlook.confidence[first])[:48]]] = True
            paged = trial.given(np.append(rows, np.flatnonzero(confirmed)), is_unchecked=confirmed)
            engines = few, paged, trial.paged(rows, (0, 1, 2, 3) * 2)
            for case, engine in zip(cases, engines, strict=True):
                flagged = engine.outlook().is_novel(slice(None))[engine.is_open]
                table.note(f"Unlike any class, {case}", name, 100 * flagged.mean())

            rows = rng.permutation(pool.examples(20, rng))
            classes, flips = pool.truth[rows], len(rows) // 10
            classes[:flips] = (
                classes[:flips] + rng.integers(1, pool.classes, flips)
            ) % pool.classes
            doubted = review.cross_check(trial.given(rows, classes)).rows[: flips * 3 // 2]
            table.note(
                "Flips among the 15% most doubted",
                name,
                100 * np.isin(rows[:flips], doubted).mean(),
            )
    table.show()
    alarms = [table[f"Unlike any class, {c}"] for c in cases]
    return {
        "Novelty's AUROC is at least 88": table["AUROC"].mean() >= 88,
        "At most 5% of known images are unlike any class": np.max(alarms) <= 5,
    }


def unfair(seeds: int) -> dict[str, bool]:
    """Five look-alikes a class; fifteen each of half the classes; a lopsided pool."""
    table = Table("Examples that are no fair sample")
    for name in TEST_SETS:
        trial, rng = Trial(pool := pools.photos(name)), np.random.default_rng(0)
        for _ in range(4 * seeds):
            rows, taught = pool.examples(15, rng), rng.permutation(pool.classes)[::2]
            cases = {
                "alike": pool.look_alikes(5, rng),
                "half": rows[np.isin(pool.truth[rows], taught)],
            }
            for case, rows in cases.items():
                engine = trial.given(rows)
                flagged = engine.outlook().is_novel(slice(None))
                is_known = np.isin(pool.truth, pool.truth[rows])
                for kind, among in (("Known", is_known & engine.is_open), ("Unknown", ~is_known)):
                    if among.any():
                        table.note(f"{kind} and flagged, {case}", name, 100 * flagged[among].mean())
                trial.note_honesty(engine, table, name, f", {case}")
            filled = Trial(pool.filled_by_one(rng))
            engine = filled.queued([33], 4, filled.pool.examples(3, rng))[33]
            filled.note_honesty(engine, table, name, ", one class fills the pool")
            for shots in (3, 6):
                rows = filled.pool.examples(shots, rng)
                ways = filled.of_engine(filled.given(rows)), filled.of_logistic(rows, 30)
                for way, (plain, balanced) in zip(("Engine", "Logistic"), ways, strict=True):
                    table.note(f"One class fills the pool, {shots}: {way}, plain", name, plain)
                    table.note(
                        f"One class fills the pool, {shots}: {way}, balanced", name, balanced
                    )
    table.show()
    alarms = table["Known and flagged, alike"]
    return {"With alike examples, at most 5% are unlike any class": alarms.max() <= 5}


def speed(seeds: int) -> dict[str, bool]:
    """Processor time from a label to fresh suggestions and a queue, beside refitting logistic."""
    rng, table = np.random.default_rng(0), Table("100,000 images: milliseconds, by labels")
    truth = rng.integers(10, size=100_000)
    vectors = rng.standard_normal((10, 384), np.float32)[truth]
    vectors += 3 * rng.standard_normal(vectors.shape, np.float32)
    trial, pool = Trial(Sorted(vectors, truth)), Pool(vectors)
    for size in (50, 500) * (seeds + 2):
        start = time.process_time()
        trial.given(np.arange(size)).queue(24)
        middle = time.process_time()
        Logistic().fit(vectors[:size], truth[:size], pool).predict_proba(vectors)
        table.note("Engine", size, 1000 * (middle - start))
        table.note("Logistic", size, 1000 * (time.process_time() - middle))
    table.show()
    return {"A label is quicker than refitting": (table["Engine"] < table["Logistic"]).all()}


def prior(seeds: int) -> dict[str, bool]:
    """Fits the confidence's constants, so that the estimate comes closest to the truth."""
    from scipy.optimize import least_squares

    cases = []
    for number, pool in enumerate(pools.practice_pools(48 * seeds)):
        trial, rng = Trial(pool), np.random.default_rng(number)
        rows, sizes = rng.permutation(len(pool.truth)), [n * pool.classes for n in (1, 2, 3, 8, 20)]
        sizes = [size for size in sizes if 6 <= size < min(0.45 * len(pool.truth), 1000)]
        queued = trial.queued(sizes, int(np.clip(pool.classes, 4, 20))).values()
        given = [*(pool.examples(n, rng) for n in (3, 7)), pool.one_each_and(8, rng)]
        for engine in (*queued, *map(trial.given, given)):
            if engine.outlook().measured and engine.is_open.sum() >= 50:
                scores = engine.judge.scores(engine.placed[rows[engine.is_open[rows]][:300]])
                cases.append((engine.judge.evidence, scores, trial.right(engine).mean()))

    def errors(fitted):
        return [
            evidence.calibration(fitted)(scores, np.zeros(len(scores))).max(axis=1).mean() - right
            for evidence, scores, right in cases
        ]

    fitted = confidence.FITTED
    for _ in range(4):
        now = np.array(errors(fitted))
        print(f"{fitted.round(2).tolist()} is off by {100 * np.abs(now).mean():.1f}", flush=True)
        slopes = np.array([errors(fitted + 0.08 * d) - now for d in np.eye(len(fitted))]).T / 0.08
        step = least_squares(
            lambda d, now, slopes: now + slopes @ d,
            0 * fitted,
            loss="soft_l1",
            f_scale=0.05,
            args=(now, slopes),
        )
        fitted = fitted + step.x
    return {}


PARTS = (plankton, characters, alone, small, cracks, marks, repeats, oddities, unfair, speed)


def main() -> None:
    parts = {part.__name__: part for part in (*PARTS, prior)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts)[:-1], help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    targets = {name: met for p in options.parts for name, met in parts[p](options.seeds).items()}
    print(
        "", *(f"{'met   ' if met else 'MISSED'} {name}" for name, met in targets.items()), sep="\n"
    )
    sys.exit(not all(targets.values()))


if __name__ == "__main__":
    main()
