"""What an image is read from: a file, or a box within one."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fewshot_studio.images.scale import Scale

Crop = tuple[float, float, float, float]
"""Left, top, width and height, as fractions of the upright image."""

_NUMBER = r"(\d+(?:\.\d+)?(?:e-\d+)?)"
_CROP_NAME = re.compile(rf"(.+)#xywh={_NUMBER},{_NUMBER},{_NUMBER},{_NUMBER}", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Source:
    """An image file, or the `crop` of it."""

    path: Path
    crop: Crop | None = None
    scale: Scale = field(default=Scale(), compare=False, repr=False)
    """How to show samples of more than eight bits. It does not change which image this is."""

    @property
    def address(self) -> Path:
        """How the API names this image: its path, with a `#xywh=` suffix for a crop."""
        if self.crop is None:
            return self.path
        box = ",".join(repr(float(side)) for side in self.crop)
        return self.path.with_name(f"{self.path.name}#xywh={box}")

    @classmethod
    def parse(cls, address: str | Path) -> Self:
        """The source with this `address`."""
        path = address if isinstance(address, Path) else Path(address)
        if not (match := _CROP_NAME.fullmatch(path.name)):
            return cls(path)
        left, top, width, height = map(float, match.groups()[1:])
        return cls(path.with_name(match[1]), (left, top, width, height))
