"""Reads from the label history what the person has decided, and which classes changed meaning."""

from collections.abc import Sequence

import numpy as np

from fewshot_studio.labelling.audit.evidence import UNANSWERED, Facts
from fewshot_studio.store import Aside, Catalog, Standing
from fewshot_studio.store.audits import Round
from fewshot_studio.store.database import Ints, Mask


def facts_of(catalog: Catalog, checks: Sequence[Round]) -> Facts:
    """The table is the classes that are stored. `checks` are all the rounds of checks so far."""
    is_decided = (catalog.standing == Standing.LABEL) | (catalog.aside == Aside.NO_CLASS)
    is_decided &= ~catalog.classless_in_bulk
    answered_at = np.where(is_decided, catalog.current_row, -1)
    # Removing an image does not withdraw what was said of it.
    removed = np.flatnonzero((catalog.aside == Aside.REMOVED) & (catalog.current_row >= 0))
    before = earlier_rows(catalog, catalog.current_row[removed])
    said = catalog.history[before]
    was_decided = (said["standing"] == Standing.LABEL) | (said["aside"] == Aside.NO_CLASS)
    was_decided &= said["standing"] != Standing.CONFIRMED
    answered_at[removed] = np.where(was_decided, before, -1)

    answers, known = np.full(catalog.size, UNANSWERED), np.flatnonzero(answered_at >= 0)
    answers[known] = catalog.history["class"][answered_at[known]]
    split_at = splits(catalog, checks)
    # A label that is older than the split of its class may belong to either part.
    unsure = catalog.present & (~is_decided | (answered_at < split_at[catalog.class_id]))
    return Facts(catalog.class_id, unsure, answers, answered_at, catalog.becomes, split_at)


def earlier_rows(catalog: Catalog, rows: Ints) -> Ints:
    """For each row of the history, the one in force for its image before it, or -1."""
    if not len(rows):
        return rows
    images, wanted = catalog.history["image"], np.zeros(catalog.size, bool)
    wanted[images[rows]] = True
    kept = np.flatnonzero(wanted[images])
    kept = kept[catalog.is_done(catalog.history["step"][kept])]
    keys = np.sort(images[kept] * len(images) + kept)
    places = np.searchsorted(keys, images[rows] * len(images) + rows) - 1
    image, row = np.divmod(keys[places], len(images))
    return np.where((places >= 0) & (image == images[rows]), row, -1)


def births(catalog: Catalog) -> Ints:
    """By class id: the first row of the history that gave an image that class."""
    rows = np.flatnonzero(_gives_example(catalog))
    first = np.full(len(catalog.becomes), len(catalog.history))
    np.minimum.at(first, catalog.follow(catalog.history["class"][rows]), rows)
    return first


def _gives_example(catalog: Catalog) -> Mask:
    history = catalog.history
    gives = (history["standing"] >= Standing.UNVERIFIED) & (history["class"] >= 0)
    return gives & catalog.is_done(history["step"])


def _beginnings(catalog: Catalog, rows: Ints, times: Ints, is_repeated: Mask) -> Ints:
    """For rows that give examples: the row since which their class has always had one.

    An image that gets its class back before the next of the checks' `times` has held it throughout.
    """
    history, count = catalog.history, len(catalog.history)
    again = np.flatnonzero(is_repeated & catalog.is_done(history["step"]))
    ends = np.full(count + 1, count)
    ends[earlier_rows(catalog, again)] = again
    twice = np.intersect1d(rows, again, assume_unique=True)
    keys = history["image"][twice].astype(np.int64) * len(catalog.becomes) + history["class"][twice]
    twice, keys = twice[np.argsort(keys, kind="stable")], np.sort(keys)
    lost, back = twice[:-1], twice[1:]
    is_held = times.searchsorted(ends[lost], "right") == times.searchsorted(back, "right")
    is_held &= keys[:-1] == keys[1:]
    ends[lost[is_held]] = back[is_held]

    order = np.argsort(history["class"][rows], kind="stable")
    # Each class gets its own stretch of time, so that one running maximum serves them all.
    shift = history["class"][rows[order]].astype(np.int64) * (count + 1)
    starts, held = rows[order] + shift, np.maximum.accumulate(ends[rows[order]] + shift)
    birth = np.empty_like(rows)
    birth[order] = np.maximum.accumulate(starts * (starts > np.append(-1, held)[:-1])) - shift
    return birth


def splits(catalog: Catalog, checks: Sequence[Round]) -> Ints:
    """By class id: the birth of the latest class that took over part of its meaning, or -1.

    A new class does so when it takes a label that is older than itself. Once checks have been
    made, so does any class that is begun outside an audit, from whichever classes its images have
    had since the last check. It was a slip if it has no example left, and its images are labelled
    as before again. The last entry is for the answer "no class".
    """
    history, times = catalog.history, np.array([each.time for each in checks], np.int64)
    rows = np.flatnonzero(_gives_example(catalog))
    rows = rows[catalog.follow(history["class"][rows]) >= 0]
    taker, images = catalog.follow(history["class"][rows]), history["image"][rows]
    is_repeated = np.bincount(history["image"])[history["image"]] > 1
    birth = _beginnings(catalog, rows, times, is_repeated)  # As given: no merge undoes a split.
    is_answer = history["audit"][rows] > 0
    answered = taker[is_answer & (catalog.class_id[images] == taker)]
    is_late = ((history["audit"][birth] == 0) | ~np.isin(taker, answered)) & ~is_answer
    is_late &= birth >= (times[0] if checks else len(history))
    matters = is_late | is_repeated[rows]
    rows, taker, images, birth, is_late = (
        a[matters] for a in (rows, taker, images, birth, is_late)
    )
    is_left = ~np.isin(taker, catalog.class_id[catalog.labelled])
    is_label = catalog.standing[images] == Standing.LABEL
    split_at = np.full(len(catalog.becomes), -1)

    def note(giver: Ints, takes: Mask) -> None:
        is_slip = is_left & is_label & (catalog.class_id[images] == giver)
        divides = takes & (giver >= 0) & (giver != taker) & ~is_slip
        np.maximum.at(split_at, giver[divides], birth[divides])

    # Back through what each image has had, past a clearing or a slip on the way to its new class.
    checked = np.append(0, times)[times.searchsorted(birth, "right")]
    is_sought, is_unstored = np.ones(len(rows), bool), np.zeros(len(rows), bool)
    while is_sought.any():
        rows[is_sought] = earlier_rows(catalog, rows[is_sought])
        was, is_older = history[rows], is_sought & (rows >= 0) & (rows < birth)
        giver = catalog.follow(np.where(is_sought & (rows >= 0), was["class"], -1))
        note(giver, is_late | (is_older & (was["standing"] == Standing.LABEL)))
        had_none = was["aside"] == Aside.NO_CLASS
        is_taken = is_older & had_none & ~(is_left & (catalog.aside[images] == Aside.NO_CLASS))
        split_at[-1] = birth[is_taken].max(initial=split_at[-1])
        is_unstored |= is_sought & (giver < 0) & is_late
        is_sought &= (rows >= 0) & (((giver < 0) & ~had_none) | (is_late & (rows >= checked)))

    guessed = np.full(len(rows), -1)
    for each in checks if is_unstored.any() else ():
        guesses = np.full(catalog.size, -1)
        guesses[each.images] = each.guesses
        places = is_unstored & (each.time <= birth) & (guesses[images] >= 0)
        guessed[places] = guesses[images[places]]
    note(catalog.follow(guessed), is_unstored)
    return split_at
