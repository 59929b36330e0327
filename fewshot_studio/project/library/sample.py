"""The built-in sample: the handwritten digits that come with scikit-learn (UCI, CC BY 4.0)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from PIL import Image

from fewshot_studio.locations import data_folder
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library import scans
from fewshot_studio.store import Origin, Store

ENCODER = "conv4-omniglot"
NAMES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "zero")
"""In this order, so that each digit's key is the digit."""
_IMAGES = 600
_EXAMPLES = 3


def digits() -> Iterator[tuple[str, Image.Image]]:
    """Every digit's class name and picture, in a fixed shuffled order."""
    from sklearn.datasets import load_digits

    found = load_digits()
    for index in np.random.default_rng(0).permutation(len(found.images)):
        ink = np.pad(found.images[index], 1) * (255 / 16)
        image = Image.fromarray((255 - ink).astype(np.uint8))
        yield NAMES[found.target[index] - 1], image.resize((100, 100), Image.Resampling.BICUBIC)


def enqueue(store: Store, progress: OnProgress) -> None:
    """Write the digits as files, and queue a few of each as examples and the rest to sort."""
    folder, examples = data_folder("sample"), dict.fromkeys(NAMES, 0)
    for done, (name, image) in enumerate(islice(digits(), _IMAGES)):
        progress(Progress("Writing the sample", done, _IMAGES))
        examples[name] += 1
        parent = folder / "examples" / name if examples[name] <= _EXAMPLES else folder / "digits"
        parent.mkdir(parents=True, exist_ok=True)
        image.save(parent / f"digit-{done:04}.png")
    wanted = [(folder / "examples" / name, name) for name in NAMES]
    scans.enqueue(store, [*wanted, (folder / "digits", None)], Origin.IMPORT)
