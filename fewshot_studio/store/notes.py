"""A note and a count for each image."""

from collections.abc import Sequence

from fewshot_studio.errors import InputError
from fewshot_studio.store.columns import Column, as_number
from fewshot_studio.store.database import Ids
from fewshot_studio.store.facts import Facts, Kind, checked_text
from fewshot_studio.store.history import Edit

MAX_COUNT = 10**9


class Notes:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    @property
    def text_column(self) -> Column:
        return self._facts.column(Kind.NOTE, "text")

    @property
    def count_column(self) -> Column:
        return self._facts.column(Kind.NOTE, "count")

    def texts(self, ids: Ids) -> list[str | None]:
        return self.text_column.of(ids)

    def counts(self, ids: Ids) -> list[int | None]:
        return [None if text is None else int(text) for text in self.count_column.of(ids)]

    def set_texts(self, edit: Edit, ids: Ids, texts: Sequence[str | None]) -> int:
        """None or an empty text clears. Returns how many images changed."""
        return self._facts.set(edit, Kind.NOTE, "text", ids, [checked_text(t) for t in texts])

    def set_counts(self, edit: Edit, ids: Ids, counts: Sequence[object]) -> int:
        """Whole numbers, or their text. None clears. Returns how many images changed."""
        return self._facts.set(edit, Kind.NOTE, "count", ids, [_checked_count(c) for c in counts])


def _checked_count(count: object) -> str | None:
    if checked_text(count) is None:
        return None
    number = as_number(count)
    if not (0 <= number <= MAX_COUNT and number.is_integer()):
        raise InputError(f"A count is a whole number from 0 to {MAX_COUNT:,}, not {count!r}.")
    return str(int(number))
