"""What writers are given, and what they report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, get_args, runtime_checkable

from fewshot_studio.images import Source
from fewshot_studio.progress import Countable
from fewshot_studio.wording import counted

Status = Literal["label", "confirmed", "unverified", "accepted", "suggestion", "none"]
"""How a record got its class, the surest first. "none" is an image with no class at all."""
STATUSES: tuple[Status, ...] = get_args(Status)
EXAMPLES = STATUSES[:3]
"""The statuses that the engine learns from. The next two are its guesses."""
_WORDS = ("labelled", "confirmed", "unverified", "accepted", "suggested", "with no class")

COLUMNS = (
    "path", "label", "confidence", "status", "novelty", "group", "sha256", "error_bound",
    "audit_confidence", "exported_label",
)  # fmt: skip
"""Every export has these. `exported_label` repeats `label`, so that an import can see an edit."""
REVISION = "exported_revision"
"""Where in the project's history the export was made, to tell an earlier value from an old one."""
FORMER_HASH = "exported_sha256"
"""In a table of XMP keywords: the hash that another project gave the file."""
_WHERE_USED = ("aside", "unit", "count", "tags", "not_tags", "note")
OWN_COLUMNS = (*COLUMNS, REVISION, FORMER_HASH, *_WHERE_USED)
"""With those that follow where a project uses them. Its fields come last."""
UNIT_CLASS = "unit_class"
"""For the table of units only: the class of the record's whole unit."""
FIELD_PREFIX = "field:"
"""Heads a field whose name would be taken for one of our columns."""


class Record(NamedTuple):
    """One image on its way out. It starts with `COLUMNS`, in their order."""

    path: str
    """The image's address."""
    label: str | None
    confidence: float | None = None
    status: Status = "label"
    novelty: float | None = None
    group: str | None = None
    sha256: str | None = None
    error_bound: float | None = None
    audit_confidence: float | None = None
    """An audit holds the error under `error_bound` with this confidence."""
    extras: Mapping[str, Any] = {}
    """Its further columns. All the records of an export have the same ones, in one order."""
    kin: int | None = None
    """A number shared by the images that must stay on one side of a split. None if unknown."""

    @property
    def source(self) -> Source:
        return Source.parse(self.path)

    def cells(self) -> tuple[Any, ...]:
        """Its row of our CSV."""
        return (*self[:9], self.label, *self.extras.values())

    def columns(self) -> dict[str, Any]:
        """The columns of our CSV. Other formats carry them under the same names.

        A byte of a file name that is not UTF-8 is spelt `\\udcXX`, which `matching` reads back.
        """
        path = self.path.encode(errors="backslashreplace").decode()
        more = {k: str(v) if isinstance(v, datetime) else v for k, v in self.extras.items()}
        return dict(zip(COLUMNS, (path, *self[1:9], self.label), strict=True)) | more

    def filled_columns(self) -> dict[str, Any]:
        return {name: value for name, value in self.columns().items() if value is not None}


Block = Sequence[Sequence[Any]]
"""A run of a table's rows, column by column."""


Records = Countable[Record]


@runtime_checkable
class InBlocks(Protocol):
    """Records that can give their cells column by column, which halves a large export's time."""

    def blocks(self) -> Iterator[Block]: ...


def in_blocks(rows: Iterable[Sequence[Any]]) -> Iterator[Block]:
    rows = iter(rows)
    while part := list(islice(rows, 2000)):
        yield list(zip(*part, strict=True))


@dataclass
class ExportReport:
    """What an export wrote."""

    path: Path
    """The file or folder that was written."""
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    """Images that were left out, each with the reason."""
    notes: list[str] = field(default_factory=list)
    """Sentences that the user should read before using the result."""
    statuses: Counter[Status] = field(default_factory=Counter)
    """How many of the images written are of each kind."""
    drawn: dict[Source, bytes] = field(default_factory=dict, repr=False)
    """The images that were written as new PNG files, with those files' hashes."""

    @property
    def written(self) -> int:
        return self.statuses.total()

    def summary(self) -> str:
        kinds = [
            f"{self.statuses[status]:,} {word}"
            for status, word in zip(STATUSES, _WORDS, strict=True)
            if self.statuses[status]
        ]
        listed = f" ({', '.join(kinds)})" if kinds else ""
        return f"Exported {counted(self.written, 'image')}{listed} to {self.path}."
