"""FiftyOne's `FiftyOneImageClassificationDataset`: `labels.json`, keyed by path without suffix."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from fewshot_studio.exchange.bundle import data_set
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.names import Names
from fewshot_studio.exchange.records import Record
from fewshot_studio.exchange.rows import LabelFile, Row, make_row
from fewshot_studio.exchange.text import as_dict, as_list
from fewshot_studio.images import find_files
from fewshot_studio.staging import new_file, open_text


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


def read(document: dict[str, Any], path: Path) -> LabelFile:
    data = path.parent / "data"
    files = defaultdict(list)
    for file in find_files([data] if data.is_dir() else []):
        files[file.relative_to(data).with_suffix("").as_posix()].append(str(file))
    classes = as_list(document.get("classes"))
    rows = [
        _row(f"entry {number}", files[key] if len(files[key]) == 1 else [key], value, classes)
        for number, (key, value) in enumerate(document["labels"].items(), 1)
    ]
    return LabelFile("FiftyOne", data, rows)


def _write_labels(path: Path, classes: list[str], records: dict[str, Record]) -> None:
    numbers = {name: number for number, name in enumerate(classes)}
    labels: dict[str, Any] = dict.fromkeys(records)
    for key, record in records.items():
        if record.label is not None:
            fields = {name: value for name, value in record.fields().items() if value is not None}
            # FiftyOne spreads attributes over a label that has `label` and `confidence` already.
            fields["exported_label"] = fields.pop("label")
            confidence = fields.pop("confidence", None)
            number = numbers[record.label]
            labels[key] = {"label": number, "confidence": confidence, "attributes": fields}
    with open_text(path) as file:
        json.dump({"classes": classes, "labels": labels}, file, indent=1)


def _row(where: str, names: list[str], value: Any, classes: list[Any]) -> Row:
    labels, extras = [], {}
    for entry in as_list(value):
        label = entry
        if isinstance(entry, dict):
            label = entry.get("label")
            extras = as_dict(entry.get("attributes")) | {"confidence": entry.get("confidence")}
            if "exported_label" in extras:
                extras["label"] = extras["exported_label"]
        if classes and isinstance(label, int | float):
            if label not in range(len(classes)):
                return Row(where, tuple(names), problem=f"There is no class number {label}.")
            label = classes[int(label)]
        elif classes and isinstance(label, str) and label.isdigit() and label not in classes:
            problem = f"“{label}” is not among the classes. A class number takes no quotes."
            return Row(where, tuple(names), problem=problem)
        labels.append(label)
    return make_row(where, names, labels, extras)
