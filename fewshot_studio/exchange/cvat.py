"""CVAT for images 1.1. A class is a tag on the image; `source="auto"` marks a suggestion."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.bundle import data_set
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.markup import parse_xml, to_xml
from fewshot_studio.exchange.names import class_folder_names
from fewshot_studio.exchange.records import Record
from fewshot_studio.exchange.rows import LabelFile, Row, make_row
from fewshot_studio.images import UnreadableImage, upright_size
from fewshot_studio.staging import new_file

ANNOTATIONS = "annotations.xml"
_ATTRIBUTES = ("status", "confidence", "path", "sha256", "group", "error_bound", "audit_confidence")


def write(job: Job) -> None:
    if job.target.suffix.lower() == ".xml":
        _, named = job.names_in_place()
        with new_file(job.target) as partial:
            partial.write_bytes(_annotations(job, named))
    else:
        # The folders are mirrored, so that CVAT's own export can be matched by path.
        root = job.common_folder()
        parents = {record.source.path.parent.relative_to(root) for record in job.records}
        safe = class_folder_names(part for parent in parents for part in parent.parts)
        with data_set(job) as bundle:
            placed = []
            for record in job.each():
                parts = record.source.path.parent.relative_to(root).parts
                if file := bundle.add(record, "/".join(["images", *(safe[p] for p in parts)])):
                    placed.append((record, file.removeprefix("images/")))
            (bundle.root / ANNOTATIONS).write_bytes(_annotations(job, placed))
    job.report.notes.append("A CVAT task must have these classes as labels before you upload.")


def read(data: bytes, path: Path) -> LabelFile:
    root = parse_xml(data, path.name)
    if root.tag != "annotations" or root.find("image") is None:
        raise InputError(f"{path.name} is XML, but not in the format “CVAT for images”.")
    rows = [_row(image, number) for number, image in enumerate(root.iterfind("image"))]
    images = path.parent / "images"
    return LabelFile("CVAT", images if images.is_dir() else path.parent, rows)


def _annotations(job: Job, named: Iterable[tuple[Record, str]]) -> bytes:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    _add_texts(task, name=job.target.stem, mode="annotation")
    labels = SubElement(task, "labels")
    for name in job.classes:
        label = _add_texts(SubElement(labels, "label"), name=name, type="tag")
        attributes = SubElement(label, "attributes")
        for attribute in _ATTRIBUTES:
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
    job.report.written = len(sized)
    _add_texts(task, size=str(len(sized)))
    return b'<?xml version="1.0" encoding="utf-8"?>\n' + to_xml(root)


def _add_texts(parent: Element, **texts: str) -> Element:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text
    return parent


def _add_tag(image: Element, record: Record) -> None:
    source = "manual" if record.status in ("label", "unverified") else "auto"
    tag = SubElement(image, "tag", label=str(record.label), source=source)
    for name, value in record.fields().items():
        if name in _ATTRIBUTES and value is not None:
            SubElement(tag, "attribute", name=name).text = str(value)


def _row(image: Element, number: int) -> Row:
    where, name = f"image {image.get('id', number)}", image.get("name", "")
    tags = image.findall("tag")
    if not tags and len(image):
        return Row(where, (name,), problem="It has shapes, but no tag for the whole image.")
    manual = [tag for tag in tags if tag.get("source") != "auto"]
    extras = {a.get("name", ""): a.text for tag in tags for a in tag.iterfind("attribute")}
    labels = [tag.get("label") for tag in manual or tags]
    status = extras.pop("status", None)
    if manual:
        return make_row(
            where, [name], labels, extras, "unverified" if status == "unverified" else "label"
        )
    return make_row(
        where, [name], labels, extras, "accepted" if status == "accepted" else "suggestion"
    )
