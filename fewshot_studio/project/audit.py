"""An audit in a project: frozen suggestions, blind checks, and what they allow to be accepted.

The plan is written once. Answers are ordinary labels that carry the audit's id and share its undo
step, so the audit's state is read back from the label history.
"""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import insert, select, update

from fewshot_studio.assist.audit import AuditTest, check_terms
from fewshot_studio.errors import InputError
from fewshot_studio.project.ingest import PathLike, source_of
from fewshot_studio.store import Status, Store
from fewshot_studio.store.database import Ints
from fewshot_studio.store.schema import audits, steps
from fewshot_studio.wording import counted

if TYPE_CHECKING:
    from fewshot_studio.project import Project


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def promise(accepted: int, max_error: float, confidence: float) -> str:
    if not accepted:
        return f"Nothing is accepted: the checks did not show an error under {percent(max_error)}."
    return (
        f"With {percent(confidence)} confidence, at most {percent(max_error)} of the "
        f"{counted(accepted, 'accepted image')} are wrong."
    )


@dataclass(frozen=True)
class AuditResult:
    accepted: dict[Path, str]
    """{path: class name}. Empty if nothing could be accepted, and while the audit is under way."""
    checks: int
    errors: int
    """How many of the checks found a wrong suggestion."""
    max_error: float
    confidence: float
    finished: bool

    def __str__(self) -> str:
        if not self.finished:
            return f"The audit is under way, after {counted(self.checks, 'check')}."
        return promise(len(self.accepted), self.max_error, self.confidence)


def start(project: "Project", max_error: float, confidence: float) -> "Audit":
    """An unfinished audit on the same terms goes on. One on other terms is dropped."""
    from fewshot_studio.assist.forecast import NOVEL

    check_terms(max_error, confidence)
    earlier = current(project)
    if earlier and (earlier.max_error, earlier.confidence) == (max_error, confidence):
        return earlier
    project.assist.prepare()
    outlook, store = project.assist.outlook(), project.store
    ids = np.flatnonzero(store.catalog.remaining[: len(outlook.best)] & (outlook.best >= 0))
    if not len(ids):
        raise InputError(
            "There are no suggestions to audit. That takes examples, and embedded images to sort."
        )
    novelty = outlook.novelty[ids]
    trust = outlook.confidence[ids] - (novelty > NOVEL) - 0.01 * novelty
    ids = ids[np.argsort(-trust, kind="stable")]
    plan = np.stack([ids, outlook.best[ids], _random_order(len(ids))])
    with store.history.edit("Audit") as edit:
        drop = update(audits).where(audits.c.state == "open").values(state="dropped", plan=b"")
        edit.connection.execute(drop)
        row = {"max_error": max_error, "confidence": confidence, "time": time.time()}
        made = edit.connection.execute(
            insert(audits).values(row),
            {"state": "open", "step_id": edit.step, "summary": {}, "plan": plan.astype("<i4").data},
        )
    return Audit(store, made.lastrowid)


def current(project: "Project") -> "Audit | None":
    number = open_audit_id(project.store)
    return None if number is None else Audit(project.store, number)


def open_audit_id(store: Store) -> int | None:
    query = select(audits.c.id).join(steps).where(audits.c.state == "open", steps.c.state == "done")
    with store.database.read() as connection:
        return connection.scalar(query)


def _random_order(count: int) -> Ints:
    return np.random.default_rng().permutation(count)


class Audit:
    """Ask for `next`, give its true class to `answer`, and read `result` at the end.

    Answers become labels at once. They and the accepted images are one undo step together.
    """

    def __init__(self, store: Store, number: int) -> None:
        self._store, self._id = store, number
        with store.database.read() as connection:
            row = connection.execute(select(audits).where(audits.c.id == number)).one()
        self.max_error: float = row.max_error
        self.confidence: float = row.confidence
        self._step: int = row.step_id
        self._images, self._suggested, self._order = np.frombuffer(row.plan, "<i4").reshape(3, -1)
        self._rank = np.zeros(self._images.max(initial=0) + 1, np.int64)
        self._rank[self._images] = np.arange(len(self._images))
        self._test = AuditTest(self._order, self.max_error, self.confidence)

    def next(self) -> Path | None:
        """The image to check. None ends the audit, and accepts what the checks allow."""
        if (image := self.next_image()) is None:
            self.stop()
            return None
        return self._store.files.paths([image])[0]

    def answer(self, path: PathLike, label: str | None) -> None:
        """The image's true class, which may be new. None is "none of the classes": an error."""
        image = self.next_image()
        if image is None or self._store.files.find([source_of(path)])[0] != image:
            raise InputError(f"{path} is not the image that the audit asks for.")
        self.answer_image(Status.NO_CLASS if label is None else Status.PERSON, label)

    def stop(self) -> None:
        """End the audit now, and accept what the checks so far allow. The promise holds."""
        if self._state() != "open":
            return
        with self._store.history.extend(self._step, to_top=True) as edit:
            ranks = self.acceptable()
            classes = edit.catalog.follow(self._suggested[ranks])
            edit.set(self._images[ranks], Status.ACCEPTED, classes, self._id)
            summary = {"checks": self.checks, "errors": self.errors, "accepted": len(ranks)}
            done = {"state": "finished", "summary": summary, "plan": b""}
            edit.connection.execute(update(audits).where(audits.c.id == self._id), done)

    def result(self) -> AuditResult:
        if self._state() == "open" and self.next_image() is None:
            self.stop()
        catalog = self._store.catalog
        ids = np.flatnonzero(catalog.status == Status.ACCEPTED.value)
        ids = ids[catalog.history["audit"][catalog.current_row[ids]] == self._id]
        names = [catalog.classes[each].name for each in catalog.class_id[ids].tolist()]
        accepted = dict(zip(self._store.files.paths(ids), names, strict=True))
        finished = self._state() != "open"
        return AuditResult(
            accepted, self.checks, self.errors, self.max_error, self.confidence, finished
        )

    @property
    def checks(self) -> int:
        return len(self._test.answers)

    @property
    def errors(self) -> int:
        return sum(self._test.answers.values())

    @property
    def most_checks(self) -> int:
        return min(self._test.limit, len(self._images))

    # By image id, for the window

    def next_image(self) -> int | None:
        """Like `next`, but it never ends the audit."""
        if self._state() != "open":
            return None
        self._catch_up()
        present = self._store.catalog.present
        while (rank := self._test.next()) is not None and not present[self._images[rank]]:
            self._test.record(rank, True)  # It left the project unchecked: assume the worst.
        return None if rank is None else int(self._images[rank])

    def answer_image(self, status: Status, label: str | None = None) -> None:
        """Answer for `next_image`. Any status but a person's label counts as an error."""
        if (image := self.next_image()) is not None:
            with self._store.history.extend(self._step, to_top=True) as edit:
                edit.set(
                    [image], status, -1 if label is None else edit.class_named(label), self._id
                )
            self._catch_up()

    def take_back(self) -> None:
        """Withdraw the latest answer, for a slip of the hand."""
        if self._state() == "open" and (answers := self._answers()):
            with self._store.history.extend(self._step, to_top=True) as edit:
                edit.set([list(answers)[-1]], Status.UNLABELLED, audit=self._id)
            self._catch_up()

    def acceptable(self) -> Ints:
        """The ranks that stopping now would accept."""
        self._catch_up()
        catalog = self._store.catalog
        free = catalog.remaining[self._images] & (catalog.follow(self._suggested) >= 0)
        return self._test.accepted(np.flatnonzero(~free).tolist())

    def _state(self) -> str:
        query = select(audits.c.state, steps.c.state).join(steps).where(audits.c.id == self._id)
        with self._store.database.read() as connection:
            state, step = connection.execute(query).one()
        return str(state) if step == "done" else "undone"

    def _answers(self) -> dict[int, int]:
        """In the order given: each checked image's class, or -1."""
        history = self._store.catalog.history
        answers: dict[int, int] = {}
        for image, class_id, status, *_ in history[history["audit"] == self._id].tolist():
            if status == Status.UNLABELLED:
                answers.pop(image, None)
            elif status != Status.ACCEPTED:
                answers[image] = class_id
        return answers

    def _catch_up(self) -> None:
        catalog, answers = self._store.catalog, self._answers()
        images = np.array(list(answers), np.int64)
        ranks = self._rank[images]
        suggested = catalog.follow(self._suggested[ranks])
        wrong = (suggested < 0) | (catalog.follow(np.array([*answers.values()], int)) != suggested)
        # An answer that was later relabelled counts against the suggestion too.
        wrong |= catalog.labelled[images] & (catalog.class_id[images] != suggested)
        verdicts = dict(zip(ranks.tolist(), wrong.tolist(), strict=True))
        if not self._test.answers.items() <= verdicts.items():
            self._test = AuditTest(self._order, self.max_error, self.confidence)
        for rank in verdicts.keys() - self._test.answers.keys():
            self._test.record(rank, verdicts[rank])
