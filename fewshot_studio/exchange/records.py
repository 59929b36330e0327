"""What writers are given, and what they report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from fewshot_studio.images import Source
from fewshot_studio.wording import counted

Status = Literal["label", "unverified", "accepted", "suggestion", "none"]
"""Where a record's class came from. "none" is an image with no class at all."""
_WORDS: dict[Status, str] = {
    "label": "labelled",
    "unverified": "unverified",
    "accepted": "accepted",
    "suggestion": "suggested",
    "none": "with no class",
}


@dataclass(frozen=True, slots=True)
class Record:
    """One image on its way out."""

    source: Source
    label: str | None
    status: Status = "label"
    confidence: float | None = None
    novelty: float | None = None
    sha256: bytes | None = None
    group: str | None = None
    duplicates: int | None = None
    """A number shared by images that are near-duplicates of each other. None if not known."""
    error_bound: float | None = None
    audit_confidence: float | None = None
    """For an accepted image: its audit held the error under `error_bound` with this confidence."""

    def fields(self) -> dict[str, str | float | None]:
        """The columns of our CSV. Other formats carry them under the same names.

        A byte of a file name that is not UTF-8 is spelt `\\udcXX`, which `matching` reads back.
        """
        return {
            "path": str(self.source.address).encode(errors="backslashreplace").decode(),
            "label": self.label,
            "confidence": _rounded(self.confidence),
            "status": self.status,
            "novelty": _rounded(self.novelty),
            "group": self.group,
            "sha256": self.sha256.hex() if self.sha256 else None,
            "error_bound": self.error_bound,
            "audit_confidence": self.audit_confidence,
        }


class Records(Protocol):
    """A list of records, or a source that makes them as they are read."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Record]: ...


@dataclass
class ExportReport:
    """What an export wrote."""

    path: Path
    """The file or folder that was written."""
    written: int = 0
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    """Images that were left out, each with the reason."""
    notes: list[str] = field(default_factory=list)
    """Sentences that the user should read before using the result."""
    statuses: Counter[Status] = field(default_factory=Counter)
    """How many of the images written are of each kind."""

    def summary(self) -> str:
        kinds = [f"{self.statuses[s]:,} {word}" for s, word in _WORDS.items() if self.statuses[s]]
        listed = f" ({', '.join(kinds)})" if kinds else ""
        return f"Exported {counted(self.written, 'image')}{listed} to {self.path}."


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 6)


COLUMNS = tuple(Record(Source(Path()), None).fields())
