"""Finds images by a line such as `not class:empty site:north is:night is:new`.

An image must match every term. `not` or a minus sign turns a term round, commas offer several
values, and quotes keep spaces and commas in a name or a value.
"""

import functools
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewshot_studio.accents import composed, folded, folded_beside
from fewshot_studio.errors import InputError
from fewshot_studio.labelling.units import named_backgrounds, units_of
from fewshot_studio.project.collection import browsing
from fewshot_studio.project.library import arrivals
from fewshot_studio.store import Store
from fewshot_studio.store.columns import Column, no_ints
from fewshot_studio.store.database import Ints, Mask
from fewshot_studio.store.numbers import as_number
from fewshot_studio.store.tags import YES
from fewshot_studio.store.times import DATED, parse_times

NIGHT = "20..5"

_QUOTED = r'"(?:[^"]|"")*"?'
_TERM = re.compile(
    rf'(-(?=\S)|(?i:not)\s+)?(?:({_QUOTED}|[^\s":=<>]+)(?:[:=] ?|(?=[<>]=?\d)))?'
    rf'((?:{_QUOTED}|,\s+|[^\s"])*)'
)
_VALUE = re.compile(rf'(?:{_QUOTED}|[^,"])+')
_GROUPED = r"-?[1-9]\d?\d?(?:,\d{3})+(?:\.\d+)?"
_NUMBER = rf'(?:{_GROUPED}|"{_GROUPED}"|-?\d+(?:\.\d+)?)'
_BOUNDS = re.compile(rf"[<>]=?{_NUMBER}|({_NUMBER})?\.\.({_NUMBER})?")
_PLAIN_PARTING = re.compile(rf'(,\s+|,(?!\d)|(?<![\d.<>=])(?!"{_GROUPED}"\.\.){_QUOTED})')
_DECIMAL = r"(?:-?\d+(?:,\d\d?)?)?"
_DECIMALS = re.compile(rf"(?=.*,)(?:[<>]=?)?{_DECIMAL}(?:\.\.{_DECIMAL})?")
_ISO_DATE = re.compile(r"\d{4}(-\d\d){0,2}", re.ASCII)
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class _Term:
    is_negated: bool
    name: str | None
    values: list[str]
    """As typed, with their quotes."""


def term(name: str, value: str) -> str:
    """The term that finds exactly this value."""
    return f"{_quoted(name)}:{_quoted(value)}"


def matching(store: Store, query: str, classes: Callable[[], Ints]) -> Mask:
    """By image id. `classes` gives each image's label or suggestion, if a term needs them."""
    terms = _terms(query, functools.partial(_is_one_value, store))
    shown = classes() if any(str(each.name).lower() == "class" for each in terms) else no_ints()
    with store.database.read():
        found = store.catalog.present
        for each in terms:
            masks = (_matching(store, each.name, value, shown) for value in each.values)
            found &= functools.reduce(operator.or_, masks) != each.is_negated
        return found


def of_classes(store: Store, classes: Ints, wanted: list[int]) -> Mask:
    """The images of these classes. A frame is found as empty only if all of its unit is."""
    catalog, found = store.catalog, np.isin(classes, wanted)
    empty = named_backgrounds(catalog)
    if {*wanted} & {*empty} and (units := units_of(store)).joins_any:
        leaders, shows = units.leader[: len(classes)], ~np.isin(classes, [-1, *empty])
        shows_any = np.zeros(len(units.leader), bool)
        shows_any[leaders[shows]] = True
        found &= shows | ~shows_any[leaders]
    return np.pad(found, (0, catalog.size - len(classes)))


def _is_one_value(store: Store, name: str, text: str) -> bool:
    """Whether its commas mark decimals, as the field's do. `1,2` may be a list all the same."""
    if not _DECIMALS.fullmatch(text) or not store.fields.is_given(name):
        return False
    column = browsing.column(store, name)
    has_comma = column.folded.containing(",") & ~column.folded.containing(".")
    numbers, typed = column.numbers[has_comma], as_number(text)
    return bool((numbers % 1 > 0 if np.isnan(typed) else numbers == typed).any())


def _terms(query: str, is_one_value: Callable[[str, str], bool]) -> list[_Term]:
    terms = []
    for minus, name, text in _TERM.findall(re.sub("[“”„]", '"', composed(query))):
        values = [text] if not name or is_one_value(_unquoted(name), text) else _values(text)
        if values := [*filter(_unquoted, values)]:  # Or it is being typed.
            terms.append(_Term(bool(minus), _unquoted(name) if name else None, values))
    between = [each for each in terms[1:-1] if each.name is None]
    if any(each.values[0].lower() == "or" for each in between):
        raise InputError("For “or”, put commas between values, as in class:fox,hare.")
    return [each for each in terms if each not in between or each.values[0].lower() != "and"]


def _values(text: str) -> list[str]:
    parted = "".join(map(_ungrouped, _PLAIN_PARTING.split(text)))
    return [value.strip() for value in _VALUE.findall(parted)]


def _ungrouped(text: str) -> str:
    """A comparison or range without the commas that mark thousands. Other text stays."""
    if "," not in text or not (found := _BOUNDS.fullmatch(text)):
        return text
    plain = text.replace(",", "")
    if found[1] and found[2] and '"' not in text and not re.search(",0", text):
        low, high = (float(each) for each in plain.split(".."))
        if low > high:
            return text
        if float(found[1].split(",")[-1]) < float(found[2].split(",")[0]):
            raise InputError(f"Write {plain} for one range, or put a space after the comma.")
    return plain


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"\w[\w/-]*", text)
    return text if is_plain else '"' + text.replace('"', '""') + '"'


def _unquoted(text: str) -> str:
    return re.sub(r'"((?:[^"]|"")*)"?', lambda found: found[1].replace('""', '"'), text)


def _matching(store: Store, name: str | None, typed: str, classes: Ints) -> Mask:
    value = _unquoted(typed)
    match name and name.lower():
        case None:
            return store.places.current().containing(value) | _in_notes(store, value)
        case "note":
            return _in_notes(store, value)
        case "class":
            names = {each.name: each.id for each in store.catalog.classes.values()}
            wanted = [names[each] for each in _named(value, list(names), "class")]
            return of_classes(store, classes, wanted)
        case "tag":
            tags = _named(value, store.tags.names(), "tag")
            return np.any([store.tags.said(tag) == YES for tag in tags], axis=0)
        case "has":
            return _has(store, value)
        case "is":
            return _is(store, value.lower())
    assert name
    part = None if store.fields.is_given(name) else name.lower()
    column = browsing.column(store, "taken" if part == "month" and "*" not in typed else name)
    if part in browsing.PARTS_OF_TIME and np.isnat(store.fields.times()).all():
        raise InputError(f"“{part}” is of the capture time, and no image has one.")
    if part == "hour" and ":" in typed:
        raise InputError("After “hour:” come whole hours: 8..16 is from 08:00 to 16:59.")
    return column.spread(_fitting(column, typed, wraps=name.lower() == "hour"), False)


def _named(wanted: str, names: list[str], noun: str) -> list[str]:
    alike = (n for n in names if folded_beside(n, wanted) == folded_beside(wanted, n))
    found = [wanted] if wanted in names else [*alike]
    if not found:
        raise InputError(f"There is no {noun} named {wanted!r}.")
    return found


def _in_notes(store: Store, text: str) -> Mask:
    notes = store.notes.text_column
    return notes.spread(notes.folded.containing(folded(text)), False)


def _has(store: Store, name: str) -> Mask:
    if name.lower() == "note":
        return store.notes.text_column.codes >= 0
    if name.lower() == "tag":
        nothing = np.zeros(store.catalog.size, bool)
        return np.any([nothing, *(store.tags.said(t) == YES for t in store.tags.names())], axis=0)
    return browsing.column(store, name).codes >= 0


def _is(store: Store, what: str) -> Mask:
    catalog = store.catalog
    if what == "new":
        return np.arange(catalog.size) >= arrivals.first_new(store)
    if what in ("labelled", "labeled"):
        return catalog.labelled
    if what == "missing":
        return catalog.missing
    if what == "crop":
        return store.places.current().is_crop[: catalog.size]
    if what not in ("night", "day"):
        raise InputError(
            f"After “is:” comes new, missing, night, day, crop or labelled, not {what!r}."
        )
    hours = browsing.column(store, "hour")
    return hours.spread(_fitting(hours, NIGHT, wraps=True) == (what == "night"), False)


def _fitting(column: Column, typed: str, wraps: bool) -> Mask:
    """Along the column's values: those that equal the typed one, or lie in its range."""
    for sign, compare in _COMPARISONS.items():
        if typed.startswith(sign):
            return compare(*_comparable(column, _unquoted(typed.removeprefix(sign))))
    if found := re.fullmatch(rf'({_QUOTED}|[^"]*?)\.\.({_QUOTED}|[^"]*)', typed):
        ends = zip((">=", "<="), found.groups(), strict=True)
        low, high = (_fitting(column, s + end, False) if end else True for s, end in ends)
        crosses_midnight = wraps and as_number(found[1]) > as_number(found[2])
        return np.broadcast_to(low | high if crosses_midnight else low & high, len(column.values))
    text = folded(_unquoted(typed))
    if column.times is not None or (
        _ISO_DATE.fullmatch(text) and (column.dates is not None or column.has_unclear_dates)
    ):
        return operator.eq(*_comparable(column, text))
    if typed.endswith("*"):
        return column.folded.containing(text[:-1], at_start=True)
    if DATED.match(text) and column.dates is not None and (day := _clear_day(text)):
        return operator.eq(*_comparable(column, day))
    # A well named 01 is not the well 1, unless no value is spelt as it was typed.
    exact = column.folded.equal_to(text)
    return exact if exact.any() or np.isnan(as_number(text)) else column.numbers == as_number(text)


def _clear_day(text: str) -> str | None:
    """As 2024-05-03, if it spells a day and can be read in one way only."""
    with suppress(InputError):
        return None if ":" in text else f"{parse_times([text])[0]:%Y-%m-%d}"
    return None


def _comparable(column: Column, text: str) -> tuple[Any, Any]:
    """Numbers that compare as the column's values and the typed one do."""
    if (times := column.dates) is not None:
        # A day or a month stands for all the times in it.
        if re.fullmatch(r"\d{4}(-(0[1-9]|1[0-2]))?", text, re.ASCII):
            time = np.datetime64(text)
        else:
            colons = text.count(":") - 2 * bool(re.match(r"\d{4}:", text))  # As EXIF spells a day.
            unit = ("D", "m", "s")[min(max(colons, 0), 2)]
            time = np.datetime64(parse_times([text])[0]).astype(f"M8[{unit}]")
        end = (time.astype(np.int64) + 1).astype(time.dtype)
        return np.where(np.isnat(times), np.nan, (times >= end) * 1 - (times < time)), 0
    if (DATED.match(text) or _ISO_DATE.fullmatch(text)) and column.has_unclear_dates:
        raise InputError(
            "It is unclear where this field's dates have their day, month and year. "
            "Write them as 2024-03-31."
        )
    if np.isnan(number := as_number(text)):
        if text.strip("-") and len(column.numbers) and not np.isnan(column.numbers).any():
            raise InputError(f"The field holds numbers, and {text!r} is none.")
        return column.folded.compared_with(folded(text)), 0
    return column.numbers, number
