"""Turns samples of more than eight bits into bytes, on one scale for a whole set of images."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Range = tuple[float, float]

_SENSOR_TOPS = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
NO_DATA = 1e30
_SAMPLED = 1_000_000
_HEADROOM = 0.1
STRAY = 0.0005
FAINT = 1 / 4
LEAST_CONTRAST = 12 / 255


@dataclass(frozen=True)
class Scale:
    """Which values are black and white, so that a dim image stays dimmer than a bright one.

    Each type of sample has its own range, and so has each channel of a microscope's image. An
    image of a type that has no range here is scaled by its own values.
    """

    ranges: tuple[tuple[str, float, float], ...] = ()

    @classmethod
    def of(cls, ranges: Iterable[Any]) -> "Scale":
        """From `ranges` as JSON gives them back."""
        return cls(tuple((str(kind), float(low), float(high)) for kind, low, high in ranges))

    def __str__(self) -> str:
        return "".join(f", {kind} from {low!r} to {high!r}" for kind, low, high in self.ranges)

    def including(self, seen: Iterable[tuple[str, Range]]) -> "Scale":
        """This scale, widened where a range that `ranges_in` found lies well outside it."""
        known = {kind: (low, high) for kind, low, high in self.ranges}
        wanted = dict(known)
        for kind, (low, high) in seen:
            before = wanted.get(kind, (low, high))
            wanted[kind] = min(low, before[0]), max(high, before[1])
        for kind, (low, high) in wanted.items():
            if kind not in known or high - low > (1 + _HEADROOM) * np.ptp(known[kind]):
                known[kind] = _with_room(low, high, np.dtype(kind.split()[0]))
        return Scale.of((kind, *known[kind]) for kind in sorted(known))

    def to_bytes(self, samples: NDArray[Any], by_channel: bool = False) -> NDArray[np.uint8]:
        """`samples` (height, width) or (height, width, channels) as 0 to 255."""
        if samples.dtype == np.uint8:
            return samples
        known = {kind: (low, high) for kind, low, high in self.ranges}
        parts = dict(_parts(samples, by_channel))
        if not parts.keys() <= known.keys():
            return _scaled(samples, *_alone(*_extent(samples), samples.dtype))
        scaled = [_scaled(part, *_window(known[kind], part)) for kind, part in parts.items()]
        return np.dstack(scaled) if by_channel else scaled[0]


def ranges_in(samples: NDArray[Any], by_channel: bool) -> list[tuple[str, Range]]:
    """What one image asks of a `Scale`."""
    is_bytes = samples.dtype == np.uint8
    parts = _parts(samples, by_channel)
    return [(kind, (0, 255) if is_bytes else _extent(part)) for kind, part in parts]


def usual_top(high: float, dtype: np.dtype[Any]) -> int | None:
    """The smallest range of a sensor that holds `high`. A 16-bit file often holds 12-bit data."""
    extra = {"f": (1,), "i": (2**15 - 1,)}.get(dtype.kind, ())
    return min((top for top in (*_SENSOR_TOPS, *extra) if high <= top), default=None)


def _parts(samples: NDArray[Any], by_channel: bool) -> Iterator[tuple[str, NDArray[Any]]]:
    if not by_channel:
        yield samples.dtype.name, samples
        return
    for channel in range(samples.shape[2]):
        yield f"{samples.dtype.name} channel {channel + 1}", samples[..., channel]


def _floats(samples: NDArray[Any]) -> NDArray[np.float64]:
    """With NaN where the file says that it has no data."""
    return np.ma.filled(samples.astype(np.float64), np.nan)


def _extent(samples: NDArray[Any]) -> Range:
    """The lowest and highest values, apart from a few hot or dead pixels and marks for no data."""
    step = max(round((samples.size / _SAMPLED) ** 0.5), 1)
    values = _floats(samples[::step, ::step]).ravel()
    values = values[np.abs(values) < NO_DATA]
    if not values.size:
        return 0, 0
    low, high = np.quantile(values, (STRAY, 1 - STRAY), method="nearest")
    return (low, high) if low < high else (values.min(), values.max())


def _alone(low: float, high: float, dtype: np.dtype[Any]) -> Range:
    """The sensor's range, unless that would leave the image too flat to see."""
    top = usual_top(high, dtype)
    if low == high:
        return 0, top or high
    return (low, high) if top is None or low < 0 or 255 * (high - low) < 32 * top else (0, top)


def _with_room(low: float, high: float, dtype: np.dtype[Any]) -> Range:
    """The sensor's range if the images fill half of it, and otherwise a little more than theirs."""
    top = usual_top(high, dtype)
    if low == high:
        return min(low, 0), top or high
    if top and low >= 0 and high - low >= top / 2:
        return 0, top
    room = _HEADROOM * (high - low)
    return (low - room if low < 0 else max(low - room, 0)), high + room


def _window(shared: Range, samples: NDArray[Any]) -> Range:
    """The `shared` range, adjusted so that this image is neither clipped nor too faint to see.

    A faint image gains some contrast around its own level, which keeps the order of brightness.
    """
    low, high = _extent(samples)
    black, white = min(shared[0], low), max(shared[1], high)
    share = (high - low) / (white - black)
    if not 0 < share < FAINT:
        return black, white
    span = (high - low) / max((share * FAINT) ** 0.5, LEAST_CONTRAST)
    start = low - (span - (high - low)) * (low - black) / ((white - black) * (1 - share))
    return start, start + span


def _scaled(samples: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
    scaled = np.empty(samples.shape, np.uint8)
    rows = max(_SAMPLED // samples[0].size, 1)
    for start in range(0, len(samples), rows):
        band = np.clip(_floats(samples[start : start + rows]), black, white)
        scaled[start : start + rows] = np.nan_to_num((band - black) * (255 / (white - black)) + 0.5)
    return scaled
