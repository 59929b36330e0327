"""Decode any supported file to upright sRGB."""

import math
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image

from fewshot_studio.images import deep, raw
from fewshot_studio.images.colour import to_srgb
from fewshot_studio.images.opening import TRUNCATED, UnreadableImage, open_header, reading
from fewshot_studio.images.source import Crop, Source
from fewshot_studio.images.wholeness import is_whole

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
        image = _decode(file, source.path, at_least)
        orientation = _orientation(image)
        image = to_srgb(image, file)
        if orientation in _TURNS:
            image = image.transpose(_TURNS[orientation])
    if image.format not in (None, "JPEG", "PNG"):
        image = image.copy()  # Other formats' objects hold on to their decoder and closed file.
    image.info = {}
    return _cut(image, source.crop) if source.crop else image


def upright_size(source: Source) -> tuple[int, int]:
    """The width and height that `load_image` gives, from the header where that is enough."""
    with reading(source.path) as file:
        image = None if source.crop or raw.is_raw(file, source.path) else open_header(file)
        if image is not None and image.format in ("JPEG", "MPO"):
            sideways = _orientation(image) in (5, 6, 7, 8)
            return (image.height, image.width) if sideways else image.size
    return load_image(source).size


def _decode(file: BinaryIO, path: Path, at_least: int | None) -> Image.Image:
    if raw.is_raw(file, path):
        return raw.develop(file, at_least)
    image = open_header(file)
    if image is not None and is_whole(image, file) is False:
        raise UnreadableImage(TRUNCATED)
    if image is None or deep.loses_depth(image):
        return deep.decode(file, image)
    if at_least:
        image.draft(None, (at_least, at_least))
    image.load()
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
