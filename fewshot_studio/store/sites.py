"""Tables with a row for each site. They are kept, so that later images get their fields too."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from fewshot_studio.accents import folded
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
        sites = {site: place for place, site in enumerate(self.fields[field])}
        parts = (folded("/".join(folder)).split("/") for folder in placed.folders)
        by_folder = [next((sites[p] for p in each[::-1] if p in sites), -1) for each in parts]
        places = np.array([*by_folder, -1])[placed.folder]
        by_name = np.array([sites.get(each, -1) for each in named.folded.tolist()], int)
        has_name = np.flatnonzero(named.codes[: len(places)] >= 0)
        places[has_name] = by_name[named.codes[has_name]]
        places[: self.first] = -1
        return places


def stored(facts: Facts) -> str:
    return str(facts.column(Kind.RULE, _NAME).of([PROJECT])[0] or "[]")


def parsed(text: str) -> list[SiteTable]:
    """The oldest first."""
    return [SiteTable(**each) for each in json.loads(text)]


def save(facts: Facts, edit: Edit, tables: list[SiteTable]) -> None:
    text = json.dumps([asdict(each) for each in tables if each.fields])
    if text != stored(facts):
        facts.set(edit, Kind.RULE, _NAME, [PROJECT], [text])
