"""What is learnt from one set of labels: a calibrated classifier of placed images."""

from collections.abc import Callable

import numpy as np

from fewshot_studio.engine import label_signal
from fewshot_studio.engine.arrays import Floats, Ints, blocks, top_two
from fewshot_studio.engine.confidence import calibrate
from fewshot_studio.engine.examples import Examples
from fewshot_studio.engine.fit import Fit
from fewshot_studio.engine.novelty import Novelty
from fewshot_studio.engine.outlook import Outlook
from fewshot_studio.engine.study import Placed

FEWEST_TO_MEASURE = 6
"""Confidence is unmeasured with fewer examples than this that others of their class can check."""

_SCORES_AT_ONCE = 80_000
_MOST_PAIRS = 3_000_000


class Judge:
    """Learns from `examples`, which are `seen` so, and from a sample of the unlabelled `pool`.

    The examples numbered `biased` teach, but prove nothing. Those numbered
    `blind` were drawn at random. The `refused` images were said to be of no class.
    """

    def __init__(
        self,
        examples: Examples,
        seen: Placed,
        pool: Placed,
        *,
        biased: Ints,
        blind: Ints,
        refused: Placed,
        is_cored: bool,
    ) -> None:
        self.examples = examples
        self.held = held = np.setdiff1d(np.flatnonzero(examples.is_checkable), biased)
        """The numbers of the examples that can be held out."""
        self.measured = len(held) >= FEWEST_TO_MEASURE and bool(np.ptp(examples.classes))
        signal = label_signal.weigh(seen[held[:5000]], examples.classes[held[:5000]])
        self.detail_share = share = signal.detail_share
        sample = pool.joined(share)
        self.fit = fit = Fit(seen.joined(share), examples.classes, examples.weights, is_cored)
        # A class's only example is always missed when left out, as classes not yet met will be.
        tested = np.setdiff1d(np.arange(len(examples)), biased) if self.measured else held
        self.calibration = calibrate(
            fit, tested, blind, sample[: _MOST_PAIRS // len(examples)], signal.absent
        )
        firm = held[examples.is_firm[held]]
        self._novelty = Novelty(fit, firm, sample, refused.joined(share))

        columns = np.column_stack([fit.scores.weights, self._novelty.weights])
        split = seen.whole.shape[1]
        self.whole_weights: Floats = (1 - share) ** 0.5 * columns[:split]
        """(width, classes + 2): for the scores, then for novelty."""
        self.detail_weights: Floats = share**0.5 * columns[split:]

    @staticmethod
    def first_detail_share(placed: Placed) -> float:
        """The details' share before any label."""
        return label_signal.weigh(placed[:0], np.zeros(0, np.int64)).detail_share

    def agreement(self) -> float:
        """The share of held-out examples that the others predict rightly."""
        held = self.held[:500]
        return float(np.mean(self.fit.held_out(held).argmax(axis=1) == self.fit.classes[held]))

    def score_for(self, number: int, placed: Placed) -> Floats:
        """(images,): one class's scores."""
        scores = placed.whole @ self.whole_weights[:, number] + self.fit.scores.bias[number]
        return (
            scores + placed.detail @ self.detail_weights[:, number] if self.detail_share else scores
        )

    def scores(self, placed: Placed) -> Floats:
        """(images, classes)."""
        return self._products(placed)[:, :-2]

    def probabilities(self, placed: Placed) -> Floats:
        return self.calibration(self.scores(placed))

    def outlook(
        self,
        count: int,
        placed: Callable[[slice], Placed],
        instead: Callable[[slice], Floats] | None = None,
    ) -> tuple[Outlook, Floats]:
        """Judge `count` images, a part at a time. `instead` gives another method's probabilities.

        Also gives each one's lead: how far its best score is ahead of the next, about 0 to 1.
        """
        best = np.empty(count, np.int64)
        confidence, novelty, margin, entropy, lead = np.empty((5, count), np.float32)
        for part in blocks(count, max(_SCORES_AT_ONCE // max(self.fit.count, 20), 512)):
            products = self._products(seen := placed(part))
            scores = products[:, :-2]
            _, first, second = top_two(scores)
            lead[part] = first - second
            novelty[part] = self._novelty(first, products[:, -2:], seen.remoteness)
            chances = instead(part) if instead else self.calibration(scores)
            best[part], confidence[part], second = top_two(chances)
            margin[part] = confidence[part] - second
            entropy[part] = np.abs((chances * np.log2(chances + 1e-30)).sum(axis=1))
        figures = confidence, novelty, margin, entropy
        return Outlook(np.ones(count, bool), best, *figures, self.measured), lead

    def _products(self, placed: Placed) -> Floats:
        # Each class is left contiguous in memory, which makes maxima over classes fast.
        products = self.whole_weights.T @ placed.whole.T
        if self.detail_share:
            products += self.detail_weights.T @ placed.detail.T
        products[:-2] += self.fit.scores.bias[:, None]
        return products.T
