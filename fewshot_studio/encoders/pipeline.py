"""Files to embeddings, with decoding running ahead of inference."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.encoders.registry import join, load_encoder
from fewshot_studio.images import Source, UnreadableImage, load_image
from fewshot_studio.progress import OnProgress, ignore_progress

_SECONDS_A_SLOW_DECODE = 0.02


@dataclass(frozen=True)
class Batch:
    """Results for a run of inputs, which are named by their place in the whole input."""

    places: list[int]
    vectors: NDArray[np.float32]
    failures: dict[int, str]
    runtime: str = ""


def embed(
    encoder: Encoder,
    images: Iterable[Source | Image.Image],
    reuse: Callable[[int, Image.Image], object] | None = None,
) -> Generator[Batch, None, None]:
    """Embed `images` in order, holding at most two batches. One that fails affects no other.

    `reuse` is handed each image that was slow to decode, with its place, from any thread.
    """

    def prepare(place: int, image: Source | Image.Image) -> NDArray[np.generic]:
        if not isinstance(image, Source):
            return encoder.prepare(image.convert("RGB"))
        started = time.thread_time()
        decoded = load_image(image, at_least=encoder.side)
        was_slow = time.thread_time() - started > _SECONDS_A_SLOW_DECODE
        prepared = encoder.prepare(decoded)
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
            if inputs:
                vectors = encoder.encode(np.stack(list(inputs.values())))
                yield Batch(list(inputs), vectors, failures, encoder.runtime)
            else:
                yield Batch([], np.empty((0, 0), np.float32), failures)
    finally:
        threads.shutdown(cancel_futures=True)


def embed_joined(
    parts: Sequence[str],
    images: Sequence[Source | Image.Image],
    progress: OnProgress = ignore_progress,
) -> Batch:
    """All of `images` at once, with the encoder that joins `parts`."""
    found: list[dict[int, NDArray[np.float32]]] = []
    failures: dict[int, str] = {}
    for part in parts:
        found.append({})
        for batch in embed(load_encoder(part, progress), images):
            found[-1].update(zip(batch.places, batch.vectors, strict=True))
            failures |= batch.failures
    if not (places := [place for place in range(len(images)) if place not in failures]):
        return Batch([], np.empty((0, 0), np.float32), failures)
    vectors = join([np.stack([rows[place] for place in places]) for rows in found])
    return Batch(places, vectors, failures)
