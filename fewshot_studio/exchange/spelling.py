"""Spellings of a class or a value that are plainly the same."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from fewshot_studio.accents import composed, unaccented
from fewshot_studio.errors import InputError
from fewshot_studio.exchange.cells import number
from fewshot_studio.exchange.headers import TRUTHS
from fewshot_studio.exchange.rows import LabelFile
from fewshot_studio.store.numbers import GROUPED
from fewshot_studio.store.times import time_readings

_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_WIDE = re.compile("[\uff01-\uff5e]")
_IN_A_MONTH = re.compile(r"(\d\d?)\W+[^\W\d]{3,5}\.?|[^\W\d]{3,5}\W+(\d\d)")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))[.,]0+")


def join_spellings(labels: LabelFile, existing: Collection[str] = ()) -> LabelFile:
    """Change the rows, and say so in the notes. The `existing` classes keep their spelling.

    Odd spaces go. Beside a `1`, `1.0` is `1`. Beside a `fox`, so are `fox.` and `ｆｏｘ`, and
    `fox?` is an unverified `fox`.
    `007` and `7` stay apart. So do `Fox` and `fox`, unless one was typed into our own export.
    """
    fixed = {*existing, *(row.label for row in labels.rows if row.untouched and row.label)}
    given = {row.label for row in labels.rows if row.label} - fixed
    usual = {tidy(name): tidy(name) for name in given} | {tidy(name): name for name in fixed}
    usual |= {name: name for name in fixed}
    joins, doubted, cases = {}, set(), defaultdict[str, set[str]](set)
    for name in fixed:
        cases[name.casefold()].add(name)
    for name in sorted(given):
        spelt = tidy(name)
        plain = unicodedata.normalize("NFKC", spelt) if _WIDE.search(spelt) else spelt
        if (whole := _WHOLE.fullmatch(plain)) and whole[1] in usual:
            spelt = whole[1]
        elif plain.rstrip("?. ") in usual:
            spelt = plain.rstrip("?. ")
            doubted |= {name} if plain.endswith("?") else set()
        if labels.is_export and len(spelt) > 2 and len(same := cases[spelt.casefold()]) == 1:
            [spelt] = same
        if usual[spelt] != name:
            joins[name] = usual[spelt]
    for row in labels.rows if joins else ():
        if row.label in joins:
            if row.label in doubted and row.status in ("label", "confirmed"):
                row.status = "unverified"
            row.label = joins[row.label] or None
    for name, joined in joins.items():
        how = "an unverified " * (name in doubted)
        spaces = ", with other spaces," if tidy(name) == tidy(joined) else ""
        labels.notes.append(f"“{name}”{spaces} was read as {how}“{joined}”.")
    for name in {joins.get(name, name) for name in given}:
        cases[name.casefold()].add(name)
    labels.notes += [
        f"“{'” and “'.join(sorted(alike))}” differ only in letter case, and stay separate classes."
        for alike in cases.values()
        if len(alike) > 1 and not alike <= fixed
    ]
    return labels


def is_respelt(cell: str, exported: str) -> bool:
    """Whether `cell` is `exported`, or what a spreadsheet makes of it on saving a CSV.

    It drops zeros and seconds, rounds long numbers, and takes `1-2` for a day of the year.
    """
    if composed(cell) == composed(exported) or _lacks_letters(cell, exported):
        return True
    if cell in TRUTHS:
        return TRUTHS[cell] == TRUTHS.get(exported.upper())
    if cell.isdigit() and exported.isdigit():  # A float would lose a long number's last digits.
        return cell.lstrip("0") == exported.lstrip("0")
    if (was := number(exported)) is not None and (now := number(cell)) is not None:
        return math.isclose(now, was, rel_tol=1e-5 if "E" in cell else 1e-9 * (was % 1 != 0))
    if pair := re.fullmatch(r"(\d{1,4})[-/](\d{1,4})", exported):
        numbers = [int(n) % 100 for n in pair.groups()]
        if date := _IN_A_MONTH.fullmatch(cell):
            return int(date[1] or date[2]) in numbers
    try:
        if pair:
            days = filter(None, time_readings(cell) or ())
            parts = ((d.month, n) for d in days for n in (d.day, d.year % 100)[: 1 + (d.day == 1)])
            return sorted(numbers) in map(sorted, parts)
        when, *_ = time_readings(exported) or [None]
        if when and cell.count(":") < 2:
            when = when.replace(second=0)
        return when is not None and when in (time_readings(cell) or ())
    except InputError:
        return False


def _lacks_letters(cell: str, exported: str) -> bool:
    """An old code page has `?` for a letter that it lacks, or a near one, as `l` for `ł`."""
    if exported.isascii():
        return False

    def stands_for(now: str, was: str) -> bool:
        is_near = now.isascii() and _is_rare(was) and now.lower() == unaccented(was)
        return now == was or is_near or (now == "?" and not was.isascii())

    texts = exported, _TWO_UNITS.sub(r"\g<0>\g<0>", exported)
    return any(len(cell) == len(text) and all(map(stands_for, cell, text)) for text in texts)


def unformatted(cells: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """A column's cells without a spreadsheet's thousands separators and words for true and false.

    Separators are its own if more cells are `known` values with one than tell against it.
    """
    distinct = set(cells)
    marks = {cell: found[1] for cell in distinct if (found := GROUPED.fullmatch(cell))}
    texts = set(known) if marks or distinct & TRUTHS.keys() else set()
    words = {c: [t for t in texts if t.lower() == TRUTHS[c]] for c in distinct & TRUTHS.keys()}
    truths = {c: found[0] for c, found in words.items() if len(found) == 1 and c not in texts}
    numbers, votes = {*map(number, texts)}, Counter[str]()
    plain = {cell: cell.replace(mark, "") for cell, mark in marks.items() if cell not in texts}
    votes.update(marks[cell] for cell in plain if number(plain[cell]) in numbers)
    for cell in distinct.difference(plain) if votes else ():
        if (value := number(cell)) is not None:
            votes.subtract([mark for mark in votes if mark in cell or abs(value) >= 1000])
    return truths | {cell: text for cell, text in plain.items() if votes[marks[cell]] > 0}


def fragile_parts(text: str) -> set[str]:
    """What a spreadsheet loses in every cell: the zeros of `007` or `1.10`, or rare letters."""
    if re.fullmatch(r"-?(0\d+|\d*[.,]\d+0)", text):
        return {"zeros"}
    return set() if text.isascii() else set(filter(_is_rare, set(text)))


def _is_rare(letter: str) -> bool:
    """Whether the usual code page lacks it."""
    return not letter.encode("cp1252", "ignore")


def tidy(name: str) -> str:
    """The name with single plain spaces, and nothing invisible."""
    return " ".join(_INVISIBLE.sub("", composed(name)).split())
