"""Where a box lies once its picture has been turned or cropped."""

from dataclasses import dataclass

from PIL.Image import Transpose

from fewshot_studio.images.source import Crop

_WHOLE: Crop = (0, 0, 1, 1)
_LEAST_KEPT = 0.5
_TURNS = {
    None: (False, False, False),
    Transpose.FLIP_LEFT_RIGHT: (False, True, False),
    Transpose.FLIP_TOP_BOTTOM: (False, False, True),
    Transpose.ROTATE_180: (False, True, True),
    Transpose.TRANSPOSE: (True, False, False),
    Transpose.ROTATE_90: (True, True, False),
    Transpose.ROTATE_270: (True, False, True),
    Transpose.TRANSVERSE: (True, True, True),
}
"""To undo each: whether the axes swap, and then whether the picture flips across and down."""


@dataclass(frozen=True)
class Framing:
    """After its `turn`, a new picture shows that `part` of the old one."""

    turn: Transpose | None = None
    part: Crop = _WHOLE

    def follow(self, box: Crop) -> Crop | None:
        """The old picture's box in the new one. None if most of it was cut off."""
        if self == Framing():
            return box
        (left, top, width, height), (x, y, across, down) = box, self.part
        whole = ((left - x) / across, (top - y) / down, width / across, height / down)
        left, top, width, height = shared(whole, _WHOLE)
        if width * height < _LEAST_KEPT * whole[2] * whole[3]:
            return None
        swaps, flips_across, flips_down = _TURNS[self.turn]
        if swaps:
            left, top, width, height = top, left, height, width
        left = max(1 - left - width, 0) if flips_across else left
        top = max(1 - top - height, 0) if flips_down else top
        return round(left, 4), round(top, 4), round(width, 4), round(height, 4)


def shared(a: Crop, b: Crop) -> Crop:
    """The part that lies in both boxes. It has no size if there is none."""
    left, top = max(a[0], b[0]), max(a[1], b[1])
    right, bottom = min(a[0] + a[2], b[0] + b[2]), min(a[1] + a[3], b[1] + b[3])
    return left, top, max(right - left, 0), max(bottom - top, 0)


def overlap(a: Crop, b: Crop) -> float:
    """Intersection over union."""
    both, one, other = (box[2] * box[3] for box in (shared(a, b), a, b))
    return both and both / (one + other - both)
