"""The page on which every method sorts points in a plane."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QGridLayout, QSlider

from fewshot_studio.gui.controls import choice, control, slider
from fewshot_studio.gui.lab.plane import KINDS, USING_MEANS, Miniature, Plane, mark_icon
from fewshot_studio.gui.lab.sandbox import SETTINGS, Sandbox
from fewshot_studio.gui.layouts import STRETCH, FocusPage, Wide, box, column, row
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import theme
from fewshot_studio.gui.widgets import ElidedLabel, button, label
from fewshot_studio.lab.families import GROUPS
from fewshot_studio.lab.playground import PRESETS
from fewshot_studio.methods import METHODS

_THRESHOLD_STEPS = 20
_COLUMNS = 7


class Playground(FocusPage):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.sandbox = sandbox = Sandbox(session, self)
        self.plane = Plane(sandbox)
        self.focused = self.plane
        self.preset = choice("Scene", list(PRESETS), textActivated=self.load)
        self.doubt = QCheckBox("Show uncertainty")
        self.doubt.toggled.connect(self._draw_all)
        kinds, group = row(gap=4), QButtonGroup(self)
        for number, (name, ink, mark) in enumerate(KINDS):
            kind = button(name, partial(setattr, self.plane, "placing", number))
            kind.setIcon(mark_icon(ink, mark))
            kind.setCheckable(True)
            kind.setChecked(not number)
            group.addButton(kind)
            kinds.addWidget(kind)
        controls = row(
            label("Scene", "muted"), self.preset, 10, label("Place", "muted"), kinds, STRETCH,
            self.doubt, margin=(12, 7),
        )  # fmt: skip

        self._title, self._about = label(role="heading"), ElidedLabel("muted")
        self._advice, self._how = label(wrap=True), ElidedLabel("muted")
        title = row(self._title, Wide(self._about))
        self.figure = box(column(title, Wide(self.plane), self._how, margin=12, gap=6), "card")
        self.miniatures: dict[str, Miniature] = {}
        self.sliders: dict[str, QSlider] = {}
        self._values = {name: label(role="muted") for name in ("k", "threshold", "steps")}
        self._scene = label(role="heading")
        scene, small = column(self._scene, self._advice, gap=4), Wide(self._miniatures(), 100)
        right = column(scene, STRETCH, small, STRETCH, self._sliders(), margin=(16, 14))
        body = row(Wide(self.figure, 5), Wide(box(right, "card"), 7), margin=10, gap=10)
        self.setLayout(column(box(controls, "bar"), body, gap=0))
        sandbox.edited.connect(self._on_edit)
        sandbox.drawn.connect(self._draw)
        theme.changed.connect(self._draw_all)
        self.load(self.preset.currentText())

    def load(self, preset: str) -> None:
        self.preset.setCurrentText(preset)
        self._scene.setText(preset)
        self._advice.setText(PRESETS[preset].advice)
        self.plane.held = None
        for setting, each in self.sliders.items():
            with QSignalBlocker(each):
                each.setValue(SETTINGS.get(setting, _THRESHOLD_STEPS // 2))
        self.sandbox.start_scene(*PRESETS[preset].points())
        self._draw_all()

    def _miniatures(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setSpacing(2)
        line = place = 0
        for title, names in GROUPS.items():
            if place + len(names) > _COLUMNS:
                line, place = line + 2, 0
            heading = ElidedLabel("section", f" {title}")
            heading.setAlignment(Qt.AlignmentFlag.AlignBottom)
            heading.setFixedHeight(32 if line else 18)
            grid.addWidget(heading, line, place, 1, len(names))
            grid.setRowStretch(line + 1, 1)
            for name in names:
                self.miniatures[name] = Miniature(self.sandbox, name)
                grid.addWidget(self.miniatures[name], line + 1, place)
                place += 1
        return grid

    def _sliders(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setSpacing(12)
        self._own = control(QCheckBox, "Let imp infer its threshold", text="Inferred", checked=True)
        self._own.clicked.connect(self._on_own)
        scales = {
            "k": ("Neighbours, for knn", 1, 9),
            "threshold": ("Threshold, for imp", 0, _THRESHOLD_STEPS),
            "steps": ("Inner steps, for maml and others", 0, 20),
        }
        for place, (setting, (name, least, most)) in enumerate(scales.items()):
            slide, own = partial(self._on_slide, setting), [self._own] * (setting == "threshold")
            self.sliders[setting] = slider(name, least, most, pageStep=1, valueChanged=slide)
            grid.addLayout(row(label(name), STRETCH, *own), place, 0)
            grid.addWidget(self.sliders[setting], place, 1)
            grid.addWidget(self._values[setting], place, 2)
        grid.setColumnStretch(1, 1)
        grid.setColumnMinimumWidth(2, 150)
        return grid

    def _on_slide(self, setting: str, position: int) -> None:
        self.sandbox.adjust(setting, _threshold(position) if setting == "threshold" else position)

    def _on_own(self, is_own: bool) -> None:
        chosen = _threshold(self.sliders["threshold"].value())
        self.sandbox.adjust("threshold", None if is_own else chosen)

    def _on_edit(self) -> None:
        sandbox, settings = self.sandbox, self.sandbox.settings
        self.plane.update()
        if self._title.text() != sandbox.focus:
            self._title.setText(sandbox.focus)
            stars = ". Stars are the means." * (sandbox.focus in USING_MEANS)
            self._about.setText(METHODS[sandbox.focus].description + stars)
            self.miniatures[sandbox.focus].setChecked(True)
            self.plane.draw_regions(self.doubt.isChecked())
        fewest = min(np.unique(sandbox.classes, return_counts=True)[1], default=9)
        k, threshold = settings["k"], settings.get("threshold")
        self._own.setChecked(threshold is None)
        ends = {None: "from the spread", -1: "neighbours", math.inf: "prototypes"}
        self._values["k"].setText(f"k = {k}" + f"; a class has only {fewest}" * bool(k > fewest))
        self._values["threshold"].setText(
            ends.get(threshold) or f"within {(threshold or 0) ** 0.5:.2f}"
        )
        self._values["steps"].setText(str(settings["steps"]))
        self._draw_hint()

    def _draw(self, name: str) -> None:
        self.miniatures[name].draw_regions(self.doubt.isChecked())
        if name == self.sandbox.focus:
            self.plane.draw_regions(self.doubt.isChecked())
        self._draw_hint()

    def _draw_hint(self) -> None:
        shades = "Purple is unsure" if self.doubt.isChecked() else "Faint is unsure"
        hint = f"{shades}  ·  Click places  ·  Drag moves  ·  Right click removes"
        is_drawn = self.sandbox.focus in self.sandbox.regions
        self._how.setText(self.sandbox.problem or (hint if is_drawn else "Loading the method…"))

    def _draw_all(self) -> None:
        for name in self.miniatures:
            self._draw(name)


def _threshold(position: int) -> float:
    """A squared distance. The ends are every example alone, and one prototype for each class."""
    ends = {0: -1, _THRESHOLD_STEPS: math.inf}
    return ends.get(position, (1.2 * position / _THRESHOLD_STEPS) ** 2)
