"""The public image sets that lie beside the checkout, unpacked into the cache."""

import zipfile
from pathlib import Path

from fewshot_studio.locations import cache_folder

ARCHIVES = Path(__file__).resolve().parents[2] / "shared" / "data"
TEST_SETS = ("flowers", "trash", "aerial", "tile-defects", "coffee-leaf")
META_TRAIN_SETS = ("grocery", "caltech101", "cifar100")


def folder(name: str) -> Path:
    """The set's folder of class folders."""
    cache = cache_folder("image-sets")
    done = cache / f"{name}.unpacked"
    if not done.exists():
        with zipfile.ZipFile(ARCHIVES / f"{name}.zip") as archive:
            archive.extractall(cache)
        done.touch()
    return cache / name


def labelled(name: str) -> dict[Path, str]:
    """Each image of the set with its true class, in name order."""
    return {path: path.parent.name for path in sorted(folder(name).glob("*/*"))}
