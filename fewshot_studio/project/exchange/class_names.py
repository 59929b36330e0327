"""Which of today's classes the rows of one of our exports mean."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache

import numpy as np

from fewshot_studio.exchange import Row
from fewshot_studio.exchange.spelling import is_respelt, unformatted
from fewshot_studio.labelling.audit.facts import splits
from fewshot_studio.store import Catalog, Origin, Standing, Store


def meant(
    catalog: Catalog, rows: dict[int, Row], since: Mapping[int, int]
) -> Callable[[int], list[str]]:
    """By image: its row's class, by the name that it has here today. Several, if that is unclear.

    A spreadsheet may have respelt it, and it may have been renamed since. But a row that left with
    a class that its image never had here is another project's, in which the name means another,
    unless the images that did have that name show otherwise, as in a colleague's copy.
    """
    ever = {name for _, name in catalog.names_ever()}
    cells = {image: row.label for image, row in rows.items() if row.label is not None}
    plain = unformatted(cells.values(), ever)
    cells = {image: plain.get(cell, cell) for image, cell in cells.items()}
    kept = (image for image in cells if rows[image].untouched or rows[image].vouched)
    own, stood_for, foreign = dict[int, str](), defaultdict[str, set[str]](set), set[str]()
    votes = Counter[str]()
    for image, had in names_had(catalog, [i for i in kept if rows[i].status != "suggestion"]):
        alike = [cell] if (cell := cells[image]) in had else (x for x in had if is_respelt(cell, x))
        if name := next(iter(alike), None):
            own[image] = name
            stood_for[cell].add(name)
        elif rows[image].untouched and not since[image]:
            foreign.add(cell)
        votes.update({name: 1} if name else dict.fromkeys(had, -1))
    foreign = {cell for cell in foreign if all(votes[name] < 2 for name in stood_for[cell])}
    former, unseen = cache(catalog.former_names), ever.difference(cells.values())

    bearers = _bearers(catalog, {image: name for image, name in own.items() if not since[image]})
    was_respelt = any(name != cells[image] for image, name in own.items())

    @cache
    def readings(cell: str, may_be_respelt: bool) -> set[str]:
        if cell in foreign:
            return {cell}
        known = stood_for[cell] | ({cell} & ever)
        return (
            known
            or {x for x in (unseen if may_be_respelt else ()) if is_respelt(cell, x)}
            or {cell}
        )

    def today(image: int) -> list[str]:
        row = rows[image]
        is_guess = row.vouched or (row.untouched and row.status == "suggestion")
        names = [own[image]] if image in own else readings(cells[image], is_guess or was_respelt)
        now = former(since[image])
        return sorted({x if x in foreign else bearers.get(x) or now.get(x, x) for x in names})

    return today


def _bearers(catalog: Catalog, names: dict[int, str]) -> dict[str, str]:
    """Of the classes that have borne a name, the one that most of its images have today."""
    ever, held = catalog.names_ever(), catalog.class_id[[*names]].tolist()
    votes = Counter(pair for pair in zip(held, names.values(), strict=True) if pair in ever)
    # An export that calls a class by today's name, which no other has had, knows of the change.
    owners, today = Counter(name for _, name in ever), catalog.classes
    known = {each for each, name in votes if name == today[each].name and owners[name] == 1}
    return {x: today[each].name for (each, x), _ in votes.most_common()[::-1] if each not in known}


def outgrown(store: Store, names: dict[int, str]) -> set[int]:
    """Of images with the classes in an export: those that got one elsewhere that means less here.

    It is gone, or was split by a class that the export lacks.
    """
    catalog, listed = store.catalog, set(names.values())
    ever = catalog.names_ever()
    known = catalog.follow(np.array([each for each, name in ever if name in listed], np.int64))
    split_at = splits(catalog, store.audits.checks())
    givers = np.flatnonzero(split_at[:-1] >= 0)
    givers = givers[~np.isin(catalog.follow(catalog.history["class"][split_at[givers]]), known)]
    by_hand = set(catalog.history["class"][catalog.history["origin"] == Origin.PERSON].tolist())
    wanted = {each.name for each in catalog.classes.values() if each.id in by_hand}
    gone = {name for each, name in ever if catalog.becomes[each] < 0} - wanted
    narrowed = gone | {catalog.classes[each].name for each in givers.tolist()}
    images = [image for image, name in names.items() if name in narrowed]
    return {i for i, had in names_had(catalog, images, Standing.LABEL) if names[i] not in had}


def names_had(
    catalog: Catalog, images: list[int], at_least: Standing = Standing.NONE
) -> Iterator[tuple[int, list[str]]]:
    """Each image with every name of every class that it has had, the latest class first."""
    names, had = defaultdict[int, list[str]](list), defaultdict[int, list[str]](list)
    for class_id, name in sorted(catalog.names_ever(even_undone=True)):
        names[class_id].append(name)
    rows = catalog.history[np.isin(catalog.history["image"], images)][::-1]
    rows = rows[rows["standing"] >= at_least]
    for image, class_id in zip(rows["image"].tolist(), rows["class"].tolist(), strict=True):
        had[image] += names[class_id]
    return ((image, had[image]) for image in images)
