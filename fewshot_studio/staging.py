"""Write under a hidden name, then rename: a file or folder appears whole or not at all."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from fewshot_studio.errors import InputError, StudioError


def check_new_file(target: Path, error: type[StudioError] = InputError) -> None:
    """Raise now what `new_file` would raise later, ahead of long work."""
    if os.path.lexists(target):
        raise error(f"{target} already exists and is never overwritten. Choose another name.")
    folder = next(parent for parent in target.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir():
        raise error(f"Cannot write {target}: {folder} is not a folder.")
    if not os.access(folder, os.W_OK):
        raise error(f"Cannot write {target}: the folder {folder} is read-only.")


@contextmanager
def new_file(target: Path, error: type[StudioError] = InputError) -> Iterator[Path]:
    """A path to write, which becomes `target` if the block ends well. Never overwrites.

    Whatever stops it is raised as `error`, in words for the user.
    """
    check_new_file(target, error)
    sweep(target.parent)
    with naming_failures(target, error), staged(target, replace=False) as partial:
        yield partial


@contextmanager
def staged(target: Path, *, replace: bool = True, durable: bool = True) -> Iterator[Path]:
    """A path to write, which becomes `target` if the block ends well. Raises plain `OSError`s.

    A file that can be made again need not be `durable`, which saves a wait for the disk.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(target.parent)
    try:
        yield partial
        if durable:
            _flush(partial)
        if replace:
            partial.replace(target)
        else:
            _move_new(partial, target)
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `target`, or joins what is there, if the block ends well."""
    with naming_failures(target):
        if os.path.lexists(target) and not target.is_dir():
            raise InputError(f"{target} is a file, but this format needs a folder.")
        sweep(place := _staging_place(target))
        partial = partial_path(place)
        try:
            partial.mkdir(parents=True)
            yield partial
            _merge(partial, target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def open_text(path: Path) -> TextIO:
    return path.open("x", encoding="utf-8", errors="backslashreplace", newline="")


def partial_path(folder: Path) -> Path:
    return folder / f".fewshot-{uuid.uuid4().hex[:12]}.fewshot-partial"


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _move_new(source: Path, target: Path) -> None:
    """Rename, but raise `FileExistsError` where a rename would replace."""
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError) as error:  # Also a folder, or a disk without hard links.
        if os.path.lexists(target):
            raise FileExistsError(0, f"{target.name} already exists") from error
        source.rename(target)
    else:
        source.unlink()


def sweep(folder: Path, pattern: str = ".fewshot-*.fewshot-partial", days: int = 2) -> None:
    """Remove what has lain untouched for days: by default, what a killed process left hidden."""
    with suppress(OSError):
        for partial in folder.glob(pattern):
            with suppress(OSError):  # One that is in use, or another user's, stops no other.
                if time.time() - partial.lstat().st_mtime > days * 24 * 3600:
                    (shutil.rmtree if partial.is_dir() else os.unlink)(partial)


def _staging_place(target: Path) -> Path:
    """Beside the target, unless a rename from there could not reach it."""
    if not target.exists():
        return target.parent
    same_disk = target.stat().st_dev == target.parent.stat().st_dev
    return target.parent if same_disk and os.access(target.parent, os.W_OK) else target


def _merge(source: Path, target: Path) -> None:
    """Folders go first, so that a manifest never lists an image that has yet to arrive."""
    if not (source.is_dir() and target.is_dir()):
        _move_new(source, target)
        return
    for entry in sorted(source.iterdir(), key=Path.is_file):
        _merge(entry, target / entry.name)


@contextmanager
def naming_failures(target: Path, kind: type[StudioError] = InputError) -> Iterator[None]:
    """Puts an `OSError` in words for the user."""
    try:
        yield
    except OSError as error:
        raise kind(f"Cannot write {target}: {error.strerror or error}.") from error
