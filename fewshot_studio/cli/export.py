"""`fewshot-studio export`."""

from pathlib import Path
from typing import Annotated, cast

import typer

from fewshot_studio.cli.arguments import ProjectFile, path_argument
from fewshot_studio.cli.console import note, note_skipped, note_unused, showing_progress
from fewshot_studio.exchange import FORMATS, WriteOptions
from fewshot_studio.project import Project
from fewshot_studio.project.exchange import Include


def export(
    project: ProjectFile,
    out: Annotated[Path, path_argument("The file or folder to write.")],
    format: Annotated[
        str, typer.Option(help=f"One of {', '.join(FORMATS)}; or onnx, for the classifier.")
    ] = "csv",
    include: Annotated[
        str | None,
        typer.Option(
            help="suggestions, for every image; accepted, with labels; or labels. "
            "[default: suggestions, but accepted for huggingface and ultralytics]"
        ),
    ] = None,
    link: Annotated[bool, typer.Option("--link", help="Link images instead of copying.")] = False,
    val_share: Annotated[float, typer.Option(help="The share of images that go to val.")] = 0.2,
    keep_folders: Annotated[
        bool, typer.Option("--keep-folders", help="Keep the site folders within class folders.")
    ] = False,
) -> None:
    """Write a project's labels for other tools. Nothing is deleted or overwritten."""
    format, suffix = format.lower(), out.suffix.lower()
    format = "onnx" if (format, suffix) == ("csv", ".onnx") else format
    kind = FORMATS.get(format)
    note_unused(
        include=include and format == "onnx",
        link=link and not (kind and kind.copies and suffix not in (".zip", kind.suffix or ".zip")),
        val_share=val_share != WriteOptions.val_share and format != "ultralytics",
        keep_folders=keep_folders and format != "folders",
    )
    with Project.open(project) as opened, showing_progress() as progress:
        if format == "onnx":
            note(opened.export_classifier(out, progress).summary())
            return
        report = opened.exchange.export(
            out,
            format,
            include=cast(Include | None, include and include.lower()),
            link=link,
            val_share=val_share,
            keep_folders=keep_folders,
            progress=progress,
        )
    note_skipped(report.skipped)
    note(*report.notes, report.summary())
