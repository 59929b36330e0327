"""What can be learnt about a file without decoding it."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fewshot_studio.images import deep, raw
from fewshot_studio.images.capture import Capture, capture_of, read_capture
from fewshot_studio.images.loading import load_image
from fewshot_studio.images.opening import UnreadableImage, open_header, reading
from fewshot_studio.images.source import Source
from fewshot_studio.images.wholeness import is_whole

_PLAIN = {
    ".jpg": ("JPEG", "MPO"),
    ".jpeg": ("JPEG", "MPO"),
    ".png": ("PNG",),
    ".webp": ("WEBP",),
    ".bmp": ("BMP",),
}


def content_hash(path: Path) -> bytes:
    """The SHA-256 of the file's bytes. Raises `UnreadableImage`."""
    with reading(path) as file:
        return hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]


def content_hashes(sources: Iterable[Source]) -> set[bytes]:
    """Those of the images' files that can be read."""
    found = set()
    for path in {source.path for source in sources}:
        with suppress(UnreadableImage):
            found.add(content_hash(path))
    return found


def probe(path: Path) -> Capture:
    """Raises `UnreadableImage` for a file that is empty, truncated, too large or no image.

    A file with a sound header and the ending that its format calls for passes without being
    decoded, so damage in its middle shows only when it is loaded. Any other file is decoded.
    """
    with reading(path) as file:
        if raw.is_raw(file, path):
            raw.open_raw(file).close()
            return read_capture(path)
        image = open_header(file)
        if image is not None and is_whole(image, file):
            return capture_of(image)
    load_image(Source(path), at_least=1)
    return read_capture(path)


def lacking_suffix(path: Path) -> str:
    """What to add to a web image's name, if loaders would pass over it as it is."""
    if path.suffix.lower() in _PLAIN:
        return ""
    with suppress(UnreadableImage), reading(path) as file:
        if image := open_header(file):
            return next((end for end, formats in _PLAIN.items() if image.format in formats), "")
    return ""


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
