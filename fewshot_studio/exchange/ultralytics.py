"""Ultralytics classification: `train/<class>/` and `val/<class>/`."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable

import numpy as np

from fewshot_studio.engine.duplicates import families
from fewshot_studio.exchange.bundle import data_set
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.names import class_folder_names
from fewshot_studio.exchange.records import Record

_SEEN = ("label", "confirmed")
"""The statuses that may be in `val`."""
_ENOUGH = 0.75


def write(job: Job) -> None:
    job.drop_unclassed()
    folders = class_folder_names(job.classes)
    held_out = validation_images(list(job.records), job.options.val_share)
    sides = {}
    for number, record in enumerate(job.records):
        if number in held_out and record.status not in _SEEN:
            job.skip(record, "Its class is a guess, and it is related to an image in val.")
        else:
            sides[record.path] = "val" if number in held_out else "train"
    job.keep([record for record in job.records if record.path in sides])
    with data_set(job) as bundle:
        filled = Counter[tuple[str, str]]()
        for record in job.each():
            split, label = sides[record.path], str(record.label)
            if bundle.add(record, f"{split}/{folders[label]}"):
                filled[split, label] += 1
        in_val = sum(count for (split, _), count in filled.items() if split == "val")
        job.report.notes.append(f"In train: {filled.total() - in_val:,}. In val: {in_val:,}.")
        # Classes are numbered by folder, so both splits must have them all.
        for label in sorted({label for _, label in filled}):
            held, left = filled["val", label], filled["train", label]
            if held > (1 + job.options.val_share) / 2 * (held + left):
                job.report.notes.append(f"“{label}” has {held:,} in val, but {left:,} in train.")
            for split in ("train", "val"):
                (bundle.root / split / folders[label]).mkdir(parents=True, exist_ok=True)
                if (split, label) not in filled:
                    job.report.notes.append(
                        f"“{label}” has no image in {split}: too few unrelated images are labelled."
                    )


def validation_images(records: list[Record], share: float) -> set[int]:
    """The positions to keep out of training.

    They hold about `share` of the images of each class that a person has seen, and never all of
    those. A guess is never validated on, so a family with guesses loses them if it is taken. One is
    taken only for a class that would be well short in `val`.
    """
    totals = Counter(record.label for record in records if record.status in _SEEN)
    wanted = {label: max(share * total, 1) for label, total in totals.items()}
    held: Counter[str | None] = Counter()
    chosen: list[list[int]] = []

    def guesses(family: list[int]) -> int:
        return sum(records[number].status not in _SEEN for number in family)

    def seen(family: list[int]) -> Counter[str | None]:
        return Counter(records[n].label for n in family if records[n].status in _SEEN)

    def share_taken(family: list[int]) -> float:
        return sum(count / totals[label] for label, count in seen(family).items())

    left = sorted(_related(records), key=lambda family: _shuffle_key(records[family[0]]))
    # No family takes most of a class, if one with less of it is to be had.
    limits = {label: (1 + share) / 2 * total for label, total in totals.items()}
    most = {c: limits[c] for each in left for c, n in seen(each).items() if n <= limits[c]}
    for filling_gaps in (False, True):
        passed = []
        for family in left:
            counts = seen(family)
            useful = sum(n * (wanted[c] - held[c] - n / 2) for c, n in counts.items()) > 0
            useful &= all(n <= most.get(c, n) for c, n in counts.items())
            if filling_gaps:
                useful &= any(held[c] < _ENOUGH * wanted[c] for c in counts)
                useful |= any(not held[c] for c in counts)
            else:
                useful &= not guesses(family)
            if useful and all(held[c] + n < totals[c] for c, n in counts.items()):
                held.update(counts)
                chosen.append(family)
            else:
                passed.append(family)
        left = sorted(passed, key=lambda family: (guesses(family), share_taken(family)))
    kept: set[int] = set()
    for family in chosen:  # Filling the gaps may have made an earlier one needless.
        counts = seen(family)
        excess = sum(n * (held[c] - wanted[c] - n / 2) for c, n in counts.items())
        if excess > 0 and all(held[c] > n for c, n in counts.items()):
            held.subtract(counts)
        else:
            kept.update(family)
    return kept


def _related(records: list[Record]) -> list[list[int]]:
    """Families of images joined by a unit, a group, a file, their content or a near-duplicate."""
    ties = [
        (r.extras.get("unit"), r.group, r.source.path, r.sha256 if r.kin is None else r.kin)
        for r in records
    ]
    codes: dict[Hashable, int] = {None: -1}
    keys = np.array([[codes.setdefault(tie, len(codes)) for tie in each] for each in ties])
    members = defaultdict(list)
    for number, family in enumerate(families(*keys.T).tolist()):
        members[family].append(number)
    return list(members.values())


def _shuffle_key(record: Record) -> str:
    """An order that looks random, and is the same for every export."""
    return record.sha256 or hashlib.sha256(bytes(record.source.path)).hexdigest()
