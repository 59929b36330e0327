"""What one cell of a table holds: text that is no formula, a number, or a list."""

import ast
import json
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from fewshot_studio.store.numbers import as_number

_RISKY = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")
_BRACKETED = re.compile(r"""\[.*\]|\(\s*['"].*\)|\{\s*['"].*\}""", re.DOTALL)
NOT_TEXT = "\0"
"""Stands among `members` for a value that cannot be a name, such as a box."""


def escape(text: str) -> str:
    """Keep text from running as a spreadsheet formula, in a way that `unescape` undoes exactly."""
    return f"'{text}" if _RISKY.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell


def cell_text(value: Any) -> str:
    """A JSON value as a table would hold it."""
    if isinstance(value, list) and len(value) < 2 and all(isinstance(v, str) for v in value):
        value = "".join(value)
    if isinstance(value, str):
        return escape(value) if value.startswith("'") else value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def number(cell: object) -> float | None:
    """With either decimal mark. A percentage is given as a share."""
    text = str(cell).strip()
    value = as_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    return value if math.isfinite(value) else None


def members(cell: str) -> tuple[str, ...]:
    """The names in a list as Python or JSON spells it. Any other text is one name."""
    if len(cell) > 100_000 or not _BRACKETED.fullmatch(cell):
        return (cell,) if cell else ()
    if re.fullmatch(r"\[('[^',]*'\s+)+'[^',]*'\]", cell):  # NumPy prints no commas.
        return tuple(re.findall("'([^']*)'", cell))
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        names = _names(value)
        return (cell,) if isinstance(value, dict) and NOT_TEXT in names else names
    if re.fullmatch(r"\[[^]['\"]*\]", cell):  # Spark and Dart print no quotes.
        return _names(cell[1:-1].split(","))
    return (cell,)


def list_text(names: Sequence[str]) -> str:
    """Names in one cell, such that `listed` gives them back."""
    plain = "; ".join(names)
    return plain if listed(plain) == tuple(names) else json.dumps(names, ensure_ascii=False)


def listed(cell: str, separator: str = ";") -> tuple[str, ...]:
    if (names := members(cell)) != (cell,):
        return names
    return tuple(name for part in cell.split(separator) if (name := part.strip()))


def list_separator(cells: Collection[str], plural: bool, sure: bool = False) -> str | None:
    """What parts the names in these cells, if they are lists and not names with punctuation.

    They are lists if a part also stands alone, or at another place in another cell. Names often
    hold commas and spaces, so those count only under a `plural` header such as "labels".
    If it is `sure` that they are lists, spaces part them when nothing else does.
    """
    for separator in ";|, " if plural else ";|":
        places = defaultdict(list)
        for cell in cells:
            parts = listed(cell, separator)
            for place, part in enumerate(parts):
                places[part].append(place if len(parts) > 1 else -1)
        moving = sum(len(set(found)) > 1 for found in places.values())
        if separator == " ":
            shared = sum(len(found) > 1 for found in places.values())
            joins = any(sum(word in cells for word in set(cell.split())) > 1 for cell in cells)
            if joins or (sure and shared) or (moving and 4 * shared > 3 * len(places)):
                return separator
        elif moving or (plural and separator != "," and any(separator in c for c in cells)):
            return separator
    return None


def are_word_sets(cells: Collection[str]) -> bool:
    """Whether one cell's words all stand in a longer one, as in `sun sea` and `sand sun sea`."""
    sets = [words for cell in sorted(cells)[:300] if len(words := set(cell.split())) > 1]
    return any(one < other for one in sets for other in sets)


def _names(value: Any) -> tuple[str, ...]:
    if isinstance(value, list | tuple | set):
        return tuple(name for each in value for name in _names(each))
    if isinstance(value, dict):
        if "choices" in value:  # Label Studio's two kinds of answer.
            return _names(value["choices"])
        if isinstance(paths := value.get("taxonomy"), list):
            return _names([path[-1:] if isinstance(path, list) else path for path in paths])
        if all(isinstance(ticked, bool) for ticked in value.values()):
            return tuple(str(name) for name, ticked in value.items() if ticked)
        return (NOT_TEXT,)
    return () if value is None or not str(value).strip() else (str(value).strip(),)
