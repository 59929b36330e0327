"""A folder for each class."""

import csv
import filecmp
import re
from pathlib import Path, PurePosixPath

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.bundle import MANIFEST, Bundle, data_set, listing
from fewshot_studio.exchange.cells import unescape
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.names import Names, class_folder_names
from fewshot_studio.exchange.records import Record
from fewshot_studio.exchange.rows import LabelFile, make_row
from fewshot_studio.images import class_folders, find_files
from fewshot_studio.staging import new_folder

_SPLITS = {"train", "val", "valid", "validation", "test"}
_UNLABELLED = "_unlabeled"  # FiftyOne's folder for images without a class.

Entries = dict[str, dict[str, str]]


def write(job: Job) -> None:
    """Into a folder that has files, add only the images that are not there yet."""
    job.drop_unclassed()
    if job.target.suffix.lower() == ".zip":
        with data_set(job, convert=False) as bundle:
            _fill(job, bundle, {})
        return
    with new_folder(job.target) as root:
        bundle = Bundle(job, root, convert=False)
        _fill(job, bundle, _manifest_entries(job.target))
        bundle.write_manifest(Names(listing(job.target)).file(MANIFEST))


def read(folder: Path) -> LabelFile:
    """Folders that an export had to rename get their classes' names back from its manifest."""
    entries = _manifest_entries(folder)
    renamed = _folder_classes(entries)
    rows = []
    for name, class_folder in _class_folders(folder):
        label = None if name == _UNLABELLED and name not in renamed else renamed.get(name, name)
        for path in find_files([class_folder]):
            file = path.relative_to(folder).as_posix()
            rows.append(make_row(file, [file], [label], entries.get(file)))
    if not rows:
        raise InputError(f"{folder} holds no class folders with images, and no label file.")
    return LabelFile("Class folders", folder, rows)


def _fill(job: Job, bundle: Bundle, earlier: Entries) -> None:
    classes = job.classes
    usable = class_folders(job.target).keys() & classes if job.target.is_dir() else set()
    known = {label: name for name, label in _folder_classes(earlier).items()}
    taken = [MANIFEST, *(name for name in listing(job.target) if name not in usable)]
    folders = class_folder_names(classes, known, taken)
    for name in folders.values():
        bundle.names[name] = Names(listing(job.target / name))
    exported = {(entry["path"], entry["label"]): file for file, entry in earlier.items()}
    present: set[str] = set()
    for record in job.each():
        folder = folders[str(record.label)]
        file = exported.get((str(record.source.address), str(record.label)))
        file = file or f"{folder}/{record.source.path.name}"
        if file not in present and _is_there(record, job.target / file, file in earlier):
            present.add(file)
            bundle.enter(record, file)
        else:
            bundle.add(record, folder)
    if present:
        job.report.notes.append(f"Already there, and not copied again: {len(present):,}.")
    labels = {str(record.source.address): record.label for record in job.records}
    for file, entry in earlier.items():
        label = labels.get(entry["path"], entry["label"])
        if label != entry["label"] and (job.target / file).exists():
            job.report.notes.append(f"{file} is left from an earlier export, but is now “{label}”.")


def _is_there(record: Record, copy: Path, listed: bool) -> bool:
    if record.source.crop:
        return listed and copy.is_file()
    try:
        return filecmp.cmp(record.source.path, copy, shallow=False)
    except OSError:
        return False


def _class_folders(folder: Path) -> list[tuple[str, Path]]:
    """The class folders, looking through `train`, `val` and `test` where only those are there."""
    top = class_folders(folder)
    if top and {name.lower() for name in top} <= _SPLITS:
        inner = [class_folders(split) for split in top.values()]
        if all(inner):
            return [item for classes in inner for item in classes.items()]
    return list(top.items())


def _manifest_entries(folder: Path) -> Entries:
    """The rows of the folder's manifests, by exported file. Later exports win."""
    entries: Entries = {}
    names = [name for name in listing(folder) if re.fullmatch(r"manifest(-\d+)?\.csv", name)]
    for name in sorted(names, key=lambda name: (len(name), name)):
        try:
            with (folder / name).open(encoding="utf-8-sig", newline="") as file:
                rows = csv.DictReader(file, restval="")
                if {"path", "label", "status", "file"} <= set(rows.fieldnames or ()):
                    cleaned = ({k: unescape(v) for k, v in row.items() if k} for row in rows)
                    entries.update((row["file"], row) for row in cleaned)
        except (OSError, UnicodeError, csv.Error):
            continue  # Someone else's file of the same name.
    return {file: row for file, row in entries.items() if _is_inside(PurePosixPath(file))}


def _is_inside(file: PurePosixPath) -> bool:
    return len(file.parts) > 1 and not file.is_absolute() and ".." not in file.parts


def _folder_classes(entries: Entries) -> dict[str, str]:
    return {PurePosixPath(file).parent.name: row["label"] for file, row in entries.items()}
