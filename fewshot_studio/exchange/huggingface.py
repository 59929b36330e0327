"""Hugging Face `imagefolder`.

`datasets` guesses splits from words such as "test" in file and folder names, and reads the CSV
labels `007` and `NA` as a number and a gap. So files are numbered, and the metadata is JSON Lines.
"""

import io
import json
from pathlib import Path
from typing import Any

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.bundle import data_set
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.rows import LabelFile, Row, make_row
from fewshot_studio.exchange.table import Columns, find_label_key
from fewshot_studio.exchange.text import as_dict, as_list, parse_json
from fewshot_studio.staging import open_text

TITLE = "Hugging Face imagefolder"


def write(job: Job) -> None:
    with data_set(job) as bundle:
        lines = []
        for number, record in enumerate(job.each(), 1):
            if file := bundle.add(record, "train", f"{number:07}"):
                lines.append({"file_name": file.removeprefix("train/"), **record.fields()})
        if lines:
            with open_text(bundle.root / "train" / "metadata.jsonl") as metadata:
                metadata.writelines(f"{json.dumps(line)}\n" for line in _typed_first(lines))


def read(text: str, path: Path, columns: Columns) -> LabelFile:
    entries: dict[int, Any] = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                entries[number] = parse_json(line, path.name)
            except InputError:
                entries[number] = None
    keys = list({key: None for entry in entries.values() for key in as_dict(entry)})
    if "file_name" not in keys:
        raise InputError(f"No line of {path.name} is a JSON object with a “file_name”.")
    label = find_label_key(keys, columns, path.name)
    rows = [
        make_row(f"line {number}", [entry.get("file_name")], as_list(entry.get(label)), entry)
        if isinstance(entry, dict)
        else Row(f"line {number}", (), problem="It is not a JSON object.")
        for number, entry in entries.items()
    ]
    return LabelFile(TITLE, path.parent, rows)


def _typed_first(lines: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`datasets` takes each column's type from the first lines, so one value of each leads."""
    leading = {
        next((n for n, line in enumerate(lines) if line[column] is not None), 0)
        for column in lines[0]
    }
    return [lines[n] for n in sorted(range(len(lines)), key=lambda n: n not in leading)]
