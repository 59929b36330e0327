"""Numbers as people type them."""

import math
import re

GROUPED = re.compile(r"-?[1-9]\d?\d?([.,'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
"""With marks between its thousands. The first group is that mark."""
_COUNT = re.compile(r"(\d{1,9})([.,]00?)?")


def as_number(value: object) -> float:
    """NaN if it is none. A lone comma or point marks the decimals."""
    text = str(value)
    try:
        return float(text.replace(",", ".").replace("_", " "))
    except ValueError:
        found = GROUPED.fullmatch(text)
        return as_number(text.replace(found[1], "")) if found else math.nan


def as_count(value: object) -> int | None:
    """None unless it is a whole number. `2,000` may be two, and is not guessed at."""
    grouped = GROUPED.fullmatch(text := str(value).strip())
    if grouped and isinstance(value, str) and not re.fullmatch(r"\d+[.,]000", text):
        text = text.replace(grouped[1], "")
    found = _COUNT.fullmatch(text)
    return int(found[1]) if found else None
