"""Charts as SVG. Each method's parts carry its name as a class, for the page's style."""

from collections.abc import Mapping
from html import escape
from importlib.resources import files

from fewshot_studio.lab.charts import MARKS, STYLES, Axis, Bars, Chart, Lines, figure

STYLE = files(__package__).joinpath("chart.css").read_text(encoding="utf-8")
_TOP, _BELOW, _BAR = 10, 44, 19
_SHADED = "as many as in meta-training"


def draw(chart: Chart, width: int = 500, height: int = 0, style: str = "") -> str:
    """A chart inside a page takes the page's style, and needs none of its own."""
    height = height or usual_height(chart)
    parts = _lines(chart, width, height) if isinstance(chart, Lines) else _bars(chart, width)
    return (
        f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{escape(chart.title)}">'
        f"<style>{style}</style>{''.join(parts)}</svg>"
    )


def usual_height(chart: Chart) -> int:
    if isinstance(chart, Lines):
        return 290 + 4 * len(chart.captions)
    return _TOP + _BAR * len(chart.bars) + _BELOW


def mark(name: str, x: float, y: float, tip: str = "", radius: float = 3.6) -> str:
    colour, shape = STYLES[name]
    corners = " ".join(f"{x + radius * a:.1f},{y - radius * b:.1f}" for a, b in MARKS[shape])
    return f'<polygon points="{corners}" fill="{colour}"><title>{escape(tip)}</title></polygon>'


def _lines(chart: Lines, width: int, height: int) -> list[str]:
    left, right, bottom = 62, width - 24, height - _BELOW
    parts, top = _key(chart.captions, left, right)

    def across(value: float) -> float:
        return left + (right - left) * chart.x.share(value)

    def up(value: float) -> float:
        return bottom - (bottom - top) * chart.y.share(value)

    if chart.shaded_until:
        shaded = across(chart.shaded_until) - left + 10
        parts.append(_box(left - 10, top, shaded, bottom - top, 'class="shade"'))
        parts.append(_text(left - 4, bottom - 7, _SHADED, "start", 'class="small"'))
    for tick in chart.y.ticks:
        parts.append(_line(left - 10, up(tick), right + 10, up(tick), 'class="grid"'))
        parts.append(_text(left - 15, up(tick) + 4, f"{tick:g}", "end"))
    parts += _x_axis(chart.x, left, right, bottom)
    parts.append(_text(-(top + bottom) / 2, 12, chart.y.title, more='transform="rotate(-90)"'))
    if chart.diagonal:
        parts.append(_line(left, bottom, right, top, 'class="diagonal"'))
    for name, points in chart.series.items():
        stroke = f'stroke="{STYLES[name][0]}"'
        path = " ".join(f"{across(x):.1f},{up(y.value):.1f}" for x, y in points.items())
        band = [(x, y.value + y.interval) for x, y in points.items()]
        band += [(x, y.value - y.interval) for x, y in reversed(points.items())]
        outline = " ".join(f"{across(x):.1f},{up(y):.1f}" for x, y in band)
        parts += [
            "<g>" if chart.captions else f'<g class="series {name}">',
            f'<polygon class="band" points="{outline}" fill="{STYLES[name][0]}" {stroke}/>',
            f'<polyline points="{path}" {stroke}/>',
            *(
                mark(name, across(x), up(y.value), f"{name}: {figure(y)}")
                for x, y in points.items()
            ),
            "</g>",
        ]
    return parts


def _key(captions: Mapping[str, str], left: float, right: float) -> tuple[list[str], float]:
    """The names of the series, on as many lines as they take, and where the plot may begin."""
    parts, x, y = [], left, _TOP
    for name, caption in captions.items():
        if x + (width := 40 + 7 * len(caption)) > right + 24:
            x, y = left, y + 18
        stroke = f'<polyline points="{x - 10},{y} {x + 10},{y}" stroke="{STYLES[name][0]}"/>'
        parts += [stroke, mark(name, x, y), _text(x + 16, y + 4, caption, "start")]
        x += width
    return parts, y + 22 * bool(captions)


def _bars(chart: Bars, width: int) -> list[str]:
    left, right, bottom = 92, width - 92, _TOP + _BAR * len(chart.bars)

    def across(value: float) -> float:
        return left + (right - left) * chart.x.share(value)

    parts = [_line(across(x), _TOP, across(x), bottom, 'class="grid"') for x in chart.x.ticks]
    for place, (name, bar) in enumerate(chart.bars.items()):
        y = _TOP + _BAR * (place + 0.5)
        start, end = sorted((across(0), across(bar.value)))
        low, high = (across(bar.value + side * bar.interval) for side in (-1, 1))
        parts += [
            _text(left - 8, y + 4, name, "end", 'class="name"'),
            _box(start, y - 6, max(end - start, 1), 12, f'rx="2" fill="{STYLES[name][0]}"'),
            _line(low, y, high, y, 'class="whisker"'),
            _text(width - 4, y + 4, figure(bar), "end"),
        ]
    return parts + _x_axis(chart.x, left, right, bottom)


def _x_axis(axis: Axis, left: float, right: float, bottom: float) -> list[str]:
    ticks = [
        _text(left + (right - left) * axis.share(x), bottom + 18, f"{x:,.10g}") for x in axis.ticks
    ]
    return [*ticks, _text((left + right) / 2, bottom + 38, axis.title)]


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{escape(text)}</text>'


def _line(x: float, y: float, to_x: float, to_y: float, more: str) -> str:
    return f'<line x1="{x:.1f}" y1="{y:.1f}" x2="{to_x:.1f}" y2="{to_y:.1f}" {more}/>'


def _box(x: float, y: float, width: float, height: float, more: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {more}/>'
