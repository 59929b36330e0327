"""`fewshot-studio compare`."""

from pathlib import Path
from typing import Annotated

import typer

from fewshot_studio.cli.arguments import (
    ClassFolders,
    ClassList,
    EncoderName,
    LabelColumn,
    Seed,
    SplitName,
    class_files,
    path_option,
)
from fewshot_studio.cli.console import note_skipped, showing_progress
from fewshot_studio.encoders import DEFAULT_ENCODER, checked_name
from fewshot_studio.lab import findings
from fewshot_studio.lab.gallery import from_folder
from fewshot_studio.lab.report import check_target, write_report
from fewshot_studio.lab.study import EPISODES, run_study
from fewshot_studio.methods import create_method


def compare(
    folder: ClassFolders,
    out: Annotated[Path, path_option("The page to write.")] = Path("report.html"),
    encoder: EncoderName = DEFAULT_ENCODER,
    method: Annotated[
        list[str] | None,
        typer.Option(help="May be repeated (default: all that have weights for the encoder)."),
    ] = None,
    episodes: Annotated[
        int, typer.Option(min=2, max=10_000, help="For each point. More narrow the intervals.")
    ] = EPISODES,
    seed: Seed = 0,
    label_column: LabelColumn = None,
    classes: ClassList = None,
    split: SplitName = "test",
) -> None:
    """Measure how the methods differ on FOLDER, and write one self-contained HTML page."""
    check_target(out)
    encoder = checked_name(encoder)
    for name in method or []:  # A wrong one must not wait for the embedding.
        create_method(name, encoder)
    skipped: dict[Path, str] = {}
    files = class_files(folder, classes, label_column, split)
    try:
        with showing_progress() as progress:
            gallery = from_folder(folder, encoder, progress, skipped.__setitem__, files)
    finally:
        note_skipped(skipped.items())
    with showing_progress() as progress:
        study = run_study(gallery, method, episodes, seed, progress)
    write_report(study, out)
    print(findings.verdict(study), findings.caveats(study))
