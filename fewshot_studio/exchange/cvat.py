"""CVAT for images 1.1. A class is a tag on the image; `source="auto"` marks a suggestion."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.bundle import data_set
from fewshot_studio.exchange.headers import Dialect
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.markup import parse_xml, to_xml
from fewshot_studio.exchange.records import EXAMPLES, Record
from fewshot_studio.exchange.table import Entry, Table
from fewshot_studio.images import UnreadableImage, upright_size
from fewshot_studio.staging import new_file

ANNOTATIONS = "annotations.xml"
_DIALECT = Dialect("CVAT", files=("file",), labels=("label",), repeats=False)


def write(job: Job) -> None:
    if job.target.suffix.lower() == ".xml":
        _, named = job.names_in_place()
        with new_file(job.target) as partial:
            partial.write_bytes(_annotations(job, named))
    else:
        # The folders are mirrored, so that CVAT's own export can be matched by path.
        mirrored = job.mirrored_folders()
        with data_set(job) as bundle:
            placed = []
            for record in job.each():
                if file := bundle.add(record, f"images{mirrored[record.source.path.parent]}"):
                    placed.append((record, file.removeprefix("images/")))
            (bundle.root / ANNOTATIONS).write_bytes(_annotations(job, placed))
    job.report.notes.append("A CVAT task must have these classes as labels before you upload.")


def table_of(data: bytes, path: Path) -> Table:
    root = parse_xml(data, path.name)
    is_of_video = root.find("image") is None and any(map(root.findall, ("track", "tag")))
    if root.tag != "annotations" or is_of_video:
        raise InputError(f"{path.name} is XML, but not in the format “CVAT for images”.")
    entries = [_entry(image, number) for number, image in enumerate(root.iterfind("image"))]
    if {entry.values["subset"] for entry in entries} <= {"default", None}:
        entries = [replace(each, values={**each.values, "subset": None}) for each in entries]
    images = path.parent / "images"
    table = Table.of_entries(path, entries, _DIALECT, folder=images if images.is_dir() else None)
    if root.find("image/tag[@source='file']") is not None and not table.is_ours:
        table.notes.append("Tags that were uploaded to CVAT and never touched are suggestions.")
    return table


def _annotations(job: Job, named: Iterable[tuple[Record, str]]) -> bytes:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    _add_texts(task, name=job.target.stem, mode="annotation")
    labels = SubElement(task, "labels")
    for name in job.classes:
        label = _add_texts(SubElement(labels, "label"), name=name, type="tag")
        attributes = SubElement(label, "attributes")
        for attribute in (each for each in job.columns if each != "label"):
            _add_texts(
                SubElement(attributes, "attribute"),
                name=attribute, mutable="False", input_type="text", default_value="", values="",
            )  # fmt: skip
    # Older versions match frames by number, and number a task's files in name order.
    sized = []
    for record, file in named:
        try:
            sized.append((file, record, upright_size(record.source)))
        except UnreadableImage as error:
            job.skip(record, str(error))
    for number, (file, record, (width, height)) in enumerate(sorted(sized, key=lambda s: s[0])):
        image = SubElement(
            root, "image", id=str(number), name=file, width=str(width), height=str(height)
        )
        if record.label is not None:
            _add_tag(image, record)
    if job.report.skipped and not sized:
        raise InputError("No image could be exported. {}: {}".format(*job.report.skipped[-1]))
    _add_texts(task, size=str(len(sized)))
    return b'<?xml version="1.0" encoding="utf-8"?>\n' + to_xml(root)


def _add_texts(parent: Element, **texts: str) -> Element:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text
    return parent


def _add_tag(image: Element, record: Record) -> None:
    source = "manual" if record.status in EXAMPLES else "auto"
    tag = SubElement(image, "tag", label=str(record.label), source=source)
    for name, value in record.filled_columns().items():
        if name != "label":
            SubElement(tag, "attribute", name=name).text = str(value)


def _entry(image: Element, number: int) -> Entry:
    """CVAT marks every uploaded tag `source="file"`, so our status travels as an attribute."""
    where, tags = f"image {image.get('id', number)}", image.findall("tag")
    values: dict[str, Any] = {"file": image.get("name"), "subset": image.get("subset")}
    if not tags:
        return Entry(
            where, values, "It has shapes, but no tag for the whole image." * bool(len(image))
        )

    def attributes(tag: Element) -> dict[str, str]:
        return {each.get("name", ""): each.text or "" for each in tag.iterfind("attribute")}

    def is_persons(tag: Element) -> bool:
        said = attributes(tag)
        if said.get("exported_label"):
            return said["exported_label"] != tag.get("label")
        return tag.get("source") not in ("auto", "file")

    persons = [tag for tag in tags if is_persons(tag)]
    for tag in tags:
        values |= {n: text for n, text in attributes(tag).items() if text and not values.get(n)}
    values["label"] = list(dict.fromkeys(tag.get("label", "") for tag in persons or tags))
    if "status" in values and "path" in values and "exported_label" not in values:
        values["exported_label"] = values["label"]
    is_stated = len(values["label"]) == 1 and "exported_label" in values
    return Entry(where, values, status="label" if persons else None if is_stated else "suggestion")
