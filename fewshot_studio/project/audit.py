"""`project.start_audit`: an audit by path and class name, advised by the project's engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.labelling.audit import ACCEPTED, TABLE, Flow, Terms, open_audit, start
from fewshot_studio.labelling.audit.bounds import accepted_by
from fewshot_studio.labelling.audit.forecast import looks_left
from fewshot_studio.labelling.audit.outcome import outcome_of
from fewshot_studio.progress import ignore_progress
from fewshot_studio.project.by_path import class_names
from fewshot_studio.project.library import scans
from fewshot_studio.project.library.ingest import PathLike, source_of
from fewshot_studio.project.parts import Parts
from fewshot_studio.store.classes import checked_name


@dataclass(frozen=True)
class AuditResult:
    accepted: dict[Path, str]
    """{path: class name}. Empty if nothing could be accepted, and while the audit is under way."""
    checks: int
    errors: int
    """How many of the blind checks found a wrong guess."""
    max_error: float
    confidence: float
    finished: bool
    max_wrong: int
    """The most images of the table, or of those accepted, that can be wrong."""
    counts: dict[str, tuple[int, int, int]]
    """{class name: (its images in the table, the fewest that it can truly have, the most)}."""
    max_missed: Callable[[str], int] = field(repr=False, compare=False)
    """Given a class name, the most of its images that can be in the table under another."""
    promise: str = field(repr=False)

    def __str__(self) -> str:
        return self.promise


def start_audit(
    project: Parts,
    max_error: float,
    confidence: float,
    of: str,
    unverified: bool,
    max_missed: Mapping[str, int],
) -> "Audit":
    store, adviser = project.store, project.assist
    catalog, earlier = store.catalog, open_audit(store)
    missed = {catalog.existing_class(name).id: int(most) for name, most in max_missed.items()}
    terms = Terms(max_error, confidence, of, unverified and of == ACCEPTED, missed)
    if not catalog.present.any():
        raise InputError("There are no images to audit.")
    if catalog.remaining.any() and not project.embedder.embedded().any():
        raise InputError("No image is embedded yet. Call `embed` before an audit.")
    if terms.of == ACCEPTED and not (earlier and Terms.of_row(earlier) == terms):
        has_claims = terms.unverified and catalog.unverified.any()
        if not has_claims and not adviser.suggestions():
            raise InputError(
                "There are no suggestions to audit. That takes examples, and embedded images to "
                f'sort. An audit with of="{TABLE}" needs no examples.'
            )
    flow = Flow(store, start(store, terms, one_step=True), adviser)
    flow.due()  # The first round freezes the guesses.
    return Audit(flow)


def current_audit(project: Parts) -> "Audit | None":
    row = open_audit(project.store)
    return Audit(Flow(project.store, row.id, project.assist)) if row else None


class Audit:
    """Ask for `next`, give its true class to `answer`, and read `result` at the end.

    Answers become labels at once. They and the accepted images are one undo step together.
    """

    def __init__(self, flow: Flow) -> None:
        self.flow, self._store = flow, flow.store
        self.max_error, self.confidence = flow.terms.max_error, flow.terms.confidence

    def next(self) -> Path | None:
        """The image to look at. None ends the audit, and accepts what the bound is about."""
        if (due := self.flow.due()) and any(self._store.files.changed_on_disk(due[1][:1])):
            scans.follow(self._store, ignore_progress)  # Others may have gone or come with it.
            due = self.flow.due()
        if due is None:
            self.stop()
            return None
        if due[1][0] in (lost := self.flow.now.lost):
            raise InputError(
                f"Too many files are missing for this goal: {len(lost):,}. Add their "
                "folder, remove their images, or start an audit with a looser goal."
            )
        return self._store.files.paths(due[1][:1])[0]

    def answer(self, path: PathLike, label: str | None) -> None:
        """The image's true class, which may be new. None is "none of the classes"."""
        due = self.flow.due()
        if due is None or self._store.files.find([source_of(path)])[0] != due[1][0]:
            raise InputError(f"{path} is not the image that the audit asks for.")
        self.flow.answer(int(due[1][0]), None if label is None else checked_name(label))

    def take_back(self) -> None:
        """Withdraw the latest answer, for a slip of the hand. The image is asked about again."""
        self.flow.take_back()

    def stop(self) -> None:
        """End the audit now, with the bound that it has reached."""
        self.flow.stop()

    @property
    def bound(self) -> float:
        """The share of the table, or of the images to accept, that may be wrong so far."""
        return outcome_of(self.flow.now, self.flow.row, self.flow.is_open, counts=False).share

    @property
    def checks(self) -> int:
        """How many blind checks it has had answered."""
        return len(self.flow.now.answered)

    @property
    def errors(self) -> int:
        return sum(self.flow.now.answered)

    @property
    def checks_to_go(self) -> int:
        """About how many more answers it needs, of any kind."""
        return looks_left(self.flow.now) if self.flow.due() else 0

    def result(self) -> AuditResult:
        """As it holds for the project now."""
        flow = self.flow
        if flow.is_open and flow.due() is None:
            flow.stop()
        now = flow.now
        catalog, outcome = now.catalog, outcome_of(now, flow.row, flow.is_open)
        passed = accepted_by(catalog, flow.id) | (catalog.accepted & (flow.terms.of == TABLE))
        return AuditResult(
            class_names(self._store, catalog, passed & (not flow.is_open)),
            self.checks,
            self.errors,
            self.max_error,
            self.confidence,
            not flow.is_open,
            outcome.bound.max_wrong,
            {catalog.classes[each].name: counts for each, counts in outcome.counts.items()},
            lambda name: now.evidence.most_missed(catalog.existing_class(name).id),
            outcome.promise,
        )
