"""What is learnt from one set of labels: a calibrated classifier of placed images."""

from collections.abc import Callable

import numpy as np

from fewshot_studio.engine import label_signal
from fewshot_studio.engine.arrays import Floats, Ints, blocks, top_two
from fewshot_studio.engine.confidence import Evidence, sample_size
from fewshot_studio.engine.examples import Examples
from fewshot_studio.engine.fit import Fit
from fewshot_studio.engine.mixture import second_opinion
from fewshot_studio.engine.novelty import Novelty
from fewshot_studio.engine.outlook import Outlook
from fewshot_studio.engine.shares import Filling
from fewshot_studio.engine.study import Placed, Study

FEWEST_TO_MEASURE = 6
"""Confidence is unmeasured with fewer examples than this that others of their class can check."""

_SCORES_AT_ONCE = 80_000
_GAPS = (0, 0.03)


def pool_sample_size(classes: int) -> int:
    """How many unlabelled images a judge should learn from, where there are that many."""
    return max(min(80 * classes, 10_000, 16_000_000 // max(classes, 1)), 1000)


class Judge:
    """Learns from `examples`, which are `seen` so, and from a sample of the unlabelled `pool`.

    The examples numbered `biased` teach, but prove nothing. Those numbered
    `blind` were drawn at random. The `refused` images were said to be of no class. `background`
    is the class of empty frames, if even the units of other classes hold many, and else -1.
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
        study: Study,
        background: int,
    ) -> None:
        self.examples = examples
        self.held = held = np.setdiff1d(np.flatnonzero(examples.is_checkable), biased)
        """The numbers of the examples that can be held out."""
        self.measured = len(held) >= FEWEST_TO_MEASURE and bool(np.ptp(examples.classes))
        space, asked = study.whole, held[:5000]
        signal = label_signal.weigh(seen[asked], examples.classes[asked], study.first_detail_share)
        self.detail_share = share = signal.detail_share
        sample, plain = pool.joined(share), np.s_[:, seen.whole.shape[1] - space.plain :]
        labelled, shown = _share_that_follows(seen.whole, pool.whole), seen.joined(share)
        filling = Filling()
        if len(pool):
            filling = Filling.of(shown, examples.classes, examples.is_firm, background)
        self.fit = fit = Fit(
            shown, examples.classes, examples.weights, labelled, filling, space.is_cored
        )
        self.opinion = second_opinion(
            seen.whole[plain], examples.classes, pool.whole[plain], fit.scores(sample), share
        )
        """Takes the plain features to what is added to the regression's scores."""
        self._plain, sample = plain, sample[: sample_size(fit.count)]
        firm = held[examples.is_firm[held]]
        self.novelty = Novelty(
            fit, firm, sample, refused.joined(share), float(seen.remoteness.max())
        )
        columns = np.column_stack([fit.scores.weights, self.novelty.weights])
        self.whole_weights: Floats = (1 - share) ** 0.5 * columns[: seen.whole.shape[1]]
        """(width, classes + 2): for the regression's scores, then for novelty."""
        self.detail_weights: Floats = share**0.5 * columns[seen.whole.shape[1] :]

        tested = np.setdiff1d(np.arange(len(examples)), biased) if self.measured else held
        tested = tested[np.argsort(~np.isin(tested, blind), kind="stable")]
        if len(pool) < 10:
            pool, sample = seen, fit.examples
        final = self.scores(pool[: sample_size(fit.count)])
        self.evidence = Evidence(fit, tested, sample, final, signal.absent)
        self.calibration = self.evidence.calibration()

    def agreement(self) -> float:
        """The share of held-out examples that the others predict rightly."""
        held = self.held[:500]
        return float(np.mean(self.fit.held_out(held).argmax(axis=1) == self.fit.classes[held]))

    def scores(self, placed: Placed) -> Floats:
        """(images, classes)."""
        return self._weigh(placed)[0]

    def is_by_default(self, image: Placed) -> bool:
        """Whether it goes to the class that fills the pool, whose examples hardly pull on it."""
        fit, filling = self.fit, self.fit.filling
        if filling.chance <= 0.5 or self.scores(image).argmax() != filling.number:
            return False
        pulls = fit.influence(image.joined(self.detail_share)[0])
        return bool(pulls @ (fit.classes == filling.number) < 0.3)

    def probabilities(self, placed: Placed) -> Floats:
        return self.calibration(*self._weigh(placed)[:2])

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
            scores, novelty[part], lead[part] = self._weigh(placed(part))
            chances = instead(part) if instead else self.calibration(scores, novelty[part])
            best[part], confidence[part], second = top_two(chances)
            margin[part] = confidence[part] - second
            entropy[part] = np.abs((chances * np.log2(chances + 1e-30)).sum(axis=1))
        figures = confidence, novelty, margin, entropy
        return Outlook(np.ones(count, bool), best, *figures, self.measured), lead

    def _weigh(self, placed: Placed) -> tuple[Floats, Floats, Floats]:
        """The images' scores, their novelty, and their leads."""
        # Each class is left contiguous in memory, which makes maxima over classes fast.
        products = self.whole_weights.T @ placed.whole.T
        if self.detail_share:
            products += self.detail_weights.T @ placed.detail.T
        scores = products[:-2].T + self.fit.scores.bias
        # The second opinion is sure even where no label lies, so it must not quiet these two.
        _, first, second = top_two(scores)
        novelty = self.novelty(first, products[-2:].T, placed.remoteness)
        return scores + self.opinion(placed.whole[self._plain]), novelty, first - second


def _share_that_follows(examples: Floats, pool: Floats) -> float:
    """The labelled share, as far as the examples lie where the rest does.

    Someone who labels class by class leaves a rest whose classes are just the others.
    """
    if not len(pool):
        return 1
    spread = np.einsum("nw,nw->", examples, examples) / len(examples) + 1e-9
    gap = np.square(examples.mean(axis=0) - pool.mean(axis=0)).sum() / spread
    gap -= 2 / len(examples) + 2 / len(pool)  # Twice what luck gives on average.
    return len(examples) / (len(examples) + len(pool)) * float(np.interp(gap, _GAPS, (1, 0)))
