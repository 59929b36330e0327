"""Join the spellings of a class that are plainly the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection

from fewshot_studio.exchange.rows import LabelFile

_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_WIDE = re.compile("[\uff01-\uff5e]")
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))[.,]0+")


def join_spellings(labels: LabelFile, existing: Collection[str] = ()) -> LabelFile:
    """Change the rows, and say so in the notes. The `existing` classes keep their spelling.

    Odd spaces go. Beside a `1`, `1.0` is `1`. Beside a `fox`, so are `fox.` and `ｆｏｘ`, and
    `fox?` is an unverified `fox`.
    `007` and `7` stay apart, and so do `Fox` and `fox`.
    """
    fixed = {*existing, *(row.label for row in labels.rows if row.untouched and row.label)}
    given = {row.label for row in labels.rows if row.label} - fixed
    usual = {tidy(name): tidy(name) for name in given} | {tidy(name): name for name in fixed}
    usual |= {name: name for name in fixed}
    joins, doubted = {}, set()
    for name in sorted(given):
        spelt = tidy(name)
        plain = unicodedata.normalize("NFKC", spelt) if _WIDE.search(spelt) else spelt
        if (whole := _WHOLE.fullmatch(plain)) and whole[1] in usual:
            spelt = whole[1]
        elif plain.rstrip("?. ") in usual:
            spelt = plain.rstrip("?. ")
            doubted |= {name} if plain.endswith("?") else set()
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
    cases = defaultdict(set)
    for name in fixed | {joins.get(name, name) for name in given}:
        cases[name.casefold()].add(name)
    labels.notes += [
        f"“{'” and “'.join(sorted(alike))}” differ only in letter case, and stay separate classes."
        for alike in cases.values()
        if len(alike) > 1 and not alike <= fixed
    ]
    return labels


def tidy(name: str) -> str:
    """The name with single plain spaces, and nothing invisible."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", name)).split())
