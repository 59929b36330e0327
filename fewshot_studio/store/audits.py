"""Audits, and the rounds of questions that they put.

Rounds are never changed or undone: a draw that could be taken back could be repeated until it
came out well. The answers are ordinary labels.
"""

import enum
import io
import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, select, update

from fewshot_studio.store.database import Database, Ints
from fewshot_studio.store.schema import audit_rounds, audits
from fewshot_studio.store.settings import Settings

_KEPT = "draws kept"


class Kind(enum.Enum):
    """Why a round's images are asked about. Files hold the values."""

    TEACH = "teach"
    CORRECT = "correct"
    SEARCH = "search"
    CHECK = "check"


@dataclass(frozen=True)
class Round:
    kind: Kind
    audit: int
    time: int
    """How many label rows had been written before it."""
    account: int
    images: Ints
    """In order of id. Those to ask about; for checks, all that could be drawn."""
    guesses: Ints
    """Each image's class id as it was then, or -1."""
    weights: NDArray[np.uint8]
    """Each image's share in a draw."""
    stakes: NDArray[np.uint8]
    """What a draw stakes on each guess, in 256ths."""
    drawn: Ints
    """The places in `images` that are asked about, in order."""
    risks: NDArray[np.float32]
    """The engine's chance that each drawn guess is wrong. It steers, and proves nothing."""
    plan: dict[str, Any] = field(default_factory=dict)
    """What the guide expected."""

    @property
    def asked(self) -> Ints:
        return self.images[self.drawn]


@dataclass(frozen=True)
class AuditRow:
    id: int
    max_error: float
    confidence: float
    state: str
    """`open`, `finished` or `dropped`."""
    step: int | None
    """The undo step that holds all its answers, if they share one."""
    summary: dict[str, Any]


class Audits:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._rounds: list[Round] = []
        self._last = self._rollbacks = 0

    def rows(self) -> list[AuditRow]:
        """The newest first."""
        names = ("id", "max_error", "confidence", "state", "step_id", "summary")
        query = select(*(audits.c[name] for name in names)).order_by(audits.c.id.desc())
        return [AuditRow(*row) for row in self._database.rows(query)]

    def begin(
        self, max_error: float, confidence: float, step: int | None, summary: dict[str, Any]
    ) -> int:
        """Any audit that is open is dropped. Its rounds still count."""
        row = {"max_error": max_error, "confidence": confidence, "time": time.time(), "plan": b""}
        with self._database.write() as connection:
            connection.execute(update(audits).where(audits.c.state == "open"), {"state": "dropped"})
            row |= {"state": "open", "step_id": step, "summary": summary}
            return connection.execute(insert(audits), row).lastrowid

    def finish(self, audit: int, summary: dict[str, Any]) -> None:
        done = {"state": "finished", "summary": summary}
        self._database.change(update(audits).where(audits.c.id == audit), done)

    def rounds(self) -> list[Round]:
        """Those of every audit, in order."""
        with self._database.read() as connection:
            if self._rollbacks != self._database.rollbacks:
                self._rounds, self._last, self._rollbacks = [], 0, self._database.rollbacks
            query = select(audit_rounds).where(audit_rounds.c.id > self._last)
            for row in connection.execute(query.order_by(audit_rounds.c.id)):
                self._rounds.append(_unpacked(row))
                self._last = row.id
            rounds = list(self._rounds)
            for place, count in Settings(self._database).get(_KEPT, []):
                whole = rounds[place]
                rounds[place] = replace(whole, drawn=whole.drawn[:count], risks=whole.risks[:count])
            return rounds

    def keep_draws(self, place: int, count: int) -> None:
        """Of the round at that place in `rounds`, only the first `count`."""
        settings = Settings(self._database)
        settings.update({_KEPT: [*settings.get(_KEPT, []), (place, count)]})

    def add_round(self, new: Round) -> None:
        packed = io.BytesIO()
        np.savez_compressed(
            packed,
            steps=np.diff(new.images, prepend=0).astype("<i4"),
            guesses=new.guesses.astype("<i4"),
            weights=new.weights,
            stakes=new.stakes,
            drawn=new.drawn.astype("<i4"),
            risks=new.risks,
        )
        row = {"audit_id": new.audit, "kind": new.kind.value, "time": new.time, "plan": new.plan}
        more = {"account": new.account, "arrays": packed.getvalue()}
        self._database.change(insert(audit_rounds), row | more)

    def checks(self) -> list[Round]:
        return [each for each in self.rounds() if each.kind is Kind.CHECK]

    def checked(self) -> Ints:
        """The images that were drawn for blind checks."""
        drawn = [each.asked for each in self.checks()]
        return np.concatenate([np.zeros(0, np.int64), *drawn])


def _unpacked(row: Any) -> Round:
    with np.load(io.BytesIO(row.arrays), allow_pickle=False) as saved:
        images, guesses = np.cumsum(saved["steps"], dtype=np.int64), saved["guesses"]
        arrays = images, guesses, saved["weights"], saved["stakes"], saved["drawn"], saved["risks"]
        return Round(Kind(row.kind), row.audit_id, row.time, row.account, *arrays, row.plan)
