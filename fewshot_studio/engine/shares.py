"""Estimates each class's share of the pool from where its examples lie.

Features are centred on the pool, so these shares are the regression's intercepts. How many labels
each class has says little of them, because labels are no random sample.
"""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.engine.arrays import NOISE, Flags, Floats, Ints, ridge_gain, sums_by

_SHOTS, _HEED_OF_PLACES = (1, 8), (0.4, 1)
_MOST_ASKED, _PEER = 200, 0.6
_CLUE_WEIGHTS, _DOUBTFUL_TO_SURE = np.array([2, 12, -9, -1.5]), (0.6, 3.2)
"""Rounded from a logistic regression on practice pools, to whether a class is most of one."""
_LUCK, _SHRUNK, _BACKGROUND_HEED = 0.8, 3, 0.8
_ENOUGH, _MOST_HEED = 0.75, 0.9
"""A larger share gets few more images right, and misses many of the rare classes'."""


@dataclass(frozen=True)
class Filling:
    """The class that is likeliest to fill most of the pool, as "sound" or "anything else" do."""

    number: int = 0
    share: float = 0
    chance: float = 0

    @classmethod
    def of(cls, examples: Floats, classes: Ints, is_firm: Flags, background: int) -> "Filling":
        """Such a class's examples lie round the pool's mean, and are little like each other.

        A confirmed page is alike whatever its class, so it is heard only for want of firm labels.
        Where units with a find are mostly empty too, their `background` is taken without a test.
        """
        rows = np.flatnonzero(is_firm | (np.bincount(classes, is_firm) < 2)[classes])[:_MOST_ASKED]
        names, numbers, sizes = np.unique(classes[rows], return_inverse=True, return_counts=True)
        if len(names) < 2:
            return cls()
        examples, ones = examples[rows], np.ones(len(rows), np.float32)
        known = ridge_gain(examples, ones).sum(axis=0)
        placed = shares_of(_says_of_places(ones, 1 - examples @ known), numbers)
        if background in names:
            return cls(background, float(placed[names == background][0]), _BACKGROUND_HEED)
        counted, least = sizes / len(rows), placed - _LUCK / len(rows)
        rivals = np.full(len(names), np.log(max(len(names), 3)))
        odds = _CLUE_WEIGHTS @ [_centrality(examples, numbers), least, counted, rivals]
        best = odds.argmax()
        # From few examples, the places lead only part of the way from the counts to the truth.
        beyond = placed[best] + _SHRUNK * (placed[best] - counted[best])
        share = max(min(beyond, _ENOUGH), _MOST_HEED * least[best])
        chance = np.interp(odds[best], _DOUBTFUL_TO_SURE, (0, 1))
        return cls(int(names[best]), float(share), float(chance))

    def heard_in(self, shares: Floats) -> tuple[Floats, float]:
        """The shares, with this class's raised, and how much of the former ones is left in them."""
        own = float(shares[self.number])
        kept = float(1 - self.chance * max(self.share - own, 0) / max(1 - own, 1e-3))
        shares = kept * shares
        shares[self.number] += 1 - kept
        return shares, kept


def says_in_shares(weights: Floats, unexplained: Floats, classes: Ints, heed: float) -> Floats:
    """How much each label counts in the classes' shares.

    The labels' places are trusted more as they grow in number. The part of them that only echoes
    the labels' counts gets `heed`: among classes of like size, that part is noise.
    """
    says = _says_of_places(weights, unexplained)
    by_count = weights * says.sum() / weights.sum()
    shares, counts = np.bincount(classes, says), np.bincount(classes, by_count)
    counts -= counts.mean()
    echo = np.clip(shares @ counts / (counts @ counts + 1e-9), 0, 1)
    trust = np.interp(len(classes) / len(shares), _SHOTS, _HEED_OF_PLACES)
    trust += (1 - trust) * heed
    return (trust * says - (trust - heed) * echo * by_count).astype(np.float32)


def shares_of(says: Floats, classes: Ints) -> Floats:
    """An even split has what the labels do not say."""
    said = np.bincount(classes, says)
    return (said + (1 - said.sum()) / len(said)).astype(np.float32)


def _says_of_places(weights: Floats, unexplained: Floats) -> Floats:
    """The weights of generalised least squares: a label counts as far as no other explains it."""
    says = weights * unexplained
    return says / np.float32(max(says.sum(), NOISE))


def _centrality(examples: Floats, classes: Ints) -> Floats:
    """(classes,): how much nearer to the pool's mean each class lies than the others, in logs."""
    sizes, squares = np.bincount(classes), np.bincount(classes, np.square(examples).sum(axis=1))
    pairs = np.square(sums_by(classes, examples, len(sizes))).sum(axis=1) - squares
    # The mean product of two examples is that of the class's mean with itself, free of their noise.
    off = np.where(sizes > 1, pairs / np.maximum(sizes * (sizes - 1), 1), squares / 2).clip(0)
    off = np.log(off + 0.07 * squares.sum() / len(classes) + 1e-9)
    # Two large classes can share the middle. One with far fewer examples lies there only by luck.
    is_peer = (sizes > _PEER * sizes[:, None]) & ~np.eye(len(off), dtype=bool)
    others = (off.sum() - off) / (len(off) - 1)
    ahead = np.minimum(np.where(is_peer, off, np.inf).min(axis=1), others) - off
    return (ahead * (sizes - 1) / (sizes - 0.5)).astype(np.float32)
