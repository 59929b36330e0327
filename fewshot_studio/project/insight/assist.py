"""`project.assist`: what the labels and the pool say about each other, by path and class name."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_studio.engine import review
from fewshot_studio.engine.review import Estimate
from fewshot_studio.errors import InputError
from fewshot_studio.labelling.decisions import Decision, Verb, decide
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project.insight.suggester import Suggester
from fewshot_studio.project.library.ingest import PathLike, Paths, ids_for, listed
from fewshot_studio.store.database import Ids, Ints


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


class Assist(Suggester):
    """Covers the images that are embedded."""

    def probabilities(self, path: PathLike) -> dict[str, float]:
        """Each class's probability for one image. Empty until there is an example."""
        self.sync()
        found = self.evidence(int(ids_for(self._store, [path])[0]))
        return {self._name(c): p for c, p in found.probabilities.items()} if found else {}

    def groups(self, count: int = 12) -> list[list[Path]]:
        """Disjoint groups of unlabelled look-alikes, each with its most typical image first."""
        return [self._paths(ids) for ids in self.group_ids(count)]

    def possible_classes(self, count: int = 4) -> list[list[Path]]:
        """Groups of look-alikes that are unlike every class."""
        return [self._paths(ids) for ids in self.group_ids(count, novel=True)]

    def near_duplicates(self) -> list[list[Path]]:
        """Stacks of nearly identical images, labelled or not, the largest first."""
        return [self._paths(ids) for ids in self.stack_ids()]

    def likely_mistakes(self, count: int = 1000) -> list[Mistake]:
        """Up to `count` labels that the others contradict, the most doubtful first."""
        check = review.cross_check(engine := self.sync())
        is_open = ~self._catalog.is_reviewed(self.ids[check.rows])
        found = np.flatnonzero(check.is_suspect & is_open)[: max(count, 0)]
        rows, expected = check.rows[found], check.expected[found]
        return list(
            map(
                Mistake,
                self._paths(self.ids[rows]),
                map(self._name, check.given[found].tolist()),
                map(self._name, expected.tolist()),
                check.doubt[found].tolist(),
                (self._paths(self.ids[each]) for each in review.witnesses(engine, rows, expected)),
            )
        )

    def keep_labels(self, paths: Paths) -> None:
        """Vouch for labels, so that they leave `likely_mistakes` until they next change."""
        ids = ids_for(store := self._store, listed(paths))
        ids = ids[store.catalog.labelled[ids]]
        decide(store, Decision(Verb.AGREE, ids, shown=store.catalog.class_id[ids], reviews=True))

    def confusion(self) -> dict[tuple[str, str], list[Path]]:
        """{(label, the class that the other labels point to): examples}."""
        check = review.cross_check(self.sync())
        cells: dict[tuple[str, str], list[Path]] = {}
        pairs = zip(check.given.tolist(), check.expected.tolist(), strict=True)
        for path, (given, expected) in zip(self._paths(self.ids[check.rows]), pairs, strict=True):
            cells.setdefault((self._name(given), self._name(expected)), []).append(path)
        return cells

    def accuracy(self) -> Estimate | None:
        """The estimated share of right suggestions. None until two classes have examples."""
        return review.estimate(self.sync())

    def learning_curve(self) -> list[Estimate]:
        """The estimate after growing numbers of the labels, in the order they were given."""
        engine = self.sync()
        rows = engine.examples
        given = self._catalog.current_row[self.ids[rows]]
        return review.learning_curve(engine, rows[np.argsort(given)])

    def search(self, text: str, count: int = 50, progress: OnProgress | None = None) -> list[Path]:
        """The images that best fit a description. Needs the encoder `siglip-base`."""
        if not text.strip():
            raise InputError("Say what to search for.")
        scores = self.text_likeness(text, progress or ignore_progress)[self.ids]
        return self._paths(self.ids[np.argsort(-scores, kind="stable")[: max(count, 0)]])

    # By image id, for the window

    def doubts(self, suspects_only: bool = False) -> tuple[Ints, Ints]:
        """Examples, the most doubtful first, each with a likelier class than its own or -1."""
        check = review.cross_check(self.sync())
        is_named = check.is_suspect if suspects_only else check.doubt > 0
        return self.ids[check.rows], np.where(is_named, check.expected, -1)

    def witnesses(self, image: int, class_id: int) -> Ints:
        """The examples of a class that are most like an image."""
        engine, rows = self.sync(), np.array([self.row_of(image)])
        return self.ids[review.witnesses(engine, rows, np.array([class_id]))[0]]

    def _paths(self, ids: Ids) -> list[Path]:
        return self._store.files.paths(ids)

    def _name(self, class_id: int) -> str:
        return self._catalog.classes[class_id].name
