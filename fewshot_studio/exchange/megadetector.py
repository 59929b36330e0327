"""MegaDetector's batch output. Each box becomes a crop to sort."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fewshot_studio.exchange.cells import cell_text, number
from fewshot_studio.exchange.records import Status
from fewshot_studio.exchange.rows import LabelFile, Row
from fewshot_studio.exchange.text import as_dict, as_list
from fewshot_studio.images import Crop

USUAL_THRESHOLD = 0.2
_KINDS = {"1": "animal", "2": "person", "3": "vehicle"}


def recognises(document: Any) -> bool:
    images = as_list(as_dict(document).get("images"))
    return any(
        "file" in each and each.keys() & {"detections", "failure"} for each in map(as_dict, images)
    )


def read(document: dict[str, Any], path: Path, min_confidence: float | None) -> LabelFile:
    if min_confidence is None:
        metadata = as_dict(as_dict(document.get("info")).get("detector_metadata"))
        min_confidence = number(metadata.get("typical_detection_threshold")) or USUAL_THRESHOLD
    species = as_dict(document.get("classification_categories"))
    kinds = _KINDS | as_dict(document.get("detection_categories"))
    rows, weak, empty = [], 0, 0
    for place, image in enumerate(map(as_dict, as_list(document["images"])), 1):
        # AddaxAI marks the images that a person has gone through.
        status: Status = "label" if image.get("manually_checked") is True else "suggestion"
        blank = Row(f"image {place}", (cell_text(image.get("file")),), status=status)
        if image.get("failure") or not isinstance(image.get("detections"), list):
            reason = image.get("failure") or "it has no list of detections"
            rows.append(replace(blank, problem=f"MegaDetector failed on it: {reason}."))
            continue
        boxes = [as_dict(box) for box in image["detections"]]
        strong = [box for box in boxes if not _is_weak(box, min_confidence)]
        rows += [_row(blank, box, species, kinds) for box in strong]
        weak += len(boxes) - len(strong)
        empty += not strong
    notes = [f"Boxes left out for a confidence under {min_confidence:g}: {weak:,}."] if weak else []
    notes += [f"Images with no box, and so no crop: {empty:,}."] if empty else []
    return LabelFile(
        "MegaDetector",
        path.parent,
        rows,
        notes,
        label_column="classifications",
        min_confidence=min_confidence,
    )


def _is_weak(box: dict[str, Any], threshold: float) -> bool:
    confidence = number(box.get("conf"))
    return confidence is not None and confidence < threshold


def _row(blank: Row, box: dict[str, Any], species: dict[str, Any], kinds: dict[str, Any]) -> Row:
    """Its class is its best classification, or else the detector's own category."""
    if (crop := _crop(box.get("bbox"))) is None:
        return replace(
            blank, problem=f"Its box {box.get('bbox')} is not x, y, width and height from 0 to 1."
        )
    guesses = [pair for pair in map(as_list, as_list(box.get("classifications"))) if len(pair) == 2]
    best, _ = max(guesses, key=lambda guess: number(guess[1]) or 0, default=(None, None))
    kind = cell_text(kinds.get(str(box.get("category")))).strip()
    label = cell_text(species.get(str(best))).strip() or kind or None
    return replace(blank, crop=crop, label=label, fields={"detected": kind} if kind else {})


def _crop(box: Any) -> Crop | None:
    """The box, cut back to the image where it pokes a little outside."""
    sides = [side for value in as_list(box) if (side := number(value)) is not None]
    if len(sides) != 4 or not all(-0.5 <= side <= 1.5 for side in sides):
        return None
    left, top = max(0.0, sides[0]), max(0.0, sides[1])
    width, height = min(sides[0] + sides[2], 1) - left, min(sides[1] + sides[3], 1) - top
    crop = (round(left, 4), round(top, 4), round(width, 4), round(height, 4))
    return crop if min(crop[2:]) > 0 else None
