"""`fewshot-studio doctor`."""

import platform
import sqlite3
from importlib import metadata
from pathlib import Path
from typing import Annotated

from fewshot_studio import encoders
from fewshot_studio.cli.arguments import path_argument
from fewshot_studio.cli.qt_libraries import window_problem
from fewshot_studio.encoders import device
from fewshot_studio.locations import cache_folder, data_folder
from fewshot_studio.project import Project
from fewshot_studio.store import backups, project_file
from fewshot_studio.version import __version__

_LIBRARIES = ("PySide6_Essentials", "transformers", "openvino", "pillow", "scikit-learn")


def doctor(
    project: Annotated[Path | None, path_argument("Also check this project file.")] = None,
) -> None:
    """Say what works on this machine, and where the studio keeps its files."""
    _show("Few-Shot Studio", __version__)
    _show("Python", f"{platform.python_version()} on {platform.platform()}")
    _show("SQLite", sqlite3.sqlite_version)
    for library in _LIBRARIES:
        try:
            _show(library, metadata.version(library))
        except metadata.PackageNotFoundError:
            _show(library, "not installed")
    _show("Window", window_problem() or "ready")
    _show("Device", device.summary())
    for name, known in encoders.ENCODERS.items():
        ready = encoders.works_offline(name)
        _show(name, "ready" if ready else f"downloads on first use ({known.megabytes} MB)")
    _show("Cache", cache_folder(""))
    _show("Backups", data_folder("backups"))
    _show("Log", data_folder("logs"))
    if project:
        _check(project)


def _check(path: Path) -> None:
    with Project.open(path) as project:
        database, catalog = project.store.database, project.store.catalog
        project_file.check_whole(database)
        _show("Project", f"{project.path} is sound")
        _show("Encoder, method", f"{project.encoder}, {project.method}")
        _show(
            "Images", f"{catalog.present.sum():,}, {project.embedder.embedded().sum():,} embedded"
        )
        _show("Labels", f"{catalog.labelled.sum():,} in {len(catalog.classes):,} classes")
        _show("Skipped files", f"{project.store.files.skipped_count():,}")
        _show("Its backups", backups.folder_of(database))


def _show(name: str, value: object) -> None:
    print(f"{name:20}{value}")
