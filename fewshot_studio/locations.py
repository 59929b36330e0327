"""Where the studio's own files are."""

import os
from pathlib import Path

import platformdirs

_APPLICATION = "fewshot-studio"


def bundled(name: str) -> Path:
    """The `resources` or `pretrained` folder: inside an installed package, or beside a checkout."""
    package = Path(__file__).parent
    installed = package / "_bundled" / name
    return installed if installed.is_dir() else package.parent / name


def cache_folder(name: str) -> Path:
    """A folder for disposable files, such as thumbnails and converted models."""
    return _folder("FEWSHOT_STUDIO_CACHE", platformdirs.user_cache_path(_APPLICATION), name)


def data_folder(name: str) -> Path:
    """A folder for files worth keeping, such as settings, logs and backups."""
    return _folder("FEWSHOT_STUDIO_DATA", platformdirs.user_data_path(_APPLICATION), name)


def _folder(variable: str, default: Path, name: str) -> Path:
    folder = Path(os.environ.get(variable) or default) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        error.strerror = f"{error.strerror}. Set {variable} to a folder that can be written"
        raise
    return folder
