"""A table with a row for each unit, such as the burst of one visit by an animal."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from fewshot_studio.exchange import csv_file
from fewshot_studio.exchange.cells import list_text, listed
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.marks import strongest
from fewshot_studio.exchange.records import OWN_COLUMNS, UNIT_CLASS, Record

HEADER = (
    "unit", "class", "status", "start", "end", "frames", "count", "other_classes", "tags", "note",
    "first_image", "group",
)  # fmt: skip


def write(job: Job) -> None:
    """As a workbook if the target is named as one."""
    units: dict[Any, list[Record]] = defaultdict(list)
    for record in job.each():
        unit = record.extras.get("unit")
        units[(record.path,) if unit is None else unit].append(record)
        job.report.statuses[record.status] += 1
    fields = [name for name in job.columns if name not in (*OWN_COLUMNS, "taken", UNIT_CLASS)]
    # The field that names the units goes beside their names.
    naming = [f for f in fields if any(str(u[0].extras.get(f)) == n for n, u in units.items())]
    order = [0, *(len(HEADER) + fields.index(name) for name in naming)]
    order += [place for place in range(len(HEADER) + len(fields)) if place not in order]
    arranged = itemgetter(*order)
    header = arranged([*HEADER, *(f"field:{name}" if name in HEADER else name for name in fields)])
    rows = (
        arranged(_row(number if isinstance(unit, tuple) else unit, frames, fields))
        for number, (unit, frames) in enumerate(units.items(), 1)
    )
    csv_file.save(job.target, header, rows)
    job.report.notes.append(f"The table has a row for each of {len(units):,} units.")


def _row(unit: Any, frames: list[Record], fields: Sequence[str]) -> list[Any]:
    def filled(name: str) -> list[Any]:
        return [value for frame in frames if (value := frame.extras.get(name)) is not None]

    label, times = frames[0].extras.get(UNIT_CLASS, frames[0].label), filled("taken")
    others = sorted({frame.label for frame in frames if frame.label and frame.label != label})
    first = min(frames, key=lambda frame: (str(frame.extras.get("taken")), frame.path))
    return [
        unit,
        label,
        strongest([*(frame.status for frame in frames if frame.label == label), "none"]),
        min(times, default=None),
        max(times, default=None),
        len(frames),
        max(filled("count"), default=None),
        list_text(others) or None,
        list_text(sorted({tag for tags in filled("tags") for tag in listed(tags)})) or None,
        _joined(filled("note")),
        first.path,
        _joined([frame.group for frame in frames if frame.group is not None]),
        *(_joined(filled(name)) for name in fields),
    ]


def _joined(values: list[Any]) -> Any:
    distinct = list(dict.fromkeys(values))
    return "; ".join(map(str, distinct)) if len(distinct) > 1 else next(iter(distinct), None)
