"""A folder for each class."""

import filecmp
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import headers as known
from fewshot_studio.exchange.bundle import Bundle, data_set, listing
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.manifest import MANIFEST, Manifest, original_of
from fewshot_studio.exchange.names import Names, class_folder_names, safe_name
from fewshot_studio.exchange.records import Record
from fewshot_studio.exchange.table import Entry, Table
from fewshot_studio.images import Source, class_folders, lacking_suffix
from fewshot_studio.staging import new_folder
from fewshot_studio.wording import counted

TITLE = "Class folders"


def write(job: Job) -> None:
    """Into a folder that has files, add only the images that are not there yet."""
    labels, hashes = dict[str, str | None](), {}
    for record in job.records:
        labels |= dict.fromkeys(_keys(record.path, record.sha256), record.label)
        hashes[record.path] = record.sha256
    job.drop_unclassed()
    earlier = Manifest(job.target)
    if job.target.suffix.lower() == ".zip":
        with data_set(job, convert=False) as bundle:
            _fill(job, bundle, earlier)
        return
    with new_folder(job.target) as root:
        bundle = Bundle(job, root, convert=False)
        _fill(job, bundle, earlier)
        bundle.write_manifest(Names(listing(job.target)).file(MANIFEST))
    others = []
    for file, entry in earlier.entries.items() if class_level(earlier) == 0 else ():
        keys = _keys(entry["path"], digest := entry.get("sha256"))
        if is_other := bool(digest) and hashes.get(entry["path"]) != digest:
            keys.reverse()
        known = [labels[key] for key in keys if key in labels]
        label = [*known, entry["label"]][0]
        if label != entry["label"] and (job.target / file).exists():
            now = f"is now “{label}”" if label else "now has no class"
            if is_other and keys[0] not in labels:  # A card's next picture may have its name.
                now = "its original has since been edited or replaced"
            job.report.notes.append(f"{file} is left from an earlier export, but {now}.")
        elif not known and (job.target / file).exists():
            others.append(file)
    job.report.notes += [
        f"Left from an earlier export, and not in this one: {counted(len(others), 'file')}, "
        f"such as {first}."
        for first in others[:1]
    ]


def class_level(manifest: Manifest) -> int | None:
    """Which part of an exported file's path is its class. None if the export has no such part."""
    pairs = {(tuple(file.split("/")[:-1]), e["label"]) for file, e in manifest.entries.items()}
    for level in (1, 0) if pairs else ():
        if level and any(len(parts) != 2 or parts[0] not in ("train", "val") for parts, _ in pairs):
            continue
        if all(label and parts[level].startswith(safe_name(label)) for parts, label in pairs):
            return level
    return None


def table_of(manifest: Manifest, level: int, files: Iterable[Path]) -> Table:
    """Exported class folders as they are now: a copy that was moved has a new class."""
    classes = _folder_classes(manifest, level)
    newest = {entry["path"]: file for file, entry in manifest.entries.items()}
    originals = {original_of(entry) for entry in manifest.entries.values()}
    originals -= {manifest.folder / file for file in manifest.entries}
    files = [path.relative_to(manifest.folder) for path in files if path not in originals]
    standing = {file.parts[level] for file in files if len(file.parts) > level + 1}
    entries = []
    for file in files:
        if len(file.parts) <= level + 1:
            continue
        name, folder = file.as_posix(), file.parts[level]
        label = classes.get(folder) or (
            "" if known.UNLABELLED.fullmatch(known.key(folder)) else folder
        )
        values, problem = dict(manifest.entry(name) or {}), ""
        if values:
            was = values["file"].split("/")[level]
            is_renamed = was not in standing and folder not in classes
            values["exported_label"] = label if is_renamed else values["label"]
            if name in manifest.entries and newest[values["path"]] != name:
                problem = "It is left from an earlier export."
        values |= {"label": label, "file": str(manifest.folder / file)}
        entries.append(Entry(name, {"exported_label": "", **values}, problem))
    dialect = known.Dialect(TITLE, files=("file",))
    return Table.of_entries(manifest.folder, entries, dialect, folder=manifest.folder)


def _fill(job: Job, bundle: Bundle, manifest: Manifest) -> None:
    classes = job.classes
    earlier = manifest.entries if class_level(manifest) == 0 else {}
    usable = class_folders(job.target).keys() & classes if job.target.is_dir() else set()
    used = {label: name for name, label in _folder_classes(manifest, 0).items() if earlier}
    taken = [MANIFEST, *(name for name in listing(job.target) if name not in usable)]
    folders = class_folder_names(classes, used, taken)
    mirrored = job.mirrored_folders() if job.options.keep_folders else {}
    exported = defaultdict[tuple[str, str | None], list[str]](list)
    unmoved = {record.path for record in job.records}
    for file, entry in earlier.items():
        for key in _keys(entry["path"], None if entry["path"] in unmoved else entry.get("sha256")):
            exported[key, entry["label"]].append(file)
    present: set[str] = set()
    for record in job.each():
        folder = folders[str(record.label)] + mirrored.get(record.source.path.parent, "")
        if folder not in bundle.names:
            bundle.names[folder] = Names(listing(job.target / folder))
        file = f"{folder}/{record.source.path.name}{lacking_suffix(record.source.path)}"
        for key in _keys(record.path, record.sha256):
            copies = exported[key, record.label]
            while copies and copies[-1] in present:
                copies.pop()
            if copies:
                file = copies.pop()
                break
        if file not in present and _is_there(record, job.target / file, file in earlier):
            if (job.target / file).is_symlink() and not job.options.link:
                raise InputError(f"{job.target} holds links. Export copies to another folder.")
            present.add(file)
            bundle.enter(record, file)
        else:
            bundle.add(record, folder)
    if present:
        job.report.notes.append(f"Already there, and not copied again: {len(present):,}.")


def _keys(path: str, sha256: str | None) -> list[str]:
    """An image is known by its path or, once it has moved, by its content and crop."""
    return [path, *[f"{sha256} {Source.parse(path).crop}"] * bool(sha256)]


def _is_there(record: Record, copy: Path, listed: bool) -> bool:
    if record.source.crop:
        return listed and copy.is_file()
    try:
        return filecmp.cmp(record.source.path, copy, shallow=False)
    except OSError:
        return False


def _folder_classes(manifest: Manifest, level: int) -> dict[str, str]:
    return {file.split("/")[level]: entry["label"] for file, entry in manifest.entries.items()}
