"""Tell from a file's structure whether all of its pixel data is there.

The HEIC and compressed TIFF decoders fill in what is missing without a word.
"""

import os
from typing import BinaryIO

from PIL import ExifTags, Image

_ENDINGS = {
    "JPEG": b"\xff\xd9",
    "MPO": b"\xff\xd9",
    "JPEG2000": b"\xff\xd9",
    "PNG": b"IEND\xaeB`\x82",
}


def is_whole(image: Image.Image, file: BinaryIO) -> bool | None:
    """For the opened `image`. None where only decoding can tell."""
    position = file.tell()
    try:
        size = file.seek(0, os.SEEK_END)
        if ending := _ENDINGS.get(image.format or ""):
            file.seek(size - len(ending))
            return file.read() == ending or None  # Phones append videos and notes.
        if image.format in ("AVIF", "HEIF"):
            return _data_box_fits(file, size)
        if image.format == "TIFF":
            return _strips_fit(image, size)
        return image.format == "WEBP" or None  # Opening one checks its length.
    finally:
        file.seek(position)


def _data_box_fits(file: BinaryIO, size: int) -> bool | None:
    position, fits = 0, None
    while position < size:
        file.seek(position)
        header = file.read(16)
        length = int.from_bytes(header[:4])
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8:
            break
        position += length
        if header[4:8] == b"mdat":
            fits = position <= size
    return fits


def _strips_fit(image: Image.Image, size: int) -> bool | None:
    tags, names = getattr(image, "tag_v2", {}), ExifTags.Base
    starts = tags.get(names.StripOffsets) or tags.get(names.TileOffsets, ())
    lengths = tags.get(names.StripByteCounts) or tags.get(names.TileByteCounts, ())
    end = max(map(sum, zip(starts, lengths, strict=False)), default=0)
    if 0 < end <= size:
        return True
    # Some programs overstate the length of uncompressed data, which is checked as it is read.
    return False if end and image.info.get("compression") != "raw" else None
