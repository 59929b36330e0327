"""One explanation: the method's own picture, a way through its stages, and figures on request."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui.controls import BY_TAB, slider, timer
from fewshot_studio.gui.explain.comparing import Attention, Fan, Pairs, RelationMaps, Tape
from fewshot_studio.gui.explain.parts import ClusterRows, Scores
from fewshot_studio.gui.explain.picture import Picture
from fewshot_studio.gui.explain.spaces import Borders, Clusters, Graph, Neighbours
from fewshot_studio.gui.explain.steps import Boundary, LatentPaths, Losses
from fewshot_studio.gui.layouts import STRETCH, Wide, box, column, empty, row
from fewshot_studio.gui.painting import Pixmaps, number
from fewshot_studio.gui.theme import theme
from fewshot_studio.gui.widgets import ElidedLabel, breakable, button, label
from fewshot_studio.lab.sketches import Blends, Distances, Layout, Plane
from fewshot_studio.project.views.explain import Story

_MILLISECONDS_A_STAGE = 700
_ADDED_UP = ("attention", "edge")


def picture_for(story: Story) -> type[Picture]:
    """The first kind that the story has what it takes for. Each has some kind of scores."""
    told, sketch = story.explanation, story.sketch
    needs = {
        Borders: isinstance(sketch, Plane),
        Neighbours: isinstance(sketch, Distances),
        Clusters: isinstance(sketch, Layout),
        Boundary: isinstance(sketch, Blends),
        LatentPaths: told.latent_path is not None,
        Graph: told.edges is not None,
        Pairs: story.method == "siamese",
        Attention: story.method == "matching" and told.attention is not None,
        Tape: told.attention is not None,
        RelationMaps: story.method == "relation",
        ClusterRows: told.clusters is not None,
        Losses: told.losses is not None,
        Fan: told.example_scores is not None,
    }
    return next((kind for kind, is_met in needs.items() if is_met), Scores)


class ExplanationView(QWidget):
    chosen = Signal(int)
    """A thumbnail of this image was clicked."""

    def __init__(self, pixmap: Pixmaps) -> None:
        super().__init__()
        self._pixmap = pixmap
        self.story: Story | None = None
        self.picture: Picture | None = None
        self._frame = column()
        self.stage = slider("Stage", 0, 0, pageStep=1, focusPolicy=BY_TAB)
        self.stage.setFixedWidth(64)
        self.stage.valueChanged.connect(self._show_stage)
        self.stage_name, play = ElidedLabel(), button("Play", self.play, "link")
        self._stages = box(row(play, self.stage, Wide(self.stage_name), gap=6))
        self._clock = timer(self, _MILLISECONDS_A_STAGE, self._advance, once=False)
        self.caption = label(role="muted", wrap=True)
        self.summary, self.scores, self.figures = label(wrap=True), Scores(pixmap), label(wrap=True)
        self._measure = label(role="muted", wrap=True)
        self.details = box(column(self.summary, self._measure, self.scores, self.figures, gap=4))
        self.details.hide()
        self._more = button("Details", self._toggle_details, "link")
        parts = self._stages, self._frame, self.caption, row(self._more, STRETCH), self.details
        self.setLayout(column(*parts, gap=4))
        theme.changed.connect(self._redraw)

    def tell(self, story: Story) -> None:
        self.story = story
        self._clock.stop()
        kind, picture = picture_for(story), self.picture
        if not picture or type(picture) is not kind:
            empty(self._frame)
            self.picture = picture = kind(self._pixmap)
            picture.chosen.connect(self.chosen)
            self._frame.addWidget(picture)
        picture.tell(story)
        self.caption.setText(breakable(picture.caption + _dissent(story)))
        with QSignalBlocker(self.stage):
            self.stage.setRange(0, max(len(picture.stages) - 1, 0))
            self.stage.setValue(picture.stage)
        self._stages.setVisible(len(picture.stages) > 1)
        self._show_stage(picture.stage)
        self._fill_details(story, story.explanation.class_scores is not None and kind is not Scores)

    def play(self) -> None:
        self.stage.setValue(0)
        self._clock.start()

    def _advance(self) -> None:
        self.stage.setValue(self.stage.value() + 1)
        if self.stage.value() == self.stage.maximum():
            self._clock.stop()

    def _show_stage(self, stage: int) -> None:
        if self.picture and self.picture.stages:
            self.picture.show_stage(stage)
            self.stage_name.setText(self.picture.stages[stage])

    def _fill_details(self, story: Story, has_scores: bool) -> None:
        self.summary.setText(breakable(story.explanation.summary))
        if has_scores:
            self.scores.tell(story)
            self._measure.setText(self.scores.caption)
        for part in (self._measure, self.scores):
            part.setVisible(has_scores)
        self.figures.setText(_figures(story))

    def _toggle_details(self) -> None:
        self.details.setVisible(self.details.isHidden())
        self._more.setText("Details" if self.details.isHidden() else "Hide details")

    def _redraw(self) -> None:
        if self.story:
            self.tell(self.story)


def _figures(story: Story) -> str:
    told = story.explanation
    chances = np.append(np.sort(told.probabilities)[::-1], 0)
    entropy = abs(float(chances @ np.log2(chances.clip(1e-12))))
    lines = [
        f"Margin {number(chances[0] - chances[1])}: the best class's chance less the second's.",
        f"Entropy {number(entropy)} bits: 0 is certain.",
    ]
    if told.losses is not None:
        lines.append(f"Loss {number(told.losses[0])} to {number(told.losses[-1])} nats.")
    return "\n".join(lines)


def _dissent(story: Story) -> str:
    """Says so when the examples that count most, taken together, are not of the answer's class."""
    scores, measure = story.explanation.example_scores, story.explanation.example_measure
    if scores is None or not len(scores) or not any(word in measure for word in _ADDED_UP):
        return ""
    favoured = int(np.bincount(story.example_classes, scores).argmax())
    if favoured == story.likeliest[0]:
        return ""
    return f" Here the examples' weights alone would favour {story.classes[favoured].name}."
