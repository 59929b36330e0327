"""A scratch project of given vectors, and a user who knows every image's class."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.photo_vectors import photo_vectors
from fewshot_studio import Project


def numbered(name: str):
    """A photo set's embeddings, and each one's class as a number."""
    data = photo_vectors(name)
    return data.inputs, np.unique(data.classes, return_inverse=True)[1]


class User(ExitStack):
    def __init__(self, vectors, truth) -> None:
        super().__init__()
        self.vectors, self.truth, self.classes = vectors, truth, int(truth.max()) + 1
        folder = Path(self.enter_context(TemporaryDirectory()))
        self.project = self.enter_context(
            Project.create(folder / "scratch.fewshot", encoder=None, keep_backups=False)
        )
        self.paths = [folder / f"{row}.jpg" for row in range(len(truth))]
        self.project.add_embeddings(self.paths, vectors)

    def row(self, path: Path) -> int:
        return int(path.stem)

    def name(self, path: Path) -> str:
        return str(self.truth[self.row(path)])

    def give(self, rows, classes=None) -> None:
        """Label `rows` truly, or with `classes`."""
        classes = self.truth[rows] if classes is None else classes
        self.project.label({self.paths[r]: str(c) for r, c in zip(rows, classes, strict=True)})

    def answer_queue(self, count: int) -> None:
        self.project.label({path: self.name(path) for path in self.project.next_to_label(count)})

    def suggested(self):
        """The unlabelled rows, and their classes, confidence and novelty."""
        found = [
            (self.row(path), int(each.label), each.confidence, each.novelty)
            for path, each in self.project.suggestions().items()
        ]
        return tuple(map(np.array, zip(*found, strict=True)))

    def sorted(self):
        """Every image's class: its label, or else its suggestion."""
        rows, guesses, _, _ = self.suggested()
        classes = self.truth.copy()
        classes[rows] = guesses
        return classes
