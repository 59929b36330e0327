"""One suggestion for every image, with how sure and how familiar it is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewshot_studio.methods.auto import Judge
from fewshot_studio.methods.auto_confidence import top_two
from fewshot_studio.methods.auto_fit import FAMILIAR
from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.methods.pool import softmax

NOVEL = 0.5
"""Above this novelty, an image is shown as unlike every class."""

_SURE = 0.95  # An image that `auto` is this sure of is not novel.
_SCORES_AT_ONCE = 80_000


@dataclass(frozen=True)
class Forecast:
    """One entry for each row. `best` is a class number, or -1 while there are no examples."""

    best: Ints
    confidence: Floats
    margin: Floats
    """The confidence less the next class's probability."""
    entropy: Floats
    """In bits."""
    novelty: Floats
    """From 0 to 1."""
    need: Floats
    """How much the image stands to gain from more labels: high in doubtful and small classes."""

    @classmethod
    def blank(cls, count: int) -> "Forecast":
        zeros = np.zeros(count, np.float32)
        return cls(np.full(count, -1, np.int64), zeros, zeros, zeros, zeros, zeros + 1)


def make_forecast(
    judge: Judge,
    features: Floats,
    classes: Ints,
    pool_size: int,
    unwanted: Floats | None = None,
    other_method: Callable[[slice], Floats] | None = None,
) -> Forecast:
    """Judge all `features`. `unwanted` (width,) scores likeness to images of no class.

    `other_method` gives the probabilities of some rows in place of the judge's own.
    """
    best = np.empty(len(features), np.int64)
    confidence, margin, entropy, familiarity, support = np.empty((5, len(features)), np.float32)
    step = max(_SCORES_AT_ONCE // max(len(classes), 40), 512)
    bar = _novelty_bar(judge, pool_size)
    for start in range(0, len(features), step):
        part = slice(start, start + step)
        verdict = judge.judge(features[part])
        chances = other_method(part) if other_method else verdict.probabilities
        best[part], confidence[part], second = top_two(chances)
        margin[part] = confidence[part] - second
        entropy[part] = np.abs((chances * np.log2(chances + 1e-30)).sum(axis=1))
        support[part], familiarity[part] = verdict.support, verdict.familiarity
        if len(classes) > 2:  # With fewer rivals, winning clearly proves little.
            sure = verdict.probabilities.max(axis=1) if other_method else confidence[part]
            np.maximum(familiarity[part], bar + 0.01, out=familiarity[part], where=sure > _SURE)
        if unwanted is not None:
            familiarity[part] -= 2 * np.maximum(features[part] @ unwanted - 0.1, 0)
    shortfall = bar - familiarity
    novelty = (0.5 + 0.5 * np.tanh(2.5 * shortfall)).astype(np.float32, copy=False)
    # Coverage matters most at first; doubt takes over as the classes fill.
    focus = float(np.clip(len(judge.fit.classes) / len(classes) - 3, 2, 10))
    rarity = (np.bincount(best) + 1).astype(np.float32) ** -0.7
    need = np.exp(-focus * np.clip(support, 0, 2)) * rarity[best]
    return Forecast(classes[best], confidence, margin, entropy, novelty, need)


def matching_sharpness(theirs: Floats, calibrated: Floats) -> float:
    """The power that makes another method's probabilities as sure as calibrated ones allow."""
    target = calibrated[np.arange(len(theirs)), theirs.argmax(axis=1)].mean()
    powers = np.geomspace(0.03, 30, 41).tolist()
    return min(powers, key=lambda power: abs(sharpen(theirs, power).max(axis=1).mean() - target))


def sharpen(chances: Floats, power: float) -> Floats:
    return softmax(power * np.log(chances + 1e-6))


def _novelty_bar(judge: Judge, pool_size: int) -> float:
    """The familiarity below which an image is novel. Few examples may fall below it themselves."""
    fit = judge.fit
    # Features are centred, so examples that are much of the pool push all the rest away from them.
    push = float((fit.examples @ fit.known).sum()) / max(pool_size - len(fit.classes), 1)
    bar = FAMILIAR - float(np.clip(push - 0.2, 0, 1)) / 3
    if not (rows := np.bincount(fit.classes)[fit.classes] > 2).any():
        return bar
    best, score, _ = top_two(fit.held_out[rows])
    familiarity = fit.familiarity(best, score, fit.held_out_known[rows])
    return min(bar, float(np.quantile(familiarity, 0.25)))
