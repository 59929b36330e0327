"""What the Train tab asks of workers."""

from pathlib import Path

from fewshot_studio.exchange import examples_in
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.training.models import Offer


def train(project: Project, progress: OnProgress, number: int) -> None:
    project.training.resume(number, progress)


def offer(project: Project, progress: OnProgress) -> Offer | None:
    return project.training.offer()


def class_sizes(project: Project, progress: OnProgress, folder: Path) -> dict[str, int]:
    return {name: len(paths) for name, paths in examples_in(folder, split="train").items()}
