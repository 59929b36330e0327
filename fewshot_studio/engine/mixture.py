"""A second opinion, learnt from the whole pool: each class as a Gaussian, all of one shape.

The ridge regression follows chains of neighbours, and so can give a whole clump to the wrong
class. This model sees the images as they were before being drawn together. It is fitted to the
labels and to the regression's guesses for the pool (expectation maximisation), and so learns which
directions part the classes from far more images than have labels.
"""

import numpy as np

from fewshot_studio.engine.arrays import Floats, Ints, softmax, sums_by
from fewshot_studio.engine.fit import Scorer

_ROUNDS = 3
_SHARPNESS = 16
_SHRINKAGE = 0.1
_SAY, _LEAST_APART = 1.2, 10
"""A class's members gain about half of `_SAY`, or less where the classes overlap much."""


def second_opinion(
    examples: Floats, classes: Ints, pool: Floats, scores: Floats, detail_share: float
) -> Scorer:
    """What to add to the regression's scores, which are `scores` for the unlabelled `pool`.

    `examples` and `pool` are plain features, and `classes` are the examples'. They show only the
    whole image, so this opinion says less where the labels gave details a large share.
    """
    count, total, width = scores.shape[1], len(examples) + len(pool), pool.shape[1]
    scatter = (examples.T @ examples + pool.T @ pool) / total
    scatter[np.diag_indices(width)] += _SHRINKAGE * scatter.trace() / max(width, 1) + 1e-9
    known, added = sums_by(classes, examples, count), scores
    trust = float(np.interp(total / count, (2, 5), (0, 1)))  # Two images show no class's shape.
    trust *= (1 - detail_share) ** 0.5
    for _ in range(_ROUNDS):
        members = softmax(_SHARPNESS * added)
        sizes = (members.sum(axis=0) + np.bincount(classes)).astype(np.float32)
        means = (members.T @ pool + known).T / sizes
        weights = np.linalg.solve(scatter - (means * sizes) @ means.T / total, means)
        apart = np.einsum("wc,wc->c", means, weights)
        say = trust * _SAY / (apart.mean() + _LEAST_APART)
        opinion = Scorer(say * weights, say * (np.log(sizes / sizes.mean()) - apart / 2))
        added = scores + opinion(pool)
    return opinion
