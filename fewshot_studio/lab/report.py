"""A study as one HTML page that needs no other file, no network and no script."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.lab import findings, svg
from fewshot_studio.lab.charts import Chart, Lines, figure
from fewshot_studio.lab.families import HEADLINE
from fewshot_studio.lab.study import Study
from fewshot_studio.methods import METHODS
from fewshot_studio.staging import naming_failures, staged
from fewshot_studio.wording import duration

_OPENING = '<!DOCTYPE html><html lang="en"><meta name="generator" content="Few-Shot Studio">'


def check_target(file: Path) -> None:
    """A report may replace an earlier report, and no other file."""
    if not file.parent.is_dir():
        raise InputError(f"The folder {file.parent} does not exist.")
    if file.is_dir():
        raise InputError(f"{file} is a folder. Name a file, such as report.html.")
    if file.is_file():
        with file.open("rb") as existing:
            if existing.read(len(_OPENING)) not in (b"", _OPENING.encode()):
                raise InputError(f"{file} exists and is not a report. Choose another name.")


def write_report(study: Study, file: Path) -> None:
    check_target(file)
    with naming_failures(file), staged(file) as partial:
        partial.write_bytes(page(study).encode("utf-8", "replace"))


def page(study: Study) -> str:
    title = escape(f"How the methods differ on {study.title}")
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8") + svg.STYLE
    for name in study.results:
        style += (
            f"main:has(#{name}:not(:checked)) .{name} {{ display: none }}"
            f"main:has([for={name}]:hover) .series:not(.{name}) {{ opacity: .12 }}"
        )
    headings, rows = findings.table(study)
    missing = ", ".join(name for name in METHODS if name not in study.results)
    descriptions = [[name, METHODS[name].description] for name in study.results]
    return f"""{_OPENING}
<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><style>{style}</style>
<main><h1>{title}</h1><p class="muted">{escape(findings.setting(study))}</p>
<p class="muted">Classes: {escape(", ".join(name[:60] for name in study.names))}.</p>
<section><p class="verdict">{escape(findings.verdict(study))}</p>
<p class="muted">{escape(findings.caveats(study))}</p>{_table(headings, rows)}</section>
<nav aria-label="Methods to draw">{_switches(study)}</nav>
{"".join(_section(each, study) for each in findings.sections(study))}
<section><h2>The methods</h2>
{_table(["Method", "How it decides"], descriptions, "words")}
{f'<p class="muted">Not measured: {missing}.</p>' if missing else ""}</section>
<p class="muted">Made by Few-Shot Studio in {duration(study.seconds)}, with seed {study.seed}.
Episodes reuse these images, so the intervals do not cover other images of the same classes.</p>
</main></html>
"""


def _switches(study: Study) -> str:
    return "".join(
        f'<label for="{name}"><input type="checkbox" id="{name}" '
        f"{'checked' if name in HEADLINE or len(study.results) <= len(HEADLINE) else ''}>"
        f'<svg viewBox="0 0 14 14">{svg.mark(name, 7, 7, radius=5)}</svg>{name}</label>'
        for name in study.results
    )


def _section(section: findings.Section, study: Study) -> str:
    pictures = ""
    if section.title == "Consistency":
        pictures = "".join(
            f'<img alt="{kind}" src="data:image/jpeg;base64,{b64encode(picture).decode()}">'
            for pair in study.samples
            for kind, picture in zip(("An image", "The same, scrambled"), pair, strict=True)
        )
    return f"""<section><h2>{section.title}</h2><div class="parts"><div class="words">
<p>{escape(section.question)}</p><p><b>The textbook:</b> {escape(section.textbook)}</p>
<p><b>Measured here:</b> {escape(section.found)}</p><div class="pictures">{pictures}</div></div>
{"".join(map(_figure, section.charts))}</div></section>"""


def _figure(chart: Chart) -> str:
    numbers = ""
    if isinstance(chart, Lines) and not chart.diagonal:
        rows = [[name, *map(figure, points.values())] for name, points in chart.series.items()]
        table = _table([chart.x.title, *(f"{tick:g}" for tick in chart.x.ticks)], rows)
        numbers = f"<details><summary>Figures</summary>{table}</details>"
    caption = f"<figcaption>{escape(chart.title)}</figcaption>"
    return f"<figure>{caption}{svg.draw(chart)}{numbers}</figure>"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    lines = line("th", headings) + "".join(line("td", cells) for cells in rows)
    return f'<div class="table {kind}"><table>{lines}</table></div>'
