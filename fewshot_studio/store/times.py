"""Dates and times as people type them."""

import re
from collections.abc import Sequence
from datetime import date, datetime

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.errors import InputError

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_TIME = re.compile(
    r"(?P<date>.+?)(?:(?:[\s,_]+|T)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?P<half>[ap]m)?\s*(?:z|utc|[+-]\d\d:?(?:\d\d)?)?)?",
    re.IGNORECASE,
)
DATED = re.compile(
    r"(?:19|20)\d\d([-/.:])\w+\1\d|\w+\W+\w+\W+(?:19|20)\d\d\b"
    r"|(?:\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d?-[A-Za-z]{3}-)\d\d(?!\S)"
)
_ISO = r"(?:19|20)\d\d-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?)?)?"
_ISO_LINES = re.compile(rf"(?:(?:{_ISO})?\n)*+", re.ASCII)


def parse_times(values: Sequence[object]) -> list[datetime | None]:
    """A column of times, to the second and as the local clock showed them. Blanks give None.

    Whether 03/04/2024 is in March or April is read from the column's other dates. If none of them
    tells, the column is refused.
    """
    readings = [time_readings(value) for value in values]
    fits = [all(each[way] for each in readings if each) for way in (0, 1)]
    unclear = [v for v, each in zip(values, readings, strict=True) if each and each[0] != each[1]]
    if unclear and fits[0] == fits[1]:
        raise InputError(
            f"It is unclear whether {unclear[0]!r} gives the day or the month first. "
            "Write dates as 2024-03-31."
        )
    return [each[0 if fits[0] else 1] if each else None for each in readings]


def as_dates(texts: Sequence[str]) -> NDArray[np.datetime64] | None:
    """A column of text as times, with NaT for odd cells. None unless most are clear dates."""
    if not (is_iso := _are_iso(texts)):
        texts = [text if DATED.match(text) else "" for text in texts]
    if 2 * texts.count("") >= len(texts):
        return None
    try:
        if is_iso or _are_iso(texts):  # NumPy reads these far quicker, once cut to the second.
            return np.array([text[:19] for text in texts], "M8[s]")
        times = np.array(parse_times(texts), "M8[s]")
    except (InputError, ValueError):
        return None
    return None if _begin_with_years([*filter(None, texts)], times[~np.isnat(times)]) else times


def _begin_with_years(texts: Sequence[str], times: NDArray[np.datetime64]) -> bool:
    """As 24/03/09 may: whether the dates lie as close together, so read, as `times` do."""
    days = []
    for text in texts:
        found = re.match(r"(\d\d)[/.](\d\d)[/.](\d\d)(?!\S)", text)
        if not (day := found and _made(found[1], found[2], found[3], (0, 0, 0))):
            return False
        days.append(day)
    return bool(max(days) - min(days) <= (times.max() - times.min()).item())


def _are_iso(texts: Sequence[str]) -> bool:
    return bool(_ISO_LINES.fullmatch("\n".join([*texts, ""])))


def time_readings(value: object) -> tuple[datetime | None, datetime | None] | None:
    """The time if the day comes before the month, and if it comes after."""
    if not (text := value.isoformat() if isinstance(value, date) else str(value or "").strip()):
        return None
    match = _TIME.fullmatch(text)
    parts = re.findall(r"\d+|[a-z]+", match["date"].lower()) if match else []
    readings = None, None
    if match and len(parts) == 3:
        hour, half = int(match["hour"] or 0), (match["half"] or "").lower()
        hour = hour % 12 + 12 * (half == "pm") if half else hour
        clock = hour, int(match["minute"] or 0), int(match["second"] or 0)
        first, second, third = parts
        day_first, month_first = (
            _made(third, second, first, clock),
            _made(third, first, second, clock),
        )
        if len(first) == 4 and first.isdigit():
            day_first = month_first = _made(first, second, third, clock)
        elif "." in match["date"] or not (first + second).isdigit():
            day_first = month_first = day_first or month_first
        readings = day_first, month_first  # type: ignore[assignment]
    if not any(readings):
        raise InputError(f"{value!r} is not a date and time such as 2024-03-31 14:05.")
    return readings


def _made(year: str, month: str, day: str, clock: tuple[int, int, int]) -> datetime | None:
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        if len(year) != 2:
            return datetime(int(year), number, int(day), *clock)
        # A year to come more likely shows that the year stands first, as in 24-03-31.
        time = datetime(datetime.strptime(year, "%y").year, number, int(day), *clock)
        return time if time.year <= date.today().year + 1 else None
    except (ValueError, OverflowError):
        return None
