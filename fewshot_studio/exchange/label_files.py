"""Find and read the label files that lie among a folder's images."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import camtrap_dp, documents, keywords
from fewshot_studio.exchange import headers as known
from fewshot_studio.exchange.bundle import listing
from fewshot_studio.exchange.manifest import Manifest
from fewshot_studio.exchange.matching import Match, match_rows
from fewshot_studio.exchange.paths import PathIndex
from fewshot_studio.exchange.reading import TABLE_SUFFIXES, read_file
from fewshot_studio.exchange.rows import NO_CLASS, ColumnError, LabelFile, ReadOptions
from fewshot_studio.exchange.table_labels import read_table
from fewshot_studio.exchange.text import EncodingError, parse_json, read_text
from fewshot_studio.images import class_folders

_NO_LABELS = re.compile(r"readme|licen[cs]e|credit|citation|submission|^manifest-?\d*\.csv$")
_TABLES_A_FOLDER = 50
"""A folder with more files of one kind has one for each image, and they are no tables."""

Read = Callable[[ReadOptions], LabelFile]


@dataclass
class LabelFiles:
    folder: Path
    manifest: Manifest
    files: list[Path]
    """All that may be images."""
    images: list[Path]
    """Those of them that are named as images."""
    has_class_folders: bool
    notes: list[str] = field(default_factory=list)
    question: ColumnError | None = None
    """The first that a file raised. That file is read with all its columns as fields."""

    def read(self, options: ReadOptions) -> list[LabelFile]:
        """Those that name images here. A row that does has its image as its last name."""
        found: list[tuple[str, Read, LabelFile]] = []
        files, index = dict.fromkeys(self.files), PathIndex(self.files)
        match = partial(match_rows, known=files, roots=[self.folder], beyond=False, index=index)
        for name, read in self._candidates(options):
            try:
                labels, question = _read_or_ask(read, options)
            except (InputError, OSError) as error:
                is_table = name.lower().endswith((".csv", ".tsv"))
                if isinstance(error, EncodingError) and is_table and not options.label_column:
                    raise
                self.notes += [f"{name} was not read: {error}"] * is_table
                continue
            if self._tie(labels, name, match(labels)):
                found.append((name, read, labels))
                self.question = self.question or question
        if options.label_column and any(labels.label_column for _, _, labels in found):
            self.question = None  # The column that was chosen is in another of the files.
        # One split may have no image with several labels, where the others have many.
        tagged = {labels.label_column for _, _, labels in found if labels.as_tags}
        for place, (name, read, labels) in enumerate(found):
            if labels.label_column in tagged and not labels.as_tags:
                found[place] = name, read, (again := read(replace(options, tags=True)))
                self._tie(again, name, match(again))
        if found:
            self.notes.append(f"Read from {', '.join(name for name, _, _ in found[:6])}.")
        return [labels for _, _, labels in found]

    def _tie(self, labels: LabelFile, name: str, matches: list[Match]) -> bool:
        """Name each row's image by its whole path. Returns whether any row is about one here."""
        for match in matches:
            row = match.row
            if labels.format not in (keywords.TITLE, "labelme"):
                row.where = f"{name}, {row.where}"
            if match.source and row.sha256:  # One of our exports: its original comes first.
                row.names = (row.name, str(match.source.path))
            elif match.source:
                row.names, row.crop = (str(match.source.path),), match.source.crop
            elif self.images and not (row.sha256 and self.manifest.entries):
                row.problem = match.reason
            else:
                row.names = tuple(_from(labels.folder, each) for each in row.names)
        return any(m.outcome in ("matched", "ambiguous") for m in matches) or not self.images

    def _candidates(self, options: ReadOptions) -> Iterator[tuple[str, Read]]:
        tables, beside, sidecars = self._listed()
        tables = [
            path
            for path in tables
            if not _NO_LABELS.search(path.name.lower())
            and not _is_exported_from(self.folder, path, self.files)
            and not _is_part_of_package(path)
        ]
        for path in tables or [self.folder / name for name in self.manifest.names]:
            yield path.relative_to(self.folder).as_posix(), partial(read_file, path)
        if drawn := _labelme_documents(beside, self.notes):
            yield "labelme's files", partial(read_table, documents.labelme(drawn, self.folder))
        if table := keywords.table_of(self.folder, self.images, sidecars, options):
            # A few photos with keywords of no known kind are no rival to class folders.
            is_firm = any(map(known.CLASS.fullmatch, table.keys))
            if is_firm or 2 * len(table.lines) > len(self.images) or not self.has_class_folders:
                yield keywords.TITLE, partial(read_table, table)

    def _listed(self) -> tuple[list[Path], list[Path], list[Path]]:
        """The tables, the JSON files that are each about one image, and the XMP sidecars."""
        stems = {(path.parent, path.stem) for path in self.images}
        near = _sub_folders(self.folder)
        near += [each for folder in near for each in _sub_folders(folder)]
        tables, beside, sidecars = [], [], []
        for folder in dict.fromkeys([self.folder, *near, *sorted({f for f, _ in stems})]):
            by_suffix = defaultdict(list)
            for name in sorted(listing(folder)):
                suffix = name[name.rfind(".") :].lower()
                if suffix in (*TABLE_SUFFIXES, ".xmp") and not name.startswith((".", "~$")):
                    by_suffix[suffix].append(folder / name)
            sidecars += by_suffix.pop(".xmp", [])
            for suffix, paths in by_suffix.items():
                loose = [path for path in paths if (folder, path.stem) not in stems]
                tables += (taken := loose if len(loose) <= _TABLES_A_FOLDER else [])
                if suffix == ".json":
                    beside += sorted(set(paths).difference(taken))
        return tables, beside, sidecars


def _read_or_ask(read: Read, options: ReadOptions) -> tuple[LabelFile, ColumnError | None]:
    try:
        return read(options), None
    except ColumnError as error:
        if NO_CLASS not in error.choices:  # Not even its file column is known.
            raise
        return read(replace(options, label_column=NO_CLASS)), error


def _from(folder: Path, name: str) -> str:
    return str(folder / name) if os.path.exists(folder / name) else name  # noqa: PTH110


def _sub_folders(folder: Path) -> list[Path]:
    try:
        return list(class_folders(folder).values())
    except InputError:
        return []


def _is_exported_from(folder: Path, table: Path, files: list[Path]) -> bool:
    """Whether `table` belongs to an export from `folder` into one of its own sub-folders.

    The copies of such an export are left out of `files`.
    """
    for parent in table.parents[: len(table.relative_to(folder).parts) - 1]:
        if entries := Manifest(parent).entries:
            return any(map(Path.exists, {parent / file for file in entries}.difference(files)))
    return False


def _is_part_of_package(table: Path) -> bool:
    """Camtrap DP is read once, from its package or else from its observations."""
    if table.stem.lower() not in camtrap_dp.TABLES:
        return False
    whole = (camtrap_dp.PACKAGE, "observations.csv")
    return next((n for n in whole if table.with_name(n).is_file()), table.name) != table.name


def _labelme_documents(paths: list[Path], notes: list[str]) -> list[tuple[Path, dict[str, Any]]]:
    found, unread = [], []
    for tried, path in enumerate(paths):
        try:
            document = parse_json(read_text(path), path.name)
        except (InputError, OSError) as error:
            unread.append(f"{path.name} was not read: {error}")
            continue
        if documents.is_labelme(document):
            found.append((path, document | {"imageData": None}))
        elif not found and tried > _TABLES_A_FOLDER:
            break
    notes += unread * bool(found)
    return found
