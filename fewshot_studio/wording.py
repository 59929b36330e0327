"""Small phrases that the window and the command line share."""

from collections.abc import Mapping

_MOST_NAMED = 8


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def class_counts(sizes: Mapping[str, int]) -> str:
    """Such as "12 fox, 3 hare", the largest first."""
    ordered = sorted(sizes.items(), key=lambda item: -item[1])
    rest = sum(size for _, size in ordered[_MOST_NAMED:])
    named = ordered[:_MOST_NAMED] + [("of other classes", rest)] * bool(rest)
    return ", ".join(f"{size:,} {name}" for name, size in named)


def percent(share: float) -> str:
    """Never rounds up to certainty."""
    return f"{min(round(100 * share), 99)}%" if share < 1 else "100%"


def duration(seconds: float) -> str:
    """A rough length of time, such as "40 s" or "3 min"."""
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
