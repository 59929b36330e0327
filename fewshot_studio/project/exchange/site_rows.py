"""Tables with a row for each site, or for each well of each plate, spread over their images."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache
from pathlib import PurePath

import numpy as np

from fewshot_studio.accents import folded
from fewshot_studio.exchange import LabelFile, Row
from fewshot_studio.exchange.headers import PLATE, WELL, key
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints
from fewshot_studio.store.fields import FOLDER

Fold = Callable[[str], str]
_NOWHERE = "No image has this as a folder, a field or a part of its name."


def spread(store: Store, labels: LabelFile) -> list[Row]:
    """Give `labels` a row for each image. Returns the rows that hold for a site's later images."""
    header = labels.file_column or ""
    header = _given(store, header) or header
    for row in labels.rows:
        row.fields = {header: row.name.strip(), **row.fields}
    columns = dict.fromkeys([header, *labels.fields])
    pair = [name for kind in (PLATE, WELL) for name in columns if kind.fullmatch(key(name))]
    is_map = len(pair) == 2 and header in pair
    names, fold = (pair, cache(_unpadded)) if is_map else ([header], cache(folded))

    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in (each for each in labels.rows if not each.problem):
        groups[tuple(fold(row.fields.get(name, "").strip()) for name in names)].append(row)
    ids = np.flatnonzero(store.catalog.present)
    paths = store.files.addresses(ids)[0]
    places = [
        _places(store, name, ids, {sites[n] for sites in groups} - {""}, fold)
        for n, name in enumerate(names)
    ]
    found, merged, lost = [row for row in labels.rows if row.problem], [], set[str]()
    for sites, group in groups.items():
        sets = (each[site] for each, site in zip(places, sites, strict=True))
        images = sorted(set.intersection(*sorted(sets, key=len)))
        for row in _agreed(group, names):
            lost.update(*(each.fields.keys() - row.fields for each in group))
            merged.append(row)
            rows = [replace(row, names=(paths[place],)) for place in images]
            found += rows or [replace(row, problem=_NOWHERE)]
    if lost:
        labels.notes.append(
            f"Rows with the same {' and '.join(names)} differ in {', '.join(sorted(lost))}. "
            "Where they do, that is left out."
        )
    labels.rows = found
    return [] if is_map else merged


def _given(store: Store, name: str) -> str | None:
    return next((each for each in store.fields.given() if folded(each) == folded(name)), None)


def _unpadded(text: str) -> str:
    """The well A01 is A1."""
    return re.sub(r"(?<=[a-z])0+(?=\d)", "", folded(text))


def _places(
    store: Store, name: str, ids: Ints, sites: Collection[str], fold: Fold
) -> dict[str, set[int]]:
    """For each site, its images' places in `ids`. A field tells, or a folder, or else the name."""
    field = _given(store, name)
    own = store.fields.column(field).of(ids) if field else [None] * len(ids)
    paths, folders = store.files.addresses(ids)[0], store.fields.column(FOLDER).of(ids)
    found, by_name, foldered = defaultdict(set), defaultdict(set), set[str]()
    for place, (path, value, folder) in enumerate(zip(paths, own, folders, strict=True)):
        told = fold(folder or "").split("/") if value is None else [fold(str(value))]
        for site in (told := [each for each in told if each in sites]):
            found[site].add(place)
        if value is None:
            foldered.update(told)
            for site in () if told else _named_in(fold(PurePath(path).stem), sites):
                by_name[site].add(place)
    for site in by_name.keys() - foldered:  # Elsewhere, a folder's name is only a word.
        found[site] |= by_name[site]
    return found


def _named_in(stem: str, sites: Collection[str]) -> list[str]:
    """`north-east` is neither `north` nor `east`, and a bare number is only the file's count."""
    words = [each.span() for each in re.finditer(r"[^\W_]+", stem)]
    runs = [(start, end) for start, _ in words for _, end in words if stem[start:end] in sites]
    longest = (stem[a:b] for a, b in runs if sum(c <= a and b <= d for c, d in runs) == 1)
    return [each for each in longest if not each.isdigit()]


def _agreed(group: list[Row], names: list[str]) -> Iterator[Row]:
    """A row for each class, with the fields that all the rows agree on. A blank is a value too."""
    fields = {
        name: text
        for name, text in group[0].fields.items()
        if name in names or all(row.fields.get(name) == text for row in group)
    }
    return (replace(row, fields=fields) for row in {row.label: row for row in group}.values())
