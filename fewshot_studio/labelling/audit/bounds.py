"""The bounds of finished audits, as far as they hold for the project as it is now."""

import math
from dataclasses import dataclass

import numpy as np

from fewshot_studio.labelling.audit.flow import FINISHED, state_of
from fewshot_studio.labelling.audit.situation import Situation
from fewshot_studio.labelling.audit.terms import TABLE, Terms
from fewshot_studio.store import Catalog, Origin, Standing, Store
from fewshot_studio.store.audits import AuditRow
from fewshot_studio.store.database import Ints, Mask
from fewshot_studio.wording import counted


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


@dataclass(frozen=True)
class Bound:
    of: str
    """`table` or `accepted`."""
    images: Ints
    """The images that it is about, taken together."""
    max_wrong: int
    promised: float
    """The share that was asked for, or that was reached if the audit was stopped short of it."""
    confidence: float

    @property
    def has_slipped(self) -> bool:
        """Whether changes since the audit have taken it above what was promised."""
        return self.max_wrong > self.promised * len(self.images) + 1e-9

    @property
    def share(self) -> float:
        reached = rounded_up(self.max_wrong / len(self.images)) if self.has_slipped else 0
        return max(self.promised, reached)

    @property
    def is_telling(self) -> bool:
        """Whether it is about some images, and at most twice what was promised."""
        return len(self.images) > 0 and self.share <= 2 * self.promised and self.share < 1

    def __str__(self) -> str:
        start, count = f"With {percent(self.confidence)} confidence, at most", len(self.images)
        if self.of != TABLE:
            accepted = counted(count, "accepted image")
            return f"{start} {percent(self.share)} of the {accepted} are wrong."
        share = percent(rounded_up(self.max_wrong / max(count, 1)))
        verb = "is" if self.max_wrong == 1 else "are"
        return (
            f"{start} {self.max_wrong:,} of the {counted(count, 'image')} ({share}) {verb} wrong."
        )


def true_bounds(store: Store) -> list[Bound]:
    """What an export may carry, as it holds now. No image is under two of them."""
    bounds = []
    with store.database.read():
        for row in store.audits.rows():
            if state_of(store, row) != FINISHED:
                continue
            bound = bound_now(stored_situation(store, row), row)
            if bound.is_telling:
                if bound.of == TABLE:
                    return [bound]
                bounds.append(bound)
    return bounds


def stored_situation(store: Store, row: AuditRow) -> Situation:
    catalog = store.catalog
    return Situation(
        row.id,
        Terms.of_row(row).following(catalog),
        catalog,
        store.audits.rounds(),
        catalog.class_id,
    )


def bound_now(now: Situation, row: AuditRow) -> Bound:
    """For a finished audit, whose situation is about the classes that are stored."""
    terms, catalog = now.terms, now.catalog
    if terms.of == TABLE:
        promised = max(terms.max_error, rounded_up(row.summary.get("reached", 0)))
        images = np.flatnonzero(catalog.present)
        return Bound(TABLE, images, now.reach[0], promised, terms.confidence)
    accepted = accepted_by(catalog, row.id)
    if "of" in row.summary:
        wrong = now.evidence.most_wrong(accepted)
    else:  # Format 0001 kept an audit's promise, but not its draws.
        is_split = now.facts.split_at[catalog.class_id] > catalog.current_row
        wrong = int(terms.budget(row.summary.get("accepted", 0)) + (accepted & is_split).sum())
    images = np.flatnonzero(accepted)
    return Bound(terms.of, images, min(wrong, len(images)), terms.max_error, terms.confidence)


def accepted_by(catalog: Catalog, audit: int) -> Mask:
    """The suggestions and imported labels that the audit passed, and that nobody has changed."""
    passed = catalog.accepted | (catalog.standing == Standing.CONFIRMED)
    passed &= catalog.origin != Origin.PERSON
    passed[passed] = catalog.history["audit"][catalog.current_row[passed]] == audit
    return passed


def rounded_up(share: float) -> float:
    return math.ceil(share * 1000 - 1e-9) / 1000
