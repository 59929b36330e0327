"""One export while it runs."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.records import ExportReport, Record, Records
from fewshot_studio.progress import OnProgress, Progress

_REPORTS = 1000


@dataclass
class Job:
    """The records and options that a writer is given, and the report that it fills in."""

    records: Records
    report: ExportReport
    link: bool
    val_share: float
    progress: OnProgress

    @property
    def target(self) -> Path:
        return self.report.path

    @property
    def classes(self) -> list[str]:
        return sorted({record.label for record in self.records if record.label is not None})

    def each(self) -> Iterator[Record]:
        """The records, with progress reported."""
        total = len(self.records)
        step = min(total // _REPORTS + 1, 50)
        for done, record in enumerate(self.records):
            if done % step == 0:
                self.progress(Progress("Exporting", done, total))
            yield record
        self.progress(Progress("Exporting", total, total))

    def skip(self, record: Record, reason: str) -> None:
        self.report.skipped.append((record.source.address, reason))

    def names_in_place(self) -> tuple[Path, Iterator[tuple[Record, str]]]:
        """For a file that points at the originals: their common folder, and each path from it."""
        for record in self.records:
            if record.source.crop:
                self.skip(record, "A crop has no file to point at. Export a folder instead.")
        self.records = [record for record in self.records if not record.source.crop]
        self.report.written = len(self.records)
        root = self.common_folder()
        return root, ((r, r.source.path.relative_to(root).as_posix()) for r in self.each())

    def common_folder(self) -> Path:
        folders = {record.source.path.parent for record in self.records} or {self.target.parent}
        try:
            return Path(os.path.commonpath(folders))
        except ValueError:
            raise InputError("This format needs all the images to be on one drive.") from None

    def drop_unclassed(self) -> None:
        """For formats that have no place for an image without a class."""
        for record in self.records:
            if record.label is None:
                self.skip(record, "It has no class yet.")
        self.records = [record for record in self.records if record.label is not None]
        if not self.records:
            raise InputError("There is nothing to export: no image has a class yet.")
