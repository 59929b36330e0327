"""What the window remembers between runs, as JSON: Qt's own settings may hold pickles."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from fewshot_studio.locations import data_folder
from fewshot_studio.staging import staged

T = TypeVar("T")
_RECENT = 10


def read(key: str, default: T) -> T:
    value = _all().get(key)
    return value if isinstance(value, type(default)) else default


def write(key: str, value: object) -> None:
    # A full disk must not stop the work in hand.
    with suppress(OSError), staged(_file(), durable=False) as scratch:
        scratch.write_text(json.dumps({**_all(), key: value}, indent=1))


def recent_projects() -> list[Path]:
    return [path for path in map(Path, read("recent", list[str]())) if path.is_file()]


def note_recent(project: Path) -> None:
    others = [path for path in recent_projects() if path != project]
    write("recent", [str(path) for path in [project, *others][:_RECENT]])


def usual_folder() -> Path:
    """Where dialogs begin, and exports go unless the user says otherwise."""
    folder = Path(read("folder", ""))
    return folder if folder.is_absolute() and folder.is_dir() else Path.home()


def work_beside(path: Path) -> None:
    """Beside the images and not among them, where an export would be taken for new ones."""
    folder = str(path.parent).encode(errors="ignore").decode()  # As Qt's fields would spell it.
    if os.access(folder, os.W_OK):
        write("folder", folder)


def _file() -> Path:
    return data_folder("settings") / "window.json"


def _all() -> dict[str, Any]:
    try:
        return dict(json.loads(_file().read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
