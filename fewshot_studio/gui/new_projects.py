"""Projects that the window makes by itself, so that a first drop asks for no file name."""

import itertools
import os
import re
from pathlib import Path
from typing import Any

from fewshot_studio.gui import preferences
from fewshot_studio.images import find_files
from fewshot_studio.locations import data_folder

_PROJECTS, _SAMPLES = "projects of folders", "samples of folders"
_MOST_LISTED, _SAMPLED = 5000, 20


def unused_path(name: str) -> Path:
    """In the user's data folder, because the images' own folder may be read-only or shared."""
    stem = re.sub(r"[^\w ()-]", "_", name)[:50].strip() or "Untitled"
    return Path(free_name(data_folder("projects") / stem, ".fewshot"))


def free_name(stem: Path, suffix: str) -> str:
    names = (f"{stem}{f' {number}' * (number > 1)}{suffix}" for number in itertools.count(1))
    return next(name for name in names if not any(map(os.path.lexists, (name, f"{name}-journal"))))


def made_for(folder: Path) -> Path | None:
    """The project that was made when this folder was first opened."""
    path = preferences.read(_PROJECTS, dict[str, str]()).get(str(folder))
    return Path(path) if path and Path(path).is_file() else None


def made_before_moving(folder: Path) -> Path | None:
    """The project of a folder that is gone and had these files, or that was here before."""
    homes = preferences.read(_PROJECTS, dict[str, str]())
    for was, (project, files) in preferences.read(_SAMPLES, dict[str, Any]()).items():
        if (is_back := was == str(folder)) or (was in homes and not os.path.lexists(was)):
            same = [_described(folder / name) == mark for name, mark in files.items()]
            if sum(same) > len(same) / 2 and (is_back or all(same)) and Path(project).is_file():
                return Path(project)
    return None


def home_of(project: Path) -> Path | None:
    """What the user knows a project by: its file, or the folder that it was made for."""
    if project.parent != data_folder("projects"):
        return project
    known = preferences.read(_PROJECTS, dict[str, str]())
    return next((Path(folder) for folder, made in known.items() if made == str(project)), None)


def note_made_for(folder: Path, project: Path) -> None:
    known = preferences.read(_PROJECTS, dict[str, str]())
    others = {each: made for each, made in known.items() if made != str(project)}
    preferences.write(_PROJECTS, others | {str(folder): str(project)})
    files = [*itertools.islice(find_files([folder]), _MOST_LISTED)]
    spread = files[:: -(len(files) // _SAMPLED + 1)]
    marks = {os.path.relpath(each, folder): mark for each in spread if (mark := _described(each))}
    samples = preferences.read(_SAMPLES, dict[str, Any]())
    preferences.write(_SAMPLES, samples | {str(folder): [str(project), marks]})


def _described(file: Path) -> list[int]:
    """What a move keeps of it: its size and time."""
    try:
        status = file.stat()
    except OSError:
        return []
    return [status.st_size, int(status.st_mtime)]
