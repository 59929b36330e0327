"""Scientific images: more than eight bits a sample, floats, or more than four channels."""

import logging
import os
import re
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from fewshot_studio.images.opening import MAX_PIXELS, UnreadableImage, check_size

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_KNOWN_START = re.compile(rb"\x89PNG|GIF8|RIFF....WEBP|....ftyp(avi[fs]|hei[cx]|mif1)", re.DOTALL)
_JPEG_FRAMES = (0xC1, 0xC2, 0xC3, 0xC9, 0xCA)
_SENSOR_RANGES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
_FEWEST_LEVELS = 32
_NO_DATA = 1e30
_SAMPLED = 1_000_000


def to_bytes(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Samples of any depth as 0 to 255.

    They are divided by the smallest usual range that holds them (0 to 1 for floats; 8, 10, 12, 14
    or 16 bits), which keeps a dim image dimmer than a bright one from the same sensor. What fits no
    such range, or would be left too flat to see, is stretched instead.
    """
    if samples.dtype == np.uint8:
        return samples
    low, high = _range(samples)
    scaled = np.empty(samples.shape, np.uint8)
    rows = max(_SAMPLED // samples[0].size, 1)
    for start in range(0, len(samples), rows):
        band = np.clip(samples[start : start + rows].astype(np.float64), low, high)
        scaled[start : start + rows] = np.nan_to_num((band - low) * (255 / (high - low)) + 0.5)
    return scaled


def _range(samples: NDArray[Any]) -> tuple[float, float]:
    step = max(round((samples.size / _SAMPLED) ** 0.5), 1)
    values = samples[::step, ::step].astype(np.float64).ravel()
    values = values[np.abs(values) < _NO_DATA]
    if not values.size:
        return 0, 1
    # A few hot or dead pixels must not set the scale.
    low, high = np.quantile(values, (0.0005, 0.9995), method="nearest")
    if low == high:
        low, high = values.min(), values.max()
    top = _usual_top(high, samples.dtype)
    if low == high:
        return 0, top or high
    if top is None or low < 0 or 255 * (high - low) / top < _FEWEST_LEVELS:
        return low, high
    return 0, top


def _usual_top(high: float, dtype: np.dtype[Any]) -> int | None:
    extra = {"f": (1,), "i": (2**15 - 1,)}.get(dtype.kind, ())
    return min((top for top in (*_SENSOR_RANGES, *extra) if high <= top), default=None)


def loses_depth(image: Image.Image) -> bool:
    """Whether Pillow would keep only each sample's top byte, which blackens 12-bit data."""
    if image.format == "PNG":
        return ";16" in str(getattr(image, "tile", "")) and image.mode != "I;16"
    if image.format == "TIFF" and image.mode in ("RGB", "RGBA"):
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8)
    return False


def decode(file: BinaryIO, header: Image.Image | None) -> Image.Image:
    """An 8-bit image from a file that Pillow cannot open (no `header`) or would cut short."""
    file.seek(0)
    start = file.read(12)
    file.seek(0)
    if start.startswith(_TIFF_STARTS):
        image = _tiff(file)
    elif header is not None:
        import imagecodecs

        image = _from_samples(imagecodecs.png_decode(file.read()), has_alpha=True)
    elif start.startswith(b"\xff\xd8\xff"):
        image = _deep_jpeg(file)
    elif _KNOWN_START.match(start):
        raise UnreadableImage("The image is damaged or truncated.")
    else:
        raise UnreadableImage("The file is not an image in a format that can be read.")
    if header is not None:
        kept = header.info.keys() & {"icc_profile", "exif", "gamma", "srgb"}
        image.info.update({key: header.info[key] for key in kept})
    return image


def _deep_jpeg(file: BinaryIO) -> Image.Image:
    """A 12-bit JPEG. Its decoder neither limits the size nor minds a missing end, so we do."""
    import imagecodecs

    file.seek(2)
    while len(segment := file.read(9)) == 9 and segment[0] == 0xFF:
        if segment[1] in _JPEG_FRAMES and segment[4] > 8:
            check_size(int.from_bytes(segment[7:9]), int.from_bytes(segment[5:7]))
            file.seek(0)
            if (data := file.read()).endswith(b"\xff\xd9"):
                return _from_samples(imagecodecs.jpeg8_decode(data), has_alpha=False)
            break
        file.seek(int.from_bytes(segment[2:4]) - 7, os.SEEK_CUR)
    raise UnreadableImage("The image is damaged or truncated.")


def _tiff(file: BinaryIO) -> Image.Image:
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    with tifffile.TiffFile(file) as tiff:
        if not tiff.pages:
            raise UnreadableImage("The file is truncated: it holds no image.")
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        if page.size > 4 * MAX_PIXELS:
            raise UnreadableImage(f"The image has {page.size:,} samples, too many to read.")
        kinds = tifffile.PHOTOMETRIC
        if page.photometric not in (kinds.MINISWHITE, kinds.MINISBLACK, kinds.RGB):
            raise UnreadableImage("This kind of TIFF cannot be read.")
        planes = page.asarray(squeeze=False)[:, 0]
        samples = np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        image = _from_samples(
            samples,
            has_alpha=page.extrasamples in ((1,), (2,)),
            inverted=page.photometric == kinds.MINISWHITE,
        )
        image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
    return image


def _from_samples(samples: NDArray[Any], has_alpha: bool, inverted: bool = False) -> Image.Image:
    """One channel is grey; of more, the first three are red, green and blue."""
    samples = np.atleast_3d(samples)
    alpha = None
    if has_alpha and samples.shape[2] in (2, 4):
        samples, alpha = samples[..., :-1], samples[..., -1]
    colours = to_bytes(samples[..., :3])
    if inverted:
        colours = 255 - colours
    if colours.shape[2] == 2:
        colours = np.pad(colours, ((0, 0), (0, 0), (0, 1)))
    image = Image.fromarray(colours[..., 0] if colours.shape[2] == 1 else colours)
    if alpha is not None and alpha.any() and (opaque := _usual_top(alpha.max(), alpha.dtype)):
        image.putalpha(Image.fromarray((alpha * np.float32(255 / opaque) + 0.5).astype(np.uint8)))
    return image
