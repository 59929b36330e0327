"""The pools that suggestions are measured on, as embeddings with their true classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from benchmarks import image_sets, omniglot
from benchmarks.image_sets import META_TRAIN_SETS
from benchmarks.photo_vectors import photo_vectors
from fewshot_studio import encoders
from fewshot_studio.encoders.patches import Patches
from fewshot_studio.engine.arrays import blocks, sums_by, unit
from fewshot_studio.images import Source, class_folders, find_files
from fewshot_studio.locations import cache_folder


@dataclass(frozen=True)
class Sorted:
    vectors: np.ndarray
    truth: np.ndarray
    """Class numbers, from 0 without gaps."""
    patches: Patches | None = None

    @property
    def classes(self) -> int:
        return int(self.truth.max()) + 1

    def __getitem__(self, rows) -> "Sorted":
        truth = np.unique(self.truth[rows], return_inverse=True)[1]
        return Sorted(self.vectors[rows], truth, self.patches and self.patches[rows])

    def examples(self, shots: int, rng) -> np.ndarray:
        """The rows of so many random images of each class."""
        order = rng.permutation(len(self.truth))
        order = order[np.argsort(self.truth[order], kind="stable")]
        ranks = np.arange(len(order)) - self.truth[order].searchsorted(self.truth[order])
        return order[ranks < shots]

    def look_alikes(self, shots: int, rng) -> np.ndarray:
        """The rows of a random image of each class and of its closest classmates."""
        points, firsts = unit(self.vectors - self.vectors.mean(axis=0)), self.examples(1, rng)
        likeness = points[firsts] @ points.T - 2 * (self.truth[firsts, None] != self.truth)
        return np.argsort(-likeness, axis=1)[:, :shots].ravel()

    def one_each_and(self, more: int, rng) -> np.ndarray:
        """The rows of one image of each class, and of so many `more`."""
        return np.union1d(self.examples(1, rng), rng.permutation(len(self.truth))[:more])

    def filled_by_one(self, rng) -> "Sorted":
        """Two rare classes, and all the others as one that is eight times as large as each."""
        truth = np.minimum(rng.permutation(self.classes), 2)[self.truth]
        members = [rng.permutation(np.flatnonzero(truth == each)) for each in range(3)]
        rare = [each[: len(members[2]) // 8] for each in members[:2]]
        return replace(self, truth=truth)[rng.permutation(np.concatenate([*rare, members[2]]))]

    def varied(self, rng, tail: float = 1) -> "Sorted":
        """Nine tenths of it. With a `tail`, the largest class is that many times the smallest."""
        rows = rng.permutation(len(self.truth))[: len(self.truth) * 9 // 10]
        if tail == 1:
            return self[rows]
        members = [rows[self.truth[rows] == each] for each in rng.permutation(self.classes)]
        shares = np.geomspace(1, 1 / tail, len(members))
        largest = min(len(each) / share for each, share in zip(members, shares, strict=True))
        kept = [m[: max(round(largest * s), 1)] for m, s in zip(members, shares, strict=True)]
        return self[rng.permutation(np.concatenate(kept))]


@cache
def photos(name: str, with_patches: bool = True) -> Sorted:
    """A set's DINOv2-small embeddings and patches, kept in the cache."""
    data = photo_vectors(name)
    truth = np.unique(data.classes, return_inverse=True)[1]
    cached = cache_folder("image-sets") / f"{name}-dinov2-small-patch-rows.npy"
    if with_patches and not cached.exists():
        folders = class_folders(image_sets.folder(name)).values()
        sources = [Source(path) for folder in folders for path in find_files([folder])]
        np.save(cached, encoders.embed_joined(["dinov2-small"], sources).patches.to_rows())
    return Sorted(data.inputs, truth, Patches.from_rows(np.load(cached)) if with_patches else None)


@cache
def characters(*splits: str) -> Sorted:
    """Omniglot, as the shipped Conv-4 embeds it."""
    vectors, truth = [], []
    for split in splits:
        data = omniglot.characters(split)
        cached = cache_folder("image-sets") / f"omniglot-{split}-conv4.npy"
        if not cached.exists():
            encode = encoders.load_encoder("conv4-omniglot").encode
            np.save(
                cached, np.vstack([encode(data.inputs[p]) for p in blocks(len(data.inputs), 128)])
            )
        vectors.append(np.load(cached))
        truth.append(data.classes + (truth[-1].max() + 1 if truth else 0))
    return Sorted(np.vstack(vectors), np.concatenate(truth))


def practice_pools(count: int) -> Iterator[Sorted]:
    """Pools that hold no image of a test set, for choosing constants.

    In half of them, a few images belong to another class than they seem to, as in real folders.
    """
    for seed in range(count):
        rng, kind = np.random.default_rng(seed), seed % 12
        source = photos(META_TRAIN_SETS[rng.choice(3, p=[0.25, 0.25, 0.5])])
        if kind == 5:
            drawn, size = characters("val", "train"), [20, 300, 60, 600][seed // 12 % 4]
            pool = drawn[np.isin(drawn.truth, rng.permutation(drawn.classes)[:size])]
        elif kind in (4, 10):
            pool = _families(rng)
        elif kind in (7, 11):
            pool = _long_tailed(source, rng)
        else:
            pool = _made_up(rng) if kind in (2, 6, 8) else _few_classes(source, rng)
        is_stray = rng.random(len(pool.truth)) < rng.choice([0, 0, 0.02, 0.06])
        yield replace(pool, truth=np.where(is_stray, rng.permutation(pool.truth), pool.truth))[:]


def _few_classes(source: Sorted, rng) -> Sorted:
    """A few classes of several looks each. Most pools have other images mixed into every one."""
    classes, looks = [(2, 6), (4, 4), (5, 4), (5, 2), (6, 3), (8, 2), (16, 1)][rng.integers(7)]
    centres = unit(sums_by(source.truth, source.vectors - source.vectors.mean(0), source.classes))
    # A class's looks are mostly alike, and in half of the pools so are the classes.
    likeness = centres @ centres.T + rng.normal(0, rng.choice([0.03, 0.15]), (len(centres),) * 2)
    firsts = (
        likeness[rng.integers(len(centres))] if rng.random() < 0.5 else rng.random(len(centres))
    )
    firsts, class_of = np.argsort(-firsts)[: 2 * classes : 2], np.full(len(centres), -1)
    class_of[firsts] = range(classes)
    for number in [*range(classes)] * (looks - 1):
        class_of[np.where(class_of < 0, likeness[firsts[number]], -np.inf).argmax()] = number
    truth = class_of[source.truth]
    pool = replace(source, truth=truth)[truth >= 0]
    if share := np.float32(rng.choice([0, 0, 0.5, 0.8, 1])):
        layers = rng.choice([1, 2, 4])
        others = source[rng.choice(np.flatnonzero(truth < 0), layers * len(pool.truth))]
        mixed = partial(_cluttered, share=share, layers=layers)
        features = pool.patches.features.copy()
        features[:, 1::3] = others.patches.features[: len(features), 1::3]
        texture = mixed(pool.patches.texture, others.patches.texture).round().clip(-127, 127)
        patches = Patches(features, pool.patches.places, texture.astype(np.int8))
        pool = Sorted(mixed(pool.vectors, others.vectors), pool.truth, patches)
    return pool.varied(rng, rng.choice([1, 1, 10]))


def _cluttered(own: np.ndarray, others: np.ndarray, share: float, layers: int) -> np.ndarray:
    clutter = (others - others.mean(axis=0)).reshape(layers, *own.shape).sum(axis=0)
    return (own + share * clutter / layers**0.5).astype(np.float32)


def _long_tailed(source: Sorted, rng) -> Sorted:
    """Many classes. The largest join several looks, and the smallest keep two images."""
    looks = np.repeat(np.arange(9), [8, 6, 5, 4, 3, 3, 2, 2, 2])
    merged = np.append(looks, 9 + np.arange(source.classes - len(looks)))
    truth = rng.permutation(merged)[source.truth]
    kept = np.where(truth < 12, 1, np.geomspace(1, 0.08, truth.max() + 1)[truth])
    clutter = np.float32(rng.choice([0, 0.4, 0.7])) * rng.permutation(source.vectors)
    return Sorted(source.vectors + clutter, truth)[rng.random(len(truth)) < kept]


def _families(rng) -> Sorted:
    """Many classes with a long tail, in families whose members shade into each other."""
    classes, axes = rng.choice([30, 60, 120]), np.arange(1, 129) ** -0.4
    sizes = (np.arange(classes) + 4.0) ** -1.2
    truth = rng.choice(classes, 4000, p=sizes / sizes.sum())
    family, kinship = rng.integers(classes // 3, size=classes), rng.uniform(0.2, 1, (classes, 1))
    centres = rng.normal(size=(classes, 128))[family] + kinship * rng.normal(size=(classes, 128))
    poses = rng.normal(size=(classes, 4, 128))[family[truth]]
    varied = np.einsum("np,npw->nw", rng.normal(0, 0.4, (4000, 4)), poses)
    vectors = centres[truth] + varied + rng.normal(0, rng.uniform(1, 1.8), varied.shape)
    return Sorted((axes * vectors).astype(np.float32), truth)[:]


def _made_up(rng) -> Sorted:
    """Gaussian clusters of any width, round or with a few long axes, as other encoders give."""
    classes, width = rng.choice([2, 3, 4, 6, 8, 12]), rng.choice([16, 64, 256, 768, 2048])
    looks, axes = rng.choice([1, 1, 2]), np.arange(1, width + 1) ** -rng.choice([0, 0.3, 0.6])
    look = rng.integers(classes * looks, size=500)
    spread = rng.uniform(0.45, 1.05) * (np.sum(axes**2) ** 2 / np.sum(axes**4)) ** 0.25
    vectors = rng.normal(size=(classes * looks, width))[look]
    vectors += spread * rng.normal(size=vectors.shape)
    return Sorted((axes * vectors).astype(np.float32), look % classes)
