"""Decoded pixels to opaque sRGB: depth, colour profiles and transparency."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from PIL import Image

from fewshot_studio.images import deep, hdr

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_PALE = 224
_DARK_GROUND = (64, 64, 64)


def to_srgb(image: Image.Image, file: BinaryIO | None, to_bytes: deep.ToBytes) -> Image.Image:
    """`image`, which was decoded from `file` if there is one, in mode "RGB"."""
    info = image.info
    coding = hdr.coding(image, file) if file else None
    image, alpha = _split_alpha(image, to_bytes)
    if coding:
        image = hdr.to_srgb(image.convert("RGB"), *coding)
    elif isinstance(profile := info.get("icc_profile"), bytes):
        if transform := _transform(profile, image.mode):
            image = transform.apply(image)
    elif "srgb" not in info and _is_deliberate(gamma := info.get("gamma", 1)):
        curve = [round(255 * (level / 255) ** (1 / (2.2 * gamma))) for level in range(256)]
        image = image.point(curve * len(image.getbands()))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return image if alpha is None else _flatten(image, alpha)


def _is_deliberate(gamma: float) -> bool:
    """0.45 is sRGB already, and many programs stamp 1 on samples that they never converted."""
    return gamma > 0 and gamma != 1 and abs(gamma - 0.4545) > 0.01


def _split_alpha(
    image: Image.Image, to_bytes: deep.ToBytes
) -> tuple[Image.Image, Image.Image | None]:
    """The colours in mode L, RGB, CMYK or LAB, and the opacity if there is any."""
    if deep.is_deep(image):
        samples = np.asarray(image)
        clear = image.info.get("transparency")
        alpha = None if clear is None else Image.fromarray(samples != clear).convert("L")
        return Image.fromarray(to_bytes(samples)), alpha
    if image.has_transparency_data:
        grey = image.mode in ("1", "L", "LA")
        image = image.convert("LA" if grey else "RGBA")
        return image.convert("L" if grey else "RGB"), image.getchannel("A")
    if image.mode in ("L", "RGB", "CMYK", "LAB"):
        return image, None
    return image.convert("L" if image.mode == "1" else "RGB"), None


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None where the profile is sRGB, damaged, or for another kind of image."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith(("sRGB IEC", "sRGB built-in")):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None


def _flatten(image: Image.Image, alpha: Image.Image) -> Image.Image:
    """On white, unless the drawing is so pale that it would vanish there."""
    if alpha.getextrema() == (255, 255):
        return image
    on_white = _on_ground(image, alpha, (255, 255, 255))
    if np.min(on_white.getextrema()) < _PALE or alpha.getbbox() is None:
        return on_white
    return _on_ground(image, alpha, _DARK_GROUND)


def _on_ground(image: Image.Image, alpha: Image.Image, colour: tuple[int, ...]) -> Image.Image:
    ground = Image.new("RGB", image.size, colour)
    ground.paste(image, mask=alpha)
    return ground
