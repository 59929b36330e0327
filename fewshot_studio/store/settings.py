"""A project's named JSON values."""

import json
from collections.abc import Mapping
from typing import Any

from sqlalchemy import insert

from fewshot_studio.store.database import Database
from fewshot_studio.store.schema import settings


class Settings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str, default: Any = None) -> Any:
        found = self._database.run("SELECT value FROM settings WHERE key = ?", key)
        return json.loads(found[0][0]) if found else default

    def keys_from(self, start: str) -> list[str]:
        query = "SELECT key FROM settings WHERE key BETWEEN ? AND ?"
        return [key for (key,) in self._database.run(query, start, f"{start}~")]

    def update(self, values: Mapping[str, object]) -> None:
        rows = [{"key": key, "value": json.dumps(value)} for key, value in values.items()]
        self._database.change(insert(settings).prefix_with("OR REPLACE"), rows)
