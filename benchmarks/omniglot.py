"""Omniglot in Vinyals' split, as Conv-4 sees it."""

from functools import cache

import numpy as np
from PIL import Image

from benchmarks import image_sets
from fewshot_studio.encoders.conv4 import to_pixels
from fewshot_studio.locations import cache_folder
from fewshot_studio.training.episodes import Labelled


def names(split: str) -> list[str]:
    """The `alphabet/character` names of "train", "val" or "test"."""
    listing = image_sets.folder("omniglot").with_name("omniglot-splits") / f"{split}.txt"
    return sorted({"/".join(line.split("/")[:2]) for line in listing.read_text().split()})


@cache
def characters(split: str) -> Labelled:
    """A class for each character, numbered as in `names`."""
    root = image_sets.folder("omniglot")
    paths = [sorted((root / name).iterdir()) for name in names(split)]
    cached = cache_folder("image-sets") / f"omniglot-{split}.npy"
    if not cached.exists():
        np.save(cached, [to_pixels(Image.open(p), "drawings") for group in paths for p in group])
    return Labelled(np.load(cached), np.repeat(np.arange(len(paths)), [len(p) for p in paths]))
