"""Tags: for each image a yes, a no, or nothing said."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.errors import InputError
from fewshot_studio.store.catalog import Catalog
from fewshot_studio.store.classes import checked_name
from fewshot_studio.store.database import Ids
from fewshot_studio.store.facts import PROJECT, Facts, Kind
from fewshot_studio.store.history import Edit
from fewshot_studio.store.numbers import as_count

YES, NO, UNDECIDED = 1, 0, -1
STORED = {True: "yes", False: "no", None: None}
_MEANT = {"yes": YES, "no": NO}


class Tags:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    def names(self) -> list[str]:
        """In the order of their making. The project's own value of a tag is its place."""
        column, names = partial(self._facts.column, Kind.TAG), self._facts.names(Kind.TAG)
        return sorted(names, key=lambda name: as_count(*column(name).of([PROJECT])) or 0)

    def keyed(self, asked: str | None = None) -> dict[str, str]:
        """The tag of each digit. 0 is for the one being `asked` about, if it has no other."""
        names = self.names()
        keyed = dict(zip("123456789", names, strict=False))
        return keyed | {"0": asked} if asked and asked in names[len(keyed) :] else keyed

    def existing(self, name: object) -> str:
        if (text := checked_name(name, "tag")) not in self.names():
            raise InputError(f"There is no tag named {name!r}.")
        return text

    def renamed(self, name: str, since: int, catalog: Catalog) -> str:
        """What the tag is called today that lost this name after the step `since`, or else `name`.

        With 0 for an unknown step, a name that is in use is taken as it stands. A tag is known by
        its place, which a renaming keeps.
        """
        column = partial(self._facts.column, Kind.TAG)
        if not since and column(name).codes.max() >= 0:
            return name
        _, _, steps, texts = self._facts.past(Kind.TAG, name, [PROJECT])
        places = texts.of(done := np.flatnonzero(catalog.is_done(steps)))
        lost = [place for place, end in zip(places, steps[done][1:], strict=False) if end > since]
        named = {column(each).of([PROJECT])[0]: each for each in self.names()} if any(lost) else {}
        return next((named.get(place, name) for place in lost if place), name)

    def said(self, name: str, ids: int | slice = slice(None)) -> NDArray[np.int8]:
        """`YES`, `NO` or `UNDECIDED`, by image id or for one image."""
        column = self._facts.column(Kind.TAG, name)
        meant = [_MEANT.get(text, UNDECIDED) for text in column.values.tolist()]
        return np.array([*meant, UNDECIDED], np.int8)[column.codes[ids]]

    def of(self, ids: Ids) -> list[list[str]]:
        """The tags that each image has."""
        found: list[list[str]] = [[] for _ in range(len(ids))]
        for name in self.names():
            for tags, text in zip(found, self._facts.column(Kind.TAG, name).of(ids), strict=True):
                if text == STORED[True]:
                    tags.append(name)
        return found

    def set(
        self, edit: Edit, name: object, ids: Ids, said: bool | Iterable[bool | None] | None
    ) -> int:
        """Makes the tag if it is new. None clears. Returns how many images changed."""
        text = checked_name(name, "tag")
        each = [*said] if isinstance(said, Iterable) else [said] * len(ids)
        for value in each:
            if value not in (True, False, None):
                raise InputError(f"A tag is True, False or None, not {value!r}.")
        if self._facts.column(Kind.TAG, text).codes[PROJECT] < 0:
            self._facts.set(edit, Kind.TAG, text, [PROJECT], [str(self._facts.revision())])
        return self._facts.set(edit, Kind.TAG, text, ids, [STORED[value] for value in each])

    def rename(self, edit: Edit, name: object, new_name: object) -> None:
        if (new := checked_name(new_name, "tag")) in self.names():
            raise InputError(f"There is already a tag named {new!r}.")
        column = self._facts.column(Kind.TAG, self.existing(name))
        ids = np.flatnonzero(column.codes >= 0)
        self._facts.set(edit, Kind.TAG, new, ids, column.of(ids))
        self.delete(edit, name)

    def delete(self, edit: Edit, name: object) -> None:
        self._facts.clear(edit, Kind.TAG, self.existing(name))
