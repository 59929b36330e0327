"""Files that are dropped or pasted, and what becomes of them."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import LABEL_SUFFIXES
from fewshot_studio.exchange.levels import Levels
from fewshot_studio.gui import dialogs
from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.session import Session
from fewshot_studio.images import absolute
from fewshot_studio.labelling import Origin

SELECTION = "application/x-fewshot-studio-selection"
"""Marks a drag of the selected tiles."""


def has_files(data: QMimeData) -> bool:
    return any(url.isLocalFile() for url in data.urls()) or data.hasImage()


def accept(event: QDropEvent) -> None:
    """Always as a copy: after a move, the file manager would delete the user's files."""
    event.setDropAction(Qt.DropAction.CopyAction)
    event.accept()


def paths_in(data: QMimeData, project: Path | None) -> list[Path]:
    """Local files and folders. A bare picture is first saved in a folder beside `project`."""
    if paths := [absolute(Path(url.toLocalFile())) for url in data.urls() if url.isLocalFile()]:
        return paths
    if project and data.hasImage():
        folder = project.with_name(f"{project.stem} pasted images")
        folder.mkdir(exist_ok=True)
        file = folder / f"{time.strftime('%Y-%m-%d %H.%M.%S')} {time.time_ns() % 10**9}.png"
        if not QImage(data.imageData()).save(str(file)):
            raise InputError(f"The picture could not be saved in {folder}.")
        return [file]
    lines = (line.strip().strip('"') for line in data.text().splitlines())
    typed = (Path(QUrl(line).toLocalFile() or line) for line in lines if 0 < len(line) < 4096)
    return [path for path in typed if path.is_absolute() and os.path.exists(path)]  # noqa: PTH110


def pasted_paths(project: Path | None) -> list[Path]:
    data = QGuiApplication.clipboard().mimeData()
    if not data or not (paths := paths_in(data, project)):
        raise InputError("The clipboard holds no files, folders or picture.")
    return paths


def apart_from_projects(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """The project files, and the rest."""
    projects = [path for path in paths if path.suffix.lower() == ".fewshot" and not path.is_dir()]
    return projects, [path for path in paths if path not in projects]


class Drops:
    def __init__(self, parent: QWidget, session: Session, intake: Intake) -> None:
        self._parent, self._session, self._intake = parent, session, intake
        self.open_project: Callable[[Path], object] = lambda _: None
        self.handlers: dict[str, Callable[[Path], object]] = {}
        """By lower-case suffix: what to do with a dropped file that is no image."""
        self.take_folder: Callable[[Path, bool], object] = lambda *_: None
        """Reads a folder that may hold labels. It is told whether it was given as classes."""

    def to_sort(self, paths: list[Path]) -> None:
        paths = self._images_among(paths)
        if len(paths) == 1 and _may_hold_labels(paths[0]):
            self.take_folder(paths[0], False)
        elif paths:
            self._intake.add([(path, None) for path in paths])

    def as_examples(self, paths: list[Path], name: str) -> None:
        if paths := self._images_among(paths):
            self._intake.add([(path, name) for path in paths])

    def on_class(self, paths: list[Path], name: str) -> None:
        """A long list leaves no space below it, so class folders may land on a class by chance."""
        one_class = partial(self.as_examples, paths, name)
        if _look_like_classes(paths):
            question = f"Is each of these folders a class, or are all their images “{name}”?"
            each, other = partial(self.as_classes, paths), ("All are that class", one_class)
            dialogs.confirm(self._parent, question, "Each is a class", each, other)
        else:
            one_class()

    def as_classes(self, paths: list[Path]) -> None:
        """One folder is read for its classes; of several, each is a class."""
        if not (paths := self._images_among(paths)):
            return
        if len(folders := [path for path in paths if path.is_dir()]) > 1:
            if strays := [(path, None) for path in paths if path not in folders]:
                self._intake.add(strays)
            paths = folders
        if len(folders) < len(paths):
            prompt = "Which class are these images examples of?"
            dialogs.ask_text(self._parent, "Add examples", prompt, partial(self.as_examples, paths))
        elif (len(paths) == 1 and _may_hold_labels(paths[0])) or _are_splits(paths):
            for path in paths:
                self.take_folder(path, True)
        else:
            self._intake.add([(path, path.name) for path in paths], Origin.IMPORT)

    def _images_among(self, paths: list[Path]) -> list[Path]:
        """The first other file goes to its handler, unless it is only an image's sidecar."""
        projects, paths = apart_from_projects(paths)
        if projects and not paths:
            self.open_project(projects[0])
        elif projects and self._session.project.path not in projects:
            words = f"{projects[0].name} was not opened. To open a project, drop it by itself."
            self._session.notices.show("drop", words, is_news=True)
        others = {path for path in paths if path.suffix.lower() in self.handlers and path.is_file()}
        images = [path for path in paths if path not in others]
        files = [path for path in images if not path.is_dir()] if others else []
        stems = {*files, *(path.with_suffix("") for path in files)}
        if tables := [p for p in paths if p in others and p.with_suffix("") not in stems]:
            self.handlers[tables[0].suffix.lower()](tables[0])
        if len(tables) > 1:
            words = f"Only {tables[0].name} is read. Drop files of labels one at a time."
            self._session.notices.show("drop", words, is_news=True)
        return images


def _may_hold_labels(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(e.name.lower().endswith(LABEL_SUFFIXES) or e.is_dir() for e in entries)
    except OSError:
        return False


def _look_like_classes(paths: list[Path]) -> bool:
    """Several folders, or one that holds several, which are not named like dates or cards."""
    with suppress(OSError):
        found = paths[0].iterdir() if len(paths) == 1 else paths
        names = [(each.name,) for each in found if each.is_dir()]
        return len(names) > 1 and Levels.of(names).class_level() is not None
    return False


def _are_splits(folders: list[Path]) -> bool:
    return len(folders) > 1 and not Levels.of((folder.name,) for folder in folders).depth
