"""Scientific images: more than eight bits a sample, floats, or channels that are no colours."""

import colorsys
import logging
import math
import os
import re
from contextlib import suppress
from typing import Any, BinaryIO, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from fewshot_studio.images.opening import MAX_PIXELS, UnreadableImage, check_size
from fewshot_studio.images.scale import usual_top

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_KNOWN_START = re.compile(rb"\x89PNG|GIF8|RIFF....WEBP|....ftyp(avi[fs]|hei[cx]|mif1)", re.DOTALL)
_JPEG_FRAMES = (0xC1, 0xC2, 0xC3, 0xC9, 0xCA)
_MOST_UNNAMED_CHANNELS = 8
_PAGE_OF_A_DOCUMENT = 2
_PHOTOSHOP = ExifTags.Base.ImageResources
_BAND_TAGS = ExifTags.Base.PhotometricInterpretation, ExifTags.Base.ExtraSamples, _PHOTOSHOP
_CODESTREAM, _LONGEST_BOXES, _DEPTH_AT = b"\xff\x4f\xff\x51", 1 << 18, 38
"""JPEG 2000 gives the first channel's bits, less one, that far behind this mark."""
_USUAL_NO_DATA = (-9999, -32768)


class ToBytes(Protocol):
    """`Scale.to_bytes`, or something that measures the samples on their way there."""

    def __call__(self, samples: NDArray[Any], by_channel: bool = False) -> NDArray[np.uint8]: ...


def is_deep(image: Image.Image) -> bool:
    """Whether Pillow holds the samples as they are, in more than eight bits."""
    return image.mode == "F" or image.mode.startswith("I")


def needs_own_decoder(image: Image.Image, file: BinaryIO) -> bool:
    """Whether Pillow would drop bits or channels of the opened `image`, or may misread them."""
    if loses_depth(image) or (image.format == "TIFF" and _has_more_bands(image.getexif())):
        return True
    if image.format != "TIFF" or not (image.mode == "L" or is_deep(image)):
        return False
    tags = image.getexif()
    is_signed = np.max(tags.get(ExifTags.Base.SampleFormat, 1)) > 1
    if is_deep(image) or is_signed or tags.get(ExifTags.Base.SamplesPerPixel, 1) > 1:
        return True
    if not getattr(image, "is_animated", False):
        return False
    with _open_tiff(file) as tiff:
        return len(_channel_pages(tiff)) > 1


def _has_more_bands(tags: Any) -> bool:
    """Whether red, green and blue come with a band such as near infrared.

    What Photoshop stores there is a saved selection.
    """
    extra = np.ravel(tags.get(ExifTags.Base.ExtraSamples, ()))
    is_rgb = tags.get(ExifTags.Base.PhotometricInterpretation) == 2
    return is_rgb and extra.size > 0 and not extra.any() and _PHOTOSHOP not in tags


def loses_depth(image: Image.Image) -> bool:
    """Whether Pillow would keep only each sample's top byte, which blackens 12-bit data."""
    if image.format == "PNG":
        return ";16" in str(getattr(image, "tile", "")) and image.mode != "I;16"
    file = getattr(image, "fp", None)
    if image.format == "JPEG2000" and image.mode in ("RGB", "RGBA") and file:
        file.seek(0)
        size = file.read(_LONGEST_BOXES).partition(_CODESTREAM)[2]
        return len(size) > _DEPTH_AT and size[_DEPTH_AT] & 0x7F >= 8
    if image.format == "TIFF" and image.mode in ("RGB", "RGBA"):
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8)
    return False


def decode(file: BinaryIO, header: Image.Image | None, to_bytes: ToBytes) -> Image.Image:
    """An 8-bit image from a file that Pillow cannot open (no `header`) or would cut short."""
    file.seek(0)
    start = file.read(12)
    file.seek(0)
    if start.startswith(_TIFF_STARTS):
        image = _tiff(file, to_bytes, getattr(header, "is_animated", True))
    elif header is not None:
        import imagecodecs

        is_png = header.format == "PNG"
        samples = (imagecodecs.png_decode if is_png else imagecodecs.jpeg2k_decode)(file.read())
        fourth = samples[..., 3:]
        # Alpha is mostly opaque, which a band such as near infrared is not.
        has_alpha = is_png or _is_mask_or_padding(fourth) or np.mean(fourth == fourth.max()) > 0.5
        image = _from_samples(samples, to_bytes, has_alpha, are_colours=has_alpha)
    elif start.startswith(b"\xff\xd8\xff"):
        image = _deep_jpeg(file, to_bytes)
    elif _KNOWN_START.match(start):
        raise UnreadableImage("The image is damaged or truncated.")
    else:
        raise UnreadableImage("The file is not an image in a format that can be read.")
    if header is not None:
        kept = header.info.keys() & {"icc_profile", "exif", "gamma", "srgb"}
        image.info.update({key: header.info[key] for key in kept})
    return image


def _deep_jpeg(file: BinaryIO, to_bytes: ToBytes) -> Image.Image:
    """A 12-bit JPEG. Its decoder neither limits the size nor minds a missing end, so we do."""
    import imagecodecs

    file.seek(2)
    while len(segment := file.read(9)) == 9 and segment[0] == 0xFF:
        if segment[1] in _JPEG_FRAMES and segment[4] > 8:
            check_size(int.from_bytes(segment[7:9]), int.from_bytes(segment[5:7]))
            file.seek(0)
            if (data := file.read()).endswith(b"\xff\xd9"):
                return _from_samples(imagecodecs.jpeg8_decode(data) << 16 - segment[4], to_bytes)
            break
        file.seek(int.from_bytes(segment[2:4]) - 7, os.SEEK_CUR)
    raise UnreadableImage("The image is damaged or truncated.")


def _open_tiff(file: BinaryIO) -> Any:
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    return tifffile.TiffFile(file, offset=0)


def _channel_pages(tiff: Any) -> list[Any]:
    """The pages that make up the first picture: one, or one for each of its channels.

    ImageJ and OME files say which pages are channels. Elsewhere a few grey pages of one size are
    taken for channels, unless they are marked as a document's pages or have the size of paper.
    """
    first = tiff.pages.first
    is_document = first.subfiletype & _PAGE_OF_A_DOCUMENT or "PageNumber" in first.tags
    is_document = is_document or _is_paper(first)
    spans_files = len(set(re.findall(r'FileName="(.*?)"', tiff.ome_metadata or ""))) > 1
    if first.samplesperpixel > 1 or first.bitspersample < 8 or spans_files:
        return [first]
    if _is_cut_short(tiff):
        raise UnreadableImage("The file is truncated: a channel is missing.")
    series = tiff.series[0]
    axes, shape = series.axes[:-2], series.shape[:-2]
    if axes in ("I", "Q") and shape[0] <= _MOST_UNNAMED_CHANNELS and not is_document:
        axes = "C"
    if "C" not in axes or len(series) != math.prod(shape):
        return [first]
    axis = axes.index("C")
    return [series[channel * math.prod(shape[axis + 1 :])] for channel in range(shape[axis])]


def _is_paper(page: Any) -> bool:
    """From A5 to A3, at a scanner's resolution."""
    from tifffile import RESUNIT

    with suppress(ValueError, TypeError, ZeroDivisionError):
        across, down = page.get_resolution(RESUNIT.INCH)
        short, long = sorted((page.imagewidth / across, page.imagelength / down))
        is_scan = page.bitspersample == 8 and min(across, down) >= 98
        return bool(is_scan and 5.5 < short < 12 and long > 1.25 * short)
    return False


def _is_cut_short(tiff: Any) -> bool:
    """Whether its last page points just past the end. In some whole files it points anywhere."""
    file, count = tiff.filehandle, (tiff.imagej_metadata or {}).get("images", 8)
    file.seek(tiff.pages.next_page_offset)
    order: Literal["big", "little"] = "big" if tiff.byteorder == ">" else "little"
    following = int.from_bytes(file.read(tiff.tiff.offsetsize), order)
    return bool(file.size < following <= file.size + count * tiff.pages.first.nbytes)


def _tiff(file: BinaryIO, to_bytes: ToBytes, may_have_pages: bool) -> Image.Image:
    from tifffile import PHOTOMETRIC as kinds

    with _open_tiff(file) as tiff:
        if not tiff.pages:
            raise UnreadableImage("The file is truncated: it holds no image.")
        first = tiff.pages.first
        pages = _channel_pages(tiff) if may_have_pages else [first]
        check_size(first.imagewidth, first.imagelength)
        if (size := first.size * len(pages)) > 4 * MAX_PIXELS:
            raise UnreadableImage(f"The image has {size:,} samples, too many to read.")
        if first.photometric not in (kinds.MINISWHITE, kinds.MINISBLACK, kinds.RGB):
            raise UnreadableImage("This kind of TIFF cannot be read.")
        if any(page is None for page in pages):
            raise UnreadableImage("The file is truncated: a channel is missing.")
        planes = np.concatenate([page.asarray(squeeze=False)[:, 0] for page in pages])
        samples = np.moveaxis(planes, 0, -1).reshape(first.imagelength, first.imagewidth, -1)
        has_alpha = first.extrasamples in ((1,), (2,))
        if samples.dtype != np.uint8 and not has_alpha:
            samples = _without_no_data(samples, first.tags.valueof("GDAL_NODATA"))
        tags = {code: first.tags.valueof(code) for code in _BAND_TAGS if code in first.tags}
        has_bands = _has_more_bands(tags) and not _is_mask_or_padding(samples[..., 3:])
        image = _from_samples(
            samples,
            to_bytes,
            has_alpha=has_alpha,
            inverted=first.tags.valueof("PhotometricInterpretation") == kinds.MINISWHITE,
            are_colours=first.photometric == kinds.RGB and not has_bands,
        )
        image.getexif()[ExifTags.Base.Orientation] = int(first.tags.valueof("Orientation", 1))
    return image


def _without_no_data(samples: NDArray[Any], declared: str | None) -> NDArray[Any]:
    """Many files use one of the usual marks without saying so."""
    mark = None
    with suppress(ValueError, TypeError):
        mark = float(declared or "")
    if mark is None and samples.dtype.kind in "if":
        mark = low if (low := np.fmin.reduce(samples, None)) in _USUAL_NO_DATA else None
    return samples if mark is None else np.ma.masked_where(samples == mark, samples)


def _is_mask_or_padding(band: NDArray[Any]) -> bool:
    return bool(np.isin(band, (0, 1, 2**8 - 1, 2**16 - 1)).all())


def _from_samples(
    samples: NDArray[Any],
    to_bytes: ToBytes,
    has_alpha: bool = False,
    inverted: bool = False,
    are_colours: bool = True,
) -> Image.Image:
    """One channel is grey. Of more, the first three are red, green and blue."""
    samples = np.atleast_3d(samples)
    alpha = None
    if has_alpha and samples.shape[2] in (2, 4):
        samples, alpha = samples[..., :-1], samples[..., -1]
    if are_colours or samples.shape[2] == 1:
        colours = to_bytes(samples[..., :3])
    else:
        rows, blend = to_bytes(samples, by_channel=True), tints(samples.shape[2])
        colours = np.stack([(row @ blend + 0.5).astype(np.uint8) for row in rows])
    if inverted:
        colours = 255 - colours
    image = Image.fromarray(colours[..., 0] if colours.shape[2] == 1 else colours)
    if alpha is not None and alpha.any() and (opaque := usual_top(alpha.max(), alpha.dtype)):
        image.putalpha(Image.fromarray((alpha * np.float32(255 / opaque) + 0.5).astype(np.uint8)))
    return image


def tints(channels: int) -> NDArray[np.float32]:
    """(channels, 3): red, green, blue, yellow, cyan, magenta and then the hues between those."""
    hues = [n / 3 + n // 3 / 6 + n // 6 * 0.103 for n in range(channels)]
    colours = np.array([colorsys.hsv_to_rgb(hue % 1, 1, 1) for hue in hues], np.float32)
    return colours / np.maximum(colours.sum(axis=0), 1)
