"""One explanation, with a drawing for each of the internals that its method gave."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLabel, QWidget

from fewshot_studio.gui.explain.parts import Clusters, Fan, Scores
from fewshot_studio.gui.explain.story import Story
from fewshot_studio.gui.theme import theme
from fewshot_studio.gui.widgets import column, label

_ADDED_UP = ("influence", "attention", "edge")


class ExplanationView(QWidget):
    chosen = Signal(int)
    """An example was clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.story: Story | None = None
        self.parts: dict[str, Any] = {}
        """By the field of the explanation that each draws. They are made when first needed."""
        self._captions: dict[str, QLabel] = {}
        self.summary = label(wrap=True)
        self._rows = column(self.summary, gap=4)
        self.setLayout(self._rows)
        theme.changed.connect(self._redraw)

    def tell(self, story: Story) -> None:
        self.story, told = story, story.explanation
        self.summary.setText(told.summary + _dissent(story))
        fields: dict[str, tuple[str, Callable[[], QWidget]]] = {
            "example_scores": (told.example_measure, self._fan),
            "losses": ("loss at each inner step", _losses),
            "latent_path": ("how the classes' codes moved", _paths),
            "clusters": ("clusters of the likeliest classes", Clusters),
            "class_scores": (told.class_measure, Scores),
        }
        place = 1
        for field, (caption, build) in fields.items():
            is_given = getattr(told, field) is not None
            if is_given and field not in self.parts:
                self.parts[field], self._captions[field] = build(), label(role="muted", wrap=True)
                self._captions[field].setContentsMargins(0, 6, 0, 0)
                self._captions[field].setIndent(0)
                self._rows.insertWidget(place, self.parts[field])
                self._rows.insertWidget(place, self._captions[field])
            if field in self.parts:
                place += 2
                self._captions[field].setText(caption[:1].upper() + caption[1:])
                self._captions[field].setVisible(is_given)
                self.parts[field].setVisible(is_given)
            if is_given:
                self.parts[field].tell(story)

    def _redraw(self) -> None:
        if self.story:
            self.tell(self.story)

    def _fan(self) -> Fan:
        fan = Fan()
        fan.chosen.connect(self.chosen)
        return fan


def _dissent(story: Story) -> str:
    """Says so when the examples that count most, taken together, are not of the answer's class."""
    scores, measure = story.explanation.example_scores, story.explanation.example_measure
    if scores is None or not len(scores) or not any(word in measure for word in _ADDED_UP):
        return ""
    favoured = int(np.bincount(story.example_classes, scores).argmax())
    if favoured == story.likeliest[0]:
        return ""
    return f" Here the examples' weights alone would favour {story.classes[favoured].name[:40]}."


def _losses() -> QWidget:
    from fewshot_studio.gui.explain.plots import LossPlot

    return LossPlot()


def _paths() -> QWidget:
    from fewshot_studio.gui.explain.plots import PathPlot

    return PathPlot()
