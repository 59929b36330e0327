"""When a class that comes from a file or a folder takes the place of what an image has."""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.store import Aside, Origin, Standing
from fewshot_studio.store.classes import checked_name
from fewshot_studio.store.database import Ids, Ints
from fewshot_studio.store.history import Edit

ADD_EXAMPLES = "Add examples"
"""Names the step in which a folder of examples is read. Project files hold it."""
IMPORT_LABELS = "Import labels"
_DELETED, _NEW = -1, -2


class Fate(enum.IntEnum):
    """What became of a claim."""

    TAKEN = 0
    KNOWN = 1
    """The image has that class already, at least as firmly."""
    WEAKER = 2
    """The image has another class more firmly, or a person said that it has none."""
    OVERRULED = 3
    """The same claim was imported before, and a later decision stands."""


def claim(
    edit: Edit,
    images: Ids,
    names: Sequence[str],
    standing: Standing,
    *,
    rereading: bool = False,
    exported: bool = False,
    since: Ids | int = 0,
) -> NDArray[np.int8]:
    """Give each image the class of its name, where the rules allow. Returns each one's `Fate`.

    - A claim never replaces a firmer one.
    - One that was imported before is no news. It undoes neither a person's later decision nor the
      renaming, merging or deleting of its class.
    - With `rereading`, as when the same examples are sorted again, it undoes no later import
      either, but for another reading of examples. A name's new images go to what its class has
      become.
    - With `exported`, it is an untouched row of one of our exports. If the image once had that
      class here, the row only tells of that time, and a later class, or a clearing, stands.

    `since` is the step after which each row was exported. Its editor knew of what came before.
    Only the classes that some image takes are made.
    """
    ids, catalog = np.asarray(images, np.int64), edit.catalog
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    named = np.array([numbers[name] for name in names], np.int64)
    checked = [checked_name(name) for name in numbers]
    wanted = np.array([each.id if (each := catalog.find_class(n)) else _NEW for n in checked], int)
    history, since = catalog.history, np.broadcast_to(since, len(ids))
    rows = np.flatnonzero(np.isin(history["image"], ids))
    is_done = catalog.is_done(history["step"][rows])
    is_import = history["origin"][rows] == Origin.IMPORT
    claimed = dict(zip(ids.tolist(), (checked[number] for number in named), strict=True))
    earlier = _last_giving(history, rows[is_done & is_import], ids, claimed, catalog.names_ever())
    if rereading:
        np.maximum.at(latest := np.full(len(checked), -1), named, earlier)
        wanted[latest >= 0] = catalog.follow(history["class"][latest[latest >= 0]])
        # A reading wrote nothing where a person had given the same class already.
        labels = rows[is_done & ~is_import & (history["standing"][rows] >= standing)]
        given = _last_giving(history, labels, ids, claimed, catalog.names_ever())
        if len(places := np.flatnonzero(given > earlier)):
            steps = history["step"][[given[places], catalog.current_row[ids[places]]]]
            then, now = np.searchsorted(sorted(edit.steps_described(ADD_EXAMPLES)), steps)
            earlier[places[then < now]] = given[places[then < now]]
    repeated = np.flatnonzero(earlier >= 0)
    repeated = repeated[history["step"][earlier[repeated]] > since[repeated]]
    held, firmness, aside = edit.state_of(ids)
    firmness = np.where(aside == Aside.NO_CLASS, Standing.LABEL, firmness)

    fates = np.full(len(ids), Fate.TAKEN, np.int8)
    fates[firmness > standing] = Fate.WEAKER
    if exported:
        rows = rows[is_done | ~is_import]  # An import that was undone can be made again.
        was_so = _last_giving(history, rows, ids, claimed, edit.names_even_undone()) >= 0
        was_so[was_so] = catalog.current_row[ids[was_so]] >= 0
        now = history[catalog.current_row[ids[was_so]]]
        is_cleared = (now["class"] < 0) & (now["step"] > since[was_so])
        is_deleted = (now["class"] >= 0) & (held[was_so] < 0)
        is_decided = firmness >= min(standing, Standing.UNVERIFIED)
        is_decided[was_so] |= is_cleared | is_deleted
        fates[was_so & is_decided & (held != wanted[named])] = Fate.OVERRULED
    if len(repeated):
        rows = catalog.current_row[ids[repeated]]
        stands = (history["origin"][rows] == Origin.PERSON) | (rows == earlier[repeated])
        differs = held[repeated] != wanted[named[repeated]]
        if rereading and (differs & ~stands).any():
            stands |= ~np.isin(history["step"][rows], edit.steps_described(ADD_EXAMPLES))
        fates[repeated[stands & differs]] = Fate.OVERRULED
    fates[(held == wanted[named]) & (firmness >= standing)] = Fate.KNOWN
    fates[wanted[named] == _DELETED] = Fate.OVERRULED

    taken = fates == Fate.TAKEN
    for number in sorted(set(named[taken & (wanted[named] == _NEW)]), key=checked.__getitem__):
        wanted[number] = edit.class_named(checked[number])
    edit.give(ids[taken], wanted[named[taken]], standing, Origin.IMPORT)
    return fates


def _last_giving(
    history: NDArray[Any], rows: Ints, ids: Ints, names: dict[int, str], known: set[tuple[int, str]]
) -> Ints:
    """For each image: the last of `rows` that gave it a class `known` by its name, or -1."""
    columns = (each.tolist() for each in (rows, history["image"][rows], history["class"][rows]))
    last = {i: row for row, i, given in zip(*columns, strict=True) if (given, names[i]) in known}
    return np.array([last.get(image, -1) for image in ids.tolist()], np.int64)
