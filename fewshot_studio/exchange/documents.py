"""JSON that we only read, as tables: COCO, SpeciesNet, labelme, and plain lists of records."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.cells import cell_text
from fewshot_studio.exchange.headers import Dialect
from fewshot_studio.exchange.table import Entry, Table
from fewshot_studio.exchange.text import as_dict, as_list, parse_json

_COCO = Dialect("COCO", files=("filename",), labels=("category",))
_COCO_FIELDS = ("location", "seq_id", "datetime")
_SPECIESNET = Dialect("SpeciesNet", files=("filepath",), labels=("prediction",), one_class=True)
_LABELME = Dialect("labelme", files=("imagepath",), labels=("flags", "shapes"))
_VIA = Dialect(
    "VGG Image Annotator", files=("filename",), ignored="size|regions|.*data|fileref", repeats=True
)


def table_of(document: Any, path: Path) -> Table | None:
    """None if the document is in no form that names images."""
    top = as_dict(document)
    if "images" in top and "annotations" in top and "categories" in top:
        has_boxes = any(as_dict(each).get("bbox") for each in as_list(top["annotations"]))
        notes = ["Its boxes are not read. Each whole image takes their classes."] * has_boxes
        return Table.of_entries(path, _coco(top), _COCO, notes=notes)
    if any("filepath" in as_dict(each) for each in as_list(top.get("predictions"))):
        return Table.of_entries(path, _speciesnet(top), _SPECIESNET)
    if is_labelme(top):
        return labelme([(path, top)], path)
    top = as_dict(top.get("_via_img_metadata")) or top
    if any("file_attributes" in as_dict(each) for each in top.values()):
        return Table.of_entries(path, _numbered(_via(top.values())), _VIA)
    if len(top) == 1 and isinstance(records := next(iter(top.values())), list):
        document = records if any(isinstance(each, dict) for each in records) else document
    if isinstance(document, list):
        table = Table.of_entries(path, _numbered(document))
    else:
        pairs = ({"file": name, **(as_dict(v) or {"label": v})} for name, v in top.items())
        table = Table.of_entries(path, _numbered(pairs))
    names_images = any(map(table.names_images, range(len(table.headers))))
    return table if names_images or not table.lines else None


def json_lines(text: str, path: Path) -> Table:
    entries = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                values = as_dict(parse_json(line, path.name))
            except InputError:
                values = {}
            problem = "" if values else "It is not a JSON object."
            entries.append(Entry(f"line {number}", values, problem))
    if not any(entry.values for entry in entries):
        raise InputError(f"No line of {path.name} is a JSON object.")
    return Table.of_entries(path, entries)


def is_labelme(document: Any) -> bool:
    return "imagePath" in as_dict(document) and ("flags" in document or "shapes" in document)


def labelme(documents: Iterable[tuple[Path, dict[str, Any]]], path: Path) -> Table:
    """labelme keeps a file for each image. Its flags are the labels, or else its shapes' labels."""
    folder = path if path.is_dir() else path.parent
    entries = []
    for file, document in documents:
        image = file.parent / cell_text(document["imagePath"]).replace("\\", "/")
        values: dict[str, Any] = {"imagePath": str(image)}
        if flags := [name for name, ticked in as_dict(document.get("flags")).items() if ticked]:
            values["flags"] = flags
        shapes = (cell_text(as_dict(each).get("label")) for each in as_list(document.get("shapes")))
        values["shapes"] = list(dict.fromkeys(shapes))
        entries.append(Entry(file.relative_to(folder).as_posix(), values))
    return Table.of_entries(path, entries, _LABELME, folder=folder)


def _numbered(records: Iterable[Any]) -> Iterator[Entry]:
    return (Entry(f"entry {number}", as_dict(each)) for number, each in enumerate(records, 1))


def _via(images: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """A record for each region, as in VIA's own table."""
    images = [*map(as_dict, images)]
    is_classed = any(any(as_dict(each.get("file_attributes")).values()) for each in images)
    for image in images:
        regions = None if is_classed else image.get("regions")
        for region in as_list(regions) or [*as_dict(regions).values()] or [{}]:
            yield image | {"region_attributes": as_dict(region).get("region_attributes")}


def _coco(document: dict[str, Any]) -> Iterator[Entry]:
    """An annotation with a score is a model's."""
    categories = map(as_dict, as_list(document["categories"]))
    names = {cell_text(each.get("id")): cell_text(each.get("name")) for each in categories}
    by_image = defaultdict(list)
    for annotation in map(as_dict, as_list(document["annotations"])):
        by_image[cell_text(annotation.get("image_id"))].append(annotation)
    for image in map(as_dict, as_list(document["images"])):
        every = by_image[cell_text(image.get("id"))]
        sure = [each for each in every if each.get("score") in (None, 1)]
        numbers = dict.fromkeys(cell_text(each.get("category_id")) for each in sure or every)
        values = {name: image[name] for name in ("file_name", *_COCO_FIELDS) if name in image}
        values["category"] = [names[number] for number in numbers if number in names]
        unknown = [number for number in numbers if number not in names]
        yield Entry(
            f"image {image.get('id')}",
            values,
            f"There is no category {unknown[0]}." if unknown else "",
            "suggestion" if every and not sure else None,
        )


def _speciesnet(document: dict[str, Any]) -> Iterator[Entry]:
    """A class is "id;class;order;family;genus;species;common name". The last part is kept."""
    for number, image in enumerate(map(as_dict, as_list(document["predictions"])), 1):
        boxes = map(as_dict, as_list(image.get("detections")))
        found = [
            image.get("prediction"),
            *(as_dict(box.get("processed_classification")).get("class") for box in boxes),
            *as_list(as_dict(image.get("classifications")).get("classes")),
        ]
        name = cell_text(next(filter(None, found), None)).rstrip(";").rpartition(";")[2]
        failures = ", ".join(map(cell_text, as_list(image.get("failures"))))
        if name == "no cv result":
            name = ""
        yield Entry(
            f"prediction {number}",
            {"filepath": image.get("filepath"), "prediction": name},
            f"SpeciesNet failed on it: {failures}." if failures and not name else "",
            "suggestion",
        )
