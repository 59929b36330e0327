"""A second view of embeddings in which a few columns or directions drown all the others.

Such a direction may be the class itself, or a size in pixels that was added as a column. Only the
labels can tell which, so they weigh the levelled view against the embeddings as they came.
"""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.engine.arrays import Floats, principal, reined_in

_SAMPLE = 500
_WIDEST_COLUMN = 2
"""Times the spread of the median column."""
_EQUALS = 8
"""A direction keeps at most one part in so many of the variance, if there are twice as many."""
_LOPSIDED = 0.4
"""Where levelling keeps more of the variance than this, it would only repeat the first view."""


@dataclass(frozen=True)
class Levelling:
    scales: Floats
    """(d,): a factor for each column."""
    axes: Floats
    """(d, k): the directions that still stand out, each as long as the root of its cut."""

    @classmethod
    def learn(cls, sample: Floats) -> "Levelling | None":
        """From rows in a scattered order. None if they are level enough as they are."""
        sample = sample[:_SAMPLE]
        centred = reined_in(sample - np.median(sample, axis=0).astype(np.float32))
        spreads = (centred := centred - centred.mean(axis=0)).std(axis=0, dtype=np.float64)
        if not spreads.any():
            return None
        usual = np.median(spreads[spreads > 1e-12 * spreads.max()])
        scales = (1 / np.maximum(spreads, _WIDEST_COLUMN * usual)).astype(np.float32)
        variances, axes = principal(centred * scales, _SAMPLE)
        # With the first k directions cut down to the cap, the rest make up the other parts.
        parts = max(min(_EQUALS, len(variances) // 2), 1)
        rests = np.cumsum(variances[::-1])[::-1][:parts]
        cap = np.min(rests / (parts - np.arange(parts)))
        kept = np.minimum(variances, cap).sum() * (_WIDEST_COLUMN * usual) ** 2
        if kept > _LOPSIDED * np.square(spreads).sum():
            return None
        over = variances > cap
        cuts = 1 - np.sqrt(cap / variances[over], dtype=np.float32)
        return cls(scales, axes[:, over] * np.sqrt(cuts))

    def __call__(self, centred: Floats) -> Floats:
        scaled = centred * self.scales
        return scaled - scaled @ self.axes @ self.axes.T
