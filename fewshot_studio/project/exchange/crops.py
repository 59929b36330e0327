"""Ties boxes to the crops that a project has, as a detector never draws the same box twice."""

from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from fewshot_studio.exchange import Match
from fewshot_studio.images import Crop, Source
from fewshot_studio.images.framing import overlap
from fewshot_studio.store import Store
from fewshot_studio.wording import counted

_SAME = 0.6
"""From this overlap on, two boxes are round one thing."""


def rematch(store: Store, matches: list[Match]) -> list[str]:
    """Each box takes the crop that it overlaps most, even a removed one. Returns notes."""
    boxes = defaultdict[Path, dict[Crop, list[Match]]](dict)
    for match in matches:
        if match.source and match.source.crop:
            boxes[match.source.path].setdefault(match.source.crop, []).append(match)
    held, catalog = store.files.at(boxes), store.catalog
    is_in = catalog.present | catalog.was_removed(np.arange(catalog.size))
    moved = new = whole = 0
    for path, asked in boxes.items():
        images = [each for each in held.get(path, ()) if is_in[each.id]]
        crops = {each.source.crop for each in images if each.source.crop}
        unknown, free = asked.keys() - crops, crops - asked.keys()
        pairs = ((overlap(box, crop), box, crop) for box, crop in product(unknown, free))
        for _, box, crop in sorted((each for each in pairs if each[0] >= _SAME), reverse=True):
            if box in unknown and crop in free:
                unknown.remove(box)
                free.remove(crop)
                moved += 1
                for match in asked[box]:
                    match.source = Source(path, crop)
        new += len(unknown)
        whole += bool(unknown) and any(catalog.present[i.id] and not i.source.crop for i in images)
    notes = {
        f"Taken for the crops that they overlap: {counted(moved, 'box', 'boxes')}.": moved,
        f"New to the project: {counted(new, 'crop')}.": new,
        f"Kept beside their crops: {counted(whole, 'whole image')}. To sort crops alone, search "
        "for “not is:crop”, and use Remove from project.": whole,
    }
    return [note for note, count in notes.items() if count]
