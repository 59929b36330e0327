"""The playground's state: the points, the settings, and each method's newest regions."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from fewshot_studio.gui.jobs import PLAYGROUND, Job
from fewshot_studio.gui.session import Session
from fewshot_studio.jobs.messages import Failed
from fewshot_studio.lab import playground
from fewshot_studio.lab.playground import PRESETS, SETTING_OF, WITHOUT_TORCH
from fewshot_studio.methods import METHODS
from fewshot_studio.methods.base import Floats, Ints
from fewshot_studio.tasks import lab as tasks

MOST_POINTS = 100
SETTINGS = {"k": 1, "steps": 5}
"""What every scene starts with. `imp` infers its threshold."""
_FINE, _COARSE = 44, 28


class Sandbox(QObject):
    """The worker gets one small job at a time, and every other one is for the method in focus.

    So that method follows a drag closely, and the rest are never far behind.
    """

    edited = Signal()
    drawn = Signal(str)
    """This method has new regions."""

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs = session.jobs
        self.points, self.classes = PRESETS["Empty"].points()
        self.settings: dict[str, float] = dict(SETTINGS)
        self.focus = "prototypical"
        self.regions: dict[str, Floats] = {}
        self.problem = ""
        self._stale: list[str] = []
        self._was_focus = False

    def start_scene(self, points: Floats, classes: Ints) -> None:
        """Nothing of the last scene stays: its settings and colours would pass for this one's."""
        self.settings = dict(SETTINGS)
        self.regions = {}
        self.place(points, classes)

    def place(self, points: Floats, classes: Ints) -> None:
        self.points, self.classes = points.clip(-0.98, 0.98).astype(np.float32), classes
        self._outdate(list(METHODS))

    def add(self, x: float, y: float, number: int) -> int | None:
        """Gives the new point's place, unless there is no room for more."""
        if len(self.points) >= MOST_POINTS:
            return None
        self.place(np.vstack([self.points, [x, y]]), np.append(self.classes, number))
        return len(self.points) - 1

    def move(self, place: int, x: float, y: float) -> None:
        points = self.points.copy()
        points[place] = x, y
        self.place(points, self.classes)

    def remove(self, place: int) -> None:
        self.place(np.delete(self.points, place, axis=0), np.delete(self.classes, place))

    def adjust(self, setting: str, value: float | None) -> None:
        """None is the method's own choice. The focus goes to a method that has the setting."""
        others = {name: each for name, each in self.settings.items() if name != setting}
        self.settings = others if value is None else {**others, setting: value}
        affected = [name for name, its in SETTING_OF.items() if its == setting]
        self.focus = self.focus if self.focus in affected else affected[0]
        self._outdate(affected)

    def look_at(self, name: str) -> None:
        self.focus = name
        self._outdate([name])

    def _outdate(self, names: list[str]) -> None:
        self.problem = ""
        self._stale += [name for name in names if name not in (*self._stale, *WITHOUT_TORCH)]
        self.edited.emit()
        self._advance()
        for name in set(names).intersection(WITHOUT_TORCH):
            self.regions[name] = playground.regions(*self._arguments(name))
            self.drawn.emit(name)

    def _arguments(self, name: str) -> tuple[str, Floats, Ints, int, dict[str, float]]:
        side = (_FINE if name == self.focus else _COARSE) * (3 if name in WITHOUT_TORCH else 1)
        return name, self.points, self.classes, side, self.settings

    def _advance(self) -> None:
        if not self._stale or self._jobs.has(tasks.regions):
            return
        is_due = self.focus in self._stale and not self._was_focus
        name = self.focus if is_due else min(self._stale, key=lambda each: each == self.focus)
        self._stale.remove(name)
        self._was_focus = name == self.focus
        job = Job(PLAYGROUND, tasks.regions, self._arguments(name))
        job.on_done = job.on_failure = partial(self._take, name, self.regions)
        self._jobs.start(job)

    def _take(self, name: str, regions: dict[str, Floats], outcome: Floats | Failed) -> None:
        """`regions` are those of the scene that asked."""
        if isinstance(outcome, Failed):
            self.problem = outcome.message
            regions.pop(name, None)
        else:
            regions[name] = outcome
        self._was_focus &= bool(self._stale)
        self._advance()
        self.drawn.emit(name)
