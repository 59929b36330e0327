"""How far the work is from its bound, and the ways to end it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_studio.engine import review
from fewshot_studio.engine.review import Estimate
from fewshot_studio.labelling import Class, Ints
from fewshot_studio.labelling.audit import TABLE, Flow, Terms, forecast, open_audit, start
from fewshot_studio.labelling.audit.bounds import bound_now, stored_situation, true_bounds
from fewshot_studio.labelling.audit.flow import latest_finished
from fewshot_studio.labelling.audit.outcome import Outcome, outcome_of
from fewshot_studio.labelling.questions.guided import Guided
from fewshot_studio.progress import OnProgress
from fewshot_studio.project import Project
from fewshot_studio.project.exchange.exporting import bounds_among


@dataclass(frozen=True)
class Stage:
    """The open audit, or else the latest of the table that has ended."""

    outcome: Outcome
    looks_left: int | None
    """None until the guide has made a plan."""
    looked: int
    missed: dict[int, int]
    """For each class whose misses the terms limit, the most that it can have."""
    kept: int
    """The doubtful images that are to be named last. Until then the bound takes them as wrong."""

    @property
    def answers(self) -> tuple[int, int, int]:
        """Changes with each answer or undo, also of a check on an image that was confirmed."""
        return self.looked, self.outcome.checks, self.outcome.errors

    @property
    def is_unearned(self) -> bool:
        """Whether the terms are met with no check, as when the table holds only the examples."""
        return self.outcome.is_open and self.looks_left == 0 and not self.outcome.checks

    def misses(self, classes: Mapping[int, Class]) -> str:
        """The most that each limited class can miss, in words."""
        said = (f"{n:,} of “{classes[c].name}”" for c, n in self.missed.items() if c in classes)
        return f"at most {listed} can be missed" if (listed := " and ".join(said)) else ""

    def setback(self, before: "Stage") -> str:
        """What has gone against the work since `before`, if that was on the same terms."""
        left, was = self.looks_left, before.looks_left
        is_rise = bool(left and was and left > 1.1 * was + 3)
        if self.outcome.terms != before.outcome.terms:
            return ""
        if (
            self.outcome.errors > before.outcome.errors
            and self.outcome.checks == before.outcome.checks + 1
        ):
            return "The studio had that last image wrong" + ", so it needs more checks" * is_rise
        return "More needs looking at than was thought" * (is_rise and self.looked > before.looked)


@dataclass(frozen=True)
class Confusions:
    """For each example that can be checked: its class, and the one that the others point to."""

    ids: Ints
    given: Ints
    expected: Ints
    is_flattered: bool
    """The encoder was trained on most of the labels, so they agree too well."""


def estimate(project: Project, progress: OnProgress) -> Estimate | None:
    return review.estimate(project.assist.sync(progress))


def confusions(project: Project, progress: OnProgress) -> Confusions:
    project.assist.sync(progress)
    ids, rivals = project.assist.doubts()
    given, learnt = project.store.catalog.class_id[ids], np.isin(ids, project.training.learnt())
    is_flattered = bool(2 * learnt.sum() > len(ids))
    return Confusions(ids, given, np.where(rivals < 0, given, rivals), is_flattered)


def stage(project: Project, progress: OnProgress) -> Stage | None:
    store = project.store
    if not (row := open_audit(store) or latest_finished(store, TABLE)):
        return None
    flow = Flow(store, row.id, project.assist)
    now, is_open = flow.now, flow.is_open
    left = forecast.looks_left(now) if is_open else 0
    missed = {c: now.evidence.most_missed(c) for c in now.terms.missed}
    outcome = outcome_of(now, row, is_open, counts=not left)
    looked = int(np.count_nonzero(now.catalog.labelled & now.was_asked))
    shown = left if forecast.is_known(now) or not left else None
    return Stage(outcome, shown, looked, missed, len(now.kept) if is_open else 0)


def carried_bound(project: Project, progress: OnProgress, ids: Ints) -> str:
    """The bound that an export of these images would carry now, or why there is none."""
    store = project.store
    if bounds := bounds_among(store, ids):
        return " ".join(map(str, bounds))
    if true_bounds(store):
        return "None. The bound is for the whole table, and all its errors could be among these."
    if open_audit(store):
        return "None yet. Finish the guided questions, or stop them, to export with one."
    if (row := latest_finished(store)) and bound_now(stored_situation(store, row), row).has_slipped:
        return "None: it has lapsed, as images or classes have changed. Top it up to carry one."
    return "None. The guided questions lead to a bound on the number of wrong images."


def begin(project: Project, progress: OnProgress, terms: Terms) -> None:
    start(project.store, terms, one_step=False)
    Guided().ask(project, np.zeros(0, np.int64))  # So that there is a forecast for the new terms.


def stop(project: Project, progress: OnProgress) -> None:
    project.assist.sync(progress)
    if audit := project.current_audit():
        audit.stop()


def report(project: Project, progress: OnProgress, target: Path) -> None:
    project.audit_report(target, progress)
