"""Camtrap DP: observations, joined to the media files that they are about."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import delimited
from fewshot_studio.exchange.cells import number
from fewshot_studio.exchange.headers import MACHINE, Dialect, key
from fewshot_studio.exchange.records import Status
from fewshot_studio.exchange.rows import ReadOptions
from fewshot_studio.exchange.table import Entry, Table
from fewshot_studio.exchange.text import as_dict, as_list, cased_file, read_text

PACKAGE = "datapackage.json"
TABLES = ("deployments", "media", "observations")
_DIALECT = Dialect(
    "Camtrap DP", files=("filepath", "filename"), labels=("species",), repeats=True, one_class=True
)

Cells = dict[str, str]


def recognises(document: Any) -> bool:
    return {"media", "observations"} <= _resources(document).keys()


def is_observations(table: Table) -> bool:
    return {"observationid", "deploymentid"} <= set(table.keys)


def table_of(document: Any, path: Path, options: ReadOptions) -> Table:
    """`document` is the data package. Without one, the tables have their usual names."""
    files = {name: f"{name}.csv" for name in TABLES} | _resources(document)
    files["observations"] = files["observations"] if document else path.name
    deployments, media, observations = (
        _rows(path, files[name], f"{name.removesuffix('s')}ID", options) for name in TABLES
    )
    if not media:
        raise InputError(f"{files['media']} lists no files.")
    sites = {row.get("deploymentid"): row.get("locationname") for row in deployments}
    seen = _observed(media, observations)
    entries = []
    for file in media:
        if not file.get("filemediatype", "").startswith(("video", "audio")):
            place, deployment = file.get("filepath", ""), file.get("deploymentid")
            about = {
                "filePath": place,
                "fileName": file.get("filename") if "://" in place or not place else "",
                "deployment": deployment,
                "site": sites.get(deployment),
            }
            said = seen.get(file["mediaid"]) or [{}]
            # Of several species that a person saw, the surest must not stand alone.
            several = len({_said(each)["species"] for each in said if not _is_a_models(each)}) > 1
            for observation in said:
                doubt = None if several and not _is_a_models(observation) else _doubt(observation)
                values = about | _said(observation)
                entries.append(Entry(f"media {file['mediaid']}", values, "", doubt))
    return Table.of_entries(path, entries, _DIALECT)


def _resources(document: Any) -> dict[str, str]:
    resources = map(as_dict, as_list(as_dict(document).get("resources")))
    return {str(each.get("name")): str(each.get("path")) for each in resources}


def _rows(package: Path, name: str, id_column: str, options: ReadOptions) -> list[Cells]:
    """Each table is looked for beside the package, even where the package gives a URL."""
    path = cased_file(package.parent, name) or cased_file(package.parent, name.rpartition("/")[2])
    if path is None:
        if id_column == "deploymentID":
            return []
        raise InputError(f"{package.name} is Camtrap DP, and needs {name} beside it.")
    text = read_text(path, options.encoding)
    table = delimited.read(text, path, ReadOptions(file_column=id_column))
    if id_column.lower() not in table.keys:
        raise InputError(f"{path.name} has no column “{id_column}”, which Camtrap DP needs.")
    for line in table.lines:
        if line.problem:
            raise InputError(f"{path.name}, {line.where}: {line.problem}")
    return [
        {
            name: "" if c.strip() == "NA" else c.strip()
            for name, c in zip(table.keys, line.cells, strict=True)
        }
        for line in table.lines
    ]


def _observed(media: list[Cells], observations: list[Cells]) -> dict[str, list[Cells]]:
    """By media id. An observation of an event is about each file taken during it.

    A file's own come first, unless they are a model's and those of its event are a person's.
    """
    times: dict[str | None, list[tuple[float, str]]] = defaultdict(list)
    in_sequence = defaultdict(list)
    for file in media:
        if (time := _seconds(file.get("timestamp"))) is not None:
            times[file.get("deploymentid")].append((time, file["mediaid"]))
        if sequence := file.get("sequenceid") or file.get("eventid"):
            in_sequence[sequence].append(file["mediaid"])
    for files in times.values():
        files.sort()
    own, shared = defaultdict(list), defaultdict(list)
    for each in observations:
        start, end = _seconds(each.get("eventstart")), _seconds(each.get("eventend"))
        if each.get("mediaid"):
            own[each["mediaid"]].append(each)
            continue
        ids = in_sequence.get(each.get("sequenceid") or each.get("eventid") or "", [])
        if not ids and start is not None and end is not None:
            files = times[each.get("deploymentid")]
            first = bisect_left(files, start, key=lambda file: file[0])
            last = bisect_right(files, end, key=lambda file: file[0])
            ids = [media_id for _, media_id in files[first:last]]
        for media_id in ids:
            shared[media_id].append(each)
    judged = {
        file
        for file, said in shared.items()
        if any(_said(each)["species"] and not _is_a_models(each) for each in said)
    }
    return shared | {
        file: said
        for file, said in own.items()
        if file not in judged or not all(map(_is_a_models, said))
    }


def _is_a_models(observation: Cells) -> bool:
    who = observation.get("classificationmethod") or observation.get("classifiedby", "")
    return bool(MACHINE.fullmatch(key(who)))


def _doubt(observation: Cells) -> Status | None:
    if _is_a_models(observation):
        return "suggestion"
    sure = observation.get("classificationprobability", observation.get("classificationconfidence"))
    return None if number(sure) in (None, 1) else "unverified"


def _said(observation: Cells) -> dict[str, str | None]:
    kind = observation.get("observationtype", "").lower()
    return {
        "species": observation.get("scientificname") or ("" if kind == "unclassified" else kind),
        "classificationMethod": observation.get("classificationmethod"),
        "count": observation.get("count"),
        "event": observation.get("eventid") or observation.get("sequenceid"),
        "note": observation.get("observationcomments") or observation.get("comments"),
    }


def _seconds(text: str | None) -> float | None:
    try:
        return datetime.fromisoformat(text or "").timestamp()
    except (ValueError, OverflowError, OSError):
        return None
