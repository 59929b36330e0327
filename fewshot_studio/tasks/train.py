"""What the Train tab asks of workers."""

from pathlib import Path

from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.training.models import Offer


def train(project: Project, progress: OnProgress, number: int) -> None:
    project.training.resume(number, progress)


def offer(project: Project, progress: OnProgress) -> Offer | None:
    return project.training.offer()


def class_sizes(project: Project, progress: OnProgress, folder: Path) -> dict[str, int]:
    from fewshot_studio.training.material import files_by_class

    return {name: len(paths) for name, paths in files_by_class(folder).items()}
