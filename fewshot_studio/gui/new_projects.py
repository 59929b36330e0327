"""Projects that the window makes by itself, so that a first drop asks for no file name."""

import itertools
import os
import re
from contextlib import suppress
from pathlib import Path

from fewshot_studio.gui import preferences
from fewshot_studio.images import find_files
from fewshot_studio.locations import data_folder

_PROJECTS, _FOLDERS = "projects of folders", "folders by their first files"


def unused_path(name: str) -> Path:
    """In the user's data folder, because the images' own folder may be read-only or shared."""
    stem = re.sub(r"[^\w ()-]", "_", name)[:50].strip() or "Untitled"
    return Path(free_name(data_folder("projects") / stem, ".fewshot"))


def free_name(stem: Path, suffix: str) -> str:
    names = (f"{stem}{f' {number}' * (number > 1)}{suffix}" for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def made_for(folder: Path) -> Path | None:
    """The project that was made when this folder was first opened."""
    path = preferences.read(_PROJECTS, dict[str, str]()).get(str(folder))
    return Path(path) if path and Path(path).is_file() else None


def made_before_moving(folder: Path) -> Path | None:
    """The project that was made for this folder at a place where it no longer is."""
    was = preferences.read(_FOLDERS, dict[str, str]()).get(_mark_of(folder))
    return made_for(Path(was)) if was and not os.path.lexists(was) else None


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
    if mark := _mark_of(folder):
        marked = preferences.read(_FOLDERS, dict[str, str]())
        preferences.write(_FOLDERS, marked | {mark: str(folder)})


def _mark_of(folder: Path) -> str:
    """What a move keeps: the names, sizes and times of its first few files."""
    with suppress(OSError):
        first = ((each.name, each.stat()) for each in itertools.islice(find_files([folder]), 3))
        return "/".join(f"{name} {s.st_size} {s.st_mtime:.0f}" for name, s in first)
    return ""
