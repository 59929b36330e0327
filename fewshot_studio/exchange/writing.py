"""The formats that labels can be written in."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import csv_file
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.records import ExportReport, Records
from fewshot_studio.images import absolute
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.staging import check_new_file


@dataclass(frozen=True)
class Format:
    """An export format, as menus and help describe it."""

    title: str
    summary: str
    module: str
    suffix: str = ""
    """A target with this suffix is one file that points at the images where they are."""
    copies: bool = True
    """Whether it can be a folder with the images in it."""


FORMATS = {
    "csv": Format(
        "CSV table", "One row for each image, for spreadsheets and scripts.",
        "csv_file", ".csv", copies=False,
    ),
    "folders": Format("Class folders", "A folder of images for each class.", "folders"),
    "huggingface": Format(
        "Hugging Face imagefolder", "Images with metadata.jsonl, for the datasets library.",
        "huggingface",
    ),
    "ultralytics": Format(
        "Ultralytics train and val",
        "Class folders in two splits. Groups and near-duplicates stay on one side.",
        "ultralytics",
    ),
    "label-studio": Format(
        "Label Studio", "Tasks with annotations and predictions, and a labelling set-up.",
        "label_studio", ".json",
    ),
    "fiftyone": Format(
        "FiftyOne", "An image classification data set with labels.json.", "fiftyone", ".json"
    ),
    "cvat": Format("CVAT", "CVAT for images 1.1, with a tag on each image.", "cvat", ".xml"),
    "xmp": Format(
        "XMP sidecars",
        "Keywords beside the original images, for digiKam, darktable and Lightroom.",
        "xmp", copies=False,
    ),
}  # fmt: skip


def check_export(target: Path, format: str, val_share: float) -> None:
    """Raise now what `write` would raise later, ahead of long work."""
    if format not in FORMATS:
        raise InputError(f"There is no format “{format}”. Choose from {', '.join(FORMATS)}.")
    if not 0 < val_share < 1:
        raise InputError(f"The validation share must lie between 0 and 1, not {val_share}.")
    if format == "csv" or target.suffix.lower() in (FORMATS[format].suffix or ".zip", ".zip"):
        check_new_file(target)


def write(
    records: Records,
    target: str | Path,
    format: str = "csv",
    *,
    link: bool = False,
    val_share: float = 0.2,
    progress: OnProgress = ignore_progress,
) -> ExportReport:
    """Write `records` to the file or folder `target`. Nothing is deleted or overwritten.

    With `link`, images are linked instead of copied. `val_share` is for formats with splits.
    """
    check_export(Path(target), format, val_share)
    report = ExportReport(absolute(target))
    if format == "csv":
        csv_file.write(Job(records, report, link, val_share, progress))
        return report
    job = Job(list(records), report, link, val_share, progress)
    import_module(f"{__package__}.{FORMATS[format].module}").write(job)
    left_out = {path for path, _ in report.skipped}
    report.statuses.update(
        each.status for each in job.records if not left_out or each.source.address not in left_out
    )
    return report
