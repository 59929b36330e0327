"""Conv-4 encoders, each meta-trained end to end for one method.

`FOLDER:method` gives what that method reads: vectors, or flattened feature maps or pixels.
`FOLDER` alone gives vectors, from the prototypical network if the folder has one.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.encoders.learned_file import file_of, read_header
from fewshot_studio.locations import bundled

SHIPPED = "conv4-omniglot"
Kind = Literal["drawings", "photos"]
SHAPES: dict[Kind, tuple[int, int, int]] = {"drawings": (28, 28, 1), "photos": (48, 48, 3)}
FILTERS = 64
MAP_SIDE = 3


def kind_of(images: Iterable[Image.Image]) -> Kind:
    """Drawings, if most of `images` are colourless and have a plain border; otherwise photos."""
    votes = []
    for image in images:
        pixels = to_pixels(image, "photos").astype(np.float32)
        border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
        is_plain = np.median(np.abs(border - np.median(border))) < 2
        votes.append(is_plain and np.ptp(pixels, axis=2).mean() < 4)
    return "drawings" if 2 * sum(votes) > len(votes) else "photos"


def to_pixels(image: Image.Image, kind: Kind) -> NDArray[np.uint8]:
    """What the network sees of an image: (height, width, channels).

    A drawing becomes light ink on black at full contrast, whichever way it was drawn. Its
    background is the usual shade of its border.
    """
    size = SHAPES[kind][:2]
    if kind == "photos":
        return np.asarray(image.convert("RGB").resize(size, Image.Resampling.BILINEAR))
    grey = np.asarray(image.convert("L").resize(size, Image.Resampling.BILINEAR), np.float32)
    ink = np.abs(grey - np.median([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    return np.rint(ink * (255 / max(ink.max(), 1))).astype(np.uint8)[:, :, None]


def claims(name: str) -> bool:
    return file_behind(name) is not None


def folder_of(name: str) -> Path | None:
    """The folder of weights behind a Conv-4 encoder; None for any other encoder."""
    file = file_behind(name)
    return file.parent if file else None


def vectors_file(name: str) -> Path:
    """The saved method whose Conv-4 gives a Conv-4 encoder's vectors."""
    return cast(Path, file_behind(split_name(name)[0]))


def name_for(method: str, name: str) -> str:
    """The encoder that was trained with `method`; other encoders keep their names."""
    if not claims(name):
        return name
    base = split_name(name)[0]
    has_own = method != "prototypical" and claims(f"{base}:{method}")
    return f"{base}:{method}" if has_own else base


def split_name(name: str) -> tuple[str, str]:
    """The folder and the method, which may be empty."""
    base, _, method = name.rpartition(":")
    return (base, method) if base and not Path(name).is_dir() else (name, "")


def file_behind(name: str) -> Path | None:
    """The saved method whose Conv-4 is the encoder of that name, if it is a Conv-4."""
    base, method = split_name(name)
    folder = bundled("pretrained") / SHIPPED if base == SHIPPED else Path(base)
    others = [] if method or not base else sorted(folder.glob("*.safetensors"))
    for file in [file_of(folder, method or "prototypical"), *others]:
        if (header := read_header(file)) and header.source in SHAPES:
            return file
    return None
