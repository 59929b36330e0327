"""A method's accuracy over many episodes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_studio import encoders
from fewshot_studio.errors import InputError
from fewshot_studio.images import Source, on_one_scale
from fewshot_studio.images.bursts import rapid_bursts
from fewshot_studio.methods.base import Floats, Method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.progress import OnProgress, ignore_progress, reporting
from fewshot_studio.training.episodes import Episode, Labelled, Shape, draw_episode

OnSkipped = Callable[[Path, str], None]


@dataclass(frozen=True)
class Score:
    accuracy: float
    """The mean over episodes, from 0 to 1."""
    interval: float
    """Half the width of its 95% confidence interval; NaN after a single episode."""

    def __str__(self) -> str:
        return f"{100 * self.accuracy:.1f} ± {100 * self.interval:.1f}"


def draw_episodes(
    data: Labelled, ways: int, shots: int, queries: int, count: int, seed: int = 0
) -> Iterator[Episode]:
    """Episodes of exactly these ways and shots, from the classes that have enough images."""
    shape = Shape((ways, ways), (shots, shots), queries)
    large_enough = [rows for rows in data.members if len(rows) > shots]
    if len(large_enough) < ways:
        raise InputError(
            f"{ways}-way {shots}-shot episodes need {ways} classes with at least {shots + 1} "
            f"images each, and only {len(large_enough)} have that many."
        )
    rng = np.random.default_rng(seed)
    return (draw_episode(large_enough, shape, rng) for _ in range(count))


def describe_draws(data: Labelled, shots: int, queries: int) -> str:
    """What `draw_episodes` has to draw from."""
    sizes = [len(rows) for rows in data.members if len(rows) > shots]
    text = f"{shots}-shot episodes come from {len(sizes):,} classes with {sum(sizes):,} images."
    if few := len(set(data.classes.tolist())) - len(sizes):
        text += f" Classes left out as too small: {few:,}."
    if short := sum(size < shots + queries for size in sizes):
        text += f" Classes with fewer than {queries} queries: {short:,}."
    return text


def count_contradicted(data: Labelled) -> int:
    """How many images have the very same vector as one of another class."""
    pictures = np.unique(data.inputs, axis=0, return_inverse=True)[1].ravel()
    classes = np.unique(data.classes, return_inverse=True)[1]
    has_classes = np.bincount(np.unique(np.stack([pictures, classes]), axis=1)[0])
    return int((has_classes[pictures] > 1).sum())


def answers(method: Method, pool: Pool, episode: Episode, alone: bool = False) -> Floats:
    """(queries, classes), once `method` has learnt from the episode. It stays fitted.

    Unless the episode stands `alone`, the method also sees the pool, as it does in a project.
    """
    unlabelled = pool.vectors[episode.unlabelled if method.reads_unlabelled else []]
    support, shown = pool.vectors[episode.support], None if alone else pool
    method.fit_with_unlabelled(support, episode.classes, unlabelled, shown)
    return method.predict_proba(pool.vectors[episode.query])


def accuracy(method: Method, pool: Pool, episode: Episode, alone: bool = False) -> float:
    return float(np.mean(answers(method, pool, episode, alone).argmax(axis=1) == episode.truth))


def evaluate(
    method: Method,
    pool: Pool,
    episodes: Iterable[Episode],
    progress: OnProgress = ignore_progress,
    alone: bool = False,
) -> Score:
    """Fit `method` to each episode's support and score its queries. All are rows of `pool`."""
    in_turn = reporting(progress, f"Evaluating {method.name}", list(episodes))
    accuracies = [accuracy(method, pool, episode, alone) for episode in in_turn]
    spread = np.std(accuracies, ddof=1) if len(accuracies) > 1 else np.nan
    return Score(float(np.mean(accuracies)), float(1.96 * spread / len(accuracies) ** 0.5))


def of_files(by_class: Mapping[str, list[Path]]) -> Labelled:
    """Each class's files, as `Source`s on one scale."""
    sources = on_one_scale(Source(path) for paths in by_class.values() for path in paths)
    names = [name for name, paths in by_class.items() for _ in paths]
    return Labelled(np.fromiter(sources, object), np.array(names))


def embed_classes(
    by_class: Mapping[str, list[Path]],
    encoder: str,
    progress: OnProgress = ignore_progress,
    on_skipped: OnSkipped = lambda path, reason: None,
) -> Labelled:
    """Each class's images, embedded."""
    return embedded(of_files(by_class), encoders.parts_of(encoder), progress, on_skipped)[1]


def embedded(
    files: Labelled, parts: Sequence[str], progress: OnProgress, on_skipped: OnSkipped
) -> tuple[Labelled, Labelled]:
    """Those of `files` that can be read, and their vectors from the encoder that joins `parts`."""
    found = encoders.embed_joined(parts, [*files.inputs], progress, "Embedding")
    for place, reason in found.failures.items():
        on_skipped(files.inputs[place].address, reason)
    if not found.places:
        raise InputError("The class folders hold no readable images.")
    files = files.take(np.array(found.places))
    return files, Labelled(found.vectors, files.classes, bursts=rapid_bursts(files.inputs))
