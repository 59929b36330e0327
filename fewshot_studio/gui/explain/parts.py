"""Drawings of scores for examples, scores for classes, and clusters."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui import painting
from fewshot_studio.gui.explain.story import Story, number
from fewshot_studio.gui.plot_files import square_picture
from fewshot_studio.gui.theme import colour
from fewshot_studio.labelling import Class

_SHOWN_CLASSES = 3


def framed(painter: QPainter, area: QRectF, story: Story, image: int, shown: Class | None) -> None:
    painting.fill(painter, area, QColor(shown.colour) if shown else colour("muted"), 6)
    square_picture(painter, area.adjusted(2, 2, -2, -2), story.picture(image), 4)


class Part(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._story: Story | None = None
        self.setAccessibleName(name)

    def tell(self, story: Story) -> None:
        self._story = story
        self.setFixedHeight(self.prepare(story))
        self.update()

    def prepare(self, story: Story) -> int:
        """Work out what to draw, and give its height."""
        raise NotImplementedError

    def draw(self, painter: QPainter, story: Story) -> None:
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._story:
            with QPainter(self) as painter:
                painting.smooth(painter)
                self.draw(painter, self._story)


class Fan(Part):
    """The image, joined to the examples that count most by edges as thick as their scores."""

    chosen = Signal(int)
    _MOST, _SIDE, _IMAGE, _TOP = 5, 44, 32, 58

    def __init__(self) -> None:
        super().__init__("The examples that count most")
        self.edges: list[tuple[int, float]] = []
        """Places among the examples, with their scores."""

    def prepare(self, story: Story) -> int:
        scores = story.explanation.example_scores
        assert scores is not None
        best = np.argsort(-scores, kind="stable")[: self._MOST].tolist()
        self.edges = [(place, float(scores[place])) for place in best if scores[place]]
        self.setAccessibleDescription(
            ", ".join(f"{story.class_of(p).name} {number(score)}" for p, score in self.edges)
        )
        return self._TOP + self._SIDE + 19

    def draw(self, painter: QPainter, story: Story) -> None:
        start = QPointF(self.width() / 2, self._IMAGE - 2)
        most = max([1e-9, *(score for _, score in self.edges)])
        for column, (place, score) in reversed(list(enumerate(self.edges))):
            area, shown = self._area(column), story.class_of(place)
            end, bend = QPointF(area.center().x(), area.top() + 2), QPointF(0, 18)
            edge = QPainterPath(start)
            edge.cubicTo(start + bend, end - bend, end)
            painter.strokePath(edge, QPen(QColor(shown.colour), 0.8 + 5.5 * max(score, 0) / most))
            framed(painter, area, story, int(story.examples[place]), shown)
            painting.key_chip(painter, QRectF(area.left(), area.bottom() - 16, 16, 16), shown)
            line = QRectF(area.left() - 6, area.bottom() + 1, area.width() + 12, 18)
            painting.write(
                painter, line, number(score), colour("text"), painting.CENTRE, not column
            )
        image = QRectF(start.x() - self._IMAGE / 2, 0, self._IMAGE, self._IMAGE)
        framed(painter, image, story, story.image, None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for column, (place, _) in enumerate(self.edges):
            if self._story and self._area(column).contains(event.position()):
                self.chosen.emit(int(self._story.examples[place]))

    def _area(self, column: int) -> QRectF:
        step = min(self.width() / self._MOST, 64)
        side = min(self._SIDE, step - 3)
        centre = self.width() / 2 + step * (column - (len(self.edges) - 1) / 2)
        return QRectF(centre - side / 2, self._TOP, side, side)


class Scores(Part):
    """A bar from zero for each of the likeliest classes."""

    _ROW = 21

    def __init__(self) -> None:
        super().__init__("Scores of the likeliest classes")
        self.rows: list[tuple[Class, float]] = []

    def prepare(self, story: Story) -> int:
        scores = story.explanation.class_scores
        assert scores is not None
        self.rows = [(story.classes[c], float(scores[c])) for c in story.likeliest[:_SHOWN_CLASSES]]
        self.setAccessibleDescription(", ".join(f"{c.name} {number(s)}" for c, s in self.rows))
        return self._ROW * len(self.rows)

    def draw(self, painter: QPainter, story: Story) -> None:
        values = [0, *(score for _, score in self.rows)]
        left, right = 0.42 * self.width(), self.width() - 48
        scale = (right - left) / max(max(values) - min(values), 1e-9)
        zero = left - min(values) * scale
        for place, (shown, score) in enumerate(self.rows):
            line = QRectF(0, place * self._ROW, self.width(), 18)
            painting.key_chip(painter, QRectF(0, line.top(), 18, 18), shown)
            name = QRectF(24, line.top(), left - 28, 18)
            painting.write(painter, name, shown.name, colour("text"), bold=not place)
            bar = QRectF(zero, line.top() + 5, score * scale, 8).normalized()
            painting.fill(painter, bar, QColor(shown.colour), 2)
            painting.write(painter, line, number(score), colour("text"), painting.RIGHT, not place)
        painter.setPen(QPen(colour("faint"), 1))
        painter.drawLine(QPointF(zero, 0), QPointF(zero, self.height() - 3))


class Clusters(Part):
    """For each of the likeliest classes, its examples in the groups that the method formed."""

    _ROW, _SIDE, _MOST = 42, 30, 4

    def __init__(self) -> None:
        super().__init__("Clusters of the likeliest classes")
        self.rows: list[tuple[Class, list[list[int]]]] = []
        """Each cluster is a list of places among the examples."""

    def prepare(self, story: Story) -> int:
        joined = story.explanation.clusters
        assert joined is not None
        self.rows = []
        for place in story.likeliest[:_SHOWN_CLASSES]:
            mine = np.flatnonzero(story.example_classes == place)
            groups = [mine[joined[mine] == each].tolist() for each in np.unique(joined[mine])]
            self.rows.append((story.classes[place], sorted(groups, key=len, reverse=True)))
        self.setAccessibleDescription(", ".join(f"{c.name} {len(g)}" for c, g in self.rows))
        return self._ROW * len(self.rows)

    def draw(self, painter: QPainter, story: Story) -> None:
        for place, (shown, groups) in enumerate(self.rows):
            top, left = place * self._ROW + 1, 24.0
            painting.key_chip(painter, QRectF(0, top + 9, 18, 18), shown)
            for done, group in enumerate(groups):
                members = group[: self._MOST if len(groups) < 2 else 2]
                pod = QRectF(left, top, len(members) * (self._SIDE + 2) + 4, self._SIDE + 6)
                if pod.right() > self.width() - 32 * (done < len(groups) - 1):
                    rest = QRectF(left, top, 40, pod.height())
                    painting.write(painter, rest, f"+{len(groups) - done}", colour("muted"))
                    break
                painting.fill(painter, pod, QColor(shown.colour), 7)
                for column, member in enumerate(members):
                    area = QRectF(left + 3 + column * (self._SIDE + 2), top + 3, *[self._SIDE] * 2)
                    picture = story.picture(int(story.examples[member]))
                    square_picture(painter, area, picture, 4)
                if len(members) < len(group):
                    badge = QRectF(pod.right() - 26, pod.bottom() - 15, 26, 15)
                    painting.fill(painter, badge, colour("hover"), 6)
                    painting.write(painter, badge, str(len(group)), colour("text"), painting.CENTRE)
                left = pod.right() + 6
