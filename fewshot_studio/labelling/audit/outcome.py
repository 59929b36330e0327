"""An audit in figures and words, for the API, the window and the report."""

from dataclasses import dataclass

import numpy as np

from fewshot_studio.labelling.audit.bounds import Bound, bound_now, percent
from fewshot_studio.labelling.audit.situation import Situation
from fewshot_studio.labelling.audit.terms import TABLE, Terms
from fewshot_studio.store import Aside
from fewshot_studio.store.audits import AuditRow
from fewshot_studio.wording import counted

_TRUTH = (
    "Labels that a person gave are taken as right, so the bound does not count their slips, nor "
    "their guesses where they could not tell."
)


@dataclass(frozen=True)
class Outcome:
    terms: Terms
    is_open: bool
    bound: Bound
    checks: int
    errors: int
    """Of the blind checks that the bound rests on, those of earlier audits included."""
    counts: dict[int, tuple[int, int, int]]
    """By class id, largest first: its images in the table, and the fewest and most it can have."""
    skipped: int
    """How many images the person skipped and never came back to."""
    classless: dict[str, int]
    """The rows that follow `counts`, for the images that the table gives no class."""
    split: str = ""
    """Sentences on the latest split, if it came after the last checks."""

    @property
    def share(self) -> float:
        count = len(self.bound.images)
        return self.bound.max_wrong / count if count else 1.0

    @property
    def has_slipped(self) -> bool:
        return not self.is_open and self.bound.has_slipped

    @property
    def is_short(self) -> bool:
        """Whether it has ended above its terms, by stopping early or by later changes."""
        budget = int(self.terms.budget(len(self.bound.images)))
        return not self.is_open and self.bound.max_wrong > budget

    @property
    def unproved_class(self) -> int | None:
        """The smallest class, if it may lack half as many images again, with no term on that."""
        for each, (count, _, most) in [*self.counts.items()][-1:]:
            if most > 1.5 * count and each not in self.terms.missed:
                return each
        return None

    @property
    def small_print(self) -> str:
        skipped = f"The bound covers {counted(self.skipped, 'skipped image')}, left to the studio. "
        return skipped * bool(self.skipped) + _TRUTH

    @property
    def promise(self) -> str:
        rate = percent(self.terms.max_error)
        if self.is_open and self.terms.of != TABLE:
            return f"The audit is under way, after {counted(self.checks, 'check')}."
        if len(self.bound.images):
            return str(self.bound)
        if self.checks:
            return f"Nothing is accepted: the checks could not rule out an error rate of {rate}."
        return f"Nothing is accepted: too few images were checked, or left, to prove {rate}."


def outcome_of(now: Situation, row: AuditRow, is_open: bool, *, counts: bool = True) -> Outcome:
    """Without `counts`, which only an ending shows, neither classes nor skips are counted."""
    terms, evidence = now.terms, now.evidence
    if is_open:
        images = np.flatnonzero(now.catalog.present if terms.of == TABLE else now.frame)
        bound = Bound(terms.of, images, now.reach[0], terms.max_error, terms.confidence)
    else:
        bound = bound_now(now, row)
    errors = sum(each.is_error for each in evidence.checks)
    found = evidence.counts(now.catalog.classes) if counts else {}
    by_size = dict(sorted(found.items(), key=lambda each: -each[1][0]))
    skipped = _skipped(now, bound) if counts else 0
    classless = _classless(now, sum(count for count, *_ in found.values())) if counts else {}
    checks = len(evidence.checks)
    return Outcome(terms, is_open, bound, checks, errors, by_size, skipped, classless, _split(now))


def _split(now: Situation) -> str:
    catalog, split_at = now.catalog, now.facts.split_at[:-1]
    if not now.checks or split_at.max(initial=-1) < now.checks[-1].time:
        return ""
    new, old = catalog.history["class"][split_at.max()], catalog.classes[int(split_at.argmax())]
    taker = f"“{catalog.classes[new].name}”" if new in catalog.classes else "A merged class"
    return (
        f"{taker} has taken images from “{old.name}”, so the checks of that class no longer count. "
        "If it was a slip, undo it."
    )


def _classless(now: Situation, classed: int) -> dict[str, int]:
    refused = int(np.count_nonzero(now.catalog.aside == Aside.NO_CLASS.value))
    rows = {"No class": refused, "Not yet sorted": now.size - classed - refused}
    return {name: count for name, count in rows.items() if count}


def _skipped(now: Situation, bound: Bound) -> int:
    skips = now.catalog.history[now.catalog.history["aside"] == Aside.SKIPPED]
    skipped = np.unique(skips["image"][now.catalog.is_done(skips["step"])])
    return int(np.isin(skipped[now.facts.unsure[skipped]], bound.images, kind="table").sum())
