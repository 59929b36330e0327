"""Kinds of episode on the sample digits in which one method fails and another does not.

Nothing here holds a result. Both methods answer a run of random draws, the Lab reports their
means, and it shows the draw that is nearest to both.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewshot_studio.lab.bench import Bench, episode_of, with_unlabelled
from fewshot_studio.lab.measures import Measure, mean_of
from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.progress import OnProgress, ignore_progress, reporting
from fewshot_studio.training.episodes import Episode
from fewshot_studio.training.evaluation import answers

EXPRESSIVENESS, CONSISTENCY, UNCERTAINTY = "Expressiveness", "Consistency", "Uncertainty"
_QUERIES = 24


@dataclass(frozen=True)
class Prepared:
    property: str
    why: str
    """One sentence that links the failure to the property."""
    fails: str
    holds: str
    classes: tuple[str, ...]
    """Each is a digit's name, or several joined by " or "."""
    shots: int
    """Examples of each digit."""
    unlabelled: int = 0
    """For each class."""
    scrambled: bool = False
    draws: int = 15
    """A small gap needs more to be seen."""
    control: tuple[str, Mapping[str, Any]] | None = None
    """Words and changes that take the cause away, to show that it is the cause."""

    def members(self, names: Sequence[str], rows: Sequence[Ints]) -> list[list[Ints]]:
        """For each class, the rows of each of its digits."""
        return [[rows[names.index(n)] for n in each.split(" or ")] for each in self.classes]

    def draw(self, members: list[list[Ints]], rng: np.random.Generator) -> Episode:
        support, query = [], []
        for digits in members:
            asked = _QUERIES // len(members) // len(digits)
            drawn = [rng.permutation(rows) for rows in digits]
            support.append(np.concatenate([rows[asked:][: self.shots] for rows in drawn]))
            query.append(np.concatenate([rows[:asked] for rows in drawn]))
        merged = [np.concatenate(digits) for digits in members]
        return with_unlabelled(episode_of(support, query), merged, self.unlabelled, rng)


PREPARED = {
    "A class with two modes": Prepared(
        EXPRESSIVENESS,
        "One mean cannot stand for two unlike digits, but several clusters can.",
        "prototypical", "imp", ("four or five", "six or seven"), 4,
    ),
    "Unlabelled images that help": Prepared(
        UNCERTAINTY,
        "One example leaves it open where a class lies, and unlabelled images narrow that down.",
        "prototypical", "imp", ("zero", "four", "six", "seven"), 1, unlabelled=10, draws=45,
        control=("Without unlabelled images", {"unlabelled": 0}),
    ),
    "More examples than in training": Prepared(
        CONSISTENCY,
        "Neighbours keep gaining from more examples, but a mean, trained on one, falls behind.",
        "prototypical", "knn", ("one", "four", "seven", "nine"), 50, draws=45,
        control=("With 3 examples each", {"shots": 3}),
    ),
    "A shift of domain": Prepared(
        CONSISTENCY,
        "Gradient steps still learn from scrambled digits, and a black box has no such fallback.",
        "black-box", "maml", ("zero", "two", "three", "four"), 8, scrambled=True,
    ),
    "An ambiguous image": Prepared(
        UNCERTAINTY,
        "One example each cannot settle look-alike digits, and only one method admits it.",
        "knn", "prototypical", ("three", "five", "eight", "nine"), 1,
    ),
}  # fmt: skip
ABOUT_DOUBT = "An ambiguous image"
"""Here failing means being surer than right. In the others it means being wrong."""


@dataclass(frozen=True)
class Record:
    """One method over all the draws."""

    right: Measure
    sure: Measure
    """The mean probability of its answer."""

    @property
    def too_sure(self) -> Measure:
        return self.sure.less(self.right)


@dataclass(frozen=True)
class Trial:
    title: str
    members: list[Ints]
    """The rows of each class."""
    episode: Episode
    """The draw on which both methods score nearest to their means."""
    explained: int
    """The query on which the failure is plainest."""
    failing: Record
    holding: Record
    control: tuple[Record, Record] | None

    @property
    def gap(self) -> Measure:
        """How far the method that should fail is behind, on the same draws."""
        return _gap(self.title, self.failing, self.holding)

    @property
    def finding(self) -> str:
        prepared, first, second = PREPARED[self.title], self.failing, self.holding
        if self.title == ABOUT_DOUBT:
            found = (
                f"{prepared.fails} is {first.sure.value:.0%} sure and {first.right.value:.0%} "
                f"right, and {prepared.holds} {second.sure.value:.0%} sure and "
                f"{second.right.value:.0%} right"
            )
        else:
            found = (
                f"{prepared.fails} is {first.right.value:.0%} right and {prepared.holds} "
                f"{second.right.value:.0%}"
            )
        if self.control and prepared.control:
            scores = " and ".join(f"{each.right.value:.0%}" for each in self.control)
            found += f". {prepared.control[0]}: {scores}"
        caution = "" if self.gap.value > self.gap.interval else " That shows no clear failure."
        return f"Over {len(first.right.samples)} random draws, {found}.{caution}"


def run_trial(
    bench: Bench,
    title: str,
    draws: int | None = None,
    seed: int = 0,
    progress: OnProgress = ignore_progress,
) -> Trial:
    """`bench` holds the sample digits, scrambled if the episode asks for that."""
    prepared, gallery = PREPARED[title], bench.gallery
    draws = draws or prepared.draws
    members = prepared.members(gallery.names, gallery.members)
    episodes = _draws(prepared, members, draws, seed)

    def measure(name: str, asked: list[Episode]) -> tuple[list[Floats], Record]:
        method, pool = gallery.method(name), bench.pool(name, progress)
        given = [answers(method, pool, e) for e in reporting(progress, f"Measuring {name}", asked)]
        right = [np.mean(p.argmax(axis=1) == e.truth) for p, e in zip(given, asked, strict=True)]
        return given, Record(mean_of(right), mean_of([p.max(axis=1).mean() for p in given]))

    (failing, worse), (holding, better) = (
        measure(name, episodes) for name in (prepared.fails, prepared.holds)
    )
    records, control = (worse, better), None
    if prepared.control:
        plain = _draws(replace(prepared, **prepared.control[1]), members, draws, seed)
        control = measure(prepared.fails, plain)[1], measure(prepared.holds, plain)[1]
    oddness = sum(np.square(np.subtract(each.right.samples, each.right.value)) for each in records)
    typical = int(np.argmin(oddness))
    episode, first, second = episodes[typical], failing[typical], holding[typical]
    if title == ABOUT_DOUBT:
        plainness = (first.argmax(axis=1) != episode.truth) + first.max(axis=1) - second.max(axis=1)
    else:
        plainness = (second - first)[np.arange(len(episode.truth)), episode.truth]
        plainness += 2 * (
            (first.argmax(axis=1) != episode.truth) & (second.argmax(axis=1) == episode.truth)
        )
    merged = [np.concatenate(digits) for digits in members]
    return Trial(title, merged, episode, int(plainness.argmax()), *records, control)


def _draws(prepared: Prepared, members: list[list[Ints]], count: int, seed: int) -> list[Episode]:
    return [prepared.draw(members, np.random.default_rng([seed, each])) for each in range(count)]


def _gap(title: str, failing: Record, holding: Record) -> Measure:
    if title != ABOUT_DOUBT:
        return holding.right.less(failing.right)
    # Timidity must not count as honesty, so the second method's error counts either way.
    error = np.sign(holding.too_sure.value) * np.array(holding.too_sure.samples)
    return mean_of(failing.too_sure.samples - error)
