"""Tables with a row for each site. They are kept, so that later images get their fields too."""

import dataclasses
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

import numpy as np

from fewshot_studio.accents import plain
from fewshot_studio.store.columns import Column
from fewshot_studio.store.database import Ints
from fewshot_studio.store.facts import PROJECT, Facts, Kind
from fewshot_studio.store.history import Edit
from fewshot_studio.store.places import Placed

_NAME = "site tables"


@dataclasses.dataclass(frozen=True)
class SiteTable:
    by: str
    """The field that names an image's site. Without it, one of the image's folders does."""
    first: int
    """The id of the first image that came after the table."""
    fields: Mapping[str, Mapping[str, str]]
    """By field, and then by site. Both are `folded`."""
    depths: list[int] = dataclasses.field(default_factory=list)
    """The `numbered_depths` when the table came."""

    def places(self, field: str, named: Column, placed: Placed) -> Ints:
        """By image id: its site's place among those that have a value in the field, or -1."""
        sites = {plain(site): place for place, site in enumerate(self.fields[field])}
        told = in_folders(map("/".join, placed.folders), sites, self.depths)
        by_folder = [sites[each[-1]] if each else -1 for each in told]
        places = np.array([*by_folder, -1])[placed.folder]
        by_name = np.array([sites.get(plain(each), -1) for each in named.folded.tolist()], int)
        has_name = np.flatnonzero(named.codes[: len(places)] >= 0)
        places[has_name] = by_name[named.codes[has_name]]
        places[: self.first] = -1
        return places


def numbered_depths(folders: Iterable[str], sites: Collection[str]) -> list[int]:
    """How deep in these paths the numbered sites lie. Several depths, if that is unclear.

    Cards, visits and days are numbered too. They mostly lie within sites, and fit fewer of them.
    """
    found = {pair for path in _parts(folders) for pair in enumerate(path) if pair[1] in sites}
    counts = Counter(depth for depth, name in found if name.isdigit())
    depths = sorted(counts)
    return depths[:1] if all(counts[each] < counts[depths[0]] for each in depths[1:]) else depths


def in_folders(
    folders: Iterable[str], sites: Collection[str], depths: list[int]
) -> list[list[str]]:
    """The `plain` sites that each path of folders names, the outermost first."""
    named = []
    for path in _parts(folders):
        # A year or a date is no site that the table has left out.
        is_alone = sum(x.isdigit() and (len(x) < 4 or x in sites) for x in path) == 1
        fitting = (x for n, x in enumerate(path) if is_alone or not x.isdigit() or [n] == depths)
        named.append([name for name in fitting if name and name in sites])
    return named


def _parts(folders: Iterable[str]) -> Iterator[list[str]]:
    name_of = cache(plain)
    return ([*map(name_of, folder.split("/"))] for folder in folders)


def stored(facts: Facts) -> str:
    return str(facts.column(Kind.RULE, _NAME).of([PROJECT])[0] or "[]")


def parsed(text: str) -> list[SiteTable]:
    """The oldest first."""
    return [SiteTable(**each) for each in json.loads(text)]


def save(facts: Facts, edit: Edit, tables: list[SiteTable]) -> None:
    text = json.dumps([dataclasses.asdict(each) for each in tables if each.fields])
    if text != stored(facts):
        facts.set(edit, Kind.RULE, _NAME, [PROJECT], [text])
