"""Reading, embedding and keeping the project's images."""

import time
from pathlib import Path

from fewshot_studio import encoders
from fewshot_studio.encoders.machines import Machine
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import AddReport, EmbedReport, Project
from fewshot_studio.project.library import sample, scans
from fewshot_studio.store import backups

_SECONDS_OF_HEAD_START = 12


def open_project(path: Path) -> Project:
    return Project.open(path, keep_backups=False)


def scan(project: Project, progress: OnProgress) -> dict[str, int]:
    return _counts(scans.run_queued(project.store, progress, _SECONDS_OF_HEAD_START))


def rescan(project: Project, progress: OnProgress) -> dict[str, int]:
    return _counts(project.rescan(progress))


def add_sample(project: Project, progress: OnProgress) -> dict[str, int]:
    sample.enqueue(project.store, progress)
    return scan(project, progress)


def embed(project: Project, progress: OnProgress) -> EmbedReport:
    started = time.monotonic()
    report = project.embedder.embed(progress, Machine(keeps_thumbnails=True))
    # A short run is mostly loading, which says nothing of the pace.
    if report.embedded >= 200 and project.encoder in encoders.ENCODERS:
        cost = encoders.ENCODERS[project.encoder].cost * report.embedded
        project.store.settings.update({"pace": (time.monotonic() - started) / cost})
    return report


def offline_encoders(project: Project, progress: OnProgress) -> list[str]:
    return [name for name in encoders.ENCODERS if encoders.works_offline(name)]


def save_copy(project: Project, progress: OnProgress, path: Path) -> str:
    project.save_copy(path)
    return f"Saved a copy as {path}"


def export_classifier(project: Project, progress: OnProgress, path: Path) -> str:
    return project.export_classifier(path, progress).summary()


def back_up(project: Project, progress: OnProgress) -> None:
    backups.make(project.store.database)


def _counts(report: AddReport) -> dict[str, int]:
    return {name: len(paths) for name, paths in vars(report).items()}
