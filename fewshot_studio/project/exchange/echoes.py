"""Knows exported guesses when they come back as labels, having lost the columns that said so."""

from contextlib import suppress

import numpy as np

from fewshot_studio.engine.arrays import Floats
from fewshot_studio.errors import ProjectError
from fewshot_studio.exchange import LabelFile, Match
from fewshot_studio.exchange.headers import PLAIN, STATUS, VERIFIED, key
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints

_PREFIX, _KEPT = "exported guesses/", 4
_GUESS = np.dtype([("image", "<i4"), ("class", "<i4"), ("doubt", "<f2")])
_FEWEST_ERRORS = 15
"""With fewer expected, true labels may well agree with every guess."""
_TOO_FEW = 0.25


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
    has_marks = any(p.fullmatch(key(h)) for h in labels.headers for p in (STATUS, VERIFIED))
    is_bare = labels.format == PLAIN.title and not (has_marks or labels.is_by_site)
    if not (is_bare and (exports := store.artifacts.details(_PREFIX))):
        return
    said = [(m.source, m.row) for m in matches if m.source and m.row.label]
    ids, names = store.files.find([source for source, _ in said]), store.catalog.names_ever()
    count = 0
    for export in exports:
        guesses = np.frombuffer(store.artifacts.data(export) or b"", _GUESS)
        places = np.flatnonzero(np.isin(ids, guesses["image"]))
        guesses = guesses[guesses["image"].searchsorted(ids[places])]
        rows = zip((said[place][1] for place in places), guesses["class"].tolist(), strict=True)
        echoes = [row for row, guess in rows if (guess, row.label) in names]
        expected = guesses["doubt"].sum(dtype=float)
        if expected >= _FEWEST_ERRORS and len(places) - len(echoes) < _TOO_FEW * expected:
            for row in (row for row in echoes if row.status == "label"):
                row.status, count = "unverified", count + 1
    if count:
        labels.notes.append(
            f"Unverified, as they repeat guesses that this project exported: {count:,} rows. "
            "If they were checked, add a column “verified” that says yes."
        )
