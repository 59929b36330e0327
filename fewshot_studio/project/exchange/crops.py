"""Ties boxes to the crops that a project has, as a detector never draws the same box twice."""

from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from fewshot_studio.exchange import Match
from fewshot_studio.images import Crop, Source
from fewshot_studio.images.framing import overlap
from fewshot_studio.project.library import trails
from fewshot_studio.project.library.copies import held_in
from fewshot_studio.store import Store
from fewshot_studio.wording import counted

_SAME, _SURELY_SAME = 0.6, 0.9
"""From these overlaps on, two boxes are round one thing."""


def rematch(store: Store, matches: list[Match]) -> list[str]:
    """Each box takes the crop that lay there, or else the one that it overlaps most. Returns notes.

    Removed crops count too, so that they stay out.
    """
    boxes = defaultdict[Path, dict[Crop, list[Match]]](dict)
    for match in matches:
        if match.source and match.source.crop:
            boxes[match.source.path].setdefault(match.source.crop, []).append(match)
    held, former, catalog = held_in(store, boxes), trails.former_boxes(store), store.catalog
    is_in = catalog.present | catalog.was_removed(np.arange(catalog.size))

    def fit(box: Crop, rows: list[Match], crop: Crop, image: int) -> float:
        if box in former[image]:
            return 2
        own = catalog.classes[catalog.class_id[image]].name if catalog.labelled[image] else None
        # Another project's box with another class is more likely a neighbour than a correction.
        said = {m.row.label for m in rows if m.row.sha256 and m.row.status != "suggestion"}
        share = overlap(box, crop)
        return 0 if own and said - {own, None, ""} and share < _SURELY_SAME else share

    moved = new = whole = 0
    for path, asked in boxes.items():
        images = [each for each in held.get(path, ()) if is_in[each.id]]
        crops = {each.source.crop: each.id for each in images if each.source.crop}
        unknown, free = asked.keys() - crops, crops.keys() - asked
        pairs = ((fit(b, asked[b], c, crops[c]), b, c) for b, c in product(unknown, free))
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
        f"Taken for crops that the project has: {counted(moved, 'box', 'boxes')}.": moved,
        f"New to the project: {counted(new, 'crop')}.": new,
        f"Kept beside their crops: {counted(whole, 'whole image')}. To sort crops alone, search "
        "for “not is:crop”, and use Remove from project.": whole,
    }
    return [note for note, count in notes.items() if count]
