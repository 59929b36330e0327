"""Tags made up over the meta-train photo sets, for choosing the tag learner's constants."""

from collections.abc import Iterator

import numpy as np

from benchmarks import image_sets
from benchmarks.photo_vectors import photo_vectors


def pools(count: int, seed: int, sets=image_sets.META_TRAIN_SETS) -> Iterator[tuple]:
    """Each is some classes' vectors, their class numbers, and the generator that drew them."""
    rng = np.random.default_rng(seed)
    loaded = [photo_vectors(name) for name in sets]
    for place in range(count):
        data = loaded[place % len(loaded)]
        chosen = rng.choice(np.unique(data.classes), rng.choice([4, 8, 14, 24]), replace=False)
        rows = np.flatnonzero(np.isin(data.classes, chosen))
        yield data.inputs[rows], np.unique(data.classes[rows], return_inverse=True)[1], rng


def made_up_tag(vectors: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """True for 3% to 70% of the images. It depends on their class, their look and chance."""

    def standard(values: np.ndarray) -> np.ndarray:
        return (values - values.mean()) / values.std()

    of_class = standard(rng.normal(size=classes.max() + 1)[classes])
    of_look = standard(vectors @ rng.normal(size=vectors.shape[1]))
    shares = rng.dirichlet([3, 1.2, 0.35]) ** 0.5
    strength = shares @ [of_class, of_look, rng.normal(size=len(classes))]
    share = np.exp(rng.uniform(np.log(0.03), np.log(0.7)))
    return strength >= np.sort(strength)[-max(round(share * len(classes)), 8)]
