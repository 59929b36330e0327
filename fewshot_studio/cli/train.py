"""`fewshot-studio train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fewshot_studio.cli.arguments import (
    ClassList,
    LabelColumn,
    SplitName,
    class_files,
    path_argument,
    path_option,
)
from fewshot_studio.cli.console import note, note_skipped, note_unused, showing_progress
from fewshot_studio.encoders import DEFAULT_ENCODER, ENCODERS, checked_name, conv4, tuned
from fewshot_studio.encoders.learned_file import file_of
from fewshot_studio.errors import InputError
from fewshot_studio.images import Source
from fewshot_studio.methods import LEARNERS, METHODS
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.staging import check_new_file
from fewshot_studio.training.recipe import NEW_CONV4, Goal, Outcome, Recipe, start_of


def train(
    folder: Annotated[
        Path, path_argument("Has a folder of images for each class. Or a project file.")
    ],
    out: Annotated[
        Path | None, path_option("The model folder to write. It then serves as --encoder.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="The method to meta-train. Without it, the encoder learns.")
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(help=f"Where to start (default: {DEFAULT_ENCODER}); conv4 is untrained."),
    ] = None,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Fit the encoder to these very classes.")
    ] = False,
    episodes: Annotated[
        int | None,
        typer.Option(
            "--episodes", "--steps", help="Default: 2000 for a method or Conv-4, else 100."
        ),
    ] = None,
    ways: Annotated[int | None, typer.Option(help="Classes in an episode.")] = None,
    shots: Annotated[int | None, typer.Option(help="Examples of each class in an episode.")] = None,
    blocks: Annotated[
        int | None, typer.Option(help="How many of a pretrained encoder's last blocks learn.")
    ] = None,
    flips: Annotated[
        str, typer.Option(help="Flips that keep an image's class: none, mirror or all.")
    ] = "mirror",
    seed: Annotated[int, typer.Option(help="The same seed gives the same run.")] = 0,
    adopt: Annotated[
        bool, typer.Option("--adopt", help="Switch the project to the result.")
    ] = False,
    label_column: LabelColumn = None,
    classes: ClassList = None,
    split: SplitName = "train",
) -> None:
    """Meta-train a method or an encoder, or fine-tune an encoder. Run it again to resume."""
    if fine_tune and method:
        raise InputError("--fine-tune trains the encoder, so it takes no --method.")
    goal: Goal = "meta-train method" if method else "meta-train encoder"
    goal = "fine-tune" if fine_tune else goal
    name = encoder and (NEW_CONV4 if encoder.lower() == NEW_CONV4 else checked_name(encoder))
    name = name and start_of(name)
    options: dict[str, Any] = {"steps": episodes, "blocks": blocks, "ways": ways, "shots": shots}
    options |= {"method": _learner(method, name), "flips": flips.lower(), "seed": seed}
    note_unused(
        ways=ways and fine_tune,
        shots=shots and fine_tune,
        blocks=blocks and (method or name == NEW_CONV4 or conv4.claims(name or "")),
        split=split != "train" and (classes or folder.is_file()),
    )
    if folder.is_file():
        if out or label_column or classes or name not in (None, NEW_CONV4):
            raise InputError(
                "A project keeps its own encoder, runs and labels: drop --out, --encoder, "
                "--classes and --label-column."
            )
        _train_project(folder, goal, name == NEW_CONV4, options, adopt)
    elif adopt:
        raise InputError("--adopt needs a project file, not a folder.")
    elif out is None:
        raise InputError("Give the model folder to write with --out.")
    else:
        _check_target(out, recipe := Recipe(goal, name or DEFAULT_ENCODER, **options))
        _train_folder(class_files(folder, classes, label_column, split), recipe, out)


def _learner(method: str | None, encoder: str | None) -> str:
    """Methods with no weights of their own read the prototypical Conv-4."""
    name = (method or "prototypical").lower()
    is_conv4 = encoder == NEW_CONV4 or conv4.claims(encoder or "")
    return "prototypical" if is_conv4 and name in METHODS and name not in LEARNERS else name


def _train_folder(files: dict[str, list[Path]], recipe: Recipe, out: Path) -> None:
    from fewshot_studio.training import material

    skipped: dict[Path, str] = {}
    with showing_progress() as progress:
        data = material.from_files(files, recipe, progress, skipped.__setitem__)

        from fewshot_studio.training import runner

        outcome = runner.train(recipe, data, out, _with_scores(progress), skipped.__setitem__)
    if not tuned.claims(str(out)):
        tuned.note_learnt(out, [Source(path) for paths in files.values() for path in paths])
    note_skipped(skipped.items())
    _print(outcome, recipe.goal)
    chosen = f" --method {recipe.method}" if recipe.goal == "meta-train method" else ""
    note(f"Saved. To use it, give sort: --encoder {out}{chosen}")


def _check_target(out: Path, recipe: Recipe) -> None:
    """A model folder takes more methods, but stays one kind of model."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, but --out names a folder.")
    if str(out).lower() in ENCODERS:
        raise InputError(f"{out} is the name of a built-in encoder. Choose another --out.")
    if not any(out.glob("*.safetensors")):
        return
    if str(out.resolve()) == recipe.encoder and not recipe.reads_vectors:
        raise InputError(f"{out} is the encoder that training starts from. Choose another --out.")
    makes_conv4 = recipe.is_end_to_end or conv4.claims(recipe.encoder or "")
    makes = makes_conv4, not makes_conv4 and not recipe.reads_vectors
    if (conv4.claims(str(out)), tuned.claims(str(out))) != makes or (out / "config.json").exists():
        raise InputError(f"{out} holds another kind of model. Choose another --out.")
    check_new_file(out / tuned.FILE_NAME if makes[1] else file_of(out, recipe.method))


def _train_project(
    file: Path, goal: Goal, new_conv4: bool, options: dict[str, Any], adopt: bool
) -> None:
    from fewshot_studio.project import Project

    with Project.open(file) as project:
        with showing_progress() as progress:
            run = project.training.train(goal, _with_scores(progress), None, new_conv4, **options)
        assert run.outcome
        _print(run.outcome, goal)
        if not adopt:
            note(f"Saved in the project as run {run.number}. Adopt it in the Train tab.")
            return
        project.training.adopt(run.number)
        with showing_progress() as progress:
            project.embed(progress)
        note(
            f"The project now uses run {run.number}, with the method {project.method}. "
            "The Train tab can go back."
        )


def _with_scores(progress: OnProgress) -> OnProgress:
    """Prints each validation as it comes."""

    def report(now: Progress) -> None:
        if "validation_accuracy" in now.values:
            loss, accuracy = now.values["validation_loss"], now.values["validation_accuracy"]
            note(
                f"{now.done:,} of {now.total:,}: held-out loss {loss:.3f}, accuracy {accuracy:.1%}"
            )
        progress(now)

    return report


def _print(outcome: Outcome, goal: Goal) -> None:
    print(f"Before: {outcome.before:.1%}  After: {outcome.after:.1%}")
    print(*outcome.describe(goal), sep="\n", flush=True)
