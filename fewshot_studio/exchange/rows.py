"""What readers give."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from fewshot_studio.exchange.records import Status
from fewshot_studio.images import Crop

_CONTROL = re.compile(r"[\x00-\x08\n-\x1f\ud800-\udfff]")
_STATUSES: dict[str, Status] = {
    **{status: status for status in get_args(Status)},
    **dict.fromkeys(("suggested", "predicted", "prediction"), "suggestion"),
}


@dataclass(frozen=True, slots=True)
class Row:
    """One image as a label file speaks of it."""

    where: str
    """Its place in the file, such as "line 7" or "task 12"."""
    names: tuple[str, ...]
    """What the file calls the image, the most telling name first."""
    label: str | None = None
    status: Status = "label"
    crop: Crop | None = None
    sha256: bytes | None = None
    group: str | None = None
    confidence: float | None = None
    error_bound: float | None = None
    audit_confidence: float | None = None
    problem: str = ""
    """Why the row cannot be used, if it cannot."""

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""


@dataclass
class LabelFile:
    """A file or folder of labels, read but not yet tied to any image."""

    format: str
    """Its name for people, such as "Label Studio"."""
    folder: Path
    """What relative names start from."""
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    headers: list[str] = field(default_factory=list)
    """A table's headers, and below, the two that were read."""
    file_column: str | None = None
    label_column: str | None = None
    min_confidence: float | None = None
    """For a file of boxes: the confidence below which they were left out."""


def make_row(
    where: str,
    names: list[Any],
    labels: list[Any],
    extras: Mapping[str, Any] | None = None,
    status: Status = "label",
) -> Row:
    """A row from all the classes that an image was given, and any of our own columns beside them.

    A stated status counts only while the label is the one that it was stated for: a label that
    someone has since changed in the other tool is theirs.
    """
    extras = extras or {}
    given = tuple(name for name in (extras.get("path"), *names) if name and isinstance(name, str))
    if not all(label is None or isinstance(label, str | int | float) for label in labels):
        return Row(where, given, problem="Its class is not text.")
    classes = list(dict.fromkeys(text for label in labels if (text := _text(label))))
    if not given:
        return Row(where, given, next(iter(classes), None), problem="It names no image.")
    if len(classes) > 1:
        return Row(where, given, problem=f"It has several classes: {', '.join(classes)}.")
    label = classes[0] if classes else None
    if label and _CONTROL.search(label):
        return Row(where, given, problem="Its class holds a line break or a control character.")
    if status == "label" and _text(extras.get("label", label)) == label:
        status = _STATUSES.get(_text(extras.get("status")).lower(), status)
    digest = _text(extras.get("sha256"))
    return Row(
        where,
        given,
        label,
        "label" if status == "none" else status,
        sha256=bytes.fromhex(digest) if re.fullmatch(r"[0-9a-fA-F]{64}", digest) else None,
        group=_text(extras.get("group")) or None,
        confidence=_share(extras.get("confidence")),
        error_bound=_share(extras.get("error_bound")),
        audit_confidence=_share(extras.get("audit_confidence")),
    )


def _text(value: object) -> str:
    return "" if value is None else str(value).rstrip("\0").strip()


def _share(value: object) -> float | None:
    """A number from 0 to 1, with either decimal mark."""
    if not (text := _text(value)):
        return None
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        return None
    return share if 0 <= share <= 1 else None
