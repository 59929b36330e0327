"""Numbers as people type them."""

import math
import re

GROUPED = re.compile(r"-?[1-9]\d?\d?([.,'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
"""With marks between its thousands. The first group is that mark."""
_COUNT = re.compile(r"(\d{1,9})([.,]00?)?")
_THOUSANDS = re.compile(r"(?![.,]000$)[.,'’\s](?=\d{3}\b)")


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
    found = _COUNT.fullmatch(_THOUSANDS.sub("", str(value).strip()))
    return int(found[1]) if found else None
