"""Files to embeddings, with decoding running ahead of inference."""

import os
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.encoders.base import Encoder
from fewshot_studio.images import Source, UnreadableImage, load_image


@dataclass(frozen=True)
class Batch:
    """Results for a run of inputs, which are named by their place in the whole input."""

    places: list[int]
    vectors: NDArray[np.float32]
    failures: dict[int, str]


def embed(encoder: Encoder, images: Iterable[Source | Image.Image]) -> Generator[Batch, None, None]:
    """Embed `images` in order, holding at most two batches. One that fails affects no other."""

    def prepare(image: Source | Image.Image) -> NDArray[np.generic]:
        if isinstance(image, Source):
            return encoder.prepare(load_image(image, at_least=encoder.side))
        return encoder.prepare(image.convert("RGB"))

    threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 16), "decode")
    submitted = ((place, threads.submit(prepare, image)) for place, image in enumerate(images))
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
                yield Batch(list(inputs), encoder.encode(np.stack(list(inputs.values()))), failures)
            else:
                yield Batch([], np.empty((0, 0), np.float32), failures)
    finally:
        threads.shutdown(cancel_futures=True)
