"""Named binary objects with JSON details: what the user trained, and layouts worth keeping."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, func, insert, select

from fewshot_studio.store.database import Database
from fewshot_studio.store.schema import artifacts


class Artifacts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, name: str, details: Mapping[str, Any], data: bytes = b"") -> None:
        row = {"name": name, "details": dict(details), "data": data}
        self._database.change(insert(artifacts).prefix_with("OR REPLACE"), row)

    def data(self, name: str) -> bytes | None:
        return self._database.value(select(artifacts.c.data).where(artifacts.c.name == name))

    def details(self, prefix: str) -> dict[str, dict[str, Any]]:
        """The details of each artifact whose name starts with `prefix`."""
        query = select(artifacts.c.name, artifacts.c.details).order_by(artifacts.c.name)
        query = query.where(func.instr(artifacts.c.name, prefix) == 1)
        return {row.name: row.details for row in self._database.rows(query)}

    def remove(self, name: str) -> None:
        self._database.change(delete(artifacts).where(artifacts.c.name == name))
