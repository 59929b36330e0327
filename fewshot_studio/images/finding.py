"""Walk folders for the files that may be images."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fewshot_studio.errors import InputError

OnError = Callable[[Path, str], None]

_LITTER = {
    "__macosx", "__pycache__", "@eadir", "@recycle", "#recycle", "$recycle.bin", "lost+found",
    "system volume information", "thumbs.db", "ehthumbs.db", "desktop.ini", ".ds_store", "icon\r",
}  # fmt: skip
_LITTER_PREFIXES = ("._", ".trashed-", ".pending-", "~$", ".~lock.")
_ON_ITS_WAY = re.compile(
    r".+\.[a-z]\w{1,4}\.(part|partial|filepart|crdownload|download|tmp)|\..+\.[a-z]\w{1,4}\.\w{6}"
)
"""What browsers, file transfers and rsync call a file until all of it has come."""

# Videos, archives and documents are absent on purpose: the user should hear they were skipped.
_COMPANIONS = {
    "aae", "aux", "bak", "cache", "csv", "db", "dop", "htm", "html", "ini", "ipynb", "jgw", "json",
    "jsonl", "lnk", "lock", "log", "md", "npy", "npz", "ods", "ovr", "parquet", "pgw", "pp3", "prj",
    "py", "safetensors", "sqlite", "tfw", "thm", "toml", "tsv", "txt", "url", "xls", "xlsx", "xml",
    "xmp", "yaml", "yml", "imd", "j2w", "msk", "rpb", "rrd", "tifw", "wld",
}  # fmt: skip
_VIDEOS = {
    "3gp", "asf", "avi", "flv", "m2ts", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "webm",
    "wmv",
}  # fmt: skip


def find_files(
    paths: Iterable[str | Path],
    on_error: OnError | None = None,
    on_link: Callable[[Path], object] | None = None,
) -> Iterator[Path]:
    """The given files, and the files under the given folders in name order.

    Paths are absolute, with links left as they are. System litter is left out, and so are sidecars
    and tables that lie inside a folder. A path that does not exist is passed on, for `probe` to
    report. `on_error` hears of each folder that cannot be listed, and `on_link` of each link to a
    folder that is followed.
    """
    for given in paths:
        path = absolute(given)
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied
            yield from _walk(path, on_error, on_link)
        elif not _is_litter(path.name):
            yield path


def class_folders(folder: str | Path) -> dict[str, Path]:
    """The folders directly inside `folder` by name, without hidden and system ones."""
    folder = absolute(folder)
    try:
        entries = _entries(folder)
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    return {entry.name: folder / entry.name for entry in entries if _is_open_folder(entry)}


def absolute(path: str | os.PathLike[str]) -> Path:
    """A user's `path` from the file system's root, without `..` and without following links."""
    if not (text := os.fspath(path)):  # An unset variable must not stand for the working folder.
        raise InputError("A path is empty.")
    if text[:2] in ("~", "~/", f"~{os.sep}"):
        text = os.path.expanduser(text)  # noqa: PTH111 - it never raises
    return Path(os.path.abspath(text))  # noqa: PTH100 - Path.resolve follows links


def folder_identity(folder: str | Path) -> object:
    """Equal for all spellings of one folder. None if it is not there."""
    try:
        status = os.stat(folder)  # noqa: PTH116 - making a Path takes longer than the call
    except OSError:
        return None
    # Some network drives give every folder the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(folder)


def is_video(path: Path) -> bool:
    return path.suffix[1:].lower() in _VIDEOS


def _walk(
    root: Path, on_error: OnError | None, on_link: Callable[[Path], object] | None
) -> Iterator[Path]:
    covered, entered = {root.resolve()}, set[object]()
    stack: list[tuple[Path, Iterator[os.DirEntry[str]]]] = []

    def enter(folder: Path) -> None:
        if (identity := folder_identity(folder) or folder) in entered:
            return
        entered.add(identity)
        try:
            stack.append((folder, iter(_entries(folder))))
        except OSError as error:
            if on_error:
                on_error(folder, f"The folder cannot be listed: {error.strerror}.")

    enter(root)
    while stack:
        folder, entries = stack[-1]
        if (entry := next(entries, None)) is None:
            stack.pop()
        elif _is_open_folder(entry):
            path = folder / entry.name
            if not entry.is_symlink():
                enter(path)
            elif _claim(path, root, covered):
                if on_link:
                    on_link(path)
                enter(path)
        elif _may_be_image(entry):
            yield folder / entry.name


def _claim(link: Path, root: Path, covered: set[Path]) -> bool:
    """Whether a link leads somewhere new: not back up the tree, and not into what is walked."""
    target = link.resolve()
    if any(folder.resolve().is_relative_to(target) for folder in (link.parent, root)):
        return False
    if target in covered or not covered.isdisjoint(target.parents):
        return False
    covered.add(target)
    return True


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        return sorted((e for e in listing if not _is_litter(e.name)), key=lambda e: e.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself.
        return False


def _is_open_folder(entry: os.DirEntry[str]) -> bool:
    return _is_folder(entry) and not entry.name.startswith(".")


def _is_litter(name: str) -> bool:
    return name.lower() in _LITTER or name.startswith(_LITTER_PREFIXES)


def _may_be_image(entry: os.DirEntry[str]) -> bool:
    stem, dot, suffix = entry.name.lower().rpartition(".")
    if dot and (not stem or suffix in _COMPANIONS or suffix.startswith("fewshot")):
        return False
    if "." in stem and _ON_ITS_WAY.fullmatch(entry.name.lower()):
        return False
    return not _is_folder(entry) and (entry.is_symlink() or entry.is_file())
