"""Small operations on rows of numbers, shared by the engine and the methods."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

NOISE = 0.1
"""The ridge penalty, or the variance of a label's noise."""

_SCORES_AT_ONCE = 4_000_000
_GROUP = 16


def unit(vectors: Floats) -> Floats:
    """Each vector scaled to length one. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, 1e-12)


def reined_in(vectors: Floats) -> Floats:
    """With none over twice as long as nearly all, so that a stray one does not set the scale."""
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors, dtype=np.float64))
    longest = 2 * np.quantile(lengths, 0.95, method="lower") or np.inf
    if lengths.max() <= longest:
        return vectors
    return vectors * (longest / np.maximum(lengths, longest)).astype(np.float32)[:, None]


def softmax(scores: NDArray[np.floating]) -> Floats:
    """Scores (..., classes) to probabilities."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32, copy=False)


def blocks(count: int, size: int) -> list[slice]:
    """Slices of `size` that cover `count` rows."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def nearest(
    queries: Floats, others: Floats, count: int, skip_self: bool = False
) -> tuple[Ints, Floats]:
    """For each query, the `count` rows of `others` with the largest dot product, and those.

    With `skip_self`, the queries are the first rows of `others`, and none finds itself.
    """
    found = np.empty((len(queries), count), np.int64)
    likeness = np.empty((len(queries), count), np.float32)
    groups = -(-len(others) // _GROUP)
    size = max(min(_SCORES_AT_ONCE // max(len(others), 1), 512, len(queries)), 1)
    room = np.full((size, _GROUP * groups), -np.inf, np.float32)
    for part in blocks(len(queries), size):
        block = room[: part.stop - part.start]
        np.matmul(queries[part], others.T, out=block[:, : len(others)])
        if skip_self:
            np.fill_diagonal(block[:, part], -np.inf)
        if groups < 4 * count:
            found[part], likeness[part] = _largest(block, count)
            continue
        # The largest scores lie in the groups of columns that have the largest maxima.
        best, _ = _largest(block.reshape(len(block), _GROUP, groups).max(axis=1), count)
        columns = (best[:, :, None] + groups * np.arange(_GROUP)).reshape(len(block), -1)
        places, likeness[part] = _largest(np.take_along_axis(block, columns, 1), count)
        found[part] = np.take_along_axis(columns, places, 1)
    return found, likeness


def _largest(scores: Floats, count: int) -> tuple[Ints, Floats]:
    """Overwrites them. For a few, repeated argmax is several times faster than a partition."""
    rows, shape = np.arange(len(scores)), (len(scores), count)
    columns, values = np.empty(shape, np.int64), np.empty(shape, np.float32)
    for place in range(count):
        columns[:, place] = best = scores.argmax(axis=1)
        values[:, place], scores[rows, best] = scores[rows, best], -np.inf
    return columns, values


def top_two(scores: Floats) -> tuple[Ints, Floats, Floats]:
    """Each row's best class, its score, and the next score, which is 0 for a single class."""
    count = scores.shape[1]
    first = scores[:, 0].copy()
    second = np.full_like(first, -np.inf if count > 1 else 0)
    for column in scores.T[1:]:
        np.maximum(second, np.minimum(first, column), out=second)
        np.maximum(first, column, out=first)
    # With classes contiguous in memory, this is several times faster than argmax.
    countdown = np.arange(count, 0, -1, dtype=np.min_scalar_type(count))
    best = count - ((scores == first[:, None]) * countdown).max(axis=1).astype(np.int64)
    return best, first, second


def principal(vectors: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading variances (count,) and their directions (d, count), of those that are not nil."""
    wide = len(vectors) < vectors.shape[1]
    exact = vectors.astype(np.float64)
    variances, axes = np.linalg.eigh(exact @ exact.T if wide else exact.T @ exact)
    keep = np.flatnonzero(variances > 1e-7 * max(variances.max(initial=0), 1e-9))[::-1][:count]
    axes = exact.T @ axes[:, keep] / np.sqrt(variances[keep]) if wide else axes[:, keep]
    return (variances[keep] / len(vectors)).astype(np.float32), axes.astype(np.float32)


def ridge_gain(inputs: Floats, weights: NDArray[np.floating]) -> Floats:
    """(n, width), such that `gain.T @ targets` are the regression's coefficients."""
    count, width = inputs.shape
    roots = np.sqrt(weights, dtype=np.float32)[:, None]
    scaled = roots * inputs
    gram = scaled @ scaled.T if count < width else scaled.T @ scaled
    inverse = np.linalg.inv(gram + NOISE * np.eye(len(gram), dtype=np.float32))
    return roots * (inverse @ scaled if count < width else scaled @ inverse)


def sums_by(numbers: Ints, rows: Floats, count: int, weights: Floats | None = None) -> Floats:
    """(count, width): the weighted sum of the `rows` that have each number."""
    from scipy import sparse

    weights = np.ones(len(rows), np.float32) if weights is None else weights.astype(np.float32)
    return sparse.csr_array((weights, (numbers, np.arange(len(rows)))), (count, len(rows))) @ rows


def ranks_within(numbers: Ints) -> Ints:
    """For each entry, how many earlier ones have the same number."""
    order = np.argsort(numbers, kind="stable")
    ranks = np.empty(len(numbers), np.int64)
    ranks[order] = np.arange(len(numbers)) - np.searchsorted(numbers[order], numbers[order])
    return ranks
