"""Small copies of images, kept in the user's cache folder."""

import hashlib
from contextlib import suppress
from pathlib import Path

from PIL import Image

from fewshot_studio.images.loading import load_image
from fewshot_studio.images.source import Source
from fewshot_studio.locations import cache_folder
from fewshot_studio.staging import staged

TILE = 256
"""The size that the grid uses most."""


def thumbnail(source: Source, key: str, size: int) -> Image.Image:
    """The image within `size` by `size` pixels, never enlarged, in mode "RGB".

    `key` names the content and the crop, so a thumbnail outlives a move or loss of its file.
    Raises `UnreadableImage`. Safe to call from several threads and processes.
    """
    kept = kept_thumbnail(key, size)
    return kept or keep_thumbnail(load_image(source, at_least=size), key, size)


def kept_thumbnail(key: str, size: int = TILE) -> Image.Image | None:
    with suppress(OSError), Image.open(_cached(key, size), formats=["JPEG"]) as cached:
        cached.load()
        return cached
    return None


def keep_thumbnail(decoded: Image.Image, key: str, size: int = TILE) -> Image.Image:
    """Shrink `decoded` in place, and keep it as what `thumbnail` gives for this key and size."""
    decoded.thumbnail((size, size), Image.Resampling.BICUBIC)
    # A full or read-only cache only costs time.
    with suppress(OSError), staged(_cached(key, size), durable=False) as partial:
        decoded.save(partial, "JPEG", quality=90, subsampling=0)
    return decoded


def _cached(key: str, size: int) -> Path:
    name = hashlib.sha256(key.encode()).hexdigest()[:32]
    return cache_folder("thumbnails") / name[:2] / f"{name[2:]}-{size}.jpg"
