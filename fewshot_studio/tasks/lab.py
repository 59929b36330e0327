"""What the Lab asks its workers to do. Each worker keeps the gallery that it last used."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fewshot_studio.encoders import DEFAULT_ENCODER
from fewshot_studio.lab import playground
from fewshot_studio.lab.bench import Answer, Bench
from fewshot_studio.lab.gallery import Gallery, from_folder
from fewshot_studio.lab.prepared import PREPARED, Trial, run_trial
from fewshot_studio.lab.study import run_study
from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.lab import StoredStudy, labels_gallery, sample_gallery, save_study
from fewshot_studio.store.classes import Class, free_colour, free_key
from fewshot_studio.training.episodes import Episode


@dataclass(frozen=True)
class Choice:
    images: Literal["labels", "sample"] | Path
    edition: int = 0
    """Raised to have the same images read again."""


@dataclass(frozen=True)
class Outline:
    """What the window needs to know of a gallery."""

    classes: list[Class]
    members: list[Ints]
    methods: list[str]
    skipped: int
    can_scramble: bool
    is_flattered: bool

    def classes_at(self, places: Iterable[int]) -> list[Class]:
        """An episode shows its classes by key and colour alone, so each must have its own."""
        chosen = [self.classes[place] for place in places]
        return chosen if all(c.key for c in chosen) else _dealt(c.name for c in chosen)


@dataclass(frozen=True)
class _Kept:
    gallery: Gallery
    skipped: int
    benches: dict[bool, Bench]
    """By whether the images are scrambled."""


_kept: dict[Choice, _Kept] = {}


def outline(project: Project, progress: OnProgress, choice: Choice) -> Outline:
    kept = _read(project, progress, choice)
    gallery, classes = kept.gallery, _classes(project, kept.gallery.names)
    flags = bool(gallery.encoder), gallery.is_flattered
    return Outline(classes, gallery.members, gallery.methods(), kept.skipped, *flags)


def pictures(
    project: Project, progress: OnProgress, choice: Choice, scrambled: bool, rows: Sequence[int]
) -> dict[int, bytes]:
    gallery = _read(project, progress, choice).gallery
    return {row: gallery.thumbnail(row, scrambled) for row in rows}


def answers(
    project: Project,
    progress: OnProgress,
    choice: Choice,
    scrambled: bool,
    methods: Sequence[str],
    episode: Episode,
    explained: int,
) -> dict[str, Answer]:
    bench = _read(project, progress, choice).benches[scrambled]
    return {name: bench.answer(name, episode, explained, progress) for name in methods}


def trial(
    project: Project, progress: OnProgress, choice: Choice, title: str
) -> tuple[Trial, list[Class]]:
    """A prepared episode. `choice` is the sample."""
    prepared, kept = PREPARED[title], _read(project, progress, choice)
    known = {each.name: each for each in _classes(project, kept.gallery.names)}
    # A merged class takes a letter, since a digit's key would pass for one of its digits.
    classes = [
        known.get(name)
        or Class(place, name, known[kept.gallery.names[place]].colour, "abcd"[place])
        for place, name in enumerate(prepared.classes)
    ]
    return run_trial(kept.benches[prepared.scrambled], title, progress=progress), classes


def study(
    project: Project, progress: OnProgress, choice: Choice, methods: Sequence[str], episodes: int
) -> StoredStudy:
    gallery = _read(project, progress, choice).gallery
    return save_study(project, run_study(gallery, methods, episodes, progress=progress))


def regions(
    project: Project,
    progress: OnProgress,
    method: str,
    points: Floats,
    classes: Ints,
    side: int,
    settings: dict[str, float],
) -> Floats:
    return playground.regions(method, points, classes, side, settings)


def _classes(project: Project, names: list[str]) -> list[Class]:
    """With the project's colours and keys, if it has every one of them."""
    known = [each for name in names if (each := project.store.catalog.find_class(name))]
    return known if len(known) == len(names) else _dealt(names)


def _dealt(names: Iterable[str]) -> list[Class]:
    made: list[Class] = []
    for number, name in enumerate(names):
        made.append(Class(number, name, free_colour(made), free_key(name, made)))
    return made


def _read(project: Project, progress: OnProgress, choice: Choice) -> _Kept:
    if choice not in _kept:
        skipped: dict[Path, str] = {}
        if isinstance(choice.images, Path):
            encoder = project.training.locate(project.encoder or DEFAULT_ENCODER)
            gallery = from_folder(choice.images, encoder, progress, skipped.__setitem__)
        else:
            gallery = sample_gallery() if choice.images == "sample" else labels_gallery(project)
        benches = {scrambled: Bench(gallery, scrambled) for scrambled in (False, True)}
        _kept.clear()
        _kept[choice] = _Kept(gallery, len(skipped), benches)
    return _kept[choice]
