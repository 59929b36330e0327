"""Omniglot in Vinyals' split, as Conv-4 sees it."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save

from benchmarks import image_sets
from fewshot_studio.encoders.conv4 import to_pixels
from fewshot_studio.encoders.conv4_network import Conv4Encoder
from fewshot_studio.locations import cache_folder
from fewshot_studio.methods.base import Ints
from fewshot_studio.training.augment import distort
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


def with_rotations(data: Labelled) -> Labelled:
    """Each right-angle rotation of a character as a class of its own."""
    numbers = np.unique(data.classes, return_inverse=True)[1]
    return Labelled(
        np.concatenate([np.rot90(data.inputs, turns, (1, 2)) for turns in range(4)]),
        np.concatenate([4 * numbers + turns for turns in range(4)]),
    )


def alphabets(split: str) -> Ints:
    """The number of each character's alphabet."""
    return np.unique([name.split("/")[0] for name in names(split)], return_inverse=True)[1]


def embedded(file: Path, split: str, rotated: bool = True) -> Labelled:
    """The characters as the Conv-4 in `file` gives them to its method, kept in the cache.

    Of the training characters, it takes 12 drawings each and distorts them once.
    """
    data, encoder = characters(split), Conv4Encoder(file, vectors_only=False)
    if split == "train":
        data = data.take(np.flatnonzero(np.arange(len(data.classes)) % 20 < 12))
    data = with_rotations(data) if rotated else data
    digest = hashlib.sha256(save(encoder.network.state_dict())).hexdigest()[:12]
    cached = cache_folder("image-sets") / f"omniglot-{split}-{len(data.classes)}-{digest}.npy"
    if not cached.exists():
        torch.manual_seed(0)
        with torch.no_grad():
            batches = (part / 255 for part in torch.tensor(data.inputs).split(64))
            pixels = map(distort, batches) if split == "train" else batches
            np.save(cached, torch.cat([encoder.read(part.flatten(1)) for part in pixels]).numpy())
    return Labelled(np.load(cached), data.classes)
