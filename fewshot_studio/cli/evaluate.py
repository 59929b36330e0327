"""`fewshot-studio evaluate`."""

from itertools import product
from pathlib import Path
from typing import Annotated

import typer

from fewshot_studio.cli.arguments import ClassFolders, EncoderName, LabelColumn, Seed
from fewshot_studio.cli.console import note, note_skipped, showing_progress
from fewshot_studio.encoders import DEFAULT_ENCODER, checked_name, tuned
from fewshot_studio.exchange import examples_in
from fewshot_studio.methods import create_method, parts_for
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training import evaluation
from fewshot_studio.wording import counted

_REPEAT = " May be repeated."


def evaluate(
    folder: ClassFolders,
    method: Annotated[
        list[str] | None, typer.Option(help=f"The method (default: auto).{_REPEAT}")
    ] = None,
    encoder: EncoderName = DEFAULT_ENCODER,
    weights: Annotated[
        Path | None, typer.Option(exists=True, help="A folder in which `train` saved the method.")
    ] = None,
    classes: Annotated[
        Path | None,
        typer.Option(help="A text file of the class folders to use, one a line, within FOLDER."),
    ] = None,
    ways: Annotated[
        list[int] | None,
        typer.Option(min=2, help=f"Classes in an episode (default: 5, or all if fewer).{_REPEAT}"),
    ] = None,
    shots: Annotated[
        list[int] | None, typer.Option(min=1, help=f"Examples of each class (default: 1).{_REPEAT}")
    ] = None,
    queries: Annotated[int, typer.Option(min=1, help="Images to classify from each class.")] = 5,
    episodes: Annotated[int, typer.Option(min=2, max=100_000)] = 1000,
    seed: Seed = 0,
    label_column: LabelColumn = None,
) -> None:
    """Measure accuracy (%, with a 95% interval) on few-shot episodes drawn from FOLDER."""
    encoder = checked_name(encoder)
    if classes:
        files = evaluation.listed_classes(folder, classes)
    else:
        files = examples_in(folder, label_column)
    methods = [create_method(name, encoder, weights) for name in method or ["auto"]]
    sources, embedded_with, skipped = evaluation.of_files(files), None, dict[Path, str]()
    for each in methods:
        if embedded_with != (parts := parts_for(each.name, encoder)):
            with showing_progress() as progress:
                sources, data = evaluation.embedded(sources, parts, progress, skipped.__setitem__)
            if not embedded_with:  # Only once, so that every method meets the same images.
                note_skipped(skipped.items())
                if repeats := len(data.classes) - len(rows := data.distinct()):
                    note(f"Left out, as repeats of others: {counted(repeats, 'image')}.")
                sources, data = sources.take(rows), data.take(rows)
                if learnt := tuned.count_learnt(parts, sources.inputs):
                    note(
                        f"The encoder was trained on {learnt:,} of these files, so the scores are "
                        "too high. For a fair test, give other images."
                    )
            embedded_with, pool = parts, Pool(data.inputs)
        sizes = list(product(ways or [max(2, min(5, len(data.members)))], shots or [1]))
        drawn = [evaluation.draw_episodes(data, *size, queries, episodes, seed) for size in sizes]
        for size, tasks in zip(sizes, drawn, strict=True):
            with showing_progress() as progress:
                score = evaluation.evaluate(each, pool, tasks, progress)
            print("{:<13}{:>3}-way {}-shot  {}".format(each.name, *size, score), flush=True)
