"""`fewshot-studio evaluate`."""

from itertools import product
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
from fewshot_studio.cli.console import note, note_skipped, note_unused, showing_progress
from fewshot_studio.encoders import DEFAULT_ENCODER, checked_name, conv4, tuned
from fewshot_studio.errors import InputError
from fewshot_studio.methods import LEARNERS, create_method, parts_for
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training import evaluation
from fewshot_studio.training.episodes import Labelled
from fewshot_studio.wording import counted

_REPEAT = " May be repeated."


def evaluate(
    folder: ClassFolders,
    method: Annotated[
        list[str] | None, typer.Option(help=f"The method (default: auto).{_REPEAT}")
    ] = None,
    encoder: EncoderName = DEFAULT_ENCODER,
    weights: Annotated[
        Path | None, path_option("A folder in which `train` saved the method.")
    ] = None,
    classes: ClassList = None,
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
    split: SplitName = "test",
    pool: Annotated[
        bool, typer.Option(help="Let methods see all the images, unlabelled, as in a project.")
    ] = True,
    repeats: Annotated[bool, typer.Option(help="Keep near-duplicates and bursts.")] = False,
) -> None:
    """Measure accuracy (%, with a 95% interval) on few-shot episodes drawn from FOLDER."""
    model = "" if weights is None else str(weights if weights.is_dir() else weights.parent)
    if weights and not weights.exists():
        raise typer.BadParameter(f"{weights} does not exist.", param_hint="'--weights'")
    encoder, is_conv4 = checked_name(encoder), conv4.claims(model)
    if is_conv4 and encoder != (encoder := checked_name(model)):
        note(f"The weights were trained with their own Conv-4, so {model} is the encoder.")
    files = class_files(folder, classes, label_column, split)
    methods = [create_method(name, encoder, weights) for name in method or ["auto"]]
    has_learner = any(each.name in LEARNERS for each in methods)
    note_unused(
        weights=weights and not (is_conv4 or has_learner),
        split=split != "test" and classes,
    )
    sources, data = _images(files, embedded_with := parts_for("auto", encoder), repeats)
    learners = filter(None, [encoder, model] * has_learner)
    if learnt := tuned.count_learnt([*embedded_with, *learners], sources.inputs):
        note(
            f"The model was trained on {learnt:,} of these files, so the scores are too high. "
            "For a fair test, give other images."
        )
    sizes = list(product(ways or [max(2, min(5, len(data.members)))], shots or [1]))
    drawn = [[*evaluation.draw_episodes(data, *size, queries, episodes, seed)] for size in sizes]
    for count in shots or [1]:
        note(evaluation.describe_draws(data, count, queries))
    if pool:
        note("Methods also see the other images, unlabelled. To compare with papers: --no-pool.")
    vectors = Pool(data.inputs)
    for each in methods:
        if embedded_with != (parts := parts_for(each.name, encoder)):
            with showing_progress() as progress:
                _, data = evaluation.embedded(sources, parts, progress, _refuse)
            embedded_with, vectors = parts, Pool(data.inputs)
        for size, tasks in zip(sizes, drawn, strict=True):
            with showing_progress() as progress:
                score = evaluation.evaluate(each, vectors, tasks, progress, alone=not pool)
            print("{:<13}{:>3}-way {}-shot  {}".format(each.name, *size, score), flush=True)


def _images(
    files: dict[str, list[Path]], parts: list[str], repeats: bool
) -> tuple[Labelled, Labelled]:
    """The images that every method meets, and their vectors."""
    sources, skipped = evaluation.of_files(files), dict[Path, str]()
    with showing_progress() as progress:
        sources, data = evaluation.embedded(sources, parts, progress, skipped.__setitem__)
    note_skipped(skipped.items())
    if torn := evaluation.count_contradicted(data):
        note(f"In more than one class, which lowers the scores: {counted(torn, 'image')}.")
    if not repeats and (left_out := len(data.classes) - len(rows := data.distinct())):
        note(f"Left out, as repeats of others: {counted(left_out, 'image')}. See --repeats.")
        return sources.take(rows), data.take(rows)
    return sources, data


def _refuse(path: Path, reason: str) -> None:
    raise InputError(f"{path} could be read at first, but no longer. {reason}")
