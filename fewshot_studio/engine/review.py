"""How good the labels and the suggestions are, as far as the labels alone can tell."""

from dataclasses import dataclass, replace

import numpy as np

from fewshot_studio.engine.arrays import Flags, Floats, Ints, blocks, unit
from fewshot_studio.engine.engine import Engine
from fewshot_studio.engine.fit import Fit
from fewshot_studio.engine.labels import NO_CLASS, UNLABELLED, Labels
from fewshot_studio.engine.queue import shortlist

# The estimate's usual error in log odds: what no labels remove, what falls with their root, and
# what is added when the examples are no fair sample.
_LASTING_ERROR, _SAMPLING_ERROR, _UNFAIR_ERROR = 0.35, 2.5, 1.3
_FAIR_TO_UNFAIR, _MOST_UNFOUND = (0.5, 0.8), 0.6
"""Examples that outdo the pool are either its clearest images, or of only some of its classes.

The two look alike, so the estimate stays, but its interval allows for so large a share unfound.
"""
_WARINESS, _SUSPICION = 0.4, 4
_ALWAYS_DOUBTED = 0.015  # Confidence allows for strays, of which a clean pool has none.
_ODD_MEMBERS = 0.05  # Up to this share of a pool may be novel although its class is known.
_MOST_DOUBTED = 0.15
_CURVE_POINTS = 12
_CURVE_SAMPLE = 2000


@dataclass(frozen=True)
class Estimate:
    """The share of suggestions that are right. Only an audit gives a bound."""

    labels: int
    accuracy: float
    low: float
    high: float
    """From `low` to `high` is a 90% interval."""
    poor: bool
    """The accuracy is low although the classes have several examples each."""
    measured: bool = True
    """If false, there are too few labels to tell, and the figures are guesses."""
    more_classes: float = 0
    """Roughly, the chance that the pool holds a class that has no example yet."""


def estimate(engine: Engine) -> Estimate | None:
    """None until two classes have examples, and when no image is left to suggest for."""
    rows, judge, is_open = engine.examples, engine.judge, engine.is_open
    if judge is None or len(np.unique(engine.labels.codes[rows])) < 2 or not is_open.any():
        return None
    outlook = engine.outlook()
    is_novel = outlook.is_novel(slice(None))[is_open]
    # Confidence is shared among the known classes, but novel images beyond a few are of none.
    unknown = max(float(is_novel.mean()) - _ODD_MEMBERS, 0)
    known = np.where(is_novel, _ODD_MEMBERS / (_ODD_MEMBERS + unknown), 1)
    accuracy = float(np.mean(outlook.confidence[is_open] * known))
    odds = min(accuracy, 0.995) / (1 - min(accuracy, 0.995))
    error = np.hypot(_LASTING_ERROR, _SAMPLING_ERROR / (len(judge.held) + 4) ** 0.5)
    unfair = np.interp(judge.novelty.outdone, _FAIR_TO_UNFAIR, (0, 1))
    width = np.exp(1.645 * np.hypot(error, _UNFAIR_ERROR * unfair))
    low = float(odds / (odds + width) * (1 - _MOST_UNFOUND * unfair))
    high = float(odds * width / (odds * width + 1))
    high = min(max(high, accuracy) + _ALWAYS_DOUBTED, 1)
    more = _more_classes(judge.examples.classes, unknown)
    return Estimate(len(rows), accuracy, low, high, outlook.poor, outlook.measured, more)


def _more_classes(classes: Ints, unknown_share: float) -> float:
    """Classes that were met once point to others not met at all (Chao 1984). So do novel images."""
    sizes = np.bincount(classes)
    once, twice = (sizes == 1).sum(), (sizes == 2).sum()
    expected = once**2 / (2 * (twice + 1)) + (len(sizes) / len(classes)) ** 2
    return float(1 - np.exp(-expected - 20 * unknown_share))


def learning_curve(engine: Engine, order: Ints) -> list[Estimate]:
    """The estimate at points along `order`, the rows of the examples as they were given."""
    curve, codes = [], engine.labels.codes
    sample, _ = shortlist(engine.counts_for(codes != NO_CLASS), engine.placed.draws, _CURVE_SAMPLE)
    sizes = np.unique(np.geomspace(2, max(len(order), 2), _CURVE_POINTS).round().astype(int))
    for size in sizes[sizes < len(order)].tolist():
        rows = np.append(order[:size], np.setdiff1d(sample, order[:size]))
        then = np.where(np.arange(len(rows)) < size, codes[rows], UNLABELLED)
        units = None if engine.labels.units is None else engine.labels.units[rows]
        earlier = Engine(
            engine.study,
            engine.placed[rows],
            lambda some, rows=rows: engine.vectors(rows[some]),  # type: ignore[misc]
            replace(Labels(then), units=units, background=engine.labels.background),
        )
        if (found := estimate(earlier)) and found.measured:
            curve.append(found)
    return curve + ([now] if (now := estimate(engine)) else [])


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
    is_suspect: Flags
    """Whether it is a likely mistake. The queue asks about hard images, so many sound labels lose
    narrowly. Beyond the most doubted few, the rival must have twice the given class's score."""


def cross_check(engine: Engine) -> CrossCheck:
    """A unit or burst is left out whole, so that its frames cannot vouch for each other."""
    rows, judge = engine.examples, engine.judge
    if judge is None or judge.fit.count < 2:
        return CrossCheck(rows[:0], rows[:0], rows[:0], np.zeros(0, np.float32), np.zeros(0, bool))
    examples = judge.examples
    example_of = np.full(len(engine), -1)
    example_of[examples.rows] = examples.example_of
    rows = rows[(example_of[rows] < 0) | examples.is_checkable[example_of[rows]]]
    given = engine.classes.searchsorted(engine.labels.codes[rows])
    fit = _without_suspects(judge.fit)
    rival, (doubt, support) = np.empty(len(rows), np.int64), np.empty((2, len(rows)), np.float32)
    for part in blocks(len(rows), 1024):
        own = example_of[rows[part]]
        scores = fit.held_out(own)
        if (own < 0).any():  # These were not learnt from, and so are held out already.
            scores[own < 0] = fit.scores(
                engine.placed[rows[part][own < 0]].joined(judge.detail_share)
            )
        support[part] = scores[np.arange(len(scores)), given[part]]
        rival[part], doubt[part] = _doubts(scores, given[part])
    # Where copies of a picture disagree, the doubt falls on the few and not on the many.
    learnt = np.flatnonzero(example_of[rows] >= 0)
    cleared = learnt[examples.outnumbers(example_of[rows[learnt]], rival[learnt])]
    doubt[cleared] = np.minimum(doubt[cleared], 0)
    expected = engine.classes[np.where(doubt > 0, rival, given)]
    order = np.argsort(-doubt, kind="stable")
    support[order[: int(np.ceil(_MOST_DOUBTED * len(rows)))]] = 0
    is_suspect, named = doubt > np.maximum(support, 0), engine.classes[given]
    return CrossCheck(rows[order], named[order], expected[order], doubt[order], is_suspect[order])


def _without_suspects(fit: Fit) -> Fit:
    """A fit that hardly hears the contradicted labels, so that they accuse no sound ones."""
    parts = blocks(len(fit.classes), 1024)
    doubt = np.concatenate([_doubts(fit.held_out(part), fit.classes[part])[1] for part in parts])
    # A class's only example is always contradicted, and must still be heard.
    doubt[np.bincount(fit.classes)[fit.classes] == 1] = 0
    trust = _WARINESS / (1 + np.exp(_SUSPICION * (doubt.clip(-2, 2) - 0.4)))
    return Fit(
        fit.examples, fit.classes, trust.astype(np.float32), fit.labelled, fit.filling, fit.is_cored
    )


def _doubts(scores: Floats, given: Ints) -> tuple[Ints, Floats]:
    """Each row's best class but the given one, and how far it scores above that."""
    rows = np.arange(len(given))
    own, scores[rows, given] = scores[rows, given], -np.inf
    return scores.argmax(axis=1), scores.max(axis=1) - own


def witnesses(engine: Engine, rows: Ints, classes: Ints, count: int = 4) -> list[Ints]:
    """For each row, the examples of its entry in `classes` that are most like it, but its own.

    Labels that nobody checked singly may share its mistake, so they serve only if no others can.
    """
    if not (judge := engine.judge):
        return [rows[:0] for _ in rows]
    firsts = np.unique(judge.examples.example_of, return_index=True)[1]
    others = judge.examples.rows[firsts]
    own = np.full(len(engine), -1)
    own[judge.examples.rows] = others[judge.examples.example_of]
    features, codes = unit(engine.placed[others].whole), engine.labels.codes[others]
    found = []
    for row, code in zip(rows, classes, strict=True):
        fitting = np.flatnonzero((codes == code) & (others != own[row]))
        if (weak := engine.labels.is_unchecked) is not None and not weak[others[fitting]].all():
            fitting = fitting[~weak[others[fitting]]]
        likeness = features[fitting] @ engine.placed[np.array([row])].whole[0]
        found.append(others[fitting[np.argsort(-likeness, kind="stable")[:count]]])
    return found
