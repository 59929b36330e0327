"""Decode any supported file to upright sRGB."""

import math
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from fewshot_studio.images import deep, hdr, raw
from fewshot_studio.images.colour import to_srgb
from fewshot_studio.images.finding import absolute
from fewshot_studio.images.opening import TRUNCATED, UnreadableImage, open_header, reading
from fewshot_studio.images.scale import Range, Scale, ranges_in
from fewshot_studio.images.source import Crop, Source
from fewshot_studio.images.wholeness import is_whole

MOST_LOOKED_AT = 256
_MOST_MEASURED = 96
_MOST_SAMPLES = 400_000_000
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def load_image(source: Source, at_least: int | None = None) -> Image.Image:
    """The image as a person would see it: upright, opaque, 8-bit sRGB, in mode "RGB".

    With `at_least`, a large image may come back smaller, with both sides still that long.
    Raises `UnreadableImage`. Safe to call from several threads.
    """
    if at_least and source.crop:
        at_least = math.ceil(at_least / max(min(source.crop[2:]), 1e-6))
    with reading(source.path) as file:
        image = _decode(file, source.path, at_least, source.scale.to_bytes)
        image = as_rgb(image, source.scale, file)
    if image.format not in (None, "JPEG", "PNG"):
        image = image.copy()  # Other formats' objects hold on to their decoder and closed file.
    image.info = {}
    return _cut(image, source.crop) if source.crop else image


def loads_alike(source: Source, loaded: Image.Image, at_least: int) -> bool:
    """Whether what was `loaded` is also what its whole file gives, unscaled, with `at_least`."""
    with reading(source.path) as file:
        if source.crop or raw.is_raw(file, source.path) or (image := open_header(file)) is None:
            return False
        if source.scale.ranges and (deep.is_deep(image) or deep.needs_own_decoder(image, file)):
            return False
        image.draft(None, (at_least, at_least))
        return sorted(image.size) == sorted(loaded.size)


def upright_size(source: Source) -> tuple[int, int]:
    """The width and height that `load_image` gives, from the header where that is enough."""
    with reading(source.path) as file:
        image = None if source.crop or raw.is_raw(file, source.path) else open_header(file)
        if image is not None and image.format in ("JPEG", "MPO"):
            sideways = _orientation(image) in (5, 6, 7, 8)
            return (image.height, image.width) if sideways else image.size
    return load_image(source).size


def as_rgb(image: Image.Image, scale: Scale, file: BinaryIO | None = None) -> Image.Image:
    """An opened image as `load_image` would give it. Calling this again changes nothing more."""
    image.load()  # Pillow turns a TIFF upright as it loads, and drops the tag.
    orientation = _orientation(image)
    shown = to_srgb(image, file, scale.to_bytes)
    if orientation in _TURNS:
        shown = shown.transpose(_TURNS[orientation])
    if shown is not image:
        shown.info = {}
    return shown


def in_full(image: Image.Image) -> Source | Image.Image:
    """An opened image with its pixels read, or its file if Pillow alone would get them wrong."""
    name, file = getattr(image, "filename", ""), getattr(image, "fp", None)
    is_unread = name and getattr(image, "tile", None) and not image.tell()
    if is_unread and file and (deep.needs_own_decoder(image, file) or hdr.coding(image, file)):
        return Source(absolute(os.fsdecode(name)))
    image.load()
    return image


def shared_scale(images: Sequence[Source | Image.Image], known: Scale = Scale()) -> Scale:  # noqa: B008
    """The `known` scale, widened to suit `images`. Of many, only an even spread is read."""
    seen: list[tuple[str, Range]] = []
    work = 0

    def measure(samples: NDArray[Any], by_channel: bool = False) -> NDArray[np.uint8]:
        nonlocal work
        seen.extend(ranges_in(samples, by_channel))
        work += max(samples.size, _MOST_SAMPLES // _MOST_MEASURED)
        return np.zeros(samples.shape, np.uint8)

    # Steps of the golden ratio keep any first part spread out, whatever pattern the order has.
    for place in np.argsort(np.arange(len(images)) * 0.6180339887 % 1)[:MOST_LOOKED_AT]:
        if work >= _MOST_SAMPLES:
            break
        if isinstance(image := images[place], Source):
            with suppress(UnreadableImage), reading(image.path) as file:
                _measure_file(file, image.path, measure)
        elif deep.is_deep(image):
            measure(np.asarray(image))
    return known.including(seen)


def on_one_scale(sources: Iterable[Source]) -> list[Source]:
    """`sources`, each with the scale that suits them all."""
    scale = shared_scale(sources := list(sources))
    return [replace(source, scale=scale) for source in sources]


def _measure_file(file: BinaryIO, path: Path, measure: deep.ToBytes) -> None:
    if raw.is_raw(file, path):
        return
    image = open_header(file)
    if image is None or deep.needs_own_decoder(image, file):
        deep.decode(file, image, measure)
    elif deep.is_deep(image):
        measure(np.asarray(image))


def _decode(
    file: BinaryIO, path: Path, at_least: int | None, to_bytes: deep.ToBytes
) -> Image.Image:
    if raw.is_raw(file, path):
        return raw.develop(file, at_least)
    image = open_header(file)
    if image is not None and is_whole(image, file) is False:
        raise UnreadableImage(TRUNCATED)
    if image is None or deep.needs_own_decoder(image, file):
        return deep.decode(file, image, to_bytes)
    if at_least:
        image.draft(None, (at_least, at_least))
    return image


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Damaged metadata is no reason to refuse the pixels.
        return None


def _cut(image: Image.Image, crop: Crop) -> Image.Image:
    left = min(round(crop[0] * image.width), image.width - 1)
    top = min(round(crop[1] * image.height), image.height - 1)
    right = min(max(left + round(crop[2] * image.width), left + 1), image.width)
    bottom = min(max(top + round(crop[3] * image.height), top + 1), image.height)
    return image.crop((left, top, right, bottom))
