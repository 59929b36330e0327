"""One export while it runs."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.names import class_folder_names
from fewshot_studio.exchange.records import (
    COLUMNS,
    Block,
    ExportReport,
    InBlocks,
    Record,
    Records,
    in_blocks,
)
from fewshot_studio.images import Scale
from fewshot_studio.progress import OnProgress, Progress, reporting

_REPORTS = 1000


@dataclass(frozen=True)
class WriteOptions:
    link: bool = False
    """Link images instead of copying them."""
    val_share: float = 0.2
    keep_folders: bool = False
    """Within each class folder, keep the folders that the images are in."""
    project: str = ""
    """The project's id, which tells its XMP keywords from another project's."""
    scale: Scale = field(default_factory=Scale)
    """For images of more than eight bits that are written as PNG."""
    left_out: Callable[[], Iterable[Record]] = tuple
    """For XMP: the images that `include` leaves out, whose earlier keywords must not stay."""
    restated: Callable[[list[Record]], list[Record]] = list
    """Gives some of the records the error bound that holds among them alone."""


@dataclass
class Job:
    """The records and options that a writer is given, and the report that it fills in."""

    records: Records
    report: ExportReport
    options: WriteOptions
    progress: OnProgress

    @cached_property
    def columns(self) -> list[str]:
        first = next(iter(self.records), None)
        return [*COLUMNS, *(first.extras if first else ())]

    @property
    def target(self) -> Path:
        return self.report.path

    @property
    def classes(self) -> list[str]:
        return sorted({record.label for record in self.records if record.label is not None})

    def each(self) -> Iterator[Record]:
        """The records, with progress reported."""
        total = len(self.records)
        yield from reporting(self.progress, "Exporting", self.records, total // _REPORTS + 1)
        self.progress(Progress("Exporting", total, total))

    def blocks(self) -> Iterator[Block]:
        """For a table of all the records: their cells, counted as written."""
        report, records = self.report, self.records
        plain = in_blocks(map(Record.cells, self.each()))
        for block in records.blocks() if isinstance(records, InBlocks) else plain:
            report.statuses.update(block[COLUMNS.index("status")])
            self.progress(Progress("Exporting", report.written, len(records)))
            yield block

    def skip(self, record: Record, reason: str) -> None:
        self.report.skipped.append((record.source.address, reason))

    def keep(self, records: list[Record]) -> None:
        """Go on with these alone. All the errors of the whole may be among them."""
        if len(records) < len(self.records):
            self.records = self.options.restated(records)

    def names_in_place(self) -> tuple[Path, Iterator[tuple[Record, str]]]:
        """For a file that points at the originals: their common folder, and each path from it."""
        for record in self.records:
            if record.source.crop:
                self.skip(record, "A crop has no file to point at. Export a folder instead.")
        self.keep([record for record in self.records if not record.source.crop])
        if self.report.skipped and not self.records:
            raise InputError(f"No image could be exported. {self.report.skipped[-1][1]}")
        root = self.common_folder()
        return root, ((r, r.source.path.relative_to(root).as_posix()) for r in self.each())

    def common_folder(self) -> Path:
        folders = {record.source.path.parent for record in self.records} or {self.target.parent}
        try:
            return Path(os.path.commonpath(folders))
        except ValueError:
            raise InputError("This format needs all the images to be on one drive.") from None

    def mirrored_folders(self) -> dict[Path, str]:
        """Each image folder's safe path from their common one, such as "/site/2024"."""
        root = self.common_folder()
        folders = {record.source.path.parent for record in self.records}
        parts = {folder: folder.relative_to(root).parts for folder in folders}
        safe = class_folder_names(part for each in parts.values() for part in each)
        return {
            folder: "".join(f"/{safe[part]}" for part in each) for folder, each in parts.items()
        }

    def drop_unclassed(self, unless: str = "") -> list[Record]:
        """For formats that have no place for an image without a class, `unless` it has this."""
        kept, dropped = list[Record](), list[Record]()
        for record in self.records:
            has_place = record.label is not None or record.extras.get(unless)
            (kept if has_place else dropped).append(record)
        if not kept:
            raise InputError("There is nothing to export: no image has a class yet.")
        for record in dropped:
            is_refused = record.extras.get("aside") == "no class"
            self.skip(record, "It is of no class." if is_refused else "It has no class yet.")
        self.keep(kept)
        return dropped
