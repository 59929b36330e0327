"""Tells a folder of camera cards or sites from a folder of classes."""

import re
from itertools import islice, pairwise
from pathlib import Path

from fewshot_studio.images.capture import Capture, read_capture
from fewshot_studio.images.finding import class_folders, find_files

_FOLDERS, _FILES = 8, 30


def holds_cards(folder: Path) -> bool:
    """Whether each sub-folder is what a camera wrote, and so a place or a day, never a class.

    Such a folder has one camera's files, numbered without a break. Classes that were shot one
    after another look so too, but share their camera and never a file name.
    """
    listed = [
        [*islice(find_files([each]), _FILES)]
        for each in [*class_folders(folder).values()][:_FOLDERS]
    ]
    cards = [(files, camera) for files in listed if (camera := _camera(files)) is not None]
    names = [file.name for files, _ in cards for file in files]
    is_several = len({camera for _, camera in cards}) > 1 or len(set(names)) < len(names)
    return is_several and 2 * len(cards) > len(listed)


def _camera(files: list[Path]) -> str | None:
    """The camera that took the files in a row, if one did."""
    found = (re.search(r"(\d{4})\D*$", file.stem) for file in files)
    numbers = [int(each[1]) for each in found if each]
    if len(numbers) < 3 or sum(0 <= b - a <= 1 for a, b in pairwise(numbers)) < 0.8 * (
        len(files) - 1
    ):
        return None
    shots = [
        shot for file in files[:: len(files) // 3] if (shot := read_capture(file)) != Capture()
    ]
    is_one = len({shot.camera for shot in shots}) == 1 and all(shot.taken for shot in shots)
    return shots[0].camera if is_one else None
