"""Made-up pools whose classes differ by a small mark, for choosing the constants for patches.

The backgrounds are parts of `grocery` photos, and some of the marks are tiny `cifar100` photos.
"""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from benchmarks import image_sets
from benchmarks.pools import Sorted
from fewshot_studio import encoders
from fewshot_studio.encoders.patches import Patches
from fewshot_studio.locations import cache_folder

COUNT = 6
_IMAGES, _SIDE = 240, 224


@cache
def marked(number: int) -> Sorted:
    """Class 0 has no mark. The pools have one to three kinds of mark, on few images or on half."""
    rng, cached = np.random.default_rng(number), cache_folder("image-sets") / f"marked-{number}.npz"
    kinds = np.roll([_scratch, _stain, _intruder], number)[: 1 + number // 2]
    is_marked = rng.random(_IMAGES) < (0.15, 0.5)[number % 2] + 0.05 * len(kinds)
    truth = is_marked * rng.integers(1, len(kinds) + 1, _IMAGES)
    if not cached.exists():
        scenes = rng.choice([*image_sets.labelled("grocery")], rng.choice([1, 2, 3]))
        images = [_background(rng.choice(scenes), rng) for _ in truth]
        for row in np.flatnonzero(truth):
            kinds[truth[row] - 1](images[row], rng.integers(25, _SIDE - 45, 2), rng)
        found = encoders.embed_joined(["dinov2-small"], images)
        np.savez(cached, vectors=found.vectors, rows=found.patches.to_rows())
    with np.load(cached) as saved:
        return Sorted(saved["vectors"], truth, Patches.from_rows(saved["rows"]))


def _background(path, rng) -> Image.Image:
    with Image.open(path) as photo:
        side = int(min(photo.size) * rng.uniform(0.2, 0.3))
        left, top = (int(each * rng.uniform(0.3, 0.45)) for each in photo.size)
        part = photo.convert("RGB").crop((left, top, left + side, top + side))
    return part.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)


def _scratch(image, place, rng) -> None:
    points = place + np.cumsum(rng.normal(rng.normal(0, 3, 2), 3, (10, 2)), axis=0)
    ImageDraw.Draw(image).line(points.ravel().tolist(), (int(rng.integers(60)),) * 3, 2)


def _stain(image, place, rng) -> None:
    mask = Image.new("L", image.size)
    ImageDraw.Draw(mask).ellipse([*place, *(place + rng.integers(10, 24, 2))], 220)
    image.paste((70, 90, 60), mask=mask.filter(ImageFilter.GaussianBlur(1.5)))


def _intruder(image, place, rng) -> None:
    with Image.open(rng.choice(sorted(image_sets.folder("cifar100").glob("fox/*")))) as animal:
        mask = Image.new("L", (28, 28))
        ImageDraw.Draw(mask).ellipse((1, 1, 26, 26), 255)
        image.paste(animal.resize(mask.size), tuple(place.tolist()), mask)
