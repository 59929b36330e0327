"""When a class that comes from a file or a folder takes the place of what an image has."""

import enum
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.labelling.identical import is_contradicted
from fewshot_studio.labelling.readings import Past, Reading
from fewshot_studio.labelling.units import units_of
from fewshot_studio.store import Aside, Catalog, Origin, Read, Standing
from fewshot_studio.store.database import Ids, Ints, Mask

_DELETED, _NEW = -1, -2


class Fate(enum.IntEnum):
    """What became of a claim."""

    TAKEN = 0
    KNOWN = 1
    """The image has that class already, at least as firmly."""
    WEAKER = 2
    """The image has another class more firmly, or a person said that it has none."""
    OVERRULED = 3
    """The claim is from before a later decision, which stands."""
    CONTRADICTED = 4
    """The claim is unverified, and a person decided otherwise about an identical file."""
    DISPUTED = 5
    """It was taken, but as unverified: a label from another copy contradicts one given here."""


def claim(
    reading: Reading,
    images: Ids,
    names: Sequence[str],
    standing: Standing,
    exported: bool = False,
    vouched: bool = False,
) -> NDArray[np.int8]:
    """Give each image the class of its name, where the rules allow. Returns each one's `Fate`.

    A claim replaces no firmer one, and counts for nothing if `Reading.outdated` says so. It is
    `exported` if it is an untouched row of one of our exports, and `vouched` if someone only
    agreed with such a row, which any other decision here therefore came after. Among examples, a
    name's new images go to what its class has become. Only classes that some image takes are made.
    """
    ids, edit, catalog = np.asarray(images, np.int64), reading.edit, reading.edit.catalog
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    named = np.array([numbers[name] for name in names], np.int64)
    wanted = np.array([each.id if (each := catalog.find_class(n)) else _NEW for n in numbers], int)
    held, firmness, aside = edit.state_of(ids)
    firmness = np.where(aside == Aside.NO_CLASS, Standing.LABEL, firmness)

    past = Past.of_classes(catalog, ids)
    said = catalog.history[past.rows]
    order = np.argsort(ids)
    row_named = named[order[np.searchsorted(ids, past.images, sorter=order)]]
    ever = catalog.names_ever(even_undone=exported)
    pairs = [class_id * len(numbers) + numbers[name] for class_id, name in ever if name in numbers]
    is_claimed = np.isin(said["class"] * len(numbers) + row_named, pairs)
    if reading.kind is Read.EXAMPLES:
        read = is_claimed & past.were_read(reading.store)
        wanted[row_named[read]] = catalog.follow(said["class"][read])  # The last one stands.
    if exported:  # An audit writes on in its first step, so steps cannot date what was decided.
        undecided = ids[firmness == Standing.NONE].tolist()
        reading = replace(reading, since={image: reading.since[image] for image in undecided})
    is_old = is_claimed & reading.outdated(past, exported=exported)
    # A claim may firm up the class that an image has, unless it has been that firm before.
    is_old &= (said["standing"] >= standing) | np.isin(past.images, ids[held != wanted[named]])
    is_outdated = np.isin(ids, past.images[is_old])
    done, is_last = past.in_force(catalog)  # Putting an image back says nothing of its class.
    removals = done[np.roll(is_last, -1) & ~is_last & (said["aside"][done] == Aside.REMOVED)]
    is_outdated &= ~np.isin(ids, past.images[removals]) | (firmness > Standing.NONE)
    if vouched:
        last = done[is_last & ~np.isin(past.steps[done], reading.own_steps)]
        is_other = (firmness >= Standing.CONFIRMED) & (held != wanted[named])
        is_outdated |= is_other & np.isin(ids, past.images[last])

    fates = np.full(len(ids), Fate.TAKEN, np.int8)
    if standing is Standing.UNVERIFIED and not exported:
        units = units_of(reading.store)
        fates[is_contradicted(catalog, units, ids, wanted[named])] = Fate.CONTRADICTED
    fates[firmness > standing] = Fate.WEAKER
    fates[is_outdated] = Fate.OVERRULED
    fates[(held == wanted[named]) & (firmness >= standing)] = Fate.KNOWN
    fates[wanted[named] == _DELETED] = Fate.OVERRULED
    if not exported:
        reading.agree(past, ids[fates == Fate.KNOWN])
    elif standing is Standing.LABEL:
        is_torn = _labelled_otherwise(catalog, past, ids, wanted[row_named])
        is_label = firmness == standing
        is_torn &= (firmness > Standing.ACCEPTED) & ~np.isin(
            held, _renamed(catalog, held[is_label], named[is_label], wanted)
        )
        fates[is_torn & (fates == Fate.TAKEN)] = Fate.DISPUTED
        fates[is_torn & (held == wanted[named])] = Fate.KNOWN

    taken, listed = np.isin(fates, [Fate.TAKEN, Fate.DISPUTED]), [*numbers]
    for number in sorted(set(named[taken & (wanted[named] == _NEW)]), key=listed.__getitem__):
        wanted[number] = edit.class_named(listed[number])
    places = np.flatnonzero(fates == Fate.TAKEN)
    if exported:  # If a newer class splits one here, the other labels may be from before that.
        places = places[np.argsort(wanted[named[places]], kind="stable")]
    for part, firm in ((places, standing), (fates == Fate.DISPUTED, Standing.UNVERIFIED)):
        edit.give(ids[part], wanted[named[part]], firm, Origin.IMPORT)
    return fates


def _labelled_otherwise(catalog: Catalog, past: Past, ids: Ints, by_row: Ints) -> Mask:
    """Whether a person ever said something else of each image than `by_row` has for its past."""
    said = catalog.history[past.rows]
    given = catalog.follow(said["class"])
    differs = (said["standing"] == Standing.LABEL) & (given >= 0) & (given != by_row)
    differs |= (said["aside"] == Aside.NO_CLASS) & (said["standing"] == Standing.NONE)
    return np.isin(ids, past.images[differs & catalog.is_done(past.steps)])


def _renamed(catalog: Catalog, held: Ints, named: Ints, wanted: Ints) -> Ints:
    """The classes that a file does not name, and most of whose labels get one new name from it."""
    classes, names = np.unique(np.stack([held, named])[:, held >= 0], axis=1)
    here = np.bincount(catalog.class_id[catalog.standing == Standing.LABEL.value])[classes]
    is_whole = (np.bincount(classes)[classes] == 1) & (
        2 * np.bincount(held[held >= 0])[classes] > here
    )
    return classes[is_whole & (wanted[names] == _NEW) & ~np.isin(classes, wanted)]


def claim_no_class(reading: Reading, images: Ids, exported: bool) -> NDArray[np.int8]:
    """The same for rows that say "no class", which only a guess gives way to.

    An export does not tell whether that was said in bulk, so an audit may check it.
    """
    ids, edit = np.asarray(images, np.int64), reading.edit
    past, (_, standing, aside) = Past.of_classes(edit.catalog, ids), edit.state_of(ids)
    is_old = edit.catalog.history["aside"][past.rows] == Aside.NO_CLASS
    is_old &= reading.outdated(past, exported=exported)
    fates = np.full(len(ids), Fate.TAKEN, np.int8)
    fates[standing > Standing.ACCEPTED] = Fate.WEAKER
    fates[np.isin(ids, past.images[is_old])] = Fate.OVERRULED
    fates[aside == Aside.NO_CLASS] = Fate.KNOWN
    if not exported:
        reading.agree(past, ids[fates == Fate.KNOWN])
    edit.set_aside(ids[fates == Fate.TAKEN], Aside.NO_CLASS, None, exported, Origin.IMPORT)
    return fates
