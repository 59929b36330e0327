"""Tables with a row for each site, or for each well of each plate, spread over their images."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import PurePath

import numpy as np

from fewshot_studio.accents import folded
from fewshot_studio.exchange import LabelFile, Row
from fewshot_studio.exchange.headers import SHARED, SITE, key
from fewshot_studio.store import Store
from fewshot_studio.store.fields import FOLDER

_NOWHERE = "No image has this as a folder, a field or a part of its name."


def spread(store: Store, labels: LabelFile) -> list[Row]:
    """Give `labels` a row for each image. Returns the rows that hold for a site's later images."""
    header = labels.file_column or ""
    header = next((name for name in store.fields.given() if folded(name) == folded(header)), header)
    for row in labels.rows:
        row.fields = {header: row.name.strip(), **row.fields}
    ids = np.flatnonzero(store.catalog.present)
    paths, folders = store.files.addresses(ids)[0], store.fields.column(FOLDER).of(ids)

    @cache
    def places(name: str) -> dict[str, set[int]]:
        """Its own field says where an image is from. Failing that, its folders and its name do."""
        named = [each for each in store.fields.given() if folded(each) == folded(name)]
        given = store.fields.column(named[0]).of(ids) if named else [None] * len(ids)
        by_folder, by_name = defaultdict(set), defaultdict(set)
        for place, (path, own, folder) in enumerate(zip(paths, given, folders, strict=True)):
            for site in folded(folder or "").split("/") if own is None else [folded(str(own))]:
                by_folder[site].add(place)
            for word in re.split(r"[\W_]+", folded(PurePath(path).stem)) if own is None else ():
                by_name[word].add(place)
        return {word: each for word, each in by_name.items() if not word.isdigit()} | by_folder

    def images(row: Row, names: list[str]) -> list[int]:
        sets = [places(n).get(site, set()) for n, site in zip(names, _key(row, names), strict=True)]
        return sorted(set.intersection(*sorted(sets, key=len)))

    sound = [row for row in labels.rows if not row.problem]
    names = _telling_apart(sound, header, labels)
    if not any(images(row, names) for row in sound):
        names = [header]
    rows, found = _merged(sound, names), [row for row in labels.rows if row.problem]
    for row in rows:
        each = [replace(row, names=(paths[place],)) for place in images(row, names)]
        found += each or [replace(row, problem=_NOWHERE)]
    kept = {_key(row, names): row.fields for row in rows}
    if lost := {name for row in sound for name in row.fields.keys() - kept[_key(row, names)]}:
        labels.notes.append(
            f"Rows with the same “{header}” differ in {', '.join(sorted(lost))}. Where they do, "
            "that is left out."
        )
    labels.rows = found
    return _merged(sound, [header])


def _key(row: Row, names: list[str]) -> tuple[str, ...]:
    return tuple(folded(row.fields.get(name, "").strip()) for name in names)


def _telling_apart(rows: list[Row], header: str, labels: LabelFile) -> list[str]:
    """The columns that name a row together, such as a plate and a well."""
    names = [header]
    for name in labels.fields:
        before, after = (len({_key(row, each) for row in rows}) for each in (names, [*names, name]))
        if before == len(rows):
            break
        if after > before and (SITE.fullmatch(key(name)) or SHARED.fullmatch(key(name))):
            names.append(name)
    return names


def _merged(rows: list[Row], names: list[str]) -> list[Row]:
    """One for each key and class, with the fields that all the key's rows agree on."""
    groups = defaultdict(list)
    for row in rows:
        groups[_key(row, names)].append(row)
    return [each for group in groups.values() for each in _agreed(group, names)]


def _agreed(group: list[Row], names: list[str]) -> Iterator[Row]:
    values = defaultdict(set)
    for row in group:
        for name, text in row.fields.items():
            values[name].add(text)
    fields = {name: min(texts) for name, texts in values.items() if len(texts) < 2 or name in names}
    return (replace(row, fields=fields) for row in {row.label: row for row in group}.values())
