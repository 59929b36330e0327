"""The episodes and the measures behind expressive power, consistency and uncertainty awareness."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.lab.bench import episode_of
from fewshot_studio.lab.measures import Measure
from fewshot_studio.methods.base import Floats, Ints, Method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training.episodes import Episode
from fewshot_studio.training.evaluation import accuracy, answers

WAYS = 5
SHOTS = 3
"""For each sub-class, and in the episodes that test calibration and cost."""
_QUERIES = 15
_GROWTH = (1, 2, 5, 10, 20, 50, 100)
_MERGED = (2, 3, 4, 5, 6, 8, 10, 14, 20)
_FEWEST_EPISODES = 6
_ROUNDS = 5
_BINS = 10
_FEWEST_IN_A_BIN = 20


@dataclass(frozen=True)
class Labelling:
    """An episode that starts with one example a class, and may ask for some of the candidates."""

    start: Episode
    candidates: Ints
    """In random order."""
    answers: Ints
    budget: int


@dataclass(frozen=True)
class Tasks:
    """The episodes that every method gets."""

    merged: dict[float, list[Episode]]
    """Two-way episodes, by the mean number of sub-classes in a class."""
    growing: dict[int, list[Episode]]
    """By the number of examples of each class."""
    calibration: list[Episode]
    labelling: list[Labelling]
    """Empty if the classes are too small."""

    @classmethod
    def draw(cls, members: Sequence[Ints], count: int, seed: int) -> "Tasks":
        rng = np.random.default_rng(seed)
        sizes = sorted(map(len, members), reverse=True)
        large = [members[each] for each in large_classes(members)]
        ways = min(WAYS, len(large))
        # All points of a curve draw on the same classes, so only the number of examples varies.
        size = sizes[ways - 1]
        most = min(size - min(5, size // 2), _GROWTH[-1])
        growth = [shots for shots in _GROWTH if 1.3 * shots <= most] + [most]
        largest = [rows for rows in large if len(rows) >= min(size, most + 5)]
        totals = [n for n in _MERGED if n <= len(large) and (n % 2 == 0 or len(large) < 8)]
        fewest = max(min(count, _FEWEST_EPISODES), count // 5)
        return cls(
            {n / 2: [_merged(large, n, rng) for _ in range(count)] for n in totals},
            {
                # Larger episodes cost more and vary less.
                shots: [
                    _plain(largest, ways, shots, rng)
                    for _ in range(max(fewest, round(count / shots**0.6)))
                ]
                for shots in growth
            },
            [_plain(large, ways, SHOTS, rng) for _ in range(count)],
            [_labelling(large, ways, rng) for _ in range(count if sizes[1] >= 6 else 0)],
        )


def large_classes(members: Sequence[Ints]) -> list[int]:
    """Those that a study uses: at least two, and all that are not far smaller than these."""
    second = sorted(map(len, members))[-2]
    least = min(25, second, max(second // 2, 6))
    return [number for number, rows in enumerate(members) if len(rows) >= least]


def gain_from_asking(method: Method, pool: Pool, task: Labelling) -> float:
    """Accuracy after labelling the candidates of least margin, less that after random ones."""
    start = task.start

    def knowing(asked: Ints, query: Ints) -> Episode:
        support = np.append(start.support, task.candidates[asked])
        return Episode(support, np.append(start.classes, task.answers[asked]), query, start.truth)

    asked = np.zeros(0, np.int64)
    for turn in np.array_split(np.arange(task.budget), min(_ROUNDS, task.budget)):
        ranked = np.sort(answers(method, pool, knowing(asked, task.candidates)), axis=1)
        margins = ranked[:, -1] - ranked[:, -2]
        margins[asked] = np.inf
        asked = np.append(asked, np.argsort(margins, kind="stable")[: len(turn)])
    chosen, random = (knowing(each, start.query) for each in (asked, np.arange(task.budget)))
    return accuracy(method, pool, chosen) - accuracy(method, pool, random)


@dataclass(frozen=True)
class Calibration:
    reliability: dict[float, Measure]
    """The share of right answers, by the mean confidence of each bin that is not nearly empty."""
    error: Measure
    """The expected calibration error: the mean gap between confidence and accuracy over bins."""
    excess: float
    """Mean confidence less accuracy. Above 0, the method is too sure."""

    @classmethod
    def of(cls, confidence: Sequence[Floats], right: Sequence[NDArray[np.bool_]]) -> "Calibration":
        """From each episode's answers. Intervals come from resampling whole episodes."""
        sums = np.zeros((len(right), 3, _BINS))
        for episode, (sure, correct) in enumerate(zip(confidence, right, strict=True)):
            bins = np.minimum((sure * _BINS).astype(int), _BINS - 1)
            sums[episode] = [np.bincount(bins, each, _BINS) for each in (None, sure, correct)]
        draws = np.random.default_rng(0).integers(len(sums), size=(400, len(sums)))
        counts, sure, correct = sums.sum(axis=0)
        some_counts, some_sure, some_correct = sums[draws].sum(axis=1).swapaxes(0, 1)
        errors = np.abs(some_sure - some_correct).sum(axis=1) / some_counts.sum(axis=1)
        spreads = (some_correct / np.maximum(some_counts, 1)).std(axis=0)
        shown = np.flatnonzero(counts >= min(_FEWEST_IN_A_BIN, counts.max()))
        return cls(
            {
                sure[b] / counts[b]: Measure(correct[b] / counts[b], 1.96 * spreads[b])
                for b in shown
            },
            Measure(np.abs(sure - correct).sum() / counts.sum(), 1.96 * errors.std()),
            float((sure - correct).sum() / counts.sum()),
        )


def _shuffled(members: Sequence[Ints], count: int, rng: np.random.Generator) -> list[Ints]:
    return [rng.permutation(members[c]) for c in rng.permutation(len(members))[:count]]


def _split(rows: Ints, shots: int, queries: int) -> tuple[Ints, Ints]:
    shots = min(shots, len(rows) - 1)
    return rows[:shots], rows[shots : shots + queries]


def _plain(members: Sequence[Ints], ways: int, shots: int, rng: np.random.Generator) -> Episode:
    parts = [_split(rows, shots, _QUERIES) for rows in _shuffled(members, ways, rng)]
    return episode_of(*zip(*parts, strict=True))


def _merged(members: Sequence[Ints], total: int, rng: np.random.Generator) -> Episode:
    """`total` classes, dealt into two. Each side has as many queries, so chance stays at half."""
    drawn = _shuffled(members, total, rng)
    support, query = [], []
    for side in (drawn[0::2], drawn[1::2]):
        examples, queries = zip(*(_split(r, SHOTS, 30 // len(side)) for r in side), strict=True)
        support.append(np.concatenate(examples))
        query.append(rng.permutation(np.concatenate(queries)))
    return episode_of(support, [rows[: min(map(len, query))] for rows in query])


def _labelling(members: Sequence[Ints], ways: int, rng: np.random.Generator) -> Labelling:
    drawn = _shuffled(members, ways, rng)
    parts = [np.split(rows, [1, 1 + min(_QUERIES, len(rows) // 2)]) for rows in drawn]
    support, query, rest = zip(*parts, strict=True)
    waiting = episode_of(support, [rows[:20] for rows in rest])
    order = rng.permutation(len(waiting.query))
    budget = min(2 * ways, len(order) // 2)
    return Labelling(episode_of(support, query), waiting.query[order], waiting.truth[order], budget)
