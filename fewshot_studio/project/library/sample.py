"""The built-in sample: the handwritten digits that come with scikit-learn (UCI, CC BY 4.0)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_studio.locations import data_folder
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.library import scans
from fewshot_studio.staging import staged
from fewshot_studio.store import Origin, Store

ENCODER = "conv4-omniglot"
NAMES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "zero")
"""In this order, so that each digit's key is the digit."""
_IMAGES = 600
_EXAMPLES = 3
_SIDE = 200


def digits() -> Iterator[tuple[str, Image.Image]]:
    """Every digit's class name and picture, in a fixed shuffled order."""
    from sklearn.datasets import load_digits

    found = load_digits()
    for index in np.random.default_rng(0).permutation(len(found.images)):
        yield NAMES[found.target[index] - 1], _drawn(found.images[index])


def _drawn(counts: NDArray[np.float64]) -> Image.Image:
    """A digit with sharp edges. The set gives 8 by 8 counts of inked pixels, from 0 to 16."""
    share = Image.fromarray(np.pad(counts, 1).astype(np.float32) / 16)
    smooth = np.asarray(share.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS))
    ink = np.clip((smooth - 0.45) * 14 + 0.5, 0, 1)
    return Image.fromarray((255 * (1 - ink)).astype(np.uint8))


def enqueue(store: Store, progress: OnProgress) -> None:
    """Write the digits as files, and queue a few of each as examples and the rest to sort."""
    folder, examples = data_folder("sample-digits"), dict.fromkeys(NAMES, 0)
    for done, (name, image) in enumerate(islice(digits(), _IMAGES)):
        progress(Progress("Writing the sample", done, _IMAGES))
        examples[name] += 1
        parent = folder / "examples" / name if examples[name] <= _EXAMPLES else folder / "digits"
        if not (file := parent / f"digit-{done:04}.png").exists():  # Other projects may use it.
            with staged(file, durable=False) as partial:
                image.save(partial, "PNG")
    wanted = [(folder / "examples" / name, name) for name in NAMES]
    scans.enqueue(store, [*wanted, (folder / "digits", None)], Origin.IMPORT)
