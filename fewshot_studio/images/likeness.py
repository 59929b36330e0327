"""Tells a retouched or re-saved picture from a different one, without the old file.

A signature is a picture's capture time and a 32 by 32 grey copy. Two pictures are the same if
one change of tone, after a turn or a crop, explains every cell of that copy. Overall likeness is
not enough, because frames from a fixed camera differ only where the animal is. A document has
one for each of its first pages, because many documents begin with one cover sheet.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence

from fewshot_studio.images import deep
from fewshot_studio.images.capture import Capture, read_capture
from fewshot_studio.images.framing import Framing
from fewshot_studio.images.loading import load_image, loads_alike
from fewshot_studio.images.opening import UnreadableImage, check_size, open_header, reading
from fewshot_studio.images.source import Source

Cells = NDArray[np.float64]
Box = tuple[float, float, float, float]
"""Left, top, width and height, in cells of the old picture."""
Part = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels of the new picture."""

SIDE = 32
COARSE_CELLS = (SIDE // 2) ** 2
_HUES = 4
_DECODED = 4 * SIDE
_HEADER = struct.Struct("<If")
_BYTES = _HEADER.size + SIDE**2 + 2 * _HUES**2
_SMALLEST_CROP = 0.5
_FLAT = 1.5
_NOISE = 4.0
_MOST_UNEXPLAINED, _TELLING_CELLS = 0.12, 20
_RETOUCHED_SHARE = 0.05
_PALE, _LEAST_WORD, _MOST_UNTOUCHED = 180, 3, 0.9
_MOST_PAGES = 6
_NO_PAGE = 0b101
"""The marks of a TIFF's thumbnails and masks."""


@dataclass(frozen=True)
class Signature:
    moment: int
    """A checksum of the capture time, or 0 if the file has none."""
    aspect: float
    grey: Cells
    chroma: Cells

    @classmethod
    def of(cls, picture: Image.Image, moment: int) -> Self:
        cells = _shrunk(picture, (SIDE, SIDE))
        # An axis at a time, which is quicker than both at once.
        chroma = cells.reshape(_HUES, SIDE // _HUES, _HUES, -1, 3).mean(1).mean(2)[..., 1:].round()
        return cls(moment, picture.width / picture.height, cells[..., 0], chroma)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        cells = np.frombuffer(data, np.uint8, offset=_HEADER.size).astype(float)
        grey, chroma = np.split(cells, [SIDE * SIDE])
        moment, aspect = _HEADER.unpack_from(data)
        return cls(moment, aspect, grey.reshape(SIDE, SIDE), chroma.reshape(_HUES, _HUES, 2))

    def __bytes__(self) -> bytes:
        cells = np.append(self.grey, self.chroma).astype(np.uint8)
        return _HEADER.pack(self.moment, self.aspect) + cells.tobytes()


def signature(
    path: Path, capture: Capture | None = None, picture: Image.Image | None = None
) -> bytes:
    """Give the file's `capture` and `picture` if they have been read. Raises `UnreadableImage`."""
    moment = _moment(capture or read_capture(path))
    return b"".join(bytes(Signature.of(page, moment)) for page in _pages(path, picture))


def signature_of_loaded(source: Source, loaded: Image.Image) -> bytes:
    """Spares a decode where it can. A corrected clock is only told by exactly the same cells."""
    return signature(source.path, None, loaded if loads_alike(source, loaded, _DECODED) else None)


def coarse_grey(data: bytes) -> Cells:
    """From a signature: the first page in `COARSE_CELLS`, which hardly depend on its size."""
    grey = Signature.from_bytes(data[:_BYTES]).grey
    return grey.reshape(SIDE // 2, 2, SIDE // 2, 2).mean(axis=(1, 3)).ravel()


def is_same_picture(old: bytes, path: Path) -> bool:
    return framing_of(old, path) is not None


def framing_of(old: bytes, path: Path) -> Framing | None:
    """How the file shows the picture of the signature `old`, if so. Raises `UnreadableImage`."""
    before = [Signature.from_bytes(old[at : at + _BYTES]) for at in range(0, len(old), _BYTES)]
    if len(pages := _pages(path)) != len(before):
        return None
    framings = map(partial(_framing, moment=_moment(read_capture(path))), before, pages)
    return first if (first := next(framings)) is not None and None not in framings else None


def _framing(before: Signature, picture: Image.Image, moment: int) -> Framing | None:
    now = Signature.of(picture, moment)
    if before.moment and now.moment and before.moment != now.moment:
        # Taken at another time, unless only the camera's clock was corrected.
        return Framing() if np.array_equal(before.grey, now.grey) else None
    # A capture time in common leaves room for a caption or a healed spot.
    spare = _RETOUCHED_SHARE if before.moment and now.moment else 0
    for turn in (None, *Image.Transpose):
        turned = picture if turn is None else picture.transpose(turn)
        keeps_colour = _keeps_colour(before, Signature.of(turned, 0))
        if keeps_colour and _is_toned(before.grey, turned, None, spare):
            return Framing(turn)
    return _cropping(before, picture, spare)


def _moment(capture: Capture) -> int:
    """To the second, because some editors drop the fraction."""
    taken = capture.taken
    return zlib.crc32(taken.isoformat(timespec="seconds").encode()) if taken else 0


def _pages(path: Path, picture: Image.Image | None = None) -> list[Image.Image]:
    """The picture, and a document's next few pages that are not blank."""
    pages = [picture or load_image(Source(path), at_least=_DECODED)]
    if path.suffix.lower() not in (".tif", ".tiff"):
        return pages
    # A damaged later page is no reason to refuse the first.
    with suppress(UnreadableImage), reading(path) as file:
        if (image := open_header(file)) is not None and not deep.needs_own_decoder(image, file):
            half = (max(image.size) + 1) // 2  # No larger is a thumbnail, even if unmarked.
            for page in islice(ImageSequence.Iterator(image), 1, _MOST_PAGES):
                marks = page.getexif().get(ExifTags.Base.NewSubfileType, 0)
                if not marks & _NO_PAGE and max(page.size) > half:
                    check_size(*page.size)
                    small = page.convert("L").reduce(min(page.size) // (2 * _DECODED) or 1)
                    pages += [small] * bool(Signature.of(small, 0).grey.std() >= _FLAT)
    return pages


def _keeps_colour(old: Signature, new: Signature) -> bool:
    """False if a strong colour has become another. A picture with no detail has nothing else."""
    a, b = old.chroma - 128, new.chroma - 128
    if min(old.grey.std(), new.grey.std()) < _FLAT:
        return bool(max(np.abs(a - b).max(), np.abs(old.grey - new.grey).max()) < _NOISE)
    strengths = np.linalg.norm([a, b], axis=-1)
    turned = (a * b).sum(-1) < 0.7 * strengths.prod(0)
    return not (turned & (strengths.min(0) > 20)).any()


def _is_toned(old: Cells, picture: Image.Image, part: Part | None, spare: float) -> bool:
    """Whether one tone curve makes the old cells into this part of the picture, within noise.

    The worst `spare` share of the cells is not counted.
    """
    cells = _shrunk(picture, old.shape, part)
    new, colour = cells[..., 0], np.linalg.norm(cells[..., 1:] - 128, axis=-1)
    if min(old.std(), new.std()) < _FLAT:
        return bool(np.abs(old - new).max() < _NOISE)
    if _correlation(old, new) < 0.8:
        return False
    powers = np.vander(((old - old.mean()) / old.std()).ravel(), 4)
    off = np.abs(powers @ np.linalg.lstsq(powers, new.ravel())[0] - new.ravel())
    edges = np.ptp(sliding_window_view(np.pad(old, 1, "edge"), (3, 3)), axis=(2, 3))
    if not spare and _is_page(picture, old) and _has_other_words(np.abs(old - new), edges):
        return False
    allowed = _NOISE + 0.15 * edges  # Sharpening and resampling show most beside an edge.
    # Colour channels clip one by one, so vivid cells and strong changes follow no single curve.
    allowed += 0.3 * colour + 0.35 * np.abs(old - new).mean()
    if (off > allowed.ravel()).mean() > spare:
        return False
    # One small thing on a plain ground is all edges, and any other fits it the fewer cells it has.
    contrast = np.square(new - new.mean())
    telling = contrast.sum() ** 2 / np.square(contrast).sum()
    most = _MOST_UNEXPLAINED * new.std() * min(telling / _TELLING_CELLS, 1) ** 0.5
    most = max(most, 3 * telling / off.size)  # Compression alters a fine texture all over.
    most += 0 if part else 0.1 * abs(new.mean() - old.mean())
    off[off < 1 + 0.03 * colour.ravel()] = 0  # Rounding and tint touch even a plain ground.
    return bool(np.square(np.sort(off)[: round((1 - spare) * off.size)]).mean() <= most**2)


def _is_page(picture: Image.Image, cells: Cells) -> bool:
    is_paper = 1.25 < max(picture.size) / min(picture.size) < 1.45
    return is_paper and bool(np.quantile(cells, 0.1) > _PALE)


def _has_other_words(change: Cells, edges: Cells) -> bool:
    """Saving a page again touches every edge. Other words on one template touch only a few."""
    at_edges = change[edges > 2 * _NOISE]
    return bool((at_edges >= _LEAST_WORD).any() and np.mean(at_edges == 0) > _MOST_UNTOUCHED)


def _shrunk(picture: Image.Image, shape: tuple[int, ...], part: Part | None = None) -> Cells:
    """(rows, columns, 3): brightness, and two channels of colour."""
    small = picture.resize((shape[1], shape[0]), Image.Resampling.BILINEAR, part)
    return np.asarray(small.convert("YCbCr"), float)


def _correlation(a: Cells, b: Cells) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float((a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))


def _cropping(old: Signature, picture: Image.Image, spare: float) -> Framing | None:
    picture.thumbnail((2 * _DECODED, 2 * _DECODED))
    grey = picture.convert("L")

    def overlap(box: Box) -> tuple[Cells, Part]:
        """The old cells that lie well inside the box, and the new picture's part for them."""
        left, top = (max(int(np.ceil(start + 0.5)), 0) for start in box[:2])
        right, bottom = (min(int(box[n] + box[n + 2] - 0.5), SIDE) for n in (0, 1))
        across, down = grey.width / box[2], grey.height / box[3]
        part = (
            (left - box[0]) * across,
            (top - box[1]) * down,
            (right - box[0]) * across,
            (bottom - box[1]) * down,
        )
        return old.grey[top:bottom, left:right], part

    def fit(box: Box) -> float:
        cells, part = overlap(box)
        new = grey.resize((cells.shape[1], cells.shape[0]), Image.Resampling.BILINEAR, part)
        return _correlation(cells, np.asarray(new, float))

    score, box = max(_placings(old, grey), default=(0, (0, 0, 0, 0)))
    if score < 0.7:
        return None
    score = fit(box)
    for step in (0.4, 0.4, 0.2, 0.2, 0.1, 0.1, 0.05):
        for x, y, growth in product((-step, 0, step), repeat=3):
            wider, taller = growth, growth * box[3] / box[2]
            near = (
                box[0] + x - wider / 2,
                box[1] + y - taller / 2,
                box[2] + wider,
                box[3] + taller,
            )
            if (better := fit(near)) > score:
                score, box = better, near
    # A fixed camera's other frames fit best uncropped, and must not pass by losing their rim.
    cells, part = overlap(box)
    if min(box[2:]) >= SIDE - 0.5 or not _is_toned(cells, picture, part, spare):
        return None
    return Framing(part=(box[0] / SIDE, box[1] / SIDE, box[2] / SIDE, box[3] / SIDE))


def _placings(old: Signature, grey: Image.Image) -> Iterator[tuple[float, Box]]:
    """For each size that a crop may have: where it fits best, to the nearest cell, and how well."""
    shape = grey.width / grey.height / old.aspect
    for side in range(SIDE, int(_SMALLEST_CROP * SIDE), -1):
        width, height = side * min(shape, 1), side / max(shape, 1)
        if min(width, height) < _SMALLEST_CROP * SIDE:
            return
        size = round(width), round(height)
        cells = np.asarray(grey.resize(size, Image.Resampling.BILINEAR), float)
        cells = cells - cells.mean()
        windows = sliding_window_view(old.grey, cells.shape)
        spread = windows.std(axis=(2, 3)) * cells.std() * cells.size + 1e-9
        scores = np.einsum("yxij,ij->yx", windows, cells) / spread
        top, left = divmod(int(scores.argmax()), scores.shape[1])
        yield float(scores.max()), (left, top, width, height)
