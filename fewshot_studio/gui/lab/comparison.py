"""One episode that the user may edit, and what each chosen method makes of it."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QPixmap

from fewshot_studio.gui.lab.images import WORKER, Images
from fewshot_studio.gui.painting import pixmap_of
from fewshot_studio.gui.session import Session
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.lab import bench
from fewshot_studio.lab.bench import Answer
from fewshot_studio.lab.prepared import PREPARED, Trial
from fewshot_studio.labelling import Class
from fewshot_studio.methods.base import Ints
from fewshot_studio.project.views.explain import Story
from fewshot_studio.tasks import lab as tasks
from fewshot_studio.tasks.lab import Choice
from fewshot_studio.training.episodes import Episode

FEWEST_METHODS, MOST_METHODS = 2, 4
_PREFERRED = ("prototypical", "matching", "maml", "knn", "auto", "logistic")


class Comparison(QObject):
    changed = Signal()

    def __init__(self, session: Session, images: Images, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._images = session.jobs, images
        self._start = partial(session.jobs.ask, self, WORKER, or_else=self._fail)
        self._rng = np.random.default_rng(0)
        self.ways, self.shots, self.unlabelled = 5, 3, 0
        self.scrambled = False
        self.methods = list(_PREFERRED[:3])
        self.prepared = ""
        """The title of the prepared episode that is shown or on its way."""
        self.trial: Trial | None = None
        self.episode: Episode | None = None
        self.classes: list[Class] = []
        self.explained = 0
        """The place of the query that the panes explain."""
        self.answers: dict[str, Answer] = {}
        self.problem = ""
        self._stories: dict[str, Story] = {}
        self._members: list[Ints] = []
        self._pictures: dict[int, QPixmap] = {}
        self._seeks_disagreement = False
        images.changed.connect(self.start_again)

    @property
    def disagreements(self) -> list[int]:
        return bench.disagreements(self.answers.values()).tolist() if self.answers else []

    @property
    def lacks_shots(self) -> bool:
        """Whether a class is too small to give that many examples and still have a query."""
        return any(len(rows) <= self.shots for rows in self._members)

    def picture(self, row: int) -> QPixmap | None:
        return self._pictures.get(row)

    def story(self, method: str) -> Story | None:
        return self._stories.get(method) if method in self.answers else None

    def draw(self) -> None:
        """A new episode at random."""
        self.prepared, self.trial = "", None
        if outline := self._images.outline:
            drawn, episode = bench.draw(outline.members, self.ways, self.shots, self._rng)
            self.classes = outline.classes_at(drawn)
            self._members = [outline.members[each] for each in drawn]
            self.episode = bench.with_unlabelled(episode, self._members, self.unlabelled, self._rng)
            self.answers, self.explained, self._seeks_disagreement = {}, 0, True
            self.ask()

    def open_prepared(self, title: str) -> None:
        """Measure a prepared kind of episode on the sample digits, and show a typical one."""
        self.prepared, prepared = title, PREPARED[title]
        self.ways = len(prepared.classes)
        self.shots = prepared.shots * len(prepared.classes[0].split(" or "))
        self.unlabelled, self.scrambled = prepared.unlabelled, prepared.scrambled
        self.methods = [prepared.fails, prepared.holds]
        if self._images.choice.images == "sample" and not self._images.problem:
            self.start_again()
        else:
            self._images.choose(Choice("sample"))

    def resize(self, ways: int, shots: int) -> None:
        self.ways, self.shots = ways, shots
        self.draw()

    def set_unlabelled(self, count: int) -> None:
        """The examples and the queries stay as they are."""
        self.unlabelled = count
        if self.episode:
            self.episode = bench.with_unlabelled(self.episode, self._members, count, self._rng)
            self.ask()

    def set_scrambled(self, scrambled: bool) -> None:
        self.scrambled, self._pictures, self.answers = scrambled, {}, {}
        self.ask()

    def set_methods(self, methods: list[str]) -> None:
        self.methods = methods
        self.answers = {name: each for name, each in self.answers.items() if name in methods}
        self.ask()

    def add_method(self) -> None:
        if len(self.methods) < MOST_METHODS:
            self.set_methods(self._filled(self.methods, len(self.methods) + 1))

    def explain(self, place: int) -> None:
        self.explained, self._seeks_disagreement = place, False
        self.ask()

    @property
    def shown(self) -> Episode:
        """For what can only be done to an episode that is on screen."""
        assert self.episode
        return self.episode

    def spare(self, number: int) -> Ints:
        """The images of a class that the episode does not use."""
        return np.setdiff1d(self._members[number], _rows_of(self.shown))

    def add_example(self, number: int) -> None:
        row = self._rng.choice(self.spare(number))
        self._edit(np.append(self.shown.support, row), np.append(self.shown.classes, number))

    def swap_example(self, place: int) -> None:
        support = self.shown.support.copy()
        support[place] = self._rng.choice(self.spare(self.shown.classes[place]))
        self._edit(support, self.shown.classes)

    def remove_example(self, place: int) -> None:
        self._edit(np.delete(self.shown.support, place), np.delete(self.shown.classes, place))

    def relabel_example(self, place: int, number: int) -> None:
        classes = self.shown.classes.copy()
        classes[place] = number
        self._edit(self.shown.support, classes)

    def is_mislabelled(self, place: int) -> bool:
        return self.shown.support[place] not in self._members[self.shown.classes[place]]

    def ask(self) -> None:
        if episode := self.episode:
            self._jobs.forget(self)
            self.problem, images = "", (self._images.choice, self.scrambled)
            if rows := list(set(_rows_of(episode).tolist()) - set(self._pictures)):
                self._start(tasks.pictures, *images, rows, then=self._take_pictures)
            asked = self.methods, episode, self.explained
            self._start(tasks.answers, *images, *asked, then=self._take)
        self.changed.emit()

    def start_again(self) -> None:
        self._jobs.forget(self)
        self.episode, self.trial, self.answers, self._pictures = None, None, {}, {}
        self.problem, outline = "", self._images.outline
        if outline and not outline.can_scramble:
            self.scrambled = False
        if self._images.choice.images != "sample":
            self.prepared = ""
        if outline and self.prepared:
            self._start(tasks.trial, self._images.choice, self.prepared, then=self._take_trial)
        elif outline:
            kept = [name for name in self.methods if name in outline.methods]
            self.methods = self._filled(kept, len(self.methods))
            self.draw()
        self.changed.emit()

    def _fail(self, failure: Failed) -> None:
        self.answers, self.problem = {}, failure.message
        self.changed.emit()

    def _edit(self, support: Ints, classes: Ints) -> None:
        self.episode = replace(self.shown, support=support, classes=classes)
        self.ask()

    def _filled(self, methods: list[str], count: int) -> list[str]:
        known = self._images.outline.methods if self._images.outline else []
        others = [name for name in _PREFERRED if name in known and name not in methods]
        return [*methods, *others][:count]

    def _take_pictures(self, pictures: dict[int, bytes]) -> None:
        self._pictures |= {row: pixmap_of(data) for row, data in pictures.items()}
        self.changed.emit()

    def _take_trial(self, outcome: tuple[Trial, list[Class]]) -> None:
        self.trial, self.classes = trial, _ = outcome
        self._members, self.episode = trial.members, trial.episode
        self.explain(trial.explained)

    def _take(self, answers: dict[str, Answer]) -> None:
        self.answers, episode = answers, self.shown
        self._stories = {
            name: Story(
                name,
                answer.explanation,
                int(episode.query[self.explained]),
                episode.support,
                episode.classes,
                self.classes,
                episode.unlabelled if answer.reads_unlabelled else episode.unlabelled[:0],
                answer.sketch,
            )
            for name, answer in answers.items()
            if answer.explanation
        }
        if self._seeks_disagreement and self.disagreements:
            self.explain(self.disagreements[0])
        self._seeks_disagreement = False
        self.changed.emit()


def _rows_of(episode: Episode) -> Ints:
    return np.concatenate([episode.support, episode.query, episode.unlabelled])
