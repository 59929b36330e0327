"""The one reading of a folder: what its label files say, or else what its sub-folders do."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import folders, keywords
from fewshot_studio.exchange import headers as known
from fewshot_studio.exchange.columns import FLAGS
from fewshot_studio.exchange.label_files import LabelFiles
from fewshot_studio.exchange.levels import Levels
from fewshot_studio.exchange.manifest import Copies, Manifest
from fewshot_studio.exchange.reading import read_file
from fewshot_studio.exchange.records import EXAMPLES
from fewshot_studio.exchange.rows import NO_CLASS, ColumnError, LabelFile, ReadOptions, Row, joined
from fewshot_studio.exchange.spelling import join_spellings, tidy
from fewshot_studio.exchange.splits import Split, in_split, splits_of
from fewshot_studio.exchange.table import IMAGE_SUFFIX
from fewshot_studio.exchange.table_labels import read_table
from fewshot_studio.images import absolute, class_folders, find_files

_IMAGE = re.compile(IMAGE_SUFFIX, re.IGNORECASE)
_YOLO_LABELS = ("labels/*", "labels/*/*", "*/labels/*")
_NO_CLASS = "gives no class, as its name says that it is still to be sorted. Rename it to make one."

log = logging.getLogger(__name__)


class NoClassesError(InputError):
    """The folder holds neither class folders nor a label file."""

    @classmethod
    def of(cls, folder: Path) -> "NoClassesError":
        if any(next(folder.glob(f"{at}.txt"), None) for at in _YOLO_LABELS):
            return cls(
                f"{folder} looks like a YOLO detection set, whose boxes are not read. "
                "Put each class's examples in a folder, or list them in a table."
            )
        return cls(
            f"{folder} has no class folders, and no label file that gives its images classes. "
            "Put each class's examples in a folder."
        )


def read(path: str | Path, options: ReadOptions | None = None, warn: bool = False) -> LabelFile:
    """The rows of a label file or a folder.

    What cannot be read at all raises `InputError`, and what can be read in two ways `ColumnError`.
    A bad row carries its `problem`. With `warn`, a sub-folder that gives no class is logged.
    """
    path, options = absolute(path), options or ReadOptions()
    try:
        if path.is_dir():
            labels = _Folder(path, warn).read(options)
            if options.tags and labels.label_column and not any(r.tags for r in labels.rows):
                raise InputError("Folders give classes, and not tags. List the tags in a table.")
            return labels
        if not path.is_file():
            raise InputError(f"There is no file or folder {path}.")
        return read_file(path, options)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def read_examples(folder: Path, label_column: str | None = None, warn: bool = True) -> LabelFile:
    """`read`, for a folder that must give classes."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    labels = read(folder, ReadOptions(label_column=label_column), warn)
    if not labels.class_folders and not any(row.label for row in labels.rows):
        raise NoClassesError.of(folder)
    return labels


def examples_in(
    folder: Path, label_column: str | None = None, warn: bool = True, split: Split = "all"
) -> dict[str, list[Path]]:
    """The image files of each class in a folder, without any whose class is a guess."""
    labels = join_spellings(read_examples(folder, label_column, warn))
    classes: dict[Path, set[str]] = defaultdict(set)
    rows = [row for row in labels.rows if row.label and row.status in EXAMPLES]
    rows = [row for row in rows if not row.problem and not row.crop]
    for row in rows:
        classes[Path(row.names[-1])].add(str(row.label))
    kept = classes.keys() if split == "all" else in_split(splits_of(rows, labels), split, folder)
    found: dict[str, list[Path]] = {name: [] for name in labels.class_folders}
    for path, names in classes.items():
        if len(names) == 1 and path.is_absolute() and path in kept:
            found.setdefault(names.pop(), []).append(path)
    return dict(sorted(found.items()))


def _is_plain_class(folder: Path) -> bool:
    is_unlabelled = known.UNLABELLED.fullmatch(known.key(folder.name))
    return folder.name == tidy(folder.name) and not is_unlabelled and not Manifest(folder).entries


def _is_masks(folder: Path) -> bool:
    is_named = known.MASKS.fullmatch(known.key(folder.name))
    return bool(is_named) and all((folder.parent / split).is_dir() for split in ("train", "test"))


class _Folder:
    def __init__(self, folder: Path, warn: bool) -> None:
        self._folder, self._manifest, self._warn = folder, Manifest(folder), warn
        self._files = self._without_copies(list(find_files([folder])))
        above = {
            each for parent in {f.parent for f in self._files} for each in (parent, *parent.parents)
        }
        self._masks = {each for each in above if folder in each.parents and _is_masks(each)}
        if self._masks:
            self._files = [path for path in self._files if self._masks.isdisjoint(path.parents)]
        self._images = [path for path in self._files if _IMAGE.fullmatch(path.suffix)]
        self._places = {p: p.relative_to(folder).parts for p in {f.parent for f in self._files}}
        held = {self._places[path.parent] for path in self._images or self._files}
        self._levels = Levels.of(held or [(name,) for name in class_folders(folder)])
        self._choices = [f"level {level + 1}" for level in range(self._levels.depth)]
        # An export of ours may mirror the images' own folders, such as sites.
        self._clear_level = None if self._manifest.entries else self._levels.class_level()

    def read(self, options: ReadOptions) -> LabelFile:
        chosen = options.label_column
        if not chosen and (exported := folders.class_level(self._manifest)) is not None:
            table = folders.table_of(self._manifest, exported, self._files)
            whole = read_table(table, ReadOptions(tags=False))
            return self._finished(replace(whole, choices=[], label_column="level 1"))
        keys = [known.key(choice) for choice in self._choices]
        level = keys.index(known.key(chosen)) if chosen and known.key(chosen) in keys else None
        has_classes = self._clear_level is not None
        files = LabelFiles(self._folder, self._manifest, self._files, self._images, has_classes)
        tables = files.read(options if level is None else replace(options, label_column=NO_CLASS))
        whole = joined(tables or [LabelFile(folders.TITLE, self._folder, [])], self._folder)
        whole.notes += files.notes
        if not chosen:
            level = self._level_beside(whole, files.question)
            if level is None and not tables:
                raise NoClassesError.of(self._folder)
        elif level is None and chosen != NO_CLASS and not whole.label_column:
            offered = [choice for choice in whole.choices if choice != NO_CLASS] + self._choices
            raise self._ask(f"{self._folder.name} has no “{chosen}”.", offered, whole.headers)
        if level is not None:
            self._add_folder_classes(whole, level)
        is_plain = all(own == left for own, left in self._levels.parts.items())
        if level == 0 and is_plain and not tables and not self._manifest.entries:
            named = class_folders(self._folder)
            whole.class_folders = named if all(map(_is_plain_class, named.values())) else {}
        return self._finished(whole)

    def _without_copies(self, files: list[Path]) -> list[Path]:
        """Without what was exported from this folder into one of its own sub-folders."""
        copies = Copies(files)
        own = {self._folder / file for file in self._manifest.entries}
        return [path for path in files if path in own or not copies.is_spare(path, self._folder)]

    def _level_beside(self, table: LabelFile, question: ColumnError | None) -> int | None:
        """The level of folders that gives classes to the images that `table` gives none."""
        level = self._clear_level
        rows = [row for row in table.rows if not row.problem]
        if question:
            for name in table.fields if level is not None else ():
                column = {row.names[-1]: row.fields[name] for row in rows if name in row.fields}
                if level is not None and self._agrees(column, level):
                    return level
            offered = [choice for choice in question.choices if choice != NO_CLASS] + self._choices
            raise self._ask(str(question).partition(" Choose from")[0], offered, question.headers)
        if not (classes := {row.names[-1]: row.label for row in rows if row.label}):
            has_choice = any(len(self._levels.names(n)) > 1 for n in range(self._levels.depth))
            if level is None and has_choice and not table.rows:
                problem = f"It is not clear which folders in {self._folder.name} are classes."
                raise self._ask(problem, self._choices)
            return level
        for each in range(self._levels.depth):
            if self._agrees(classes, each):
                return each
        if level is None:
            return None
        pairs = set(self._pairs(classes, level))
        if not pairs:  # Such as class folders in `train`, and a table for a flat `test`.
            return level
        is_numbered = all(label.isdigit() for _, label in pairs) and not any(
            r.untouched for r in rows
        )
        if is_numbered and 1 < len(pairs) == len(dict(pairs)) == len({n for _, n in pairs}):
            for row in rows:  # The folders name what the table only numbers.
                row.label = None
            return level
        header = table.label_column or ""
        is_firm = header == FLAGS or bool(known.CLASS.fullmatch(known.key(header)))
        is_firm = is_firm or table.format not in (known.PLAIN.title, keywords.TITLE)
        if is_firm and any(row.label and row.status in EXAMPLES for row in rows):
            return None
        problem = f"The classes in {self._folder.name} may be its folders or “{header}”."
        raise self._ask(problem, [header, *self._choices], table.headers)

    def _agrees(self, classes: dict[str, str], level: int) -> bool:
        """Whether this level's folders give most of the images the same classes."""
        pairs = self._pairs(classes, level)
        return 2 * sum(known.key(name) == known.key(label) for name, label in pairs) > len(classes)

    def _pairs(self, classes: dict[str, str], level: int) -> list[tuple[str, str]]:
        """For the images that have both: the folder at this level, and the class."""
        names = (self._class_of(Path(path), level) for path in classes)
        return [(name, label) for name, label in zip(names, classes.values(), strict=True) if name]

    def _class_of(self, path: Path, level: int) -> str | None:
        return self._levels.class_of(self._places.get(path.parent, ()), level)

    def _ask(self, problem: str, choices: list[str], headers: Sequence[str] = ()) -> ColumnError:
        samples = {choice: f" ({self._sample(n)})" for n, choice in enumerate(self._choices)}
        shown = [*[c for c in choices if c not in samples][:12], *samples, NO_CLASS]
        listed = ", ".join(f"“{choice}”{samples.get(choice, '')}" for choice in shown)
        return ColumnError(f"{problem} Choose from: {listed}.", headers, [*choices, NO_CLASS])

    def _sample(self, level: int) -> str:
        names = self._levels.names(level)
        return ", ".join(names[:3]) + ", …" * (len(names) > 3)

    def _add_folder_classes(self, whole: LabelFile, level: int) -> None:
        usable = [row for row in whole.rows if not row.problem]
        spoken = {
            row.names[-1]
            for row in usable
            if row.untouched or (row.label and row.status in EXAMPLES)
        }
        if not any(row.label and row.status in EXAMPLES for row in usable):
            whole.label_column, whole.as_tags = self._choices[level], False
        bare = {row.names[-1]: row for row in usable if row.status == "label"}
        for path in self._files:
            if str(path) not in spoken and (label := self._class_of(path, level)):
                if row := bare.get(str(path)):
                    row.label = label
                else:
                    whole.rows.append(self._row(path, label))
        held = {parts[level] for parts in self._levels.parts.values() if len(parts) > level}
        for name in sorted(held.difference(self._levels.names(level))):
            whole.notes.append(note := f"The folder “{name}” {_NO_CLASS}")
            if self._warn:
                log.warning("%s", note)
        whole.notes += [
            f"The folders {self._sample(other)} are kept as a field."
            for other in range(self._levels.depth)
            if other != level and len(self._levels.names(other)) > 1
        ]

    def _row(self, path: Path, label: str | None) -> Row:
        return Row("/".join((*self._places[path.parent], path.name)), (str(path),), label)

    def _finished(self, whole: LabelFile) -> LabelFile:
        """Images that nothing speaks of are there to be sorted."""
        spoken = {name for row in whole.rows if not row.problem for name in row.names}
        spoken |= {str(self._folder / file) for file in self._manifest.entries}
        whole.rows += [self._row(path, None) for path in self._files if str(path) not in spoken]
        whole.choices = [c for c in whole.choices if c != NO_CLASS] + [*self._choices, NO_CLASS]
        whole.root = self._folder
        whole.notes += sorted({f"The masks in {each.name} are left out." for each in self._masks})
        return whole
