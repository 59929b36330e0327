"""What a person said about some images, and the rules that turn it into their new state."""

import enum
from dataclasses import dataclass, replace

import numpy as np

from fewshot_studio.labelling.counts import keep_in_unit
from fewshot_studio.store import Aside, Catalog, Origin, Standing, Store
from fewshot_studio.store.database import Ids, Ints, Mask
from fewshot_studio.store.history import Edit
from fewshot_studio.wording import counted


class Verb(enum.Enum):
    """What was said. The value names the undo step."""

    NAME = "Label"
    """They are of the class `name`, which may be new."""
    AGREE = "Confirm"
    """Each is of the class that it showed."""
    ACCEPT = "Accept"
    """Take the classes that they showed, without a look."""
    SKIP = "Skip"
    NO_CLASS = "Give no class to"
    CLEAR = "Clear"
    REMOVE = "Remove"
    TAG = "Tag"
    """They have the tag `name` where `shown` is 1, do not at 0, and are undecided at -1.
    A yes makes the tag if it is new."""


@dataclass(frozen=True)
class Decision:
    """An answer, with exactly what was on screen when it was given."""

    verb: Verb
    images: Ids
    """Every image that it covers, with all the frames of a unit."""
    name: str | None = None
    shown: Ids | int = -1
    """The class id that each image showed, or -1."""
    at_once: bool = False
    """It covers several units, which were not judged one by one."""
    seen: Mask | bool = True
    """Whether each image had been on screen."""
    reviews: bool = False
    """The person was told that the label is doubted, so it is not doubted again."""
    audit: int | None = None
    """The audit that asked."""
    outdated: Ids = ()
    """Answers that an audit asks again. Given in bulk, they become as weak as `confirmed`."""
    hidden: Ids = ()
    """Those that lay under a look-alike. Nobody judged them, so they are decided as if at once."""
    copies: Ids = ()
    """Those that are covered for being identical to another."""


def decide(store: Store, decision: Decision) -> Ints:
    """Commit a decision as one undo step, and give the images that it changed.

    One that changes nothing makes no step.
    """
    with store.history.edit(decision.verb.value) as edit:
        if decision.verb is Verb.REMOVE:
            keep_in_unit(store, edit, decision.images)
        changed = (
            _tag(store, edit, decision) if decision.verb is Verb.TAG else apply(edit, decision)
        )
        edit.describe(f"{decision.verb.value} {counted(len(changed), 'image')}")
    return changed


def apply(edit: Edit, decision: Decision) -> Ints:
    """`decide` about classes, as part of a larger step. That step may have added the images."""
    ids = np.asarray(decision.images, np.int64)
    if not decision.at_once and (under := np.isin(ids, decision.hidden)).any():
        shown = np.broadcast_to(decision.shown, ids.shape)
        top = replace(decision, images=ids[~under], shown=shown[~under])
        rest = replace(decision, images=ids[under], shown=shown[under], at_once=True)
        return np.append(apply(edit, top), apply(edit, rest))
    ids = ids[~spared(edit.catalog, decision)]
    if not len(ids):
        return ids
    if decision.verb in _ASIDE:
        return _set_aside(edit, decision, ids)
    return _give_classes(edit, decision, ids)


def spared(catalog: Catalog, decision: Decision) -> Mask:
    """Those that keep their class: labels that a selection of open images swept up unseen."""
    ids = np.asarray(decision.images, np.int64)
    if decision.verb not in (Verb.NAME, Verb.NO_CLASS) or np.all(decision.seen):
        return np.zeros(len(ids), bool)
    named = decision.name and catalog.find_class(decision.name)
    is_refused = catalog.aside[ids] == Aside.NO_CLASS
    is_other = (catalog.standing[ids] == Standing.LABEL) & (
        catalog.class_id[ids] != (named.id if named else -1)
    )
    if decision.verb is Verb.NAME:
        is_other |= is_refused & ~catalog.classless_in_bulk[ids]
    return is_other & ~np.asarray(decision.seen) & (~catalog.labelled[ids] & ~is_refused).any()


def _tag(store: Store, edit: Edit, decision: Decision) -> Ints:
    ids = np.asarray(decision.images, np.int64)
    said = np.broadcast_to(decision.shown, ids.shape)
    name = decision.name if (said > 0).any() else store.tags.existing(decision.name)
    changes = store.tags.said(name or "")[ids] != said
    answers = [None if each < 0 else each > 0 for each in said[changes].tolist()]
    store.tags.set(edit, name, ids[changes], answers)
    return ids[changes]


_ASIDE = {
    Verb.SKIP: Aside.SKIPPED,
    Verb.NO_CLASS: Aside.NO_CLASS,
    Verb.CLEAR: Aside.NO,
    Verb.REMOVE: Aside.REMOVED,
}


def _set_aside(edit: Edit, decision: Decision, ids: Ints) -> Ints:
    _, standing, aside = edit.state_of(ids)
    wanted = _ASIDE[decision.verb]
    if decision.verb is Verb.SKIP:  # Skipping never takes a class away.
        changes = (standing == Standing.NONE) & (aside == Aside.NO)
    else:
        changes = (standing != Standing.NONE) | (aside != wanted)
    if in_bulk := decision.at_once and wanted is Aside.NO_CLASS:
        changes |= np.isin(ids, decision.outdated)
    elif decision.verb is not Verb.SKIP and decision.audit is not None:
        changes[:] = True
    elif wanted is Aside.NO_CLASS:
        changes |= np.isin(ids, np.flatnonzero(edit.catalog.classless_in_bulk))
    edit.set_aside(ids := ids[changes & (aside != Aside.REMOVED)], wanted, decision.audit, in_bulk)
    return ids


def _give_classes(edit: Edit, decision: Decision, ids: Ints) -> Ints:
    held, standing, aside = edit.state_of(ids)
    standing[np.isin(ids, decision.outdated) & (held >= 0)] = Standing.CONFIRMED
    given = np.full(len(ids), Standing.CONFIRMED if decision.at_once else Standing.LABEL)
    if decision.verb is Verb.NAME:
        classes = np.full(len(ids), edit.class_named(decision.name))
        # Naming overrules anything, but never weakens the same class.
        changes = (classes != held) | (given > standing)
    else:
        # A class that was shown may since have been merged or deleted.
        classes = edit.catalog.follow(np.broadcast_to(decision.shown, ids.shape))
        given[~np.broadcast_to(decision.seen, ids.shape)] = Standing.ACCEPTED
        if decision.verb is Verb.ACCEPT:
            given[:] = Standing.ACCEPTED
        # Agreeing overrules nothing that a person said, nor an example of another class.
        is_free = (aside <= Aside.SKIPPED) & ((standing <= Standing.ACCEPTED) | (classes == held))
        is_free |= np.isin(ids, decision.copies) & (given == Standing.LABEL)
        changes = is_free & (classes >= 0) & (given > standing)
    reviewed = decision.reviews and not decision.at_once
    if reviewed or decision.audit is not None:  # That they were asked about is news in itself.
        changes |= (classes >= 0) & (classes == held) & (given == standing)
    changes &= aside != Aside.REMOVED
    for level in np.unique(given[changes]).tolist():
        chosen = changes & (given == level)
        origin = Origin.ENGINE if level == Standing.ACCEPTED else Origin.PERSON
        edit.give(ids[chosen], classes[chosen], Standing(level), origin, decision.audit, reviewed)
    return ids[changes]
