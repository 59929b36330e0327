"""Label Studio tasks. Labels are annotations; accepted and other suggestions are predictions."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement

from fewshot_studio.exchange.bundle import data_set, listing
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.markup import to_xml
from fewshot_studio.exchange.names import Names
from fewshot_studio.exchange.records import COLUMNS, Record
from fewshot_studio.exchange.rows import LabelFile, Row, make_row
from fewshot_studio.exchange.text import as_dict, as_list
from fewshot_studio.staging import new_file, open_text

_TASKS_A_FILE = 50_000
_UPLOAD_PREFIX = re.compile(r"/upload/(?:\d+/)?[0-9a-f]{8}-([^/]+)$")
_IMAGE_KEYS = ("image", "img", "image_url", "url", "ocr", "captioning")
_FLAT_KEYS = ("label", "choice", "class", "choices", "category")
_BOOKKEEPING = {
    "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement",
    "relpath", *COLUMNS,
}  # fmt: skip


def write(job: Job) -> None:
    if job.target.suffix.lower() == ".json":
        root, named = job.names_in_place()
        # Label Studio serves only folders that lie below its document root.
        tasks = (_task(record, f"{root.name}/{file}".lstrip("/")) for record, file in named)
        name = Names(listing(job.target.parent)).file(f"{job.target.stem}-config.xml")
        with new_file(job.target) as partial, new_file(job.target.with_name(name)) as config:
            _write_tasks(partial, tasks)
            config.write_bytes(_config(job.classes))
        document_root = root.parent
    else:
        with data_set(job) as bundle:
            placed = [_task(r, file) for r in job.each() if (file := bundle.add(r, "images"))]
            names = Names()
            for start in range(0, len(placed), _TASKS_A_FILE):
                part = placed[start : start + _TASKS_A_FILE]
                _write_tasks(bundle.root / names.file("tasks.json"), part)
            (bundle.root / (name := "config.xml")).write_bytes(_config(job.classes))
        document_root, root = job.target, job.target / "images"
    job.report.notes.append(
        f"Start Label Studio with LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true and "
        f"LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT={document_root}. Paste {name} as the labelling "
        f"set-up, and add {root} as local storage."
    )


def recognises(document: Any) -> bool:
    return any(_image(_data(as_dict(task))) for task in as_list(document))


def read(document: Any, path: Path) -> LabelFile:
    tasks = map(as_dict, as_list(document))
    rows = [_row(task, f"task {task.get('id', n)}") for n, task in enumerate(tasks, 1)]
    return LabelFile("Label Studio", path.parent, rows)


def _task(record: Record, file: str) -> dict[str, Any]:
    fields = {key: value for key, value in record.fields().items() if value is not None}
    url = f"/data/local-files/?d={quote(os.fsencode(file))}"
    task: dict[str, Any] = {"data": {"image": url, **fields}}
    value = {"choices": [record.label]}
    result = [{"from_name": "label", "to_name": "image", "type": "choices", "value": value}]
    if record.status in ("label", "unverified"):
        task["annotations"] = [{"result": result}]
    elif record.label is not None:
        prediction = {"model_version": f"fewshot-studio-{record.status}", "result": result}
        score = {} if record.confidence is None else {"score": fields["confidence"]}
        task["predictions"] = [prediction | score]
    return task


def _write_tasks(path: Path, tasks: Iterable[dict[str, Any]]) -> None:
    with open_text(path) as file:
        file.write("[")
        for number, task in enumerate(tasks):
            file.write(f"{',' if number else ''}\n{json.dumps(task)}")
        file.write("\n]\n")


def _config(classes: list[str]) -> bytes:
    view = Element("View")
    SubElement(view, "Image", name="image", value="$image")
    choices = SubElement(view, "Choices", name="label", toName="image", choice="single")
    for name in classes:
        SubElement(choices, "Choice", value=name)
    return to_xml(view)


def _data(task: dict[str, Any]) -> dict[str, Any]:
    """A flattened export has the data's keys in the task itself."""
    return as_dict(task.get("data")) or task


def _image(data: dict[str, Any]) -> str | None:
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    links = (text for text in texts.values() if text.startswith("/data/") or "://" in text)
    return next((texts[key] for key in _IMAGE_KEYS if key in texts), None) or next(links, None)


def _row(task: dict[str, Any], where: str) -> Row:
    data = _data(task)
    image = _image(data)
    uploaded = _UPLOAD_PREFIX.search(image or "")
    names = [data.get("relpath"), uploaded[1] if uploaded else None, image]
    # A person's annotation is a label, whatever the task went out as.
    reviewed = data if data.get("status") == "unverified" else data | {"status": None}
    if data is task:
        keys = [key for key in _FLAT_KEYS if key in task][:1] or [
            key for key, value in task.items() if key not in _BOOKKEEPING and value != image
        ]
        if len(keys) > 1:
            problem = f"Its class could be {' or '.join(keys)}. Export as full JSON instead."
            return replace(make_row(where, names, []), problem=problem)
        answer = task[keys[0]] if keys else None
        labels = as_list(answer.get("choices", answer) if isinstance(answer, dict) else answer)
        annotated = "annotator" in task or "annotation_id" in task
        return make_row(where, names, labels, data | {"status": None} if annotated else data)
    annotations = map(as_dict, as_list(task.get("annotations", task.get("completions"))))
    kept = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
    if labels := _choices([a for a in kept if a.get("ground_truth")] or kept):
        return make_row(where, names, labels, reviewed)
    predictions = [as_dict(prediction) for prediction in as_list(task.get("predictions"))][-1:]
    accepted = data.get("status") == "accepted"
    return make_row(
        where, names, _choices(predictions), data, "accepted" if accepted else "suggestion"
    )


def _choices(annotations: list[dict[str, Any]]) -> list[Any]:
    results = (as_dict(r) for annotation in annotations for r in as_list(annotation.get("result")))
    labels = []
    for value in (as_dict(result.get("value")) for result in results):
        if "x" not in value and "points" not in value:  # Those describe a region, not the image.
            labels += as_list(value.get("choices"))
            labels += [
                leaf for branch in as_list(value.get("taxonomy")) for leaf in as_list(branch)[-1:]
            ]
    return labels
