"""Rows for the likeliest classes: their scores as bars, and their examples in clusters."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from fewshot_studio.gui import painting
from fewshot_studio.gui.explain.picture import Picture
from fewshot_studio.gui.painting import number
from fewshot_studio.gui.theme import colour
from fewshot_studio.labelling import Class
from fewshot_studio.project.views.explain import Story

_SHOWN_CLASSES = 3


class Scores(Picture):
    """A bar from zero for each of the likeliest classes."""

    _ROW = 21

    def prepare(self, story: Story) -> int:
        scores = story.explanation.class_scores
        assert scores is not None
        self.caption = f"Each class's {story.explanation.class_measure}."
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


class ClusterRows(Picture):
    """For each of the likeliest classes, its examples in the clusters that the method formed."""

    _ROW, _SIDE, _MOST = 42, 30, 4

    def prepare(self, story: Story) -> int:
        joined = story.explanation.clusters
        assert joined is not None
        self.caption = "The clusters that the likeliest classes' examples form."
        self.rows: list[tuple[Class, list[list[int]]]] = []
        """Each cluster is a list of places among the examples."""
        for place in story.likeliest[:_SHOWN_CLASSES]:
            mine = np.flatnonzero(story.example_classes == place)
            clusters = [mine[joined[mine] == each].tolist() for each in np.unique(joined[mine])]
            self.rows.append((story.classes[place], sorted(clusters, key=len, reverse=True)))
        self.setAccessibleDescription(", ".join(f"{c.name} {len(g)}" for c, g in self.rows))
        return self._ROW * len(self.rows)

    def draw(self, painter: QPainter, story: Story) -> None:
        for place, (shown, clusters) in enumerate(self.rows):
            top, left = place * self._ROW + 1, 24.0
            painting.key_chip(painter, QRectF(0, top + 9, 18, 18), shown)
            for done, cluster in enumerate(clusters):
                members = cluster[: self._MOST if len(clusters) < 2 else 2]
                pod = QRectF(left, top, len(members) * (self._SIDE + 2) + 4, self._SIDE + 6)
                if pod.right() > self.width() - 32 * (done < len(clusters) - 1):
                    rest = QRectF(left, top, 40, pod.height())
                    painting.write(painter, rest, f"+{len(clusters) - done}", colour("muted"))
                    break
                painting.fill(painter, pod, QColor(shown.colour), 7)
                for column, member in enumerate(members):
                    area = QRectF(left + 3 + column * (self._SIDE + 2), top + 3, *[self._SIDE] * 2)
                    self.tile(painter, area, int(story.examples[member]), None)
                if len(members) < len(cluster):
                    badge = QRectF(pod.right() - 26, pod.bottom() - 15, 26, 15)
                    painting.fill(painter, badge, colour("hover"), 6)
                    painting.write(
                        painter, badge, str(len(cluster)), colour("text"), painting.CENTRE
                    )
                left = pod.right() + 6
