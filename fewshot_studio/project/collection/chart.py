"""Counts as a chart that stands alone in a file."""

import html
from collections import Counter, defaultdict

from fewshot_studio.project.collection.counts import NO_VALUE, By, Tally, fields_of

_MOST_BARS, _MOST_CLASSES = 60, 12


def plot(tallies: list[Tally], colours: dict[str, str], fields: By, noun: str) -> str:
    """An SVG chart with a bar for each value of the field, divided by class."""
    totals, by = Counter[str](), " and ".join(fields_of(fields))
    for each in tallies:
        totals[each.label] += each.units
    common = [name for name, _ in totals.most_common(_MOST_CLASSES)]
    bars: dict[str, Counter[str | None]] = defaultdict(Counter)
    for each in tallies:
        part = each.label if each.label in common or not by else None
        named = " · ".join(value or NO_VALUE for value in each.values)
        bars[named or each.label][part] += each.units
    title = f"{noun.capitalize()} by {by or 'class'}"
    if len(bars) > _MOST_BARS:
        title += f" (the {'first' if by else 'largest'} {_MOST_BARS} of {len(bars):,})"
        order = list(bars) if by else [name for name, _ in totals.most_common()]
        bars = {value: bars[value] for value in order[:_MOST_BARS]}

    left, span, step = 200.0, 410, 24
    longest = max((bar.total() for bar in bars.values()), default=1)
    parts, y = [_text(12, 22, title, 'font-weight="bold"')], 36.0
    legend = [*common, *[None] * (len(totals) > len(common))] if by else []
    for place, name in enumerate(legend):
        x, row = 12.0 + 165 * (place % 4), y + 20 * (place // 4)
        parts += [
            _box(x, row, 12, 12, colours.get(name or "")),
            _text(x + 17, row + 11, name or "Other classes"),
        ]
    y += 20 * -(-len(legend) // 4) + 6
    for value, bar in bars.items():
        parts.append(_text(left - 8, y + 14, value, 'text-anchor="end"'))
        x = left
        for name in (each for each in legend or bar if each in bar):
            width = span * bar[name] / longest
            parts.append(_box(x, y, max(width - 1, 1), step - 5, colours.get(name or "")))
            x += width
        parts.append(_text(x + 6, y + 14, f"{bar.total():,}"))
        y += step
    size = f'width="680" height="{y + 10:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
        f'<rect {size} fill="white"/>{"".join(parts)}</svg>'
    )


def _box(x: float, y: float, width: float, height: float, colour: str | None) -> str:
    fill = colour or "#999999"
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def _text(x: float, y: float, text: str, more: str = "") -> str:
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(shown) > 24 and "bold" not in more:
        shown = f"{shown[:7]}…{shown[-16:]}"
    return f'<text x="{x:.1f}" y="{y:.1f}" {more}>{html.escape(shown)}</text>'
