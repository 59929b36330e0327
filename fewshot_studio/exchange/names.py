"""File and folder names that are safe on Windows, macOS and Linux."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from fewshot_studio.accents import composed, folded

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)", re.IGNORECASE)
_LONGEST = 120  # In bytes. File systems allow 255, but Windows limits the whole path to 260.


def safe_name(name: str) -> str:
    """`name` as one visible part of a path."""
    name = _FORBIDDEN.sub("_", composed(name))
    name = name.encode()[:_LONGEST].decode(errors="ignore").strip().rstrip(". ")
    name = re.sub(r"^\.", "_", name)
    return f"_{name}" if not name or _DEVICE.match(name) else name


class Names:
    """Hands out the names within one folder, no two alike."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {folded(name) for name in taken}
        self._counts: dict[str, int] = {}

    def folder(self, name: str) -> str:
        return self._claim(safe_name(name), "")

    def file(self, name: str) -> str:
        path = PurePath(_FORBIDDEN.sub("_", name))
        if re.fullmatch(r"\.\w{1,10}", path.suffix):
            return self._claim(safe_name(path.stem), path.suffix)
        return self.folder(name)

    def _claim(self, stem: str, suffix: str) -> str:
        name, key = stem + suffix, folded(stem + suffix)
        while folded(name) in self._taken:
            self._counts[key] = self._counts.get(key, 1) + 1
            name = f"{stem}-{self._counts[key]}{suffix}"
        self._taken.add(folded(name))
        return name


def class_folder_names(
    classes: Iterable[str], earlier: Mapping[str, str] | None = None, taken: Iterable[str] = ()
) -> dict[str, str]:
    """A folder name for each class. Classes whose own name is safe get first choice."""
    folders = dict(earlier or {})
    names = Names([*folders.values(), *taken])
    for name in sorted(set(classes) - folders.keys(), key=lambda n: (safe_name(n) != n, n)):
        folders[name] = names.folder(name)
    return folders
