"""Charts as data, which `svg` draws for the window and for the report."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from fewshot_studio.lab.measures import Measure

# Cool colours are non-parametric and warm ones optimisation-based. Marks differ too.
STYLES = {
    "auto": ("#8a919e", "star"),
    "logistic": ("#a08460", "cross"),
    "knn": ("#2f7de1", "circle"),
    "siamese": ("#56b4e9", "down"),
    "matching": ("#6f63e0", "up"),
    "prototypical": ("#009e73", "square"),
    "relation": ("#7fa650", "cross"),
    "imp": ("#17b3c1", "diamond"),
    "gnn": ("#4f8a9b", "star"),
    "black-box": ("#b455d6", "down"),
    "maml": ("#e0541b", "up"),
    "fomaml": ("#e69f00", "circle"),
    "caml": ("#d6336c", "diamond"),
    "leo": ("#e384b3", "square"),
    "training": ("#4a7df0", "none"),
    "held out": ("#d9730d", "circle"),
}
"""The colour and mark of each method, and of a training run's two curves."""

_STAR = [
    (r * math.sin(n * math.pi / 5), r * math.cos(n * math.pi / 5))
    for n, r in enumerate([1.35, 0.6] * 5)
]
MARKS: dict[str, list[tuple[float, float]]] = {
    "circle": [(math.cos(n * math.pi / 8), math.sin(n * math.pi / 8)) for n in range(16)],
    "square": [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    "up": [(0, 1.25), (1.15, -0.85), (-1.15, -0.85)],
    "diamond": [(0, 1.25), (1.25, 0), (0, -1.25), (-1.25, 0)],
    "down": [(0, -1.25), (1.15, 0.85), (-1.15, 0.85)],
    "star": _STAR,
    "none": [],
    "cross": [
        (x * a - y * b, x * b + y * a)
        for a, b in ((1, 0), (0, 1), (-1, 0), (0, -1))
        for x, y in ((1.15, -0.4), (1.15, 0.4), (0.4, 0.4))
    ],
}
"""Outlines about one unit in radius, with y upwards."""


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: list[float]
    logarithmic: bool = False

    @classmethod
    def around(cls, title: str, values: list[float], most: float = math.inf) -> "Axis":
        """With round ticks that enclose the values."""
        low, high = min(values), min(max(values), most)
        rough = max(high - low, 1e-3 + abs(high) / 20) / 6
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        last = math.ceil(high / step - 1e-9)
        ticks = [round(n * step, 9) for n in range(min(math.floor(low / step), last - 1), last + 1)]
        return cls(title, ticks[0], ticks[-1], ticks)

    @classmethod
    def through(cls, title: str, ticks: list[float], logarithmic: bool = False) -> "Axis":
        return cls(title, ticks[0], max(ticks[-1], ticks[0] + 1), ticks, logarithmic)

    def share(self, value: float) -> float:
        """How far along the axis `value` lies, from 0 to 1."""
        scale = math.log if self.logarithmic else float
        value = min(max(value, self.low), self.high)
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))


@dataclass(frozen=True)
class Lines:
    title: str
    x: Axis
    y: Axis
    series: dict[str, dict[float, Measure]]
    """By method."""
    shaded_until: float | None = None
    """The part of the x axis that meta-training saw."""
    diagonal: bool = False
    captions: dict[str, str] = field(default_factory=dict)
    """If given, the series are named in the chart itself, and always shown."""


@dataclass(frozen=True)
class Bars:
    title: str
    x: Axis
    bars: dict[str, Measure]
    """By method, best first."""


Chart = Lines | Bars


def only(chart: Chart, methods: Collection[str]) -> Chart:
    """With these methods alone, and their names in it."""
    if isinstance(chart, Bars):
        return replace(chart, bars={n: bar for n, bar in chart.bars.items() if n in methods})
    names = chart.captions or {name: name for name in chart.series if name in methods}
    return replace(chart, series={name: chart.series[name] for name in names}, captions=names)


def figure(measure: Measure) -> str:
    """With its interval, if it has one."""
    digits = 0 if abs(measure.value) >= 100.05 else 1
    value = f"{measure.value:z.{digits}f}".replace("-", "−")
    return f"{value} ± {measure.interval:.{digits}f}" if measure.interval else value
