"""FiftyOne's `FiftyOneImageClassificationDataset`: `labels.json`, keyed by path without suffix."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from fewshot_studio.exchange.bundle import data_set
from fewshot_studio.exchange.cells import list_text, listed
from fewshot_studio.exchange.headers import Dialect
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.names import Names
from fewshot_studio.exchange.records import Record
from fewshot_studio.exchange.table import Entry, Table
from fewshot_studio.exchange.text import as_dict, as_list
from fewshot_studio.images import find_files
from fewshot_studio.staging import new_file, open_text

_DIALECT = Dialect("FiftyOne", files=("file",), labels=("label",), repeats=False)


def write(job: Job) -> None:
    if job.target.suffix.lower() == ".json":
        _, named = job.names_in_place()
        with new_file(job.target) as partial:
            _write_labels(partial, job.classes, {str(r.source.path): r for r, _ in named})
        return
    with data_set(job) as bundle:
        stems, keyed = Names(), {}
        for record in job.each():
            stem = stems.folder(record.source.path.stem)
            if file := bundle.add(record, "data", stem):
                keyed[Path(file).stem] = record
        _write_labels(bundle.root / "labels.json", job.classes, keyed)


def recognises(document: Any) -> bool:
    return isinstance(as_dict(document).get("labels"), dict)


def table_of(document: dict[str, Any], path: Path) -> Table:
    data = path.parent / "data"
    files = defaultdict(list)
    for file in find_files([data] if data.is_dir() else []):
        files[file.relative_to(data).with_suffix("").as_posix()].append(str(file))
    classes = as_list(document.get("classes"))
    entries = [
        _entry(f"entry {number}", files[key][0] if len(files[key]) == 1 else key, value, classes)
        for number, (key, value) in enumerate(document["labels"].items(), 1)
    ]
    return Table.of_entries(path, entries, _DIALECT, folder=data)


def _write_labels(path: Path, classes: list[str], records: dict[str, Record]) -> None:
    numbers = {name: number for number, name in enumerate(classes)}
    labels: dict[str, Any] = dict.fromkeys(records)
    for key, record in records.items():
        if record.label is not None:
            fields = record.filled_columns()
            # FiftyOne spreads attributes over a label that has `label` and `confidence` already.
            del fields["label"]
            if "tags" in fields:  # It has this too, as a list.
                fields["tags"] = listed(fields["tags"])
            confidence = fields.pop("confidence", None)
            number = numbers[record.label]
            labels[key] = {"label": number, "confidence": confidence, "attributes": fields}
    with open_text(path) as file:
        json.dump({"classes": classes, "labels": labels}, file, indent=1)


def _entry(where: str, file: str, value: Any, classes: list[Any]) -> Entry:
    labels = []
    values: dict[str, Any] = {"file": file}
    for each in as_list(value):
        label = each
        if isinstance(each, dict):
            label = each.get("label")
            values = (
                as_dict(each.get("attributes")) | {"confidence": each.get("confidence")} | values
            )
        if classes and isinstance(label, int | float):
            if label not in range(len(classes)):
                return Entry(where, values, f"There is no class number {label}.")
            label = classes[int(label)]
        elif classes and isinstance(label, str) and label.isdigit() and label not in classes:
            problem = f"“{label}” is not among the classes. A class number takes no quotes."
            return Entry(where, values, problem)
        labels.append(label)
    if isinstance(values.get("tags"), list):
        values["tags"] = list_text(list(map(str, values["tags"])))
    return Entry(where, {**values, "label": labels})
