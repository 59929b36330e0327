"""Label Studio tasks. Labels are annotations; accepted and other suggestions are predictions."""

import json
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement

from fewshot_studio.exchange.bundle import data_set, listing
from fewshot_studio.exchange.headers import LABEL_STUDIO
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.markup import to_xml
from fewshot_studio.exchange.names import Names
from fewshot_studio.exchange.records import EXAMPLES, Record, Status
from fewshot_studio.exchange.table import Entry, Table
from fewshot_studio.exchange.text import as_dict, as_list
from fewshot_studio.staging import new_file, open_text

_TASKS_A_FILE = 50_000
_IMAGE_KEYS = ("image", "img", "image_url", "url", "ocr", "captioning")


def write(job: Job) -> None:
    if job.target.suffix.lower() == ".json":
        root, named = job.names_in_place()
        # Label Studio serves only folders that lie below its document root.
        tasks = [_task(record, f"{root.name}/{file}".lstrip("/")) for record, file in named]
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
    """Its full JSON. The flat exports, JSON-MIN and CSV, are plain tables."""
    return any(_image(as_dict(as_dict(task).get("data"))) for task in as_list(document))


def table_of(document: Any, path: Path) -> Table:
    """A column for each question that was answered, beside those of the tasks' data."""
    entries, questions = [], {}
    for number, task in enumerate(map(as_dict, as_list(document)), 1):
        data = dict(as_dict(task.get("data")))
        data["image"] = _image(data)
        if "status" in data and "sha256" in data:  # One of ours. Its class is in the answers.
            data["exported_label"] = data.get("exported_label", data.get("label"))
            data["label"] = None
        answers, status, problem = _answers(task)
        questions.update(answers)
        entries.append(Entry(f"task {task.get('id', number)}", data | answers, problem, status))
    if any("exported_label" in entry.values for entry in entries) and "label" in questions:
        questions = {}
    dialect = replace(
        LABEL_STUDIO, files=("relpath", "image"), answers=tuple(questions) or ("label",)
    )
    return Table.of_entries(path, entries, dialect)


def _task(record: Record, file: str) -> dict[str, Any]:
    url = f"/data/local-files/?d={quote(os.fsencode(file))}"
    task: dict[str, Any] = {"data": {"image": url, **record.filled_columns()}}
    value = {"choices": [record.label]}
    result = [{"from_name": "label", "to_name": "image", "type": "choices", "value": value}]
    if record.status in EXAMPLES:
        task["annotations"] = [{"result": result}]
    elif record.label is not None:
        prediction = {"model_version": f"fewshot-studio-{record.status}", "result": result}
        score = {} if record.confidence is None else {"score": record.confidence}
        task["predictions"] = [prediction | score]
    return task


def _write_tasks(path: Path, tasks: list[dict[str, Any]]) -> None:
    with open_text(path) as file:
        file.write(json.dumps(tasks))


def _config(classes: list[str]) -> bytes:
    view = Element("View")
    SubElement(view, "Image", name="image", value="$image")
    choices = SubElement(view, "Choices", name="label", toName="image", choice="single")
    for name in classes:
        SubElement(choices, "Choice", value=name)
    return to_xml(view)


def _image(data: dict[str, Any]) -> str | None:
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    links = (text for text in texts.values() if text.startswith("/data/") or "://" in text)
    return next((texts[key] for key in _IMAGE_KEYS if key in texts), None) or next(links, None)


def _answers(task: dict[str, Any]) -> tuple[dict[str, list[Any]], Status | None, str]:
    """The task's choices by question, how sure they are, and what is wrong with them."""
    annotations = map(as_dict, as_list(task.get("annotations", task.get("completions"))))
    kept = [each for each in annotations if not each.get("was_cancelled") and _choices(each)]
    kept = [each for each in kept if each.get("ground_truth")] or kept
    if not kept:
        predictions = as_list(task.get("predictions"))
        guess = _choices(as_dict(predictions[-1])) if predictions else {}
        return guess, "suggestion" if guess else None, ""
    answers: dict[str, list[Any]] = {}
    for question, labels in (pair for each in kept for pair in _choices(each).items()):
        if answers.setdefault(question, labels) != labels:
            return answers, None, f"Its annotators disagree on “{question}”."
    # Predictions that were turned into annotations in bulk took nobody any time.
    if all(each.get("parent_prediction") and not each.get("lead_time") for each in kept):
        return answers, "suggestion", ""
    return answers, "label", ""


def _choices(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for result in map(as_dict, as_list(annotation.get("result"))):
        value = as_dict(result.get("value"))
        if "x" not in value and "points" not in value:  # Those describe a region, not the image.
            leaves = (
                leaf for path in as_list(value.get("taxonomy")) for leaf in as_list(path)[-1:]
            )
            for label in (*as_list(value.get("choices")), *leaves):
                found[str(result.get("from_name", "label"))].append(label)
    return {question: sorted(labels, key=str) for question, labels in found.items()}
