"""The next step towards a table with a bound: teach, correct the doubtful, or check blind."""

from dataclasses import dataclass, replace

import numpy as np

from fewshot_studio.labelling.adviser import Adviser, Source, among, unread
from fewshot_studio.labelling.audit import TABLE, Flow, Terms, open_audit, start
from fewshot_studio.labelling.audit.flow import OPEN, latest_finished
from fewshot_studio.labelling.questions import Question
from fewshot_studio.store import Aside, Standing
from fewshot_studio.store.audits import Kind
from fewshot_studio.store.columns import shuffled
from fewshot_studio.store.database import Ints

_EARLY, _LESSON, _PAGE = 6, 12, 24
_NAME_IT = "Which class is this?"


@dataclass(frozen=True)
class Guided:
    """It begins the project's first audit, and ends each one when its bound is reached."""

    def ask(self, source: Source, passed: Ints) -> Question:
        store, assist = source.store, source.assist
        catalog, row = store.catalog, open_audit(store)
        if not catalog.present.any() or (row is None and latest_finished(store, TABLE)):
            return Question()
        terms = Terms.of_row(row) if row else Terms()
        if len(waiting := unread(source)) > terms.budget(catalog.present.sum()):
            return _while_reading(assist, passed, waiting)
        flow = Flow(store, row.id if row else start(store, terms, one_step=False), assist)
        if due := flow.due():
            asked = _question(flow, assist, *due, passed)
            is_said = flow.now.catalog.standing[asked.images] == Standing.LABEL
            outdated = asked.images[is_said | asked.of_no_class]
            return replace(asked, outdated=outdated, copies_follow=terms.copies_follow)
        if terms.of != TABLE:  # It was begun elsewhere, and leaves part of the table open.
            flow.stop()
            return self.ask(source, passed)
        # Nothing is accepted by merely opening a project, nor again after that was undone.
        if flow.row.state == OPEN and (catalog.history["audit"] == flow.id).any():
            flow.stop()
        return Question()


def _while_reading(assist: Adviser, passed: Ints, waiting: Ints) -> Question:
    """Until enough images are embedded, any will do. Those next in line get a suggestion first."""
    images = np.append(assist.queue(_EARLY + len(passed)), shuffled(waiting))
    images = images[~np.isin(images, passed)][:_EARLY]
    return _lesson(images, "Any images will do to begin teaching the studio.")


def _lesson(images: Ints, reason: str, audit: int | None = None) -> Question:
    asked = "Which class is each of these?" if len(images) > 1 else _NAME_IT
    return Question(images, asked, reason, audit=audit)


def _question(flow: Flow, assist: Adviser, kind: Kind, images: Ints, passed: Ints) -> Question:
    catalog = flow.now.catalog
    if kind is Kind.CHECK or len(flow.now.closing):
        why = "A blind check, drawn at random" if kind is Kind.CHECK else "One of the last in doubt"
        if catalog.standing[images[0]] == Standing.CONFIRMED:
            why += ". It was only confirmed in bulk"
        reason = f"{why}. If you cannot tell, guess."
        if catalog.missing[images[0]]:
            reason = "Its file is missing. Put it back, or remove it (Shift+Del) as an error."
        return Question(images[:1], _NAME_IT, reason, blind=True, audit=flow.id)
    if catalog.missing[images].all():
        asked = f"Too many files are missing for this goal: {len(images):,}"
        reason = "Drop their folder here, change the goal, or remove these (Shift+Del)."
        none = np.full(len(page := images[:_PAGE]), -1)
        return Question(page, asked, reason, none, together=True, by_frame=True, audit=flow.id)
    if len(fresh := images[~np.isin(images, passed)]):
        images = fresh
    if len(aside := images[catalog.aside[images] == Aside.NO_CLASS][:_PAGE]):
        asked = "Are these all of no class?" if len(aside) > 1 else "Is this of no class?"
        reason = "A newer class may fit some. Name those, then confirm."
        return Question(aside, asked, reason, audit=flow.id, of_no_class=True)
    # Not the guesses that the round began with: the engine has learnt from its earlier pages.
    outlook = assist.outlook_at(images)
    best = catalog.becomes.take(outlook.best, mode="clip")
    guesses = np.where(catalog.labelled[images], catalog.class_id[images], best)
    if kind is Kind.TEACH or (guesses < 0).all():
        return _lesson(images[:_LESSON], "The studio learns the most here.", flow.id)
    proposed = int(np.bincount(guesses[guesses >= 0]).argmax())
    page = images[guesses == proposed][:_PAGE]
    many = len(page) > 1
    reason = "Correct any that are not, then confirm." if many else "The studio is not sure."
    if kind is Kind.SEARCH:
        reason = "A rare class has turned up, and more of it may be hiding here."
    name, is_read = catalog.classes[proposed].name, outlook.embedded[guesses == proposed][0]
    alike = assist.witnesses(page[0], proposed) if is_read else page[:0]
    alike = alike[~np.isin(alike, page) & among(catalog.labelled & ~catalog.unverified, alike)]
    return Question(
        page,
        f"Are these all “{name}”?" if many else f"Is this “{name}”?",
        reason,
        np.full(len(page), proposed),
        evidence=[(f"Your examples of “{name}”", alike)] * bool(len(alike)),
        audit=flow.id,
    )
