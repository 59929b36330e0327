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
    split_at = _splits(catalog, checks)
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


def _beginnings(catalog: Catalog, rows: Ints) -> Ints:
    """For rows that give examples: the row since which their class has always had one."""
    history, count = catalog.history, len(catalog.history)
    again = np.bincount(history["image"])[history["image"]] > 1
    again = np.flatnonzero(again & catalog.is_done(history["step"]))
    ends = np.full(count + 1, count)
    ends[earlier_rows(catalog, again)] = again
    order = np.argsort(history["class"][rows], kind="stable")
    # Each class gets its own stretch of time, so that one running maximum serves them all.
    shift = history["class"][rows[order]].astype(np.int64) * (count + 1)
    starts, held = rows[order] + shift, np.maximum.accumulate(ends[rows[order]] + shift)
    birth = np.empty_like(rows)
    birth[order] = np.maximum.accumulate(starts * (starts > np.append(-1, held)[:-1])) - shift
    return birth


def _splits(catalog: Catalog, checks: Sequence[Round]) -> Ints:
    """By class id: the birth of the latest class that took over part of its meaning, or -1.

    A new class does so when it takes a label that is older than itself. Once checks have been
    made, so does any class that is begun outside an audit, from whichever classes it takes images.
    It was a slip if it has no example left, and its images are labelled as before again.
    The last entry is for the answer "no class".
    """
    history = catalog.history
    rows = np.flatnonzero(_gives_example(catalog))
    rows = rows[catalog.follow(history["class"][rows]) >= 0]
    taker, images = catalog.follow(history["class"][rows]), history["image"][rows]
    birth = _beginnings(catalog, rows)  # As it was given: no merge undoes a split.
    is_late = (history["audit"][birth] == 0) & (history["audit"][rows] == 0)
    is_late &= birth >= (checks[0].time if checks else len(history))
    matters = is_late | (np.bincount(history["image"])[images] > 1)
    rows, taker, images, birth, is_late = (
        a[matters] for a in (rows, taker, images, birth, is_late)
    )

    before = earlier_rows(catalog, rows)
    giver = np.where(before >= 0, history["class"][before], -1)
    takes_label = (history["standing"][before] == Standing.LABEL) & (before >= 0) & (before < birth)
    unstored = np.flatnonzero(is_late & (giver < 0))
    for each in checks if len(unstored) else ():
        guesses = np.full(catalog.size, -1)
        guesses[each.images] = each.guesses
        places = unstored[(each.time <= birth[unstored]) & (guesses[images[unstored]] >= 0)]
        giver[places] = guesses[images[places]]

    giver, split_at = catalog.follow(giver), np.full(len(catalog.becomes), -1)
    is_left = ~np.isin(taker, catalog.class_id[catalog.labelled])
    is_back = (catalog.standing[images] == Standing.LABEL) & (catalog.class_id[images] == giver)
    splits = (takes_label | is_late) & (giver >= 0) & (giver != taker) & ~(is_back & is_left)
    np.maximum.at(split_at, giver[splits], birth[splits])
    had_none = (before >= 0) & (before < birth) & (history["aside"][before] == Aside.NO_CLASS)
    had_none &= ~(is_left & (catalog.aside[images] == Aside.NO_CLASS))
    split_at[-1] = birth[had_none].max(initial=-1)
    return split_at
