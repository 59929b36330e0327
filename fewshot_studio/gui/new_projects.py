"""Projects that the window makes by itself, so that a first drop asks for no file name."""

import hashlib
import itertools
import os
import re
from contextlib import suppress
from pathlib import Path

from fewshot_studio.gui import preferences
from fewshot_studio.images import find_files
from fewshot_studio.locations import data_folder

_PROJECTS, _FOLDERS = "projects of folders", "folders by their marks"
_MOST_NAMES = 5000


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
    homes = [Path(folder) for folder, made in known.items() if made == str(project)]
    return max(homes, key=os.path.exists, default=None)


def note_made_for(folder: Path, project: Path) -> None:
    known = preferences.read(_PROJECTS, dict[str, str]())
    preferences.write(_PROJECTS, known | {str(folder): str(project)})
    marked = preferences.read(_FOLDERS, dict[str, str]())
    others = {mark: each for mark, each in marked.items() if each != str(folder)}
    if mark := _mark_of(folder):
        preferences.write(_FOLDERS, others | {mark: str(folder)})


def _mark_of(folder: Path) -> str:
    """What a move keeps: the names in it, and the sizes and times of a few files across it."""
    with suppress(OSError):
        files = [*itertools.islice(find_files([folder]), _MOST_NAMES)]
        names = [*sorted(os.listdir(folder)), *(each.name for each in files)]  # noqa: PTH208
        spread = files[:: len(files) // 20 + 1]
        some = [(each.st_size, int(each.st_mtime)) for each in map(Path.stat, spread)]
        return hashlib.sha256(ascii([names, some]).encode()).hexdigest() if files else ""
    return ""
