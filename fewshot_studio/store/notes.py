"""A note for each image."""

from collections.abc import Sequence

from fewshot_studio.store.columns import Column
from fewshot_studio.store.database import Ids
from fewshot_studio.store.facts import Facts, Kind, checked_text
from fewshot_studio.store.history import Edit

NOTE = Kind.NOTE, "text"


class Notes:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    @property
    def text_column(self) -> Column:
        return self._facts.column(*NOTE)

    def texts(self, ids: Ids) -> list[str | None]:
        return self.text_column.of(ids)

    def set_texts(self, edit: Edit, ids: Ids, texts: Sequence[str | None]) -> int:
        """None or an empty text clears. Returns how many images changed."""
        return self._facts.set(edit, *NOTE, ids, [checked_text(t) for t in texts])
