"""Labels into and out of a project."""

from pathlib import Path
from typing import TYPE_CHECKING

from fewshot_studio import exchange
from fewshot_studio.exchange import ExportReport, ReadOptions
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project.exchange import exporting, importing, reviewing
from fewshot_studio.project.exchange.exporting import Include
from fewshot_studio.project.exchange.importing import ImportPreview, ImportReport
from fewshot_studio.project.exchange.reviewing import Doubt, ReviewReport
from fewshot_studio.project.library.ingest import PathLike
from fewshot_studio.store.database import Ids

if TYPE_CHECKING:
    from fewshot_studio.project import Project

__all__ = ["Doubt", "Exchange", "ImportPreview", "ImportReport", "Include", "ReviewReport"]


class Exchange:
    """`project.exchange`."""

    def __init__(self, project: "Project") -> None:
        self._project = project

    def export(
        self,
        target: PathLike,
        format: str = "csv",
        *,
        include: Include = "suggestions",
        link: bool = False,
        val_share: float = 0.2,
        ids: Ids | None = None,
        progress: OnProgress | None = None,
    ) -> ExportReport:
        """Write a file or folder in one of `exchange.FORMATS`. Never deletes or overwrites.

        `include` is "labels", "accepted" (those too) or "suggestions" (every image). With `link`,
        images are linked instead of copied. `ids` limits the export to some images.
        """
        progress = progress or ignore_progress
        exchange.check_export(Path(target), format, val_share)
        records = exporting.Records(self._project, include, ids, format == "ultralytics", progress)
        report = exchange.write(
            records, Path(target), format, link=link, val_share=val_share, progress=progress
        )
        if include == "suggestions":
            report.notes += exporting.unembedded_note(self._project, ids)
        return report

    def preview(
        self,
        path: PathLike,
        *,
        file_column: str | None = None,
        label_column: str | None = None,
        encoding: str | None = None,
        min_confidence: float | None = None,
        progress: OnProgress | None = None,
    ) -> ImportPreview:
        """Read a label file or folder and match its rows to images. Changes nothing."""
        options = ReadOptions(file_column, label_column, encoding, min_confidence)
        labels = exchange.read(Path(path), options)
        return importing.preview(self._project.store, labels, progress or ignore_progress)

    def import_labels(
        self,
        labels: PathLike | ImportPreview,
        *,
        unverified: bool = False,
        suggestions: bool = False,
        progress: OnProgress | None = None,
    ) -> ImportReport:
        """Take the rows that match, as one undo step. Images on disk that are new are added.

        With `unverified`, the labels await review and replace no label that is already there.
        Rows marked as suggestions are left out, or with `suggestions` come in as unverified.
        """
        if not isinstance(labels, ImportPreview):
            labels = self.preview(labels, progress=progress)
        store = self._project.store
        return importing.apply(store, labels, unverified, suggestions, progress or ignore_progress)

    def to_review(self, count: int | None = None) -> list[Doubt]:
        """Unverified labels, the most doubtful first. Labelling an image settles it."""
        return reviewing.queue(self._project, count)

    def review_report(self) -> ReviewReport:
        """What has become of the labels that came in as unverified."""
        return reviewing.report(self._project.store)
