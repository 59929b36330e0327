"""A run's accuracy and loss, step by step."""

from collections import deque

import numpy as np

from fewshot_studio.lab.charts import Axis, Lines
from fewshot_studio.lab.measures import Measure
from fewshot_studio.project.training.runs import Curve

_SMOOTHED_OVER = 7


def chart_of(curve: Curve, figure: str, steps: int) -> Lines:
    """What is trained on, in a band as wide as its noise, and what is held out."""
    is_share = figure == "accuracy"
    scale, form = (100, "{:.0f}%") if is_share else (1, "{:.2f}")
    series = {
        "training": _line(curve, figure, scale, _SMOOTHED_OVER),
        "held out": _line(curve, f"validation_{figure}", scale, 1),
    }
    captions = {name: name.capitalize() for name in series}
    for name, line in series.items():
        if line:
            captions[name] += " " + form.format(line[max(line)].value)
    values = [each.value for line in series.values() for each in line.values()] or [1]
    y = Axis.around("Right (%)", [0, 100]) if is_share else Axis.around("Loss", [0, *values])
    x = Axis.through("Step", sorted({float(steps * n // 5) for n in range(6)}))
    return Lines(f"Chart of {figure}", x, y, series, captions=captions)


def _line(curve: Curve, key: str, scale: float, smoothed_over: int) -> dict[float, Measure]:
    """Each value is averaged only with those before it, so that drawn points never move."""
    line, recent = {}, deque[float](maxlen=smoothed_over)
    for step, values in curve:
        if np.isfinite(value := values.get(key, np.nan)):
            recent.append(scale * value)
            line[float(step)] = Measure(float(np.mean(recent)), float(np.std(recent)))
    return line
