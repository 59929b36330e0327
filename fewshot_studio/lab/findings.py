"""A study as sections, each with a question, the textbook's answer, what was found, and charts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import PurePath
from typing import Any

from fewshot_studio.lab.charts import Axis, Bars, Chart, Lines, figure
from fewshot_studio.lab.gallery import FLATTERED, SCRAMBLING
from fewshot_studio.lab.measures import Measure, mean_over
from fewshot_studio.lab.properties import SHOTS
from fewshot_studio.lab.study import ORDERS, Result, Study
from fewshot_studio.locations import cache_folder
from fewshot_studio.wording import counted

_ACCURACY = "Accuracy (%)"


@dataclass(frozen=True)
class Section:
    title: str
    question: str
    textbook: str
    found: str
    charts: list[Chart]


def sections(study: Study) -> list[Section]:
    return [part(study) for part in (_expressive_power, _consistency, _uncertainty, _cost)]


def setting(study: Study) -> str:
    encoder = "as vectors"
    if study.encoder:
        is_own = (folder := PurePath(study.encoder)).parent == cache_folder("training")
        encoder = f"embedded with {'an encoder trained in this project' if is_own else folder.name}"
    return (
        f"{counted(study.images, 'image')} in {len(study.names)} classes, {encoder}. "
        f"Every method got the same {study.ways}-way episodes, up to {study.episodes} for each "
        "point. Intervals are 95%, over episodes."
    )


def verdict(study: Study) -> str:
    name = study.ranking[0]
    best, most = study.results[name], max(study.results[name].growing)
    span = f"1 to {most} examples" if most > 1 else "1 example"
    return f"{name} is the most accurate: {figure(_percent(best.overall))}% with {span} a class."


def caveats(study: Study) -> str:
    """What to know before acting on the verdict."""
    curves = [study.results[name].growing for name in study.ranking]
    leads = [mean_over(curves[0][shots].less(each[shots]) for shots in each) for each in curves]
    close = [n for n, lead in zip(study.ranking, leads, strict=True) if lead.value <= lead.interval]
    words = [f"Too close to it to call: {_listed(close[1:])}."] if close[1:] else []
    if "auto" in study.results:
        words.append("Only auto also learns from the unlabelled images.")
    if study.is_flattered:
        words.append(FLATTERED)
    return " ".join(words)


def table(study: Study) -> tuple[list[str], list[list[str]]]:
    """Headings, and a row for each method, the most accurate first."""
    first = study.results[study.ranking[0]]
    shots, merged = max(first.growing), max(first.merged)
    columns: dict[str, Callable[[Result], Measure | None]] = {
        "Mean accuracy\n(%)": lambda r: _percent(r.overall),
        "1 example\n(%)": lambda r: _percent(r.growing[1]),
        f"{counted(shots, 'example')}\n(%)": lambda r: _percent(r.growing[shots]),
        "The same,\nscrambled (%)": lambda r: _percent(r.scrambled[shots]) if r.scrambled else None,
        f"{merged:g} sub-classes\n(%)": lambda r: _percent(r.merged[merged]),
        "Calibration\nerror (points)": lambda r: _percent(r.calibration.error),
        "Gain from\nasking (points)": lambda r: r.gain and _percent(r.gain),
        "Time\n(ms)": lambda r: Measure(r.cost.milliseconds.value),
        "Memory\n(MB)": lambda r: Measure(r.cost.megabytes),
    }
    columns.pop("1 sub-classes\n(%)", None)  # Nothing could be merged.
    columns = {heading: read for heading, read in columns.items() if read(first)}
    rows = [
        [name, *(figure(read(study.results[name]) or Measure(0)) for read in columns.values())]
        for name in study.ranking
    ]
    return ["Method", *columns], rows


def _expressive_power(study: Study) -> Section:
    curves = _curves(study, lambda result: result.merged)
    levels = list(next(iter(curves.values())))
    found = "There are too few classes to merge: this needs 3 that have many images."
    if levels[1:]:
        ends = {name: curve[levels[-1]] for name, curve in curves.items()}
        best, worst = _extremes(ends)
        found = f"With {levels[-1]:g} sub-classes a class, {best} keeps {ends[best].value:.0f}%"
        found += f" and {worst} {ends[worst].value:.0f}%." if worst != best else "."
        found += _contest(ends, "knn", "prototypical") + _contest(ends, "imp", "prototypical")
    x = Axis.through("Sub-classes in each class", levels)
    return Section(
        "Expressive power",
        f"Can it learn a class that is several things at once? The real classes are dealt at "
        f"random into two, with {SHOTS} examples of each. Guessing scores 50%.",
        "One mean for each class fails first. Neighbours, mixtures and black boxes hold up.",
        found,
        [Lines("Accuracy as classes merge", x, _accuracy_axis(curves), curves)],
    )


def _consistency(study: Study) -> Section:
    domains = {
        "The images as they are": _curves(study, lambda result: result.growing),
        "Out of domain: scrambled": _curves(study, lambda result: result.scrambled),
    }
    domains = {title: curves for title, curves in domains.items() if all(curves.values())}
    found = []
    for opening, curves in zip(("With", "Scrambled, with"), domains.values(), strict=False):
        shots = list(next(iter(curves.values())))
        ends = {name: curve[shots[-1]] for name, curve in curves.items()}
        best, worst = _extremes(ends)
        words = f"{opening} {shots[-1]} a class, {best} reaches {ends[best].value:.0f}%"
        words += f" and {worst} {ends[worst].value:.0f}%." if worst != best else "."
        falling = [
            name
            for name, curve in curves.items()
            if any(_falls(*pair) for pair in combinations(curve.values(), 2))
        ]
        words += f" On the way, more examples made {_listed(falling)} worse." if falling else ""
        found.append(words + _contest(ends, "maml", "black-box"))
    x = Axis.through("Examples of each class", shots, logarithmic=True)
    y = _accuracy_axis(*domains.values())
    return Section(
        "Consistency",
        f"Does it keep improving with more examples, on any images? Episodes are {study.ways}-way. "
        + (SCRAMBLING if len(domains) > 1 else ""),
        "Gradient steps and neighbours keep improving anywhere. A black box stalls beyond the "
        "sizes and the images that it was trained on.",
        " ".join(found),
        [Lines(title, x, y, curves, study.trained_shots) for title, curves in domains.items()],
    )


def _uncertainty(study: Study) -> Section:
    results = study.results
    errors = {name: _percent(result.calibration.error) for name, result in results.items()}
    worst, best = _extremes(errors)
    found = f"{best}'s confidence is off by {errors[best].value:.1f} points"
    way = "too sure" if results[worst].calibration.excess > 0 else "too timid"
    found += f", and {worst}'s by {errors[worst].value:.1f}: {way}." if worst != best else "."
    curves = {
        name: {100 * sure: _percent(right) for sure, right in r.calibration.reliability.items()}
        for name, r in results.items()
    }
    x, y = (Axis.around(title, [0, 100]) for title in ("Confidence (%)", "Right answers (%)"))
    charts: list[Chart] = [
        Lines("Reliability: below the diagonal is too sure", x, y, curves, diagonal=True),
        _bars("Calibration error", "Points; less is better", errors),
    ]
    question = (
        f"Does it know when it is wrong? Confidence is the method's own, from {SHOTS} examples."
    )
    if gains := {name: _percent(result.gain) for name, result in results.items() if result.gain}:
        question += (
            f" Then, from one example a class, it asks for the {study.budget} labels that it is "
            "least sure of, against as many random ones."
        )
        helped = [name for name, gain in gains.items() if gain.value > gain.interval]
        harmed = [name for name, gain in gains.items() if gain.value < -gain.interval]
        found += f" Asking beats random labels for {len(helped)} of {counted(len(gains), 'method')}"
        found += f", and does worse for {_listed(harmed)}." if harmed else "."
        charts.append(_bars("Gain from asking", "Points of accuracy over random labels", gains, -1))
    return Section(
        "Uncertainty awareness",
        question,
        "A few examples leave real doubt, and methods that give one best guess are too sure. Doubt "
        "that is honest picks better labels than chance.",
        found,
        charts,
    )


def _cost(study: Study) -> Section:
    costs = {name: result.cost for name, result in study.results.items()}
    times = {name: cost.milliseconds for name, cost in costs.items()}
    memory = {name: Measure(cost.megabytes) for name, cost in costs.items()}
    charts: list[Chart] = [
        _bars("Time for one episode", "Milliseconds", times),
        _bars("Peak memory for one episode", "Megabytes", memory),
    ]
    steps = list(study.training["maml"])
    readings: dict[tuple[str, str], Callable[[Any], Measure]] = {
        ("Time to meta-train on one episode", "Milliseconds"): lambda c: c.milliseconds,
        ("Peak memory to meta-train", "Megabytes"): lambda c: Measure(c.megabytes),
    }
    for (title, unit), read in readings.items():
        curves = {
            name: {float(n): read(cost) for n, cost in by_steps.items()}
            for name, by_steps in study.training.items()
        }
        x, y = Axis.through("Inner steps", [*steps]), Axis.around(unit, [0, *_spans(curves)])
        captions = {name: f"{name}: {order}" for name, order in ORDERS.items()}
        charts.append(Lines(title, x, y, curves, captions=captions))
    second, first = (study.training[name][steps[-1]] for name in ORDERS)
    slowest, quickest = _extremes(times)
    return Section(
        "Time and memory",
        f"What does one {study.ways}-way {SHOTS}-shot episode cost on this computer? Embedding is "
        "left out, except where the inner steps change the encoder itself.",
        "Comparing is cheap and inner steps are not. Second-order training keeps every step in "
        "memory; first-order training need not.",
        f"{quickest} takes {times[quickest].value:.1f} ms and {slowest} "
        f"{times[slowest].value:.0f} ms. With {steps[-1]} inner steps, second-order training takes "
        f"{second.milliseconds.value / first.milliseconds.value:.1f} times the time and "
        f"{second.megabytes / first.megabytes:.1f} times the memory of first-order.",
        charts,
    )


def _percent(measure: Measure) -> Measure:
    samples = tuple(100 * each for each in measure.samples)
    return Measure(100 * measure.value, 100 * measure.interval, samples)


def _curves(
    study: Study, read: Callable[[Result], Mapping[Any, Measure]]
) -> dict[str, dict[float, Measure]]:
    return {
        name: {x: _percent(y) for x, y in read(result).items()}
        for name, result in study.results.items()
    }


def _spans(*charts: Mapping[str, Mapping[Any, Measure]]) -> list[float]:
    points = [each for curves in charts for curve in curves.values() for each in curve.values()]
    return [max(each.value + side * each.interval, 0) for each in points for side in (-1, 1)]


def _accuracy_axis(*charts: Mapping[str, Mapping[float, Measure]]) -> Axis:
    return Axis.around(_ACCURACY, _spans(*charts), most=100)


def _bars(title: str, unit: str, bars: Mapping[str, Measure], order: int = 1) -> Bars:
    ends = [each.value + side * each.interval for each in bars.values() for side in (-1, 1)]
    axis = Axis.around(unit, [0, *(ends if order < 0 else [max(ends)])])
    return Bars(title, axis, dict(sorted(bars.items(), key=lambda bar: order * bar[1].value)))


def _extremes(measures: Mapping[str, Measure]) -> tuple[str, str]:
    """The names of the highest and the lowest."""
    ranked = sorted(measures, key=lambda name: -measures[name].value)
    return ranked[0], ranked[-1]


def _falls(earlier: Measure, later: Measure) -> bool:
    """Many pairs are tried, so a fall must exceed its interval by some points."""
    return earlier.value - later.value > 3 + (earlier.interval**2 + later.interval**2) ** 0.5


def _contest(measures: Mapping[str, Measure], favourite: str, other: str) -> str:
    """How a pair did, of which the textbook expects the `favourite` to win."""
    if favourite not in measures or other not in measures:
        return ""
    gap = measures[favourite].less(measures[other])
    points = f"{figure(Measure(abs(gap.value), gap.interval))} points"
    if gap.value > gap.interval:
        return f" As expected, {favourite} is {points} above {other}."
    if gap.value < -gap.interval:
        return f" Against the textbook, {favourite} is {points} below {other}."
    return f" The gap between {favourite} and {other} is too small to call."


def _listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last
