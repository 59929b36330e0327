"""`project.assist`: what the labels and the pool say about each other, by path and class name."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_studio.assist import groups, review
from fewshot_studio.assist.review import Estimate
from fewshot_studio.errors import InputError
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project.assist_link import AssistLink
from fewshot_studio.project.ingest import PathLike, ids_for
from fewshot_studio.store.database import Ints


@dataclass(frozen=True)
class Mistake:
    """A label that the other labels contradict."""

    path: Path
    label: str
    suggested: str
    doubt: float
    """From 0 to about 1: how far the suggested class scores above the given one."""
    evidence: list[Path]
    """The examples of the suggested class that look most like this image."""


class Assist(AssistLink):
    """Covers the images that are embedded."""

    def probabilities(self, path: PathLike) -> dict[str, float]:
        """Each class's probability for one image. Empty until there is an example."""
        self.prepare()
        found = self.evidence(int(ids_for(self._project.store, [path])[0]))
        return {self._name(c): p for c, p in found.probabilities.items()} if found else {}

    def groups(self, count: int = 12) -> list[list[Path]]:
        """Disjoint groups of unlabelled look-alikes, each with its most typical image first."""
        return [self._paths(rows) for rows in groups.look_alikes(self.prepare(), count)]

    def possible_classes(self, count: int = 4) -> list[list[Path]]:
        """Groups of look-alikes that are unlike every class."""
        return [self._paths(rows) for rows in groups.look_alikes(self.prepare(), count, novel=True)]

    def near_duplicates(self) -> list[list[Path]]:
        """Stacks of nearly identical images, labelled or not, the largest first."""
        return [self._paths(rows) for rows in self.stacks()]

    def likely_mistakes(self, count: int = 1000) -> list[Mistake]:
        """Up to `count` labels that the others contradict, the most doubtful first."""
        assistant = self.prepare()
        check = review.cross_check(assistant)
        found = slice(max(min(count, int((check.doubt > 0).sum())), 0))
        rows, expected = check.rows[found], check.expected[found]
        return [
            Mistake(path, self._name(given), self._name(other), doubt, self._paths(evidence))
            for path, given, other, doubt, evidence in zip(
                self._paths(rows),
                check.given[found].tolist(),
                expected.tolist(),
                check.doubt[found].tolist(),
                review.witnesses(assistant, rows, expected),
                strict=True,
            )
        ]

    def confusion(self) -> dict[tuple[str, str], list[Path]]:
        """{(label, the class that the other labels point to): examples}."""
        check = review.cross_check(self.prepare())
        cells: dict[tuple[str, str], list[Path]] = {}
        pairs = zip(check.given.tolist(), check.expected.tolist(), strict=True)
        for path, (given, expected) in zip(self._paths(check.rows), pairs, strict=True):
            cells.setdefault((self._name(given), self._name(expected)), []).append(path)
        return cells

    def accuracy(self) -> Estimate | None:
        """The estimated share of right suggestions. None until two classes have examples."""
        return review.estimate(self.prepare())

    def learning_curve(self) -> list[Estimate]:
        """The estimate after growing numbers of the labels, in the order they were given."""
        assistant = self.prepare()
        rows = assistant.examples
        given = self._project.store.catalog.current_row[self.ids[rows]]
        return review.learning_curve(assistant, rows[np.argsort(given)])

    def search(self, text: str, count: int = 50, progress: OnProgress | None = None) -> list[Path]:
        """The images that best fit a description. Needs the encoder `siglip-base`."""
        if not text.strip():
            raise InputError("Say what to search for.")
        scores = self.text_likeness(text, progress or ignore_progress)[self.ids]
        return self._paths(np.argsort(-scores, kind="stable")[: max(count, 0)])

    def _paths(self, rows: Ints) -> list[Path]:
        return self._project.store.files.paths(self.ids[rows])

    def _name(self, class_id: int) -> str:
        return self._project.store.catalog.classes[class_id].name
