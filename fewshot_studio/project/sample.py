"""The built-in sample: the handwritten digits that come with scikit-learn (UCI, CC BY 4.0)."""

import numpy as np
from PIL import Image

from fewshot_studio.locations import data_folder
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project import scans
from fewshot_studio.store import Status, Store

ENCODER = "conv4-omniglot"
NAMES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "zero")
"""In this order, so that each digit's key is the digit."""
_IMAGES = 600
_EXAMPLES = 3


def enqueue(store: Store, progress: OnProgress) -> None:
    """Write the digits as files, and queue a few of each as examples and the rest to sort."""
    from sklearn.datasets import load_digits

    digits, folder = load_digits(), data_folder("sample")
    examples = dict.fromkeys(NAMES, 0)
    for done, index in enumerate(
        np.random.default_rng(0).permutation(len(digits.images))[:_IMAGES]
    ):
        progress(Progress("Writing the sample", done, _IMAGES))
        name = NAMES[digits.target[index] - 1]
        examples[name] += 1
        parent = folder / "examples" / name if examples[name] <= _EXAMPLES else folder / "digits"
        parent.mkdir(parents=True, exist_ok=True)
        ink = np.pad(digits.images[index], 1) * (255 / 16)
        image = Image.fromarray((255 - ink).astype(np.uint8))
        image.resize((100, 100), Image.Resampling.BICUBIC).save(parent / f"digit-{index:04}.png")
    wanted = [(folder / "examples" / name, name) for name in NAMES]
    scans.enqueue(store, [*wanted, (folder / "digits", None)], Status.IMPORT)
