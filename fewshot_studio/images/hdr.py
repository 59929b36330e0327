"""AVIF and HEIC files that name a wide gamut or an HDR curve by number, with no colour profile.

The numbers are those of ITU-T H.273; the curves are from ITU-R BT.2100.
"""

import re
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_PQ, _HLG = 16, 18
_REFERENCE_WHITE = 203  # cd/m², from ITU-R BT.2408
_TO_SRGB_PRIMARIES = {
    9: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    12: ((1.2249, -0.2249, 0.0), (-0.0421, 1.0421, 0.0), (-0.0196, -0.0786, 1.0983)),
}
_COLOUR_BOX = re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)
_HEADER_BYTES = 65536
_BAND_ROWS = 256


def coding(image: Image.Image, file: BinaryIO) -> tuple[int, int] | None:
    """The numbers of the primaries and the transfer curve, if they differ from sRGB's."""
    if image.format not in ("AVIF", "HEIF") or image.info.get("icc_profile"):
        return None
    file.seek(0)
    if not (box := _COLOUR_BOX.search(file.read(_HEADER_BYTES))):
        return None
    primaries, curve = ord(box[1]), ord(box[2])
    return (primaries, curve) if primaries in _TO_SRGB_PRIMARIES or curve in (_PQ, _HLG) else None


def to_srgb(image: Image.Image, primaries: int, curve: int) -> Image.Image:
    """Light beyond reference white is compressed, by Reinhard's curve, until the peak is white."""
    light = _light(np.linspace(0, 1, 256), curve).astype(np.float32)
    matrix = np.array(_TO_SRGB_PRIMARIES.get(primaries, np.eye(3)), np.float32).T
    pixels = np.array(image)
    peak = float(light[pixels.max()])
    for start in range(0, len(pixels), _BAND_ROWS):
        band = np.maximum(light[pixels[start : start + _BAND_ROWS]] @ matrix, 0)
        if peak > 1:
            brightest = band.max(axis=2, keepdims=True)
            band *= (1 + brightest / peak**2) / (1 + brightest)
        band = np.where(band < 0.0031308, 12.92 * band, 1.055 * band ** (1 / 2.4) - 0.055)
        pixels[start : start + _BAND_ROWS] = np.minimum(band, 1) * 255 + 0.5
    return Image.fromarray(pixels)


def _light(signal: NDArray[np.float64], curve: int) -> NDArray[np.float64]:
    """Linear light, where 1 is reference white."""
    if curve == _PQ:
        root = signal ** (1 / 78.84375)
        share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** 6.277394636
        return share * 10_000 / _REFERENCE_WHITE
    if curve == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2 * 1000 / _REFERENCE_WHITE
    return np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
