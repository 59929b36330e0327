"""Camera RAW files, through the optional `rawpy`."""

from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image

from fewshot_studio.images.opening import UnreadableImage, check_size

RAW_SUFFIXES = {
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos",
    ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f",
}  # fmt: skip


def is_raw(file: BinaryIO, path: Path) -> bool:
    """Most RAW files are TIFFs whose first page is a small preview, so only the name tells."""
    if path.suffix.lower() not in RAW_SUFFIXES:
        return False
    start = file.read(4)
    file.seek(0)
    return not start.startswith((b"\xff\xd8\xff", b"\x89PNG"))


def develop(file: BinaryIO, at_least: int | None) -> Image.Image:
    """The upright picture, with the camera's white balance."""
    with open_raw(file) as negative:
        half = at_least is not None and min(negative.sizes[2:4]) >= 2 * at_least
        return Image.fromarray(negative.postprocess(use_camera_wb=True, half_size=half))


def open_raw(file: BinaryIO) -> Any:
    try:
        import rawpy
    except ImportError:
        raise UnreadableImage(
            "Camera RAW needs an extra: pip install 'fewshot-studio[raw]'."
        ) from None
    negative = rawpy.imread(file)
    check_size(negative.sizes.raw_width, negative.sizes.raw_height)
    return negative
