"""Tables with a row for each site, or for each well of each plate, spread over their images."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import combinations
from pathlib import PurePath

import numpy as np

from fewshot_studio.accents import WORD, folded, plain
from fewshot_studio.exchange import LabelFile, Row
from fewshot_studio.exchange.columns import plate_and_well
from fewshot_studio.exchange.headers import CLASS, DATE, key
from fewshot_studio.project.collection.browsing import PARTS_OF_TIME
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints
from fewshot_studio.store.facts import Kind
from fewshot_studio.store.fields import FOLDER
from fewshot_studio.store.sites import in_folders, numbered_depths
from fewshot_studio.store.times import as_dates
from fewshot_studio.wording import counted

Ways = list[tuple[str, str]]
"""For each image: the path of its folders, and its name."""
Places = defaultdict[str, set[int]]
"""For each site or well: its images' places among all."""
_NEAR = [timedelta(days) for days in (0, -1, 1, -2, 2)]
_WELL = re.compile(r"[A-Pa-p]\d\d?")
_UNCLEAR = (
    "Numbered folders fit “{}” at several depths, so images below two numbers get no row. "
    "Give the folders and rows names such as “site 3”."
)
_EVERY_DAY = "“{}” fits no image's capture time, so each row holds for its images of any day."
_OTHER_DAYS = "Taken days away from their row's “{}”, and so given no class: {}."
_NOT_THEN = "None of its images was taken on that day, or within two of it."
_NOWHERE = (
    "No image has this as a folder, a field or words of its name, where a bare number does not "
    "count. Spell it as they do, or give each image a row."
)


def spread(store: Store, labels: LabelFile) -> list[Row]:
    """Give `labels` a row for each image. Returns the rows that hold for a site's later images."""
    header = labels.file_column or ""
    header = store.facts.spelling(Kind.FIELD, header) or header
    for row in labels.rows:
        row.fields = {header: row.name.strip(), **row.fields}
    columns = [*dict.fromkeys([header, *labels.fields])]
    for name in [n for n in columns if CLASS.fullmatch(key(n)) and not labels.label_column][:1]:
        labels.notes.append(f"“{name}” is a field, unless you choose it as the class column.")
    pair = [columns[n] for n in plate_and_well([*map(key, columns)])]
    names = pair if (is_map := header in pair) else [header]
    rows = [each for each in labels.rows if not each.problem]
    keys = [[plain(row.fields.get(names[0], "")) for row in rows]]
    keys += [[_unpadded(row.fields.get(name, "")) for row in rows] for name in names[1:]]

    ids = np.flatnonzero(store.catalog.present)
    paths, folders = store.files.addresses(ids)[0], store.fields.column(FOLDER).of(ids)
    ways = [(f or "", PurePath(p).stem) for f, p in zip(folders, paths, strict=True)]
    ways = [("", "")] * len(ids) if labels.is_by_field else ways
    known = [{*each} - {""} for each in keys]
    distinct = [*{folder for folder, _ in ways}]
    told = in_folders(distinct, known[0], depths := numbered_depths(distinct, known[0]))
    if any(in_folders(distinct, known[0], [each]) != told for each in depths[1:]):
        labels.notes.append(_UNCLEAR.format(names[0]))
    by_folder = dict(zip(distinct, told, strict=True))
    places = [_sites(ways, _own(store, names[0], ids), by_folder, known[0], is_map)]
    places += [_wells(ways, _own(store, name, ids), *known) for name in names[1:]]
    if visits := None if is_map else _visits(store, labels, rows, keys[0], places[0], ids):
        names, keys, places = [*names, visits[0]], [*keys, visits[1]], [*places, visits[2]]
    _spare_capture_dates(store, labels, header)
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row, sites in zip(rows, zip(*keys, strict=True), strict=True):
        groups[sites].append(row)
    found, merged, lost = [row for row in labels.rows if row.problem], [], set[str]()
    for sites, group in groups.items():
        sets = (each[site] for each, site in zip(places, sites, strict=True))
        images = sorted(set.intersection(*sorted(sets, key=len)))
        for row in _agreed(group, names):
            lost.update(*(each.fields.keys() - row.fields for each in group))
            merged.append(row)
            each_one = [replace(row, names=(paths[place],)) for place in images]
            is_early = visits and places[0][sites[0]]
            found += each_one or [replace(row, problem=_NOT_THEN if is_early else _NOWHERE)]
    lasting = merged
    if visits:  # A site's only row still gives its fields to the images of other days.
        rows_of = Counter(site for site, _ in groups)
        lasting = [replace(r, label=None) for r in merged if rows_of[plain(r.name)] == 1]
        reached = {row.name for row in found}
        others = {site: {paths[n] for n in places[0][site]} - reached for site in rows_of}
        for row in lasting:
            found += [replace(row, names=(path,)) for path in sorted(others[plain(row.name)])]
        if count := sum(map(len, others.values())):
            labels.notes.append(_OTHER_DAYS.format(visits[0], counted(count, "image")))
    if lost:
        labels.notes.append(
            f"Rows with the same {' and '.join(names)} differ in {', '.join(sorted(lost))}. "
            "Where they do, that is left out."
        )
    labels.rows = found
    return [] if is_map or labels.is_by_field else lasting


def _visits(
    store: Store, labels: LabelFile, rows: list[Row], sites: list[str], at: Places, ids: Ints
) -> tuple[str, list[str], Places] | None:
    """If rows give classes on a day: the column of dates, each row's visit, and each one's images.

    An image belongs to its site's nearest visit, if that is near. One without a time belongs to the
    only visit. A date that fits no image is only another field.
    """
    name = next((each for each in labels.fields if DATE.fullmatch(key(each))), None)
    if not name or not any(row.label for row in rows):
        return None
    dates = as_dates([row.fields.get(name, "") for row in rows])
    days = [None] * len(rows) if dates is None else dates.astype("M8[D]").tolist()
    days_of, found, fits = defaultdict[str, set[date]](set), Places(set), False
    for site, day in zip(sites, days, strict=True):
        days_of[site].update([day] if day else ())
    taken = store.fields.times()[ids].astype("M8[D]").tolist()
    for site, visits in days_of.items():
        for place in at[site]:
            if visits and (when := taken[place]):
                if day := next((when + gap for gap in _NEAR if when + gap in visits), None):
                    found[f"{site} {day}"].add(place)
                    fits = True
            elif len(visits) < 2:
                found[f"{site} {next(iter(visits), None)}"].add(place)
    if not fits:
        labels.notes.append(_EVERY_DAY.format(name))
        return None
    for row in rows:  # As a field, it would hide the capture dates of all other images.
        row.fields = {field: text for field, text in row.fields.items() if field != name}
    return name, [f"{site} {day}" for site, day in zip(sites, days, strict=True)], found


def _spare_capture_dates(store: Store, labels: LabelFile, header: str) -> None:
    """A site's `date`, as of its set-up, would hide those of all its images."""
    hiding = [name for name in labels.fields if name.lower() in PARTS_OF_TIME and name != header]
    for name in hiding if not np.isnat(store.fields.times()).all() else ():
        labels.notes.append(f"“{name}” becomes “{header} {name}”, as the images have their own.")
        for row in labels.rows:
            row.fields = {f"{header} {n}" if n == name else n: x for n, x in row.fields.items()}


def _own(store: Store, name: str, ids: Ints) -> list[str | None]:
    field = store.facts.spelling(Kind.FIELD, name)
    values = store.fields.column(field).of(ids) if field else [None] * len(ids)
    return [None if each is None else str(each) for each in values]


def _unpadded(text: str) -> str:
    """The well A01 is A1."""
    return re.sub(r"(?<=[a-z])0+(?=\d)", "", plain(text))


def _sites(
    ways: Ways,
    own: list[str | None],
    by_folder: dict[str, list[str]],
    sites: Collection[str],
    is_map: bool,
) -> Places:
    """An image's own field tells its site, or one of its folders, or else its name."""
    found, by_name, foldered = defaultdict(set), defaultdict(set), set[str]()
    for place, ((folder, stem), value) in enumerate(zip(ways, own, strict=True)):
        told = by_folder[folder] if value is None else [s for s in [plain(value)] if s in sites]
        for site in told:
            found[site].add(place)
        if value is None:
            foldered.update(() if is_map else told)
            # What looks like a sign in a file's name may only part its words.
            readings = () if told else (plain(stem), " ".join(WORD.findall(folded(stem))))
            named = (_named_in(each.split(), sites) for each in dict.fromkeys(readings))
            for site in next(filter(None, named), ()):
                if is_map or not site.isdigit():  # A bare number is mostly the file's count.
                    by_name[site].add(place)
    for site in by_name.keys() - foldered:  # Elsewhere, a folder's name is only a word.
        found[site] |= by_name[site]
    return found


def _named_in(words: list[str], sites: Collection[str]) -> list[str]:
    """The site that the words name. `north east` is not `north`, and `north to east` is neither."""
    spans = combinations(range(len(words) + 1), 2)
    runs = [(start, end) for start, end in spans if " ".join(words[start:end]) in sites]
    longest = (words[a:b] for a, b in runs if sum(c <= a and b <= d for c, d in runs) == 1)
    named = [*dict.fromkeys(map(" ".join, longest))]
    return named if len(named) == 1 else []


def _wells(
    ways: Ways, own: list[str | None], plates: Collection[str], wells: Collection[str]
) -> Places:
    """A plate P1, a day D1 and a channel c01 look like wells too. In doubt, none is taken."""
    found = defaultdict(set)
    for place, (way, value) in enumerate(zip(ways, own, strict=True)):
        words = WORD.findall(" ".join(way)) if value is None else [value]
        if value is None and (plate := next((w for w in words if plain(w) in plates), None)):
            words.remove(plate)
        words = [word for word in words if _WELL.fullmatch(word) or _unpadded(word) in wells]
        words = [word for word in words if word.isupper()] or words
        words = [word for word in words if word[-2:].isdigit()] or words
        if len(named := {*map(_unpadded, words)}) == 1:
            found[named.pop()].add(place)
    return found


def _agreed(group: list[Row], names: list[str]) -> Iterator[Row]:
    """A row for each class, with the fields that all the rows agree on. A blank is a value too."""
    fields = {
        name: text
        for name, text in group[0].fields.items()
        if name in names or all(row.fields.get(name) == text for row in group)
    }
    return (replace(row, fields=fields) for row in {row.label: row for row in group}.values())
