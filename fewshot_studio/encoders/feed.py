"""How a model wants its pixels: their size, their scale and the order of their colours."""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.errors import InputError
from fewshot_studio.locations import cache_folder
from fewshot_studio.staging import staged

log = logging.getLogger(__name__)
CORRECTED = "as its own processor has it"


@dataclass(frozen=True)
class Feed:
    """The model's input is `(pixel / 255 - mean) / std`, in a square of `side` pixels."""

    side: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    blue_first: bool = False
    corrected: bool = False
    """Whether the model needs something else than its usual settings seem to say."""

    def resized(self, image: Image.Image) -> NDArray[np.uint8]:
        """The whole image. It is never cropped: what tells classes apart may sit at the edge."""
        return np.asarray(image.resize((self.side,) * 2, Image.Resampling.BICUBIC, reducing_gap=3))

    def __str__(self) -> str:
        order = f", {'BGR' if self.blue_first else 'RGB'}, {CORRECTED}" if self.corrected else ""
        size = f"{self.side}x{self.side}"
        return f"whole image, bicubic to {size}, mean {self.mean}, std {self.std}{order}"


def checked_against_processor(stated: Feed, folder: Path) -> Feed:
    """What transformers' own image processor does for this model. The answer is cached.

    A processor's settings do not tell the whole story. MobileViT's swaps red and blue and does
    not normalise, and EfficientNet's divides twice.
    """
    names = ("config.json", "preprocessor_config.json")
    key = hashlib.sha256(b"".join((folder / name).read_bytes() for name in names)).hexdigest()
    file = cache_folder("converted") / f"{key[:32]}.json"
    with suppress(OSError, ValueError):
        side, mean, std, *rest = json.loads(file.read_bytes())
        return Feed(side, tuple(mean), tuple(std), *rest)
    found = _observed(stated, folder)
    with suppress(OSError), staged(file, durable=False) as partial:
        partial.write_text(json.dumps(astuple(found)))
    return found


def _observed(stated: Feed, folder: Path) -> Feed:
    from fewshot_studio.encoders.quiet import quiet_transformers

    colours = [(0, 0, 0), (255, 255, 255), (255, 51, 0)]
    try:
        processor = quiet_transformers().AutoImageProcessor.from_pretrained(
            folder, trust_remote_code=False
        )
        flat = [Image.new("RGB", (stated.side,) * 2, colour) for colour in colours]
        pixels = processor(images=flat, return_tensors="pt").pixel_values.double().numpy()
        _, _, side, _ = pixels.shape
    except Exception:  # A folder made by hand may have the settings and name no processor.
        log.debug("transformers has no image processor for %s", folder, exc_info=True)
        return stated
    black, white, orange = pixels[:, :, side // 2, side // 2]
    with np.errstate(all="ignore"):
        std = 1 / (white - black)
        mean, shares = -black * std, (orange - black) * std
    blue_first = np.allclose(shares, (0, 0.2, 1), atol=0.01)
    if not blue_first and not np.allclose(shares, (1, 0.2, 0), atol=0.01):
        raise InputError(f"{folder} prepares its images in a way that the studio cannot follow.")
    same_scale = np.allclose(mean, stated.mean, atol=1e-4) and np.allclose(std, stated.std, 1e-4)
    if same_scale and side == stated.side and not blue_first:
        return stated
    rounded = (tuple(round(float(value), 5) + 0 for value in each) for each in (mean, std))
    return Feed(side, next(rounded), next(rounded), blue_first, corrected=True)
