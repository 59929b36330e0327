"""Small phrases that the window and the command line share."""


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """Never rounds up to certainty."""
    return f"{min(round(100 * share), 99)}%" if share < 1 else "100%"


def duration(seconds: float) -> str:
    """A rough length of time, such as "40 s" or "3 min"."""
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
