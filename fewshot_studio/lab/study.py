"""Measures several methods on the same episodes of one gallery."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

from fewshot_studio.errors import InputError
from fewshot_studio.lab.costs import INNER_STEPS, Cost, cost_to_train, cost_to_use
from fewshot_studio.lab.gallery import Gallery
from fewshot_studio.lab.measures import Measure, mean_of, mean_over
from fewshot_studio.lab.properties import Calibration, Tasks, gain_from_asking, large_classes
from fewshot_studio.methods.base import Method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.progress import OnProgress, Progress, ignore_progress
from fewshot_studio.training.episodes import Episode
from fewshot_studio.training.evaluation import accuracy, answers

T = TypeVar("T")

EPISODES = 60
ORDERS = {"maml": "second order", "fomaml": "first order"}


@dataclass(frozen=True)
class Result:
    """One method's. Accuracies are from 0 to 1."""

    merged: dict[float, Measure]
    growing: dict[int, Measure]
    scrambled: dict[int, Measure]
    """Empty if there are only vectors."""
    overall: Measure
    """The mean of `growing`."""
    calibration: Calibration
    gain: Measure | None
    cost: Cost


@dataclass(frozen=True)
class Study:
    __pydantic_config__ = {"ser_json_bytes": "base64", "val_json_bytes": "base64"}

    title: str
    encoder: str | None
    names: list[str]
    images: int
    episodes: int
    seed: int
    ways: int
    budget: int
    """The labels that a method may ask for."""
    trained_shots: int | None
    """The most examples of a class that any of the methods met in meta-training, if known."""
    results: dict[str, Result]
    training: dict[str, dict[int, Cost]]
    """For `maml` and `fomaml`, by the number of inner steps."""
    samples: list[tuple[bytes, bytes]]
    """A few thumbnails, as they are and scrambled."""
    seconds: float
    is_flattered: bool = False

    @property
    def ranking(self) -> list[str]:
        return sorted(self.results, key=lambda name: -self.results[name].overall.value)


def run_study(
    gallery: Gallery,
    methods: Sequence[str] | None = None,
    episodes: int = EPISODES,
    seed: int = 0,
    progress: OnProgress = ignore_progress,
) -> Study:
    """By default, of every method that has weights for the gallery's encoder."""
    if episodes < 2:
        raise InputError("A study needs at least 2 episodes.")
    started = time.monotonic()
    chosen = {each.name: each for each in map(gallery.method, methods or gallery.methods())}
    tasks = Tasks.draw(gallery.members, episodes, seed)
    domains = (False, True) if gallery.encoder else (False,)
    pools = {name: [gallery.pool(name, progress, each) for each in domains] for name in chosen}
    lists = [*tasks.merged.values(), *[*tasks.growing.values()] * len(domains), tasks.calibration]
    for_each = sum(map(len, lists)) + len(tasks.labelling)
    results = {}
    for place, (name, method) in enumerate(chosen.items(), 1):
        # A stage each, since one method's pace says nothing about the next one's.
        count = _Counter(progress, f"Measuring {name} (method {place} of {len(chosen)})", for_each)
        with _threads(method.reads == "pixels"):
            results[name] = _measure(method, pools[name], tasks, count)
    # The order of the gradient is the only difference, so both train over the same inputs.
    reader = next((name for name in ORDERS if name in chosen), None)
    pool = pools[reader][0] if reader else gallery.pool("auto", progress)
    source = _source_of(chosen[reader]) if reader else pool.vectors.shape[1]
    count = _Counter(progress, "Timing meta-training", len(ORDERS) * len(INNER_STEPS))
    with _threads(isinstance(source, str)):
        training = {
            name: {
                steps: cost_to_train(name, source, steps, pool, tasks.calibration)
                for steps in count(INNER_STEPS)
            }
            for name in ORDERS
        }
    used = {gallery.names[each]: gallery.members[each] for each in large_classes(gallery.members)}
    shown = [rows[0] for rows in [*used.values()][:6]] if gallery.encoder else []
    return Study(
        gallery.title,
        gallery.encoder,
        list(used),
        sum(map(len, used.values())),
        episodes,
        seed,
        int(tasks.calibration[0].classes.max()) + 1,
        max((task.budget for task in tasks.labelling), default=0),
        _most_shots(chosen.values()),
        results,
        training,
        [(gallery.thumbnail(row), gallery.thumbnail(row, scrambled=True)) for row in shown],
        time.monotonic() - started,
        gallery.is_flattered,
    )


class _Counter:
    """Reports progress as the items of each list that it is given are taken."""

    def __init__(self, progress: OnProgress, stage: str, total: int) -> None:
        self._progress, self._stage, self._done, self._total = progress, stage, 0, total

    def __call__(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self._progress(Progress(self._stage, self._done, self._total))
            self._done += 1
            yield item


def _measure(method: Method, pools: list[Pool], tasks: Tasks, count: _Counter) -> Result:
    def curve(pool: Pool, levels: Mapping[T, list[Episode]]) -> dict[T, Measure]:
        return {
            level: mean_of([accuracy(method, pool, episode) for episode in count(episodes)])
            for level, episodes in levels.items()
        }

    pool = pools[0]
    growing = curve(pool, tasks.growing)
    given = [answers(method, pool, episode) for episode in count(tasks.calibration)]
    right = [p.argmax(axis=1) == e.truth for p, e in zip(given, tasks.calibration, strict=True)]
    gains = [gain_from_asking(method, pool, task) for task in count(tasks.labelling)]
    return Result(
        curve(pool, tasks.merged),
        growing,
        curve(pools[1], tasks.growing) if pools[1:] else {},
        mean_over(growing.values()),
        Calibration.of([p.max(axis=1) for p in given], right),
        mean_of(gains) if gains else None,
        cost_to_use(method, pool, tasks.calibration),
    )


def _threads(reads_pixels: bool) -> threadpool_limits:
    """Episodes of vectors are so small that more threads only wait for each other."""
    return threadpool_limits(None if reads_pixels else 1)


def _most_shots(methods: Iterable[Method]) -> int | None:
    headers = [header for each in methods if (header := getattr(each, "header", None))]
    return max((header.most_shots for header in headers if header.most_shots), default=None)


def _source_of(method: Method) -> int | str:
    from fewshot_studio.methods.learned import LearnedMethod

    assert isinstance(method, LearnedMethod)
    return method.learner.source
