"""Tables with a row for each site. They are kept, so that later images get their fields too."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache

import numpy as np

from fewshot_studio.accents import plain
from fewshot_studio.store.columns import Column
from fewshot_studio.store.database import Ints
from fewshot_studio.store.facts import PROJECT, Facts, Kind
from fewshot_studio.store.history import Edit
from fewshot_studio.store.places import Placed

_NAME = "site tables"


@dataclass(frozen=True)
class SiteTable:
    by: str
    """The field that names an image's site. Without it, one of the image's folders does."""
    first: int
    """The id of the first image that came after the table."""
    fields: Mapping[str, Mapping[str, str]]
    """By field, and then by site. Both are `folded`."""

    def places(self, field: str, named: Column, placed: Placed) -> Ints:
        """By image id: its site's place among those that have a value in the field, or -1."""
        sites = {plain(site): place for place, site in enumerate(self.fields[field])}
        told = in_folders(("/".join(folder) for folder in placed.folders), sites)
        by_folder = [sites[each[-1]] if each else -1 for each in told]
        places = np.array([*by_folder, -1])[placed.folder]
        by_name = np.array([sites.get(plain(each), -1) for each in named.folded.tolist()], int)
        has_name = np.flatnonzero(named.codes[: len(places)] >= 0)
        places[has_name] = by_name[named.codes[has_name]]
        places[: self.first] = -1
        return places


def in_folders(folders: Iterable[str], sites: Collection[str]) -> list[list[str]]:
    """The `plain` sites that each path of folders names, the outermost first.

    Cards and visits are numbered too, so of a path's numbers only one can be its site: the one
    at the depth where most sites are found.
    """
    name_of = cache(plain)
    paths = [[*map(name_of, folder.split("/"))] for folder in folders]
    found = {(depth, name) for path in paths for depth, name in enumerate(path) if name in sites}
    counts = Counter(depth for depth, _ in found)
    for path in paths:
        numbered = [depth for depth, name in enumerate(path) if name.isdigit()]
        for depth in sorted(numbered, key=counts.__getitem__, reverse=True)[1:]:
            path[depth] = ""
    return [[name for name in path if name and name in sites] for path in paths]


def stored(facts: Facts) -> str:
    return str(facts.column(Kind.RULE, _NAME).of([PROJECT])[0] or "[]")


def parsed(text: str) -> list[SiteTable]:
    """The oldest first."""
    return [SiteTable(**each) for each in json.loads(text)]


def save(facts: Facts, edit: Edit, tables: list[SiteTable]) -> None:
    text = json.dumps([asdict(each) for each in tables if each.fields])
    if text != stored(facts):
        facts.set(edit, Kind.RULE, _NAME, [PROJECT], [text])
