"""The list that an exported folder holds of its files, and of the image that each is a copy of."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from fewshot_studio.exchange.cells import unescape
from fewshot_studio.images import Source, content_hashes

MANIFEST = "manifest.csv"
Entry = dict[str, str]


class Manifest:
    """What all the exports into `folder` put there. Empty if the folder is no export."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: list[str] = []
        """The manifest files, oldest first."""
        self.entries: dict[str, Entry] = {}
        """The columns of our CSV, by the copy's path from the folder. Later exports win."""
        for number in range(1, 10_000):
            path = folder / (f"manifest-{number}.csv" if number > 1 else MANIFEST)
            try:
                self._read(path)
            except OSError:
                break
            except (UnicodeError, csv.Error):
                continue  # Someone else's file of the same name.

    def entry(self, file: str) -> Entry | None:
        """The entry of a copy, also if someone has since moved it to another folder."""
        if file in self.entries:
            return self.entries[file]
        if not (by_size := self._gone.get(file.rpartition("/")[2])):
            return None
        fitting = [by_size.get(size, []) for size in {0, _size(self.folder / file)}]
        return max(fitting, key=len)[0] if sum(map(len, fitting)) == 1 else None

    @cached_property
    def _gone(self) -> dict[str, dict[int, list[Entry]]]:
        by_name = defaultdict[str, dict[int, list[Entry]]](dict)
        for file, entry in self.entries.items():
            if not (self.folder / file).exists():
                by_name[file.rpartition("/")[2]].setdefault(_copy_size(entry), []).append(entry)
        return by_name

    def _read(self, path: Path) -> None:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file, restval="")
            if {"path", "label", "status", "file"} <= set(rows.fieldnames or ()):
                self.names.append(path.name)
                for row in rows:
                    entry = {key: unescape(value) for key, value in row.items() if key}
                    if _is_inside(PurePosixPath(entry["file"])):
                        self.entries.pop(entry["file"], None)
                        self.entries[entry["file"]] = entry


class Copies:
    """Tells which files an export made of an original that is here anyway.

    Here are the `files`, which are gone through only once a copy turns up, and those that `held`
    gives for an original's path and hash. Only the `unheld` ones are hashed, and each folder
    is looked at once.
    """

    def __init__(
        self,
        files: Iterable[Path],
        held: Callable[[Path, str], Iterable[Path]] = lambda *_: (),
        unheld: Callable[[list[Source]], Iterable[Source]] = iter,
    ) -> None:
        self._unheld = unheld
        self._listed, self._held, self._above = files, held, dict[Path, list[Manifest]]()

    def is_spare(self, path: Path, root: Path) -> bool:
        """Whether it is such a copy, in the folder `root` that is being read.

        The original may have been moved or renamed since. But an export that is read by itself
        is wanted, even if the project has some of its pictures in folders that are not being read.
        """
        if not (entry := self._entry(path)):
            return False
        original, sha256 = original_of(entry), entry.get("sha256", "")
        if original in self._files:
            return True
        held = {each for each in self._held(original, sha256) if each.is_file()}
        twins = {each for each in held if not self._entry(each)}
        if self.is_exported(root):
            twins &= self._files
        return original in held or bool(twins) or sha256 in self._hashes

    def _entry(self, path: Path) -> Entry | None:
        """If an export made the file."""
        found = (
            m.entry(path.relative_to(m.folder).as_posix()) for m in self._manifests(path.parent)
        )
        entry = next(filter(None, found), None)
        return entry if entry and original_of(entry) != path else None

    def is_exported(self, folder: Path) -> bool:
        """Whether `folder` is an export, or lies in one."""
        return bool(self._manifests(folder))

    @cached_property
    def _files(self) -> set[Path]:
        return set(self._listed)

    @cached_property
    def _hashes(self) -> set[str]:
        unheld = self._unheld([*map(Source, self._files)])
        return {each.hex() for each in content_hashes(s for s in unheld if not self._entry(s.path))}

    def _manifests(self, folder: Path) -> list[Manifest]:
        if folder not in self._above:
            own = Manifest(folder)
            above = self._manifests(folder.parent) if folder.parent != folder else []
            self._above[folder] = [own, *above] if own.entries else above
        return self._above[folder]


def original_of(entry: Entry) -> Path:
    spelt = re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda byte: chr(int(byte[1], 16)), entry["path"])
    return Source.parse(spelt).path


def _copy_size(entry: Entry) -> int:
    """The size that the entry's copy must have, or 0 if that is unknown."""
    original = original_of(entry)
    is_redrawn = "#xywh=" in entry["path"] or Path(entry["file"]).suffix != original.suffix
    return 0 if is_redrawn else _size(original)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _is_inside(file: PurePosixPath) -> bool:
    return len(file.parts) > 1 and not file.is_absolute() and ".." not in file.parts
