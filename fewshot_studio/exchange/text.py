"""The one place where label files become bytes, text and JSON."""

import json
from pathlib import Path
from typing import Any

from fewshot_studio.errors import InputError

MAX_BYTES = 2**30
"""Our own CSV for a million images takes about a fifth of this."""


class EncodingError(InputError):
    """The file is not in the encoding that it was read with."""


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES >> 30} GB. Split it into parts.")


def read_bytes(path: Path) -> bytes:
    check_size(path.stat().st_size, path.name)
    return path.read_bytes()


def read_text(path: Path, encoding: str | None = None) -> str:
    """Any form of Unicode is recognised. Old code pages look alike, so one must be named."""
    data = read_bytes(path)
    try:
        return data.decode(encoding or json.detect_encoding(data)).lstrip("\ufeff")
    except LookupError:
        raise EncodingError(f"There is no text encoding called “{encoding}”.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise EncodingError(
            f"Line {line} of {path.name} is not {encoding or 'UTF-8'} text. Save the file as "
            "UTF-8, or name its encoding (cp1252 for Western European Excel)."
        ) from None


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{name} is JSON that nests too deep or has too long a number.") from None


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """A list as it is, nothing as an empty one, and any other value as a list of one."""
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def cased_file(folder: Path, name: str) -> Path | None:
    """The file `name` within `folder`, whatever the letter case of its last part."""
    path = folder / name
    if Path(name).is_absolute() or ".." in Path(name).parts or not path.parent.is_dir():
        return None
    alike = (each for each in path.parent.iterdir() if each.name.lower() == path.name.lower())
    return path if path.is_file() else next(filter(Path.is_file, alike), None)
