"""How good the labels and the suggestions are, as far as the labels alone can tell."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.engine.assistant import NO_CLASS, SKIPPED, UNLABELLED, Assistant
from fewshot_studio.engine.queue import shortlist
from fewshot_studio.methods.auto import Judge
from fewshot_studio.methods.auto_fit import Fit
from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.methods.pool import unit

# By the number of labels: how far the true accuracy fell below and above the estimate, in log
# odds, in nine of ten tasks of `benchmarks.fit_confidence`.
_LABELS = (5, 18, 55, 250)
_BELOW = (1.5, 1.4, 1.5, 1.2)
_ABOVE = (2.5, 1.9, 1.4, 1.6)

_POOR = 0.75
_CURVE_POINTS = 16
_CURVE_SAMPLE = 2000


@dataclass(frozen=True)
class Estimate:
    """The share of suggestions that are right. It is a forecast; only an audit gives a bound."""

    labels: int
    accuracy: float
    low: float
    high: float
    """From `low` to `high` is a 90% interval."""
    poor: bool
    """The accuracy is low although the classes have several examples each."""


def estimate(assistant: Assistant) -> Estimate | None:
    """None until two classes have examples, and when no image is left to suggest for."""
    unsorted = (assistant.labels == UNLABELLED) | (assistant.labels == SKIPPED)
    rows, judge = assistant.examples, assistant.judge
    if judge is None or len(np.unique(assistant.labels[rows])) < 2 or not unsorted.any():
        return None
    return _estimate(assistant.forecast().confidence[unsorted], judge.fit, len(rows))


def learning_curve(assistant: Assistant, order: Ints) -> list[Estimate]:
    """`auto`'s estimate at points along `order`, the rows of the examples as they were given."""
    curve = []
    usable = (assistant.labels != NO_CLASS).astype(np.float32)
    sample, _ = shortlist(usable, assistant.luck, _CURVE_SAMPLE)
    sizes = np.unique(np.geomspace(2, max(len(order), 2), _CURVE_POINTS).round().astype(int))
    for size in sizes[sizes < len(order)].tolist():
        classes, numbers = np.unique(assistant.labels[order[:size]], return_inverse=True)
        rest = np.setdiff1d(sample, order[:size])
        if len(classes) > 1 and len(rest):
            judge = Judge(assistant.features[order[:size]], numbers, assistant.space.core)
            confidence = judge.judge(assistant.features[rest]).probabilities.max(axis=1)
            curve.append(_estimate(confidence, judge.fit, size))
    return curve + ([now] if (now := estimate(assistant)) else [])


@dataclass(frozen=True)
class CrossCheck:
    """What the other labels make of each label. A class's only example cannot be checked."""

    rows: Ints
    """The most contradicted first."""
    given: Ints
    expected: Ints
    """The class that the other labels point to."""
    doubt: Floats
    """How far the best other class scores above the given one: from about -1 to 1."""


def cross_check(assistant: Assistant) -> CrossCheck:
    rows, judge = assistant.examples, assistant.judge
    if judge is None or judge.fit.count < 2:
        return CrossCheck(rows[:0], rows[:0], rows[:0], np.zeros(0, np.float32))
    scores, numbers = judge.fit.held_out[: len(rows)].copy(), judge.fit.classes[: len(rows)]
    own = scores[np.arange(len(rows)), numbers]
    scores[np.arange(len(rows)), numbers] = -np.inf
    doubt = scores.max(axis=1) - own
    expected = assistant.classes[np.where(doubt > 0, scores.argmax(axis=1), numbers)]
    order = np.argsort(-doubt, kind="stable")
    order = order[np.bincount(numbers)[numbers[order]] > 1]
    return CrossCheck(rows[order], assistant.labels[rows[order]], expected[order], doubt[order])


def witnesses(assistant: Assistant, rows: Ints, classes: Ints, count: int = 4) -> list[Ints]:
    """For each row, the other examples of its entry in `classes` that are most like it."""
    examples = assistant.examples
    features, labels = unit(assistant.features[examples]), assistant.labels[examples]
    found = []
    for row, number in zip(rows, classes, strict=True):
        others = np.flatnonzero((labels == number) & (examples != row))
        likeness = features[others] @ assistant.features[row]
        found.append(examples[others[np.argsort(-likeness, kind="stable")[:count]]])
    return found


def _estimate(confidence: Floats, fit: Fit, labels: int) -> Estimate:
    accuracy = float(confidence.mean())
    odds = min(accuracy, 0.995) / (1 - min(accuracy, 0.995))
    below, above = (
        np.exp(np.interp(np.log(labels), np.log(_LABELS), widths)) for widths in (_BELOW, _ABOVE)
    )
    low, high = float(odds / (odds + below)), float(odds * above / (odds * above + 1))
    # Labels that predict each other point to classes or looks yet to be found, not to the encoder.
    agreeing = (fit.held_out.argmax(axis=1) == fit.classes).mean()
    poor = bool(max(accuracy, agreeing) < _POOR and labels >= 5 * fit.count)
    return Estimate(labels, accuracy, low, max(high, accuracy), poor)
