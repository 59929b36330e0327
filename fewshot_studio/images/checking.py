"""What can be learnt about a file without decoding it."""

import hashlib
import os
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image

from fewshot_studio.images import deep, raw
from fewshot_studio.images.loading import load_image
from fewshot_studio.images.opening import open_header, reading
from fewshot_studio.images.source import Source

_PLAIN = {
    ".jpg": ("JPEG", "MPO"),
    ".jpeg": ("JPEG", "MPO"),
    ".png": ("PNG",),
    ".webp": ("WEBP",),
    ".bmp": ("BMP",),
}
_ENDINGS = {
    "JPEG": b"\xff\xd9",
    "MPO": b"\xff\xd9",
    "JPEG2000": b"\xff\xd9",
    "PNG": b"IEND\xaeB`\x82",
}


def content_hash(path: Path) -> bytes:
    """The SHA-256 of the file's bytes. Raises `UnreadableImage`."""
    digest = hashlib.sha256()
    with reading(path) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.digest()


def probe(path: Path) -> None:
    """Raise `UnreadableImage` for a file that is empty, truncated, too large or no image.

    A file with a sound header and the ending that its format calls for passes without being
    decoded, so damage in its middle shows only when it is loaded. Any other file is decoded.
    """
    with reading(path) as file:
        if raw.is_raw(file, path):
            raw.open_raw(file).close()
            return
        image = open_header(file)
        if image is not None and _is_whole(image, file):
            return
    load_image(Source(path), at_least=1)


def is_plain(path: Path) -> bool:
    """Whether any tool will read the file rightly: an 8-bit web format under its usual suffix."""
    with reading(path) as file:
        image = open_header(file) if path.suffix.lower() in _PLAIN else None
        return (
            image is not None
            and image.format in _PLAIN[path.suffix.lower()]
            and image.mode in ("1", "L", "P", "RGB")
            and not image.has_transparency_data
            and not deep.loses_depth(image)
        )


def _is_whole(image: Image.Image, file: BinaryIO) -> bool:
    size = file.seek(0, os.SEEK_END)
    if ending := _ENDINGS.get(image.format or ""):
        file.seek(size - len(ending))
        return file.read() == ending
    if image.format in ("AVIF", "HEIF"):
        return _boxes_fill(file, size)
    if image.format == "TIFF":
        return _strips_fit(image, size)
    return image.format == "WEBP"  # Opening one checks its length.


def _boxes_fill(file: BinaryIO, size: int) -> bool:
    """Whether the container's boxes end where the file does, with the pixel data among them."""
    position, has_data = 0, False
    while position < size:
        file.seek(position)
        header = file.read(16)
        length = int.from_bytes(header[:4])
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8:
            return False
        has_data |= header[4:8] == b"mdat"
        position += length
    return has_data and position == size


def _strips_fit(image: Image.Image, size: int) -> bool:
    tags = getattr(image, "tag_v2", {})
    starts = tags.get(ExifTags.Base.StripOffsets, ())
    lengths = tags.get(ExifTags.Base.StripByteCounts, ())
    return 0 < max(map(sum, zip(starts, lengths, strict=False)), default=0) <= size
