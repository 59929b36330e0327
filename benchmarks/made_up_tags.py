"""Tags made up over `grocery` and made-up pools, for choosing the tag learner's constants."""

from collections.abc import Iterator

import numpy as np

from benchmarks.photo_vectors import photo_vectors


def pools(count: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each is some vectors and their class numbers. Every other one is of real photos."""
    photos = photo_vectors("grocery")
    for place in range(count):
        number = rng.choice([4, 8, 14, 24])
        if place % 2:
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
    """True for 3% to 70% of the images. It depends on their class, their look and chance.

    Classes that look alike tend to share a tag. Some tags follow the class wholly, some hardly.
    """

    def standard(values: np.ndarray) -> np.ndarray:
        return (values - values.mean()) / values.std()

    of_kin, of_look = (standard(vectors @ rng.normal(size=vectors.shape[1])) for _ in range(2))
    of_kin = standard(np.bincount(classes, of_kin) / np.bincount(classes))
    of_class = standard((of_kin + rng.normal(size=len(of_kin)))[classes])
    shares = rng.dirichlet([rng.choice([2, 6, 30]), 0.7, 0.3]) ** 0.5
    strength = shares @ [of_class, of_look, rng.normal(size=len(classes))]
    share = np.exp(rng.uniform(np.log(0.03), np.log(0.7)))
    bar = np.sort(strength)[-max(round(share * len(classes)), 8)]
    if rng.random() < 0.5:  # The line falls between two classes, and not within one.
        levels = np.unique(shares[0] * of_class)
        bar = min((levels[1:] + levels[:-1]) / 2, key=lambda middle: abs(middle - bar))
    return strength >= np.clip(bar, *np.sort(strength)[[8, -8]])
