"""Open a file by its content, within the pixel limit, or say why not."""

import logging
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError

from fewshot_studio.errors import StudioError

MAX_PIXELS = 300_000_000
"""Larger images are refused from their header. The largest phone photos have 200 million."""

TRUNCATED = "The file is truncated: part of the image is missing."

_COMMON = ("JPEG", "PNG")
_PLUGINS = {
    "TIFF": "Tiff", "WEBP": "WebP", "GIF": "Gif", "BMP": "Bmp", "AVIF": "Avif",
    "JPEG2000": "Jpeg2K", "PPM": "Ppm",
}  # fmt: skip
_TOO_LARGE = f"over the limit of {MAX_PIXELS // 1_000_000} megapixels"

# Pillow logs each TIFF of many bands as an error, though we go on to read it.
logging.getLogger("PIL.TiffImagePlugin").setLevel(logging.CRITICAL)


class UnreadableImage(StudioError):
    """A file cannot be read as an image. The message is the reason."""


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """The open file. Whatever goes wrong while it is open becomes `UnreadableImage`."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableImage("It is not a regular file.")
        if not status.st_size:
            raise UnreadableImage("The file is empty.")
        with path.open("rb") as file:
            yield file
    except UnreadableImage:
        raise
    except Exception as error:  # Decoders meet damaged data with errors of every kind.
        raise UnreadableImage(_reason(error, path)) from error


def open_header(file: BinaryIO) -> Image.Image | None:
    """The image with no pixel decoded yet, or None if Pillow does not know the format."""
    for formats in (_common_formats, _other_formats):
        try:
            image = Image.open(file, formats=formats())
        except UnidentifiedImageError:
            continue
        check_size(*image.size)
        return image
    return None


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImage(f"The image has {width:,} x {height:,} pixels, {_TOO_LARGE}.")


@cache
def _common_formats() -> tuple[str, ...]:
    # Pillow's own limit is a global, and lies below a 200-megapixel photo.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+ImagePlugin")
    Image.preinit()
    return _COMMON


@cache
def _other_formats() -> tuple[str, ...]:
    """A fixed list, because some of Pillow's other plugins start outside programs."""
    import pillow_heif

    for plugin in _PLUGINS.values():
        import_module(f"PIL.{plugin}ImagePlugin")
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return (*_PLUGINS, "HEIF")


def _reason(error: Exception, path: Path) -> str:
    if isinstance(error, FileNotFoundError):
        return "The link leads nowhere." if os.path.lexists(path) else "The file does not exist."
    if isinstance(error, Image.DecompressionBombError):
        return f"The image is {_TOO_LARGE}."
    if isinstance(error, MemoryError):
        return "There is not enough memory to decode the image."
    if isinstance(error, OSError) and error.strerror:
        return f"The file cannot be read: {error.strerror}."
    said = error.args[0] if error.args else None  # LibRaw's messages are bytes.
    text = said.decode(errors="replace") if isinstance(said, bytes) else str(error)
    detail = " ".join(text.split()).rstrip(".") or type(error).__name__
    if "truncated" in detail.lower():
        return TRUNCATED
    if "unsupported" in detail.lower():
        return f"This kind of image cannot be read ({detail})."
    return f"The image is damaged ({detail})."
