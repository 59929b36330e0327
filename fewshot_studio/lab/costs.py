"""What methods cost in time and memory, to use and to meta-train."""

import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from fewshot_studio.lab.measures import Measure, mean_of
from fewshot_studio.methods.base import Method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training.episodes import Episode
from fewshot_studio.training.evaluation import answers

INNER_STEPS = (1, 2, 5, 10)
_REPEATS = 5


@dataclass(frozen=True)
class Cost:
    milliseconds: Measure
    megabytes: float
    """The most that was allocated at once, over what was held before."""


def cost_of(work: Callable[[Episode], object], episodes: Sequence[Episode]) -> Cost:
    """The first episode warms up, and memory is measured apart because that slows the work."""
    work(episodes[0])
    times = []
    for episode in episodes[:_REPEATS]:
        started = time.perf_counter()
        work(episode)
        times.append(1000 * (time.perf_counter() - started))
    return Cost(mean_of(times), peak_bytes(partial(work, episodes[0])) / 1e6)


def cost_to_use(method: Method, pool: Pool, episodes: Sequence[Episode]) -> Cost:
    return cost_of(partial(answers, method, pool), episodes)


def cost_to_train(
    name: str, source: int | str, steps: int, pool: Pool, episodes: Sequence[Episode]
) -> Cost:
    """The meta-gradient of one episode, for a new `maml` or `fomaml` network over `source`."""
    import torch

    from fewshot_studio.methods.learner import Task
    from fewshot_studio.methods.weights import new_learner

    learner = new_learner(name, source).train()
    setattr(learner, "steps", steps)  # noqa: B010 - only some learners have it

    def meta_gradient(episode: Episode) -> None:
        support, query = pool.vectors[episode.support], pool.vectors[episode.query]
        task = Task(*map(torch.tensor, (support, episode.classes, query, episode.truth)))
        learner.objective(task)[0].backward()

    return cost_of(meta_gradient, episodes)


def peak_bytes(work: Callable[[], object]) -> int:
    """The peak of Python's and NumPy's allocations, plus that of tensors, which they miss."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    tracemalloc.reset_peak()
    before = tracemalloc.get_traced_memory()[0]
    try:
        work()
        peak = tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()
    if "torch" not in sys.modules:
        return peak
    from fewshot_studio.lab.tensor_memory import TensorMemory

    with TensorMemory() as tensors:
        work()
    return peak + tensors.peak
