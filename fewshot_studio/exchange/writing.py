"""The formats that labels can be written in."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.job import Job, WriteOptions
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
    include: str = "suggestions"
    """What it takes by default. A set to train on takes no plain suggestions."""
    streams: bool = False
    """Whether it is always one table, written without holding all the records."""
    needs_class: bool = False
    """Whether it leaves out the images that have no class."""


FORMATS = {
    "csv": Format(
        "CSV table",
        "One row for each image. You can correct its “label” and import the file again.",
        "csv_file", ".csv", copies=False, streams=True,
    ),
    "xlsx": Format(
        "Excel workbook", "The same table, with every name kept as text.",
        "xlsx", ".xlsx", copies=False, streams=True,
    ),
    "units": Format(
        "Table of units", "One row for each burst or other unit: class, times, count and fields.",
        "units", ".csv", copies=False, streams=True,
    ),
    "folders": Format(
        "Class folders", "A folder of images for each class.", "folders", needs_class=True
    ),
    "huggingface": Format(
        "Hugging Face imagefolder", "Images with metadata.jsonl, for the datasets library.",
        "huggingface", include="accepted",
    ),
    "ultralytics": Format(
        "Ultralytics train and val",
        "Class folders in two splits. Related images stay on one side, and val has no guesses.",
        "ultralytics", include="accepted", needs_class=True,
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
        "xmp", copies=False, needs_class=True,
    ),
}  # fmt: skip


def check_export(target: Path, format: str, val_share: float = WriteOptions.val_share) -> None:
    """Raise now what `write` would raise later, ahead of long work."""
    if format not in FORMATS:
        raise InputError(f"There is no format “{format}”. Choose from {', '.join(FORMATS)}.")
    if not 0 < val_share < 1:
        raise InputError(f"The validation share must lie between 0 and 1, not {val_share}.")
    kind, suffix = FORMATS[format], target.suffix.lower()
    if suffix == ".onnx":
        raise InputError(f"The format {format} writes no classifier. Export that by itself.")
    meant = [
        name
        for name, each in FORMATS.items()
        if (each.copies if suffix == ".zip" else suffix and each.suffix == suffix)
    ]
    if kind.streams and meant and suffix not in (kind.suffix, ".xlsx"):
        raise InputError(
            f"The format {format} writes no {suffix} file. "
            f"End the name in {kind.suffix}, or choose {' or '.join(meant)}."
        )
    if kind.streams or suffix in (kind.suffix or ".zip", ".zip"):
        check_new_file(target)


def write(
    records: Records,
    target: str | Path,
    format: str = "csv",
    options: WriteOptions | None = None,
    progress: OnProgress = ignore_progress,
) -> ExportReport:
    """Write `records` to the file or folder `target`. Nothing is deleted or overwritten."""
    options = options or WriteOptions()
    check_export(Path(target), format, options.val_share)
    report, streams = ExportReport(absolute(target)), FORMATS[format].streams
    job = Job(records if streams else list(records), report, options, progress)
    import_module(f"{__package__}.{FORMATS[format].module}").write(job)
    if streams:
        return report
    left_out = {path for path, _ in report.skipped}
    report.statuses.update(
        each.status for each in job.records if not left_out or each.source.address not in left_out
    )
    return report
