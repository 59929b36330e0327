"""The scans that are queued. Each is known by its undo step."""

from typing import Any

from sqlalchemy import delete, insert, select

from fewshot_studio.store.database import Database
from fewshot_studio.store.schema import scans


class Scans:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, step: int, request: dict[str, Any]) -> None:
        self._database.change(insert(scans), {"step_id": step, "request": request})

    def steps(self) -> list[int]:
        return sorted(step for (step,) in self._database.rows(select(scans.c.step_id)))

    def request(self, step: int) -> dict[str, Any] | None:
        return self._database.value(select(scans.c.request).where(scans.c.step_id == step))

    def remove(self, step: int) -> bool:
        """Whether it was queued."""
        return bool(self._database.change(delete(scans).where(scans.c.step_id == step)).rowcount)
