"""Tell the format of a label file, and read it."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import (
    camtrap_dp,
    cvat,
    delimited,
    documents,
    fiftyone,
    keywords,
    label_studio,
    megadetector,
)
from fewshot_studio.exchange.manifest import MANIFEST
from fewshot_studio.exchange.rows import LabelFile, ReadOptions
from fewshot_studio.exchange.table import Table
from fewshot_studio.exchange.table_labels import read_table
from fewshot_studio.exchange.text import check_size, parse_json, read_bytes, read_text

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".json", ".jsonl", ".xml")
LABEL_SUFFIXES = (*TABLE_SUFFIXES, ".xmp", ".zip")

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_file(path: Path, options: ReadOptions) -> LabelFile:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PK\x03\x04":
        return _read_archive(path, options)
    if start == b"SQLi":
        raise InputError(f"{path.name} is a project or a database. Export its labels as a table.")
    if start == _OLD_OFFICE:
        raise InputError(
            f"{path.name} is an old or password-protected workbook. Save it as plain .xlsx or CSV."
        )
    if suffix == ".xml":
        return read_table(cvat.table_of(read_bytes(path), path), options)
    if suffix == ".xmp":
        return read_table(keywords.table_of_sidecar(path, options), options)
    text = read_text(path, options.encoding)
    if suffix in (".jsonl", ".ndjson") and not re.match(r"\s*\[", text):
        return read_table(documents.json_lines(text, path), options)
    if suffix != ".json" and not re.match(r'\s*(\[\s*)?\{\s*"', text):
        table = delimited.read(text, path, options)
        if camtrap_dp.is_observations(table):
            table = camtrap_dp.table_of(None, path, options)
        return read_table(table, options)
    document = parse_json(text, path.name)
    if megadetector.recognises(document):
        return megadetector.read(document, path, options.min_confidence)
    return read_table(_json_table(document, path, options), options)


def _json_table(document: Any, path: Path, options: ReadOptions) -> Table:
    if camtrap_dp.recognises(document):
        return camtrap_dp.table_of(document, path, options)
    if fiftyone.recognises(document):
        return fiftyone.table_of(document, path)
    if label_studio.recognises(document):
        return label_studio.table_of(document, path)
    if table := documents.table_of(document, path):
        return table
    raise InputError(f"{path.name} is JSON, but in no format that names images and their labels.")


def _read_archive(path: Path, options: ReadOptions) -> LabelFile:
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            if cvat.ANNOTATIONS in sizes:
                check_size(sizes[cvat.ANNOTATIONS], path.name)
                return read_table(cvat.table_of(archive.read(cvat.ANNOTATIONS), path), options)
            if MANIFEST in sizes:  # Another of our own exports.
                check_size(sizes[MANIFEST], path.name)
                text = archive.read(MANIFEST).decode("utf-8-sig", "replace")
                return read_table(delimited.read(text, path, options), options)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{path.name} is damaged or locked ({error}).") from error
    if not any(name.startswith("xl/") for name in sizes):
        advice = "Save it as .xlsx or CSV" if "content.xml" in sizes else "Unpack it first"
        raise InputError(f"{path.name} is neither an Excel workbook nor from CVAT. {advice}.")
    check_size(sum(size for name, size in sizes.items() if name.endswith(".xml")), path.name)

    from fewshot_studio.exchange import workbook  # openpyxl is slow to import.

    return workbook.read(path, options)
