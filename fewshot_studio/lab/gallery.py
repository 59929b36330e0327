"""The labelled images that the lab works on, embedded for each method as it is needed."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image, ImageOps

from fewshot_studio import encoders
from fewshot_studio.encoders import tuned
from fewshot_studio.errors import InputError
from fewshot_studio.exchange import examples_in
from fewshot_studio.images import Source, UnreadableImage, load_image
from fewshot_studio.methods import METHODS, create_method, has_weights, parts_for
from fewshot_studio.methods.base import Floats, Ints, Method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.progress import OnProgress, Progress, ignore_progress
from fewshot_studio.training.episodes import Labelled
from fewshot_studio.training.evaluation import OnSkipped, embedded, of_files

T = TypeVar("T")
Picture = Source | Image.Image

FLATTERED = "The encoder or a method was trained on these labels, which flatters it."
MOST_CLASSES, MOST_IN_A_CLASS, MOST_IMAGES = 50, 120, 1200
SCRAMBLING = (
    "Scrambled images are cut into 16 tiles, all shuffled the same way, and their colours are "
    "inverted. Nothing is lost, but they are unlike anything in meta-training."
)
_TILES = (10, 3, 13, 4, 15, 8, 1, 6, 2, 12, 7, 9, 5, 14, 0, 11)
_THUMBNAIL = 128


@dataclass
class Gallery:
    title: str
    names: list[str]
    classes: Ints
    """(n,): each image's place in `names`."""
    images: Sequence[Picture]
    encoder: str | None
    """None for the user's own vectors, whose images may not exist."""
    weights: Mapping[str, Path] = field(default_factory=dict)
    """For methods that were meta-trained in a project."""
    is_flattered: bool = False
    """Whether the encoder or a method was trained on these labels."""
    _pools: dict[tuple[bool, tuple[str, ...]], Pool] = field(default_factory=dict)

    @classmethod
    def of(cls, title: str, members: Mapping[str, Sequence[Picture]], encoder: str) -> "Gallery":
        """A seeded sample of the pictures of each named class."""
        chosen = sampled(members)
        images = [image for each in chosen.values() for image in each]
        return cls(title, list(chosen), numbered(chosen), images, encoder)

    @cached_property
    def members(self) -> list[Ints]:
        return [np.flatnonzero(self.classes == number) for number in range(len(self.names))]

    def methods(self) -> list[str]:
        """Those that can run on this encoder."""
        return [name for name in METHODS if name in self.weights or has_weights(name, self.encoder)]

    def method(self, name: str) -> Method:
        return create_method(name, self.encoder, self.weights.get(name))

    def pool(
        self, method: str, progress: OnProgress = ignore_progress, scrambled: bool = False
    ) -> Pool:
        """Every image, as `method` reads it."""
        key = scrambled, self._parts(method)
        if key not in self._pools:
            self._pools[key] = Pool(self._embed(key[1], scrambled, progress))
        return self._pools[key]

    def take_vectors(self, method: str, vectors: Floats) -> None:
        """Embeddings that were made elsewhere, for `method` and all that share its encoder."""
        self._pools[False, self._parts(method)] = Pool(vectors)

    def thumbnail(self, row: int, scrambled: bool = False) -> bytes:
        """As a JPEG file. An own vector with no picture is drawn as its first 36 numbers."""
        try:
            picture = _loaded(self.images[row], _THUMBNAIL)
        except UnreadableImage:
            if self.encoder:
                return b""
            picture = _drawn(self.pool("auto").vectors[row])
        picture = scramble(picture) if scrambled else picture
        ImageOps.contain(picture, (_THUMBNAIL,) * 2).save(file := io.BytesIO(), "JPEG", quality=85)
        return file.getvalue()

    def _parts(self, method: str) -> tuple[str, ...]:
        return tuple(parts_for(method, self.encoder) if self.encoder else ())

    def _embed(self, parts: Iterable[str], scrambled: bool, progress: OnProgress) -> Floats:
        stage = "Embedding scrambled images" if scrambled else "Embedding"
        embedded = []
        for part in parts:
            encoder = encoders.load_encoder(part, progress)
            images = (
                scramble(_loaded(image, encoder.side)) if scrambled else image
                for image in self.images
            )
            batches = []
            for batch in encoders.embed(encoder, images):
                for place, reason in batch.failures.items():
                    raise InputError(f"{getattr(self.images[place], 'path', place)}: {reason}")
                batches.append(batch.vectors)
                progress(Progress(stage, batch.places[-1] + 1, len(self.images)))
            embedded.append(np.concatenate(batches))
        return encoders.join(embedded)


def from_folder(
    folder: Path,
    encoder: str,
    progress: OnProgress = ignore_progress,
    on_skipped: OnSkipped = lambda path, reason: None,
    classes: Mapping[str, list[Path]] | None = None,
) -> Gallery:
    """Of the distinct images in `folder`, or in its `classes`. Bad files go to `on_skipped`."""
    wanted = sampled(examples_in(folder) if classes is None else classes)
    parts = parts_for("auto", encoder)
    files, data = embedded(of_files(wanted), parts, progress, on_skipped)
    chosen = distinct_rows(data, wanted)
    rows = np.concatenate(list(chosen.values()))
    title, images = folder.resolve().name, list(files.inputs[rows])
    gallery = Gallery(title, list(chosen), numbered(chosen), images, encoder)
    gallery.is_flattered = tuned.count_learnt([*parts, encoder], images) > 0
    gallery.take_vectors("auto", data.inputs[rows])
    return gallery


def distinct_rows(data: Labelled, names: Iterable[str]) -> dict[str, list[int]]:
    """`sampled`, from each named class's rows of `data`, with near-duplicates counted once."""
    rows = data.distinct()
    return sampled({name: rows[data.classes[rows] == name].tolist() for name in names})


def sampled(members: Mapping[str, Sequence[T]]) -> dict[str, list[T]]:
    """The largest classes, each cut to a random few, so that any study ends in minutes."""
    usable = [name for name, each in members.items() if len(each) > 1]
    if len(usable) < 2:
        raise InputError(
            "Comparing methods needs 2 classes with at least 2 images each; "
            f"there {'is 1' if usable else 'are none'}. A unit or near-duplicates count once."
        )
    kept = set(sorted(usable, key=lambda name: -len(members[name]))[:MOST_CLASSES])
    most, rng = min(MOST_IN_A_CLASS, MOST_IMAGES // len(kept)), np.random.default_rng(0)
    return {
        name: [each[place] for place in np.sort(rng.permutation(len(each))[:most])]
        for name, each in members.items()
        if name in kept
    }


def numbered(members: Mapping[str, Sequence[object]]) -> Ints:
    return np.repeat(np.arange(len(members)), [len(each) for each in members.values()])


def scramble(picture: Image.Image) -> Image.Image:
    side = min(max(picture.size), 448) // 4 or 1
    pixels = np.asarray(picture.convert("RGB").resize((4 * side, 4 * side)))
    tiles = pixels.reshape(4, side, 4, side, 3).swapaxes(1, 2).reshape(16, side, side, 3)
    shuffled = tiles[list(_TILES)].reshape(4, 4, side, side, 3).swapaxes(1, 2)
    return Image.fromarray(255 - shuffled.reshape(pixels.shape))


def _drawn(vector: Floats) -> Image.Image:
    levels = 128 + 64 * (vector - vector.mean()) / (vector.std() or 1)
    grid = Image.fromarray(np.resize(levels, (6, 6)).clip(0, 255).astype(np.uint8))
    return grid.resize((_THUMBNAIL,) * 2, Image.Resampling.NEAREST)


def _loaded(image: Picture, side: int) -> Image.Image:
    return load_image(image, at_least=side) if isinstance(image, Source) else image.convert("RGB")
