"""Tell the format of a label file or folder, and read it."""

import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import (
    cvat,
    delimited,
    fiftyone,
    folders,
    huggingface,
    label_studio,
    megadetector,
)
from fewshot_studio.exchange.bundle import listing
from fewshot_studio.exchange.rows import LabelFile
from fewshot_studio.exchange.table import Columns
from fewshot_studio.exchange.text import check_size, parse_json, read_bytes, read_text
from fewshot_studio.images import absolute, class_folders

LABEL_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".json", ".jsonl", ".xml", ".zip")

_DATA_SET_FILE = re.compile(r"labels\.json|annotations\.xml|tasks(-\d+)?\.json")
_METADATA = ("metadata.jsonl", "metadata.csv")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class ReadOptions:
    """What a file may not say about itself."""

    file_column: str | None = None
    label_column: str | None = None
    encoding: str | None = None
    min_confidence: float | None = None
    """MegaDetector boxes below this are left out. By default, the file's own advice, or 0.2."""


def read(path: str | Path, options: ReadOptions | None = None) -> LabelFile:
    """The rows of a label file, a data set's folder or a folder of class folders.

    A file that cannot be read at all raises `InputError`; a bad row carries its `problem`.
    """
    path, options = absolute(path), options or ReadOptions()
    try:
        if path.is_dir():
            return _read_folder(path, options)
        if not path.is_file():
            raise InputError(f"There is no file or folder {path}.")
        return _read_file(path, options)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def _read_folder(folder: Path, options: ReadOptions) -> LabelFile:
    files = [folder / name for name in sorted(listing(folder)) if _DATA_SET_FILE.fullmatch(name)]
    if not files:
        for place in (folder, *class_folders(folder).values()):
            files += [place / name for name in _METADATA if (place / name).is_file()][:1]
    if not files:
        return folders.read(folder)
    parts = [_read_file(file, options) for file in files]
    if len(parts) == 1:
        return parts[0]
    whole = LabelFile(parts[0].format, folder, [])
    for file, part in zip(files, parts, strict=True):
        prefix, place = file.relative_to(folder).as_posix(), part.folder.relative_to(folder)
        whole.notes += part.notes
        for row in part.rows:
            names = tuple((place / name).as_posix() for name in row.names)
            whole.rows.append(replace(row, where=f"{prefix}, {row.where}", names=names))
    return whole


def _read_file(path: Path, options: ReadOptions) -> LabelFile:
    columns = Columns(options.file_column, options.label_column)
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PK\x03\x04":
        return _read_archive(path, columns)
    if start == _OLD_OFFICE:
        raise InputError(
            f"{path.name} is an old or password-protected workbook. Save it as plain .xlsx or CSV."
        )
    if suffix == ".xml":
        return cvat.read(read_bytes(path), path)
    text = read_text(path, options.encoding)
    if suffix in (".jsonl", ".ndjson"):
        return huggingface.read(text, path, columns)
    if suffix != ".json" and not re.match(r'\s*(\[\s*)?\{\s*"', text):
        return delimited.read(text, path, columns)
    document = parse_json(text, path.name)
    if megadetector.recognises(document):
        return megadetector.read(document, path, options.min_confidence)
    if fiftyone.recognises(document):
        return fiftyone.read(document, path)
    if label_studio.recognises(document):
        return label_studio.read(document, path)
    raise InputError(f"{path.name} is JSON, but not from Label Studio, FiftyOne or MegaDetector.")


def _read_archive(path: Path, columns: Columns) -> LabelFile:
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            if cvat.ANNOTATIONS in sizes:
                check_size(sizes[cvat.ANNOTATIONS], path.name)
                return cvat.read(archive.read(cvat.ANNOTATIONS), path)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{path.name} is damaged or locked ({error}).") from error
    if not any(name.startswith("xl/") for name in sizes):
        advice = "Save it as .xlsx or CSV" if "content.xml" in sizes else "Unpack it first"
        raise InputError(f"{path.name} is neither an Excel workbook nor from CVAT. {advice}.")
    check_size(sum(size for name, size in sizes.items() if name.endswith(".xml")), path.name)

    from fewshot_studio.exchange import workbook  # openpyxl is slow to import.

    return workbook.read(path, columns)
