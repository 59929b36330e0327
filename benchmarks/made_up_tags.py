"""Tags made up over the meta-train sets and made-up pools, for fitting the tag learner."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, ndtr

from benchmarks.image_sets import META_TRAIN_SETS
from benchmarks.photo_vectors import photo_vectors
from fewshot_studio.engine.arrays import sums_by, unit


def pools(count: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each is some vectors and their class numbers. Three in four are of real photos."""
    for place in range(count):
        number = rng.choice([4, 8, 14, 24])
        if place % 4:
            photos = photo_vectors(META_TRAIN_SETS[place % 4 - 1])
            chosen = rng.choice(np.unique(photos.classes), number, replace=False)
            rows = np.flatnonzero(np.isin(photos.classes, chosen))
            yield photos.inputs[rows], np.unique(photos.classes[rows], return_inverse=True)[1]
        else:
            classes = np.repeat(np.arange(number), rng.integers(15, 70, number))
            families, looks = (
                rng.integers(number // 2, size=number),
                rng.integers(3, size=len(classes)),
            )
            parts = (families[classes], 0.7), (classes, 1), (3 * classes + looks, 0.6)
            vectors = sum(scale * rng.normal(size=(3 * number, 96))[part] for part, scale in parts)
            noise = rng.normal(size=vectors.shape) * rng.uniform(1.3, 3) * np.linspace(1.6, 0.2, 96)
            yield (vectors + noise).astype(np.float32), classes


def made_up_tag(vectors: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """True for about 3% to 70% of the images, and for at least eight of each answer."""
    kind = _thing if rng.random() < 0.6 else _quality
    while True:
        truth = kind(vectors, classes, np.exp(rng.uniform(np.log(0.03), np.log(0.7))), rng)
        if 8 <= truth.sum() <= len(truth) - 8:
            return truth


def _thing(vectors, classes, share: float, rng) -> np.ndarray:
    """Such as "boat": a few kindred classes always show it, some at times, and the rest never."""
    count = classes.max() + 1
    centres = unit(sums_by(classes, vectors - vectors.mean(axis=0), count))
    kinship = (centres @ centres[rng.choice(count, rng.integers(1, 4))].T).max(axis=1)
    ranks = np.argsort(np.argsort(-kinship + rng.normal(0, rng.choice([0.03, 0.15]), count)))
    showing = max(round(share * count), 1)
    chances = expit((showing - 0.5 - ranks) / (rng.choice([0.01, 0.15, 0.35]) * showing))
    look = vectors @ rng.normal(size=vectors.shape[1])
    look -= (np.bincount(classes, look) / np.bincount(classes))[classes]
    return ndtr(0.6 * _standard(look) + 0.8 * rng.normal(size=len(look))) < chances[classes]


def _quality(vectors, classes, share: float, rng) -> np.ndarray:
    """Such as "dark": a degree of something that depends on class, look and chance."""
    of_kin, of_look = (_standard(vectors @ rng.normal(size=vectors.shape[1])) for _ in range(2))
    of_kin = _standard(np.bincount(classes, of_kin) / np.bincount(classes))
    of_class = _standard((of_kin + rng.normal(size=len(of_kin)))[classes])
    shares = rng.dirichlet([rng.choice([2, 6, 30]), 0.7, 0.3]) ** 0.5
    strength = shares @ [of_class, of_look, rng.normal(size=len(classes))]
    return strength >= np.quantile(strength, 1 - share)


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()
