"""Knows exported guesses when they come back as labels, having lost the columns that said so."""

from collections import Counter
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.arrays import Floats
from fewshot_studio.errors import ProjectError
from fewshot_studio.exchange import LabelFile, Match
from fewshot_studio.exchange.headers import PLAIN
from fewshot_studio.exchange.records import COLUMNS
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints, Mask

_PREFIX, _KEPT = "exported guesses/", 4
_GUESS = np.dtype([("image", "<i4"), ("class", "<i4"), ("doubt", "<f2")])
_FEWEST_ERRORS = 15
"""With fewer expected, true labels may well agree with every guess."""
_TOO_FEW = 0.25
_SURE = 0.02
"""No guess claims certainty, so doubts below this promise no errors."""


def note_guesses(store: Store, ids: Ints, classes: Ints, confidence: Floats) -> None:
    """Keep the guesses of the last few exports that differ."""
    guesses = np.empty(len(ids), _GUESS)
    guesses["image"], guesses["class"], guesses["doubt"] = ids, classes, 1 - confidence
    names, data = [*store.artifacts.details(_PREFIX)], guesses[np.argsort(ids)].tobytes()
    if (1 - confidence).sum() < _FEWEST_ERRORS or data in map(store.artifacts.data, names[-1:]):
        return
    number = int(names[-1].removeprefix(_PREFIX)) + 1 if names else 0
    with suppress(ProjectError), store.database.write():  # A read-only project can be exported.
        for name in names[: 1 - _KEPT]:
            store.artifacts.remove(name)
        store.artifacts.put(f"{_PREFIX}{number:09}", {}, data)


def doubt_echoes(store: Store, labels: LabelFile, matches: list[Match]) -> None:
    """Make unverified the rows that repeat an export's guesses, if too few of those are corrected.

    True labels differ from the guesses about as often as their confidence says.
    """
    is_bare = labels.format == PLAIN.title and not (labels.is_marked or labels.is_by_site)
    if not (is_bare and (exports := store.artifacts.details(_PREFIX))):
        return
    said = [(m.source, m.row) for m in matches if m.source and m.row.label]
    ids, names = store.files.find([source for source, _ in said]), store.catalog.names_ever()
    count, is_trimmed = 0, (labels.file_column, labels.label_column) == COLUMNS[:2]
    for export in exports:
        guesses = np.frombuffer(store.artifacts.data(export) or b"", _GUESS)
        places = np.flatnonzero(np.isin(ids, guesses["image"]))
        guesses = guesses[guesses["image"].searchsorted(ids[places])]
        rows = [said[place][1] for place in places]
        pairs = [*zip(guesses["class"].tolist(), (row.label for row in rows), strict=True)]
        same = names | _respelt(pairs, {name for _, name in names})
        is_echo = np.array([pair in same for pair in pairs], bool)
        doubts = np.where(guesses["doubt"] > _SURE, guesses["doubt"].astype(float), 0)
        for row in compress(rows, _unchecked(is_echo, doubts, is_trimmed)):
            if row.status == "label":
                row.status, count = "unverified", count + 1
    if count:
        labels.notes.append(
            f"Unverified, as they repeat guesses that this project exported: {count:,} rows. "
            "If they were checked, add a column “verified” that says yes."
        )


def _unchecked(is_echo: Mask, doubts: NDArray[np.float64], is_trimmed: bool) -> Mask:
    """All the echoes, or in a table with our headers those at the end that nobody got to.

    People work from either end of a file, or from its most doubtful rows. Corrections then stop
    all at once, where those of a true table thin out.
    """
    if (expected := doubts.sum()) >= _FEWEST_ERRORS and (~is_echo).sum() < _TOO_FEW * expected:
        return is_echo
    found, rows = np.zeros(len(doubts), bool), np.arange(len(doubts))
    for order in (rows, rows[::-1], np.argsort(doubts, kind="stable")) if is_trimmed else ():
        end = order[np.logical_and.accumulate(is_echo[order])]
        expected, rest = doubts[end].sum(), order[len(end) :]
        beside = rest[np.cumsum(doubts[rest]) <= min(expected, 2 * _FEWEST_ERRORS)]
        found[end] |= (~is_echo[beside]).sum() >= max(_FEWEST_ERRORS, doubts[beside].sum()) / 2
    return found


def _respelt(pairs: list[tuple[int, Any]], known: set[str]) -> set[tuple[int, Any]]:
    """Each class whose guesses mostly bear a new name that no other's do, with that name."""
    usual = dict(pair for pair, _ in Counter(pairs).most_common()[::-1])
    uses = Counter(usual.values())
    return {(each, name) for each, name in usual.items() if name not in known and uses[name] == 1}
