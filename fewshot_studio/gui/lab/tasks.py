"""What the Lab asks its workers to do. Each worker keeps the gallery that it last used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fewshot_studio.encoders import DEFAULT_ENCODER
from fewshot_studio.lab import playground
from fewshot_studio.lab.bench import Answer, Bench
from fewshot_studio.lab.gallery import from_folder
from fewshot_studio.lab.study import Study, run_study
from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.training.galleries import labels_gallery, sample_gallery
from fewshot_studio.training.episodes import Episode


@dataclass(frozen=True)
class Choice:
    images: Literal["labels", "sample"] | Path
    edition: int = 0
    """Raised to have the same images read again."""


@dataclass(frozen=True)
class Outline:
    """What the window needs to know of a gallery."""

    names: list[str]
    members: list[Ints]
    methods: list[str]
    skipped: int


_kept: dict[Choice, tuple[Bench, int]] = {}


def outline(project: Project, progress: OnProgress, choice: Choice) -> Outline:
    gallery = _bench(project, progress, choice).gallery
    return Outline(gallery.names, gallery.members, gallery.methods(), _kept[choice][1])


def pictures(
    project: Project, progress: OnProgress, choice: Choice, rows: Sequence[int]
) -> dict[int, bytes]:
    gallery = _bench(project, progress, choice).gallery
    return {row: gallery.thumbnail(row) for row in rows}


def answers(
    project: Project,
    progress: OnProgress,
    choice: Choice,
    methods: Sequence[str],
    episode: Episode,
    explained: int,
) -> dict[str, Answer]:
    bench = _bench(project, progress, choice)
    return {name: bench.answer(name, episode, explained, progress) for name in methods}


def study(
    project: Project, progress: OnProgress, choice: Choice, methods: Sequence[str], episodes: int
) -> Study:
    gallery = _bench(project, progress, choice).gallery
    return run_study(gallery, methods, episodes, progress=progress)


def regions(
    project: Project,
    progress: OnProgress,
    name: str,
    points: Floats,
    classes: Ints,
    side: int,
    settings: Mapping[str, float],
) -> Floats:
    return playground.regions(name, points, classes, side, settings)


def _bench(project: Project, progress: OnProgress, choice: Choice) -> Bench:
    if choice not in _kept:
        skipped: dict[Path, str] = {}
        if isinstance(choice.images, Path):
            encoder = project.training.locate(project.encoder or DEFAULT_ENCODER)
            gallery = from_folder(choice.images, encoder, progress, skipped.__setitem__)
        else:
            gallery = sample_gallery() if choice.images == "sample" else labels_gallery(project)
        _kept.clear()
        _kept[choice] = Bench(gallery), len(skipped)
    return _kept[choice][0]
