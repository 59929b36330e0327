"""Pictures of the methods that take gradient steps on the examples."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from fewshot_studio.gui import painting
from fewshot_studio.gui.explain.picture import (
    HEIGHT,
    PALE_TO_FULL,
    Fitting,
    Picture,
    dot,
    image_of,
    shade,
    square,
    star,
)
from fewshot_studio.gui.painting import number, tinted
from fewshot_studio.gui.theme import colour
from fewshot_studio.lab.sketches import Blends, principal
from fewshot_studio.project.views.explain import Story
from fewshot_studio.wording import percent

_CURVE = 58


class Losses(Picture):
    """The loss on the examples at each inner step. Subclasses draw above it."""

    def prepare(self, story: Story) -> int:
        assert story.explanation.losses is not None
        self.caption = "Each step should fit the examples better."
        self.stages = [f"Step {step}" for step in range(len(story.explanation.losses))]
        if (chances := story.explanation.step_probabilities) is not None:
            self.stages = [
                f"{stage}: {percent(now.max())} {story.classes[now.argmax()].name}"
                for stage, now in zip(self.stages, chances, strict=True)
            ]
        return _CURVE + 8

    def draw(self, painter: QPainter, story: Story) -> None:
        losses, now = story.explanation.losses, self.stage
        assert losses is not None
        area = QRectF(76, self.height() - _CURVE + 10, self.width() - 84, _CURVE - 16)
        heights = losses / max(losses.max(), 1e-6)
        spots = [
            area.bottomLeft() + QPointF(across * area.width(), -up * area.height())
            for across, up in zip(np.linspace(0, 1, len(losses)), heights.tolist(), strict=True)
        ]
        painter.setPen(QPen(colour("line"), 1))
        painter.drawLine(area.bottomLeft(), area.bottomRight())
        for ink, drawn in (("border", spots), ("link", spots[: now + 1])):
            painter.setPen(QPen(colour(ink), 2))
            painter.drawPolyline(drawn)
        dot(painter, spots[now], colour("link"), 5)
        words = QRectF(0, area.top() + 2, 70, 18)
        painting.write(painter, words, "Loss", colour("muted"))
        painting.write(painter, words.translated(0, 18), number(losses[now]), colour("text"))


class Boundary(Losses):
    """MAML: the network's answer for every blend of the image and two examples, step by step."""

    _PIXELS, _SIDE = 260, 38

    def prepare(self, story: Story) -> int:
        super().prepare(story)
        assert isinstance(story.sketch, Blends)
        self.caption = (
            "Between the image and two examples lie their blends. Colour is the network's answer "
            "for each."
        )
        inks, size = [each.colour for each in story.classes], (self._PIXELS, self._PIXELS)
        self._regions = [
            image_of(shade(regions, size, inks, PALE_TO_FULL))
            for regions in story.sketch.probabilities
        ]
        return HEIGHT

    def draw(self, painter: QPainter, story: Story) -> None:
        super().draw(painter, story)
        blends = story.sketch
        assert isinstance(blends, Blends)
        middle, reach = self.width() / 2, min(self.width() / 2 - 44, 170)
        top, base = QPointF(middle, 28), self.height() - _CURVE - 8
        left, right = QPointF(middle - reach, base), QPointF(middle + reach, base)
        triangle = QPainterPath()
        triangle.addPolygon(QPolygonF([top, left, right, top]))
        # Rows run towards the first example and columns towards the second, one part a cell.
        parts = len(blends.probabilities[0]) - 1
        row, column = (left - top) / parts, (right - top) / parts
        painter.save()
        painter.setClipPath(triangle)
        painter.setTransform(QTransform(*column.toTuple(), *row.toTuple(), *top.toTuple()), True)
        painter.drawImage(QRectF(-0.5, -0.5, parts + 1, parts + 1), self._regions[self.stage])
        painter.restore()
        painter.strokePath(triangle, QPen(colour("faint"), 1.5))
        for corner, example, side in zip((left, right), blends.corners, (-1, 1), strict=True):
            self.example(painter, square(corner + QPointF(20 * side, -14), self._SIDE), example)
            halfway = square((top + corner) / 2 + QPointF(22 * side, -12), 26)
            for opacity, image in ((1, story.image), (0.5, int(story.examples[example]))):
                painter.setOpacity(opacity)
                painting.picture(painter, halfway, self.pixmap(image), 4, cover=True)
            painter.setOpacity(1)
            painting.outline(painter, halfway, colour("border"), 1, 4)
        dot(painter, top, colour("text"), 3)
        self.query(painter, square(top + QPointF(-30, -5), self._SIDE))


class LatentPaths(Losses):
    """LEO: where each class's code starts, and the way that the steps take it."""

    _MOST, _LENGTH = 5, 0.3

    def prepare(self, story: Story) -> int:
        super().prepare(story)
        assert story.explanation.latent_path is not None
        self.shown = story.likeliest[: self._MOST]
        codes = story.explanation.latent_path[:, self.shown]
        moves, apart = codes - codes[0], np.linalg.norm(codes[0] - codes[0].mean(axis=0), axis=1)
        longest = max(np.linalg.norm(moves, axis=2).max(), 1e-9)
        gain = max(round(float(self._LENGTH * 2 * apart.max() / longest)), 1)
        flat = principal((codes[0] + gain * moves).reshape(-1, codes.shape[2]))
        self.paths = flat.reshape(len(codes), len(self.shown), 2)
        larger = f" Moves are drawn {gain:,}× larger." * (gain > 1)
        self.caption = (
            "Each class's examples give it a code, a star, which these steps move. Further steps, "
            f"on the classifier itself, give the final answer.{larger}"
        )
        return HEIGHT

    def draw(self, painter: QPainter, story: Story) -> None:
        super().draw(painter, story)
        area = QRectF(0, 0, self.width(), self.height() - _CURVE)
        painting.fill(painter, area, colour("canvas"), 8)
        at = Fitting(self.paths.reshape(-1, 2), area.adjusted(20, 20, -20, -20))
        starts, taken = {}, [QRectF(0, area.bottom(), self.width(), _CURVE)]
        for each, path in zip(self.shown, self.paths.swapaxes(0, 1), strict=True):
            spots, ink = list(map(at, path)), QColor(story.classes[each].colour)
            starts[int(np.flatnonzero(story.example_classes == each)[0])] = spots[0]
            taken += [square(spot, 12) for spot in spots]
            painter.setPen(QPen(tinted(ink, 0.6), 1.5, Qt.PenStyle.DotLine))
            painter.drawPolyline(spots)
            painter.setPen(QPen(ink, 3))
            painter.drawPolyline(spots[: self.stage + 1])
            for spot in spots[1 : self.stage]:
                dot(painter, spot, ink, 3.5)
            star(painter, spots[self.stage], ink, 9)
        self.scatter(painter, starts, taken)
