"""Projects that the window makes by itself, so that a first drop asks for no file name."""

import itertools
import os
import re
from pathlib import Path

from fewshot_studio.gui import preferences
from fewshot_studio.locations import data_folder


def unused_path(name: str) -> Path:
    """In the user's data folder, because the images' own folder may be read-only or shared."""
    stem = re.sub(r"[^\w ()-]", "_", name)[:50].strip() or "Untitled"
    return Path(free_name(data_folder("projects") / stem, ".fewshot"))


def free_name(stem: Path, suffix: str) -> str:
    names = (f"{stem}{f' {number}' * (number > 1)}{suffix}" for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def made_for(folder: Path) -> Path | None:
    """The project that was made when this folder was first opened."""
    path = preferences.read("projects of folders", dict[str, str]()).get(str(folder))
    return Path(path) if path and Path(path).is_file() else None


def home_of(project: Path) -> Path | None:
    """What the user knows a project by: its file, or the folder that it was made for."""
    if project.parent != data_folder("projects"):
        return project
    known = preferences.read("projects of folders", dict[str, str]())
    return next((Path(folder) for folder, made in known.items() if made == str(project)), None)


def note_made_for(folder: Path, project: Path) -> None:
    known = preferences.read("projects of folders", dict[str, str]())
    preferences.write("projects of folders", {**known, str(folder): str(project)})
