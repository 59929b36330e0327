"""Fields: each image's capture time, camera and folders, and the columns of the user's tables.

A value that the user gave stands above the one from the file, so a table can mend a wrong clock.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.accents import composed, folded, plain
from fewshot_studio.errors import InputError
from fewshot_studio.store import sites
from fewshot_studio.store.captures import Captured, Captures
from fewshot_studio.store.catalog import Catalog
from fewshot_studio.store.classes import checked_name
from fewshot_studio.store.columns import Column, Texts
from fewshot_studio.store.database import Database, Ids, Ints
from fewshot_studio.store.facts import TAKEN, Facts, Kind, checked_text
from fewshot_studio.store.history import Edit
from fewshot_studio.store.places import Placed, Places
from fewshot_studio.store.times import parse_times

T = TypeVar("T")

CAMERA, FOLDER, GROUP = "camera", "folder", "group"
MAX_FIELDS = 1000
_LEVEL = re.compile(r"folder([1-9]\d?)")
"""`folder1` is the folder that was added, `folder2` the one inside it, and so on."""


def is_built_in(name: str) -> bool:
    return name in (TAKEN, CAMERA, FOLDER) or bool(_LEVEL.fullmatch(name))


class Fields:
    def __init__(
        self, database: Database, catalog: Catalog, facts: Facts, places: Places, captures: Captures
    ) -> None:
        self._database, self._catalog, self._facts = database, catalog, facts
        self._places, self._captures = places, captures
        self._made: dict[object, tuple[tuple[Any, ...], Any]] = {}

    def names(self) -> list[str]:
        """The fields that have a value. Of the folders' levels, only those that vary."""
        with self._database.lock:
            return [*self.remembered(Fields, self._names, self._database.version())]

    def given(self) -> list[str]:
        """The fields in which the user gave a value."""
        return self._facts.names(Kind.FIELD)

    def is_given(self, name: str) -> bool:
        return self._facts.spelling(Kind.FIELD, name) is not None

    def spelt(self, name: str) -> str:
        if is_built_in(name.lower()):
            return name.lower()
        return self._facts.spelling(Kind.FIELD, name) or composed(name)

    def existing(self, name: object) -> str:
        """The field's name as the project spells it."""
        text = self.spelt(checked_name(name, "field"))
        if not is_built_in(text) and not self.is_given(text):
            known = ", ".join(self.names()) or "none yet"
            raise InputError(f"There is no field named {name!r}. The fields are: {known}.")
        return text

    def column(self, name: str, *, given: bool = True) -> Column:
        """`taken` holds times, to the second. Every other field holds text.

        Without the `given` values, it is what the files and the tables of sites say.
        """
        key, found = (name, given), self._facts.column(Kind.FIELD, name if given else "")
        if name == TAKEN:
            times = self.times() if given else _times(found, *self._captured())
            return self.remembered(key, _in_seconds, times)
        if tables := [each for each in self._site_tables() if folded(name) in each.fields]:
            named = [self._facts.column(Kind.FIELD, each.by) for each in tables]
            sources = folded(name), found, self._places.current(), tables, *named
            found = self.remembered((sites, key), _with_sites, *sources)
        if name == CAMERA:
            return self.remembered(key, _cameras, found, *self._captured())
        if is_built_in(name):
            return self.remembered(key, _folders, found, self._places.current(), name)
        return found

    def is_overruled(self, name: str) -> bool:
        """Whether the user gave a value in place of a file's or a site's."""
        with self._database.read():
            own, given = self.column(name, given=False), self._facts.column(Kind.FIELD, name)
            return bool((own.codes[given.codes >= 0] >= 0).any())

    def groups(self) -> Column:
        """The field `group`, in whatever letter case the user spelt it."""
        return self.column(self.spelt(GROUP))

    def times(self) -> NDArray[np.datetime64]:
        """Each image's capture time in milliseconds, or NaT."""
        given = self._facts.column(Kind.FIELD, TAKEN)
        return self.remembered(_times, _times, given, *self._captured())

    def rows(self, ids: Ids, names: Sequence[str] | None = None) -> list[dict[str, Any]]:
        """Each image's fields, without those in which it has no value."""
        rows: list[dict[str, Any]] = [{} for _ in range(len(ids))]
        for name in self.names() if names is None else names:
            for row, value in zip(rows, self.column(name).of(ids), strict=True):
                if value is not None:
                    row[name] = value
        return rows

    def set(self, edit: Edit, name: object, ids: Ids, values: Sequence[object]) -> int:
        """None or an empty text clears what the user gave. Returns how many images changed."""
        text, facts = self.spelt(checked_name(name, "field")), self._facts
        may_be_full = facts.count_ever() >= MAX_FIELDS  # `given` reads every field anew.
        if may_be_full and not self.is_given(text) and len(self.given()) >= MAX_FIELDS:
            raise InputError(f"A project holds at most {MAX_FIELDS:,} fields.")
        new = parse_times(values) if text == TAKEN else [checked_text(value) for value in values]
        ids = np.asarray(ids, np.int64)
        # A value that only repeats the file's is not stored, and so goes on following the file.
        places = [p for p, old in enumerate(self.column(text).of(ids)) if new[p] != old]
        texts = [checked_text(new[place]) for place in places]
        return facts.set(edit, Kind.FIELD, text, ids[places], texts)

    def delete(self, edit: Edit, name: object) -> None:
        """Clear what the user gave in this field."""
        self._facts.clear(edit, Kind.FIELD, name := self.existing(name))
        tables = [
            replace(each, fields={k: v for k, v in each.fields.items() if k != folded(name)})
            for each in self._site_tables()
        ]
        sites.save(self._facts, edit, tables)

    def keep_sites(self, edit: Edit, by: str, rows: Mapping[str, Mapping[str, str]]) -> None:
        """Images that are added from now on get the fields in their site's row."""
        fields: dict[str, dict[str, str]] = {}
        for site, row in rows.items():
            for name, value in row.items():
                key = folded(name.strip())
                if (text := checked_text(value)) and (key == CAMERA or not is_built_in(key)):
                    fields.setdefault(key, {})[folded(site.strip())] = text
        folders = map("/".join, self._places.current().folders)
        depths = sites.numbered_depths(folders, {*map(plain, rows)})
        by = self.spelt(checked_name(by, "field"))
        table = sites.SiteTable(by, edit.catalog.size, fields, depths)
        if table not in (tables := self._site_tables())[-1:]:
            sites.save(self._facts, edit, [*tables, table])

    def remembered(self, key: object, make: Callable[..., T], *sources: Any) -> T:
        """`make(*sources)`, worked out again only when a source has changed."""
        with self._database.lock:
            before, made = self._made.get(key, ((), None))
            if len(before) != len(sources) or not all(map(_is_same, before, sources)):
                made = make(*sources)
            self._made[key] = sources, made
            return made

    def _names(self, _version: object) -> list[str]:
        present = self._catalog.refresh().present

        def kinds(name: str) -> int:
            codes = self.column(name).codes[: len(present)][present]
            return int(np.count_nonzero(np.bincount(codes + 1)[1:]))

        names = [name for name in (TAKEN, CAMERA, FOLDER) if kinds(name)]
        if (depth := max(map(len, self._places.current().folders), default=0)) > 1:
            names += [f"folder{n}" for n in range(1, depth + 1) if kinds(f"folder{n}") > 1]
        return list(dict.fromkeys(names + self.given()))

    def _site_tables(self) -> list[sites.SiteTable]:
        return self.remembered(sites, sites.parsed, sites.stored(self._facts))

    def _captured(self) -> tuple[Any, ...]:
        with self._database.read():
            return self._captures.current(), self._catalog.refresh().content_id


def _is_same(old: Any, new: Any) -> bool:
    if old is new:
        return True
    return np.array_equal(old, new) if isinstance(new, np.ndarray) else bool(old == new)


def _times(given: Column, captured: Captured, contents: Ints) -> NDArray[np.datetime64]:
    times = captured.taken[contents]
    mended = np.flatnonzero(given.codes[: len(times)] >= 0)
    times[mended] = given.numbers.astype("M8[ms]")[given.codes[mended]]
    return times


def _in_seconds(times: NDArray[np.datetime64]) -> Column:
    return Column.from_array(times.astype("M8[s]"), ~np.isnat(times))


def _cameras(given: Column, captured: Captured, contents: Ints) -> Column:
    return _overlaid(given, captured.camera[contents], captured.cameras)


def _folders(given: Column, placed: Placed, name: str) -> Column:
    level = int(name.removeprefix(FOLDER) or 0)
    texts = ["/".join(parts[level - 1 : level] if level else parts) for parts in placed.folders]
    return _overlaid(given, placed.folder, texts)


def _with_sites(
    field: str, given: Column, placed: Placed, tables: list[sites.SiteTable], *named: Column
) -> Column:
    codes, texts = np.full(len(placed.folder), -1), list[str]()
    for table, names in zip(tables, named, strict=True):
        places = table.places(field, names, placed)
        codes = np.where(places >= 0, places + len(texts), codes)
        texts += table.fields[field].values()
    return _overlaid(given, codes, texts)


def _overlaid(given: Column, codes: Ints, texts: list[str]) -> Column:
    """The user's values over those from the files. An empty text is no value."""
    theirs = given.values.tolist()
    places = {text: n for n, text in enumerate(dict.fromkeys(filter(None, (*texts, *theirs))))}
    merged = np.array([*(places.get(text, -1) for text in texts), -1])[codes]
    mended = np.flatnonzero(given.codes[: len(merged)] >= 0)
    merged[mended] = np.array([places[text] for text in theirs], np.int64)[given.codes[mended]]
    return Column(merged, Texts().extended(places))
