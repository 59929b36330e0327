"""Turns class folders or labels into what a training run reads."""

from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.engine.arrays import blocks, ranks_within
from fewshot_studio.engine.duplicates import families, has_twin
from fewshot_studio.errors import InputError
from fewshot_studio.images import Source, UnreadableImage, load_image
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.training.episodes import Labelled
from fewshot_studio.training.evaluation import OnSkipped, embed_classes, of_files
from fewshot_studio.training.recipe import ONE_IN, Recipe

_MOST_HELD_OUT = 200
_AT_ONCE = 64


def of_sources(classes: Mapping[Source, Any]) -> Labelled:
    return Labelled(np.fromiter(classes, object), np.array(list(classes.values())))


def from_files(
    files: Mapping[str, list[Path]], recipe: Recipe, progress: OnProgress, on_skipped: OnSkipped
) -> Labelled:
    """Each class's images: embedded, if that is what `recipe` reads."""
    recipe.check([len(paths) for paths in files.values()])
    if not recipe.reads_vectors:
        return of_files(files)
    if recipe.encoder is None:
        raise InputError("With your own vectors, only the project's labels can be trained on.")
    return embed_classes(files, recipe.encoder, progress, on_skipped)


def thinned(data: Labelled, most: int, seed: int, keep: Set[Source] = frozenset()) -> Labelled:
    """About `most` images at random, and those to `keep`. The largest classes lose the rest."""
    order = np.random.default_rng([seed, 4]).permutation(len(data.classes))
    order = order[np.argsort(data.classes[order], kind="stable")]
    in_turns = order[np.argsort(ranks_within(data.classes[order]), kind="stable")]
    kept = in_turns[: max(most, ONE_IN * len(set(data.classes)))]
    wanted = np.flatnonzero([source in keep for source in data.inputs])
    return data.take(np.union1d(kept, wanted))


def shrunk(source: Source, side: int) -> Image.Image:
    """The image, at least `side` pixels across if it has that many."""
    image = load_image(source, at_least=side)
    return image.reduce(max(min(image.size) // (2 * side), 1))


def decoded(
    data: Labelled, side: int, progress: OnProgress, on_skipped: OnSkipped
) -> Iterator[tuple[int, Image.Image]]:
    """Each readable image, `shrunk`, with its row."""

    def load(source: Source) -> Image.Image | UnreadableImage:
        try:
            return shrunk(source, side)
        except UnreadableImage as error:
            return error

    sources = data.inputs
    with ThreadPoolExecutor(4, "decode") as threads:
        parts = (sources[part] for part in blocks(len(sources), _AT_ONCE))
        for row, image in enumerate(chain.from_iterable(threads.map(load, part) for part in parts)):
            if row % _AT_ONCE == 0:
                progress(Progress("Reading images", row, len(sources)))
            if isinstance(image, UnreadableImage):
                on_skipped(sources[row].address, str(image))
            else:
                yield row, image


def hold_out_images(
    data: Labelled, held: Set[Source], seed: int, seen: Labelled | None = None
) -> tuple[Labelled, Labelled, bool]:
    """Images to train on, and those to test on: `held`, or else about a fifth of each class.

    The crops of one file stay on one side, and no image tests a near-duplicate by the vectors in
    `seen`. The last value says whether the classes allowed that.
    """
    chosen = np.array([source in held for source in data.inputs])
    files = np.unique([str(source.path) for source in data.inputs], return_inverse=True)[1]
    alike = files if seen is None else families(files, seen.stacks())
    for together in (alike, files, np.arange(len(files))):
        chosen = chosen if chosen.any() else held_out(data.classes, together.tolist(), seed)
    fair = chosen & ~np.isin(files, files[~chosen])
    if seen is not None:
        fair &= ~has_twin(seen.inputs, seen.classes, chosen, ~chosen)
    tested = np.flatnonzero(fair if fair.any() else chosen)
    return data.take(np.flatnonzero(~chosen)), data.take(tested), bool(fair.any())


def held_out(
    classes: NDArray[Any],
    families: Sequence[Hashable],
    seed: int,
    is_sound: NDArray[np.bool_] | None = None,
) -> NDArray[np.bool_]:
    """About a fifth of each class, in whole families. A class keeps at least half its images.

    A family is images that are too alike to test each other, such as the frames of a burst. With
    `is_sound`, only those images count and are returned, but their whole families are given up.
    """
    _, numbers, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    sound = np.ones(len(numbers), bool) if is_sound is None else is_sound
    wanted = np.minimum(sizes // ONE_IN, max(_MOST_HELD_OUT // len(sizes), 1))
    members: dict[Hashable, list[int]] = {}
    for row in np.random.default_rng([seed, 5]).permutation(len(numbers)).tolist():
        members.setdefault(families[row], []).append(row)
    held, taken, lost = np.zeros(len(numbers), bool), np.zeros_like(sizes), np.zeros_like(sizes)
    for rows in members.values():
        more = np.bincount(numbers[rows][sound[rows]], minlength=len(sizes))
        cost = np.bincount(numbers[rows], minlength=len(sizes))
        if (more[taken < wanted] > 0).any() and (lost + cost <= sizes // 2).all():
            held[rows] = True
            taken, lost = taken + more, lost + cost
    return held & sound
