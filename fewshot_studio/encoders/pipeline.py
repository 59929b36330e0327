"""Files to embeddings, with decoding running ahead of inference."""

import os
import time
from collections import deque
from collections.abc import Callable, Container, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.patches import Patches
from fewshot_studio.encoders.registry import join, load_encoder
from fewshot_studio.images import Scale, Source, UnreadableImage, as_rgb, likeness, load_image
from fewshot_studio.progress import OnProgress, Progress, ignore_progress

_SECONDS_A_SLOW_DECODE = 0.02
_NOT_FINITE = "The encoder gave NaN or infinity for this image."


@dataclass(frozen=True)
class Batch:
    """Results for a run of inputs, which are named by their place in the whole input."""

    places: list[int]
    vectors: NDArray[np.float32]
    failures: dict[int, str]
    runtime: str = ""
    patches: Patches | None = None
    signatures: dict[int, bytes] = field(default_factory=dict)
    """See `images.likeness`. They come almost free here, as the pictures are decoded anyway."""

    def without(self, places: Container[int]) -> "Batch":
        kept = np.array([place not in places for place in self.places], bool)
        return replace(
            self,
            places=[place for place in self.places if place not in places],
            vectors=self.vectors[kept],
            patches=self.patches[kept] if self.patches and kept.any() else None,
            signatures={n: data for n, data in self.signatures.items() if n not in places},
        )


def embed(
    encoder: Encoder,
    images: Iterable[Source | Image.Image],
    reuse: Callable[[int, Image.Image], object] | None = None,
    unsigned: Container[int] = (),
) -> Generator[Batch, None, None]:
    """Embed `images` in order, holding at most two batches. One that fails affects no other.

    `reuse` is handed each image that was slow to decode, with its place, from any thread. The
    files at the places in `unsigned` get a signature.
    """
    signatures: dict[int, bytes] = {}

    def prepare(place: int, image: Source | Image.Image) -> NDArray[np.generic]:
        if not isinstance(image, Source):
            return encoder.prepare(as_rgb(image, Scale()))
        started = time.thread_time()
        decoded = load_image(image, at_least=encoder.side)
        was_slow = time.thread_time() - started > _SECONDS_A_SLOW_DECODE
        prepared = encoder.prepare(decoded)
        if place in unsigned:
            signatures[place] = likeness.signature_of_loaded(image, decoded)
        if reuse and was_slow:
            reuse(place, decoded)
        return prepared

    threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 16), "decode")
    submitted = ((n, threads.submit(prepare, n, image)) for n, image in enumerate(images))
    try:
        ahead = deque(islice(submitted, encoder.batch_size))
        while ahead:
            inputs, failures = {}, {}
            while ahead:
                place, decoding = ahead.popleft()
                try:
                    inputs[place] = decoding.result()
                except UnreadableImage as error:
                    failures[place] = str(error)
            ahead.extend(islice(submitted, encoder.batch_size))
            made = {place: signatures.pop(place) for place in inputs if place in signatures}
            yield replace(_encoded(encoder, inputs, failures), signatures=made)
    finally:
        threads.shutdown(cancel_futures=True)


def _encoded(
    encoder: Encoder, inputs: dict[int, NDArray[np.generic]], failures: dict[int, str]
) -> Batch:
    if not inputs:
        return Batch([], np.empty((0, 0), np.float32), failures)
    vectors, patches = encoder.encode_with_patches(np.stack(list(inputs.values())))
    places, sound = np.array(list(inputs)), np.isfinite(vectors).all(axis=1)
    failures |= dict.fromkeys(places[~sound].tolist(), _NOT_FINITE)
    patches = patches and patches[sound]
    return Batch(places[sound].tolist(), vectors[sound], failures, encoder.runtime, patches)


def embed_joined(
    parts: Sequence[str],
    images: Sequence[Source | Image.Image],
    progress: OnProgress = ignore_progress,
    stage: str = "",
    unsigned: Container[int] = (),
) -> Batch:
    """All of `images` at once, with the encoder that joins `parts`.

    The patches are those of the first part that gives any. A long job names its `stage`: it then
    reports each batch, and keeps no patches, which take most of the memory.
    """
    found: list[list[Batch]] = [[] for _ in parts]
    for part, batches in zip(parts, found, strict=True):
        for batch in embed(load_encoder(part, progress), images, unsigned=unsigned):
            batches.append(replace(batch, patches=None) if stage else batch)
            if stage and batch.places:
                progress(Progress(stage, batch.places[-1] + 1, len(images)))
    failures = {n: why for batches in found for each in batches for n, why in each.failures.items()}
    if not (places := [place for place in range(len(images)) if place not in failures]):
        return Batch([], np.empty((0, 0), np.float32), failures)
    vectors, patches = [], None
    for batches in found:
        filled = [batch for batch in batches if batch.places]
        kept = np.isin(np.concatenate([batch.places for batch in filled]), places)
        vectors.append(np.concatenate([batch.vectors for batch in filled])[kept])
        if patches is None and (given := [each.patches for each in filled if each.patches]):
            patches = Patches.stacked(given)[kept]
    signatures = {n: data for each in found[0] for n, data in each.signatures.items()}
    return Batch(places, join(vectors), failures, patches=patches, signatures=signatures)
