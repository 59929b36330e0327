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

from fewshot_studio.engine.audit import AuditTest, check_terms
from fewshot_studio.errors import InputError
from fewshot_studio.project.exchange import reviewing
from fewshot_studio.project.library.ingest import PathLike, source_of
from fewshot_studio.store import Aside, Origin, Standing, Store
from fewshot_studio.store.database import Ints
from fewshot_studio.store.schema import audits, steps
from fewshot_studio.wording import counted

if TYPE_CHECKING:
    from fewshot_studio.project import Project


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


@dataclass(frozen=True)
class Outcome:
    """A finished audit, in figures."""

    max_error: float
    confidence: float
    checks: int
    errors: int
    accepted: int

    @property
    def promise(self) -> str:
        bound = percent(self.max_error)
        if self.accepted:
            return (
                f"With {percent(self.confidence)} confidence, at most {bound} of the "
                f"{counted(self.accepted, 'accepted image')} are wrong."
            )
        if self.checks:
            return f"Nothing is accepted: the checks could not rule out an error rate of {bound}."
        return f"Nothing is accepted: too few images were checked, or left, to prove {bound}."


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
        figures = self.checks, self.errors, len(self.accepted)
        return Outcome(self.max_error, self.confidence, *figures).promise


def start(project: "Project", max_error: float, confidence: float, unverified: bool) -> "Audit":
    """An unfinished audit on the same terms goes on. One on other terms is dropped."""
    check_terms(max_error, confidence)
    earlier = current(project)
    if earlier and (earlier.max_error, earlier.confidence) == (max_error, confidence):
        return earlier
    project.assist.prepare()
    outlook, store = project.assist.outlook(), project.store
    ids = np.flatnonzero(store.catalog.remaining[: len(outlook.best)] & (outlook.best >= 0))
    claims, _, doubt = reviewing.order(project) if unverified else (ids[:0], None, np.zeros(0))
    if not len(ids) + len(claims):
        raise InputError(
            "There are no suggestions to audit. That takes examples, and embedded images to sort."
        )
    trust = outlook.confidence[ids] - outlook.is_novel(ids) - 0.01 * outlook.novelty[ids]
    # An imported label that the others bear out has two witnesses, where a suggestion has one.
    trust = np.append(trust, np.where(doubt <= 0, 1 - doubt, -2))
    guesses = np.append(outlook.best[ids], store.catalog.class_id[claims])
    ranked = np.argsort(-trust, kind="stable")
    plan = np.stack([np.append(ids, claims)[ranked], guesses[ranked], _random_order(len(ranked))])
    summary = {"unverified": claims.tolist()}
    with store.history.edit("Audit") as edit:
        drop = update(audits).where(audits.c.state == "open").values(state="dropped", plan=b"")
        edit.connection.execute(drop)
        row = {"max_error": max_error, "confidence": confidence, "time": time.time()}
        state = {"state": "open", "step_id": edit.step, "summary": summary}
        made = edit.connection.execute(
            insert(audits).values(row | state), {"plan": plan.astype("<i4").data}
        )
    return Audit(store, made.lastrowid)


def current(project: "Project") -> "Audit | None":
    number = open_audit_id(project.store)
    return None if number is None else Audit(project.store, number)


def open_audit_id(store: Store) -> int | None:
    query = select(audits.c.id).join(steps).where(audits.c.state == "open", steps.c.state == "done")
    with store.database.read() as connection:
        return connection.scalar(query)


def last_outcome(store: Store) -> Outcome | None:
    """Of the latest audit that was finished here, and not undone."""
    query = select(audits.c.max_error, audits.c.confidence, audits.c.summary).join(steps)
    query = query.where(audits.c.state == "finished", steps.c.state == "done")
    with store.database.read() as connection:
        row = connection.execute(query.order_by(audits.c.id.desc()).limit(1)).first()
    return Outcome(row.max_error, row.confidence, **row.summary) if row else None


def _random_order(count: int) -> Ints:
    return np.random.default_rng().permutation(count)


class Audit:
    """Ask for `next`, give its true class to `answer`, and read `result` at the end.

    Answers become labels at once. They and the accepted images are one undo step together.
    """

    def __init__(self, store: Store, number: int) -> None:
        self._store, self.id = store, number
        with store.database.read() as connection:
            row = connection.execute(select(audits).where(audits.c.id == number)).one()
        self.max_error: float = row.max_error
        self.confidence: float = row.confidence
        self._step: int = row.step_id
        self._images, self._suggested, self._order = np.frombuffer(row.plan, "<i4").reshape(3, -1)
        self._was_unverified = np.isin(self._images, row.summary.get("unverified", []))
        self._rank = np.zeros(self._images.max(initial=0) + 1, np.int64)
        self._rank[self._images] = np.arange(len(self._images))
        self._test = AuditTest(self._order, self.max_error, self.confidence)
        self._generation = -1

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
        self._write_answer(image, label)

    def stop(self) -> None:
        """End the audit now, and accept what the checks so far allow. The promise holds."""
        if self._state() != "open":
            return
        with self._store.history.extend(self._step, to_top=True) as edit:
            ranks = self.acceptable()
            classes = edit.catalog.follow(self._suggested[ranks])
            edit.give(self._images[ranks], classes, Standing.ACCEPTED, Origin.ENGINE, self.id)
            summary = {"checks": self.checks, "errors": self.errors, "accepted": len(ranks)}
            done = {"state": "finished", "summary": summary, "plan": b""}
            edit.connection.execute(update(audits).where(audits.c.id == self.id), done)

    def result(self) -> AuditResult:
        if self._state() == "open" and self.next_image() is None:
            self.stop()
        catalog = self._store.catalog
        ids = np.flatnonzero(catalog.accepted)
        ids = ids[catalog.history["audit"][catalog.current_row[ids]] == self.id]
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
    def checks_to_go(self) -> int:
        """About how many more are needed, if none finds an error."""
        return self._test.checks_to_go()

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

    def answer_image(self, label: str | None) -> None:
        """`answer`, for `next_image`."""
        if (image := self.next_image()) is not None:
            self._write_answer(image, label)

    def take_back(self) -> None:
        """Withdraw the latest answer, for a slip of the hand."""
        if self._state() == "open" and (answers := self._answers()):
            rank = self._rank[image := list(answers)[-1]]
            with self._store.history.extend(self._step, to_top=True) as edit:
                if self._was_unverified[rank]:
                    was = int(self._suggested[rank])
                    edit.give([image], was, Standing.UNVERIFIED, Origin.IMPORT, self.id)
                else:
                    edit.set_aside([image], Aside.NO, self.id)
            self._catch_up()

    def acceptable(self) -> Ints:
        """The ranks that stopping now would accept."""
        self._catch_up()
        catalog = self._store.catalog
        suggested = catalog.follow(self._suggested)
        stands = catalog.unverified[self._images] & (catalog.class_id[self._images] == suggested)
        free = np.where(self._was_unverified, stands, catalog.remaining[self._images])
        free &= suggested >= 0
        return self._test.accepted(np.flatnonzero(~free).tolist())

    def _write_answer(self, image: int, label: str | None) -> None:
        with self._store.history.extend(self._step, to_top=True) as edit:
            if label is None:
                edit.set_aside([image], Aside.NO_CLASS, self.id)
            else:
                edit.give([image], edit.class_named(label), Standing.LABEL, Origin.PERSON, self.id)
        self._catch_up()

    def _state(self) -> str:
        query = select(audits.c.state, steps.c.state).join(steps).where(audits.c.id == self.id)
        with self._store.database.read() as connection:
            state, step = connection.execute(query).one()
        return str(state) if step == "done" else "undone"

    def _answers(self) -> dict[int, int]:
        """In the order given: each checked image's class, or -1."""
        history = self._store.catalog.history
        answers: dict[int, int] = {}
        rows = history[history["audit"] == self.id][["image", "class", "standing", "aside"]]
        for image, class_id, standing, aside in rows.tolist():
            if standing == Standing.LABEL or aside == Aside.NO_CLASS:
                answers[image] = class_id
            elif standing != Standing.ACCEPTED:
                answers.pop(image, None)
        return answers

    def _catch_up(self) -> None:
        catalog = self._store.catalog
        if catalog.generation == self._generation:
            return
        self._generation, answers = catalog.generation, self._answers()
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
