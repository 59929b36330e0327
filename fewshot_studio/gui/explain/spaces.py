"""Pictures that lay the images out: around the query, in a plane, in clusters, or as a graph."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from fewshot_studio.gui.explain.picture import (
    HEIGHT,
    PALE_TO_FULL,
    SIDE,
    Fitting,
    Picture,
    image_of,
    shade,
    square,
    star,
)
from fewshot_studio.gui.painting import tinted
from fewshot_studio.gui.theme import colour
from fewshot_studio.lab.sketches import Distances, Layout, Plane
from fewshot_studio.methods.pool import softmax
from fewshot_studio.project.views.explain import Story
from fewshot_studio.wording import counted

_QUERY, _STAR = 36, 18


class Neighbours(Picture):
    """Nearest neighbours: the examples at their distances, and a ring round those that vote."""

    _MOST = 12

    def prepare(self, story: Story) -> int:
        assert isinstance(story.sketch, Distances)
        gaps = story.sketch.to_examples
        nearest = np.argsort(gaps, kind="stable")[: self._MOST]
        nearest = nearest[np.argsort(story.example_classes[nearest], kind="stable")]
        reach = (gaps[nearest] - gaps.min()) / max(np.ptp(gaps[nearest]), 1e-9)
        self.reach = dict(zip(nearest.tolist(), reach.tolist(), strict=True))
        self.caption = "The nearest examples lie innermost. Only those inside the ring vote."
        return HEIGHT

    def draw(self, painter: QPainter, story: Story) -> None:
        votes = story.explanation.example_scores
        assert votes is not None
        centre, spots = QRectF(self.rect()).center(), {}
        down = centre.y() - SIDE / 2 - 4
        across = min(centre.x() - SIDE / 2 - 4, 1.5 * down)
        painter.setPen(QPen(colour("accent"), 1.5, Qt.PenStyle.DashLine))
        painter.setBrush(colour("selected"))
        painter.drawEllipse(centre, 0.68 * across, 0.68 * down)
        for count, (place, reach) in enumerate(self.reach.items()):
            radius = (0.46 if votes[place] else 0.82) + 0.18 * reach
            turn = radius * np.exp(2j * np.pi * count / len(self.reach))
            spots[place] = centre + QPointF(across * turn.real, down * turn.imag)
            if votes[place]:
                painter.setPen(QPen(self.ink_of(place), 1 + 7 * float(votes[place])))
                painter.drawLine(centre, spots[place])
        for place, spot in spots.items():
            self.example(painter, square(spot, SIDE), place)
        self.query(painter, square(centre, _QUERY))


class Borders(Picture):
    """Prototypes and linear classifiers: the plane that they decide in, with its true borders."""

    def prepare(self, story: Story) -> int:
        self._has_means = story.method == "prototypical"
        rule = "the nearest mean, a star, wins" if self._has_means else "borders are straight"
        among = "the three likeliest" if len(story.classes) > 3 else "the"
        self.caption = f"Among {among} classes, {rule}. Rings are the other images, by true class."
        return HEIGHT

    def draw(self, painter: QPainter, story: Story) -> None:
        plane = story.sketch
        assert isinstance(plane, Plane)
        examples = np.flatnonzero(np.isin(story.example_classes, plane.classes))
        others = np.flatnonzero(np.isin(plane.truth, plane.classes))
        asked = plane.queries[plane.explained]
        at = Fitting.within(
            self, np.vstack([plane.examples[examples], plane.queries[others], asked])
        )
        width, height = self.width(), self.height()
        cells = np.stack(np.meshgrid(np.arange(1, width, 2), np.arange(1, height, 2)), axis=2)
        inks = [story.classes[each].colour for each in plane.classes]
        pixels = shade(
            softmax(at.back(cells.astype(np.float32)) @ plane.slopes),
            (width, height),
            inks,
            PALE_TO_FULL,
        )
        painter.drawImage(0, 0, image_of(pixels))
        painter.setBrush(colour("panel"))
        for other in others:
            painter.setPen(QPen(QColor(story.classes[plane.truth[other]].colour).darker(125), 2.5))
            painter.drawEllipse(at(plane.queries[other]), 3.5, 3.5)
        means = [
            at(plane.examples[story.example_classes == each].mean(axis=0))
            for each in plane.classes[: len(inks) * self._has_means]
        ]
        for place, mean in enumerate(means):
            style = Qt.PenStyle.DotLine if place else Qt.PenStyle.SolidLine
            painter.setPen(QPen(colour("text"), 1 if place else 2, style))
            painter.drawLine(at(asked), mean)
        spots = {place: at(plane.examples[place]) for place in examples.tolist()}
        self.scatter(
            painter, spots, [square(at(asked), _QUERY), *(square(m, _STAR) for m in means)]
        )
        self.query(painter, square(at(asked), _QUERY))
        for mean, ink in zip(means, inks, strict=False):
            star(painter, mean, QColor(ink))


class Clusters(Picture):
    """Infinite mixture prototypes: which images belong together at each stage."""

    def prepare(self, story: Story) -> int:
        stages = story.explanation.cluster_stages
        assert stages is not None
        counts = [counted(len(set(each[:-1].tolist()) - {-1}), "cluster") for each in stages]
        names = "Class means", "Far images split off", "Settled"
        self.stages = [f"{name}: {count}" for name, count in zip(names, counts, strict=True)]
        grey = " Grey images and stars have no class." * bool(len(story.unlabelled))
        self.caption = f"Stars are clusters, and the image joins the nearest coloured one.{grey}"
        return HEIGHT

    def draw(self, painter: QPainter, story: Story) -> None:
        told, layout = story.explanation, story.sketch
        assert isinstance(layout, Layout)
        assert told.cluster_stages is not None and told.cluster_classes is not None
        at, (*joined, nearest) = (
            Fitting.within(self, layout.points),
            told.cluster_stages[self.stage],
        )
        points, asked = layout.points[:-1], at(layout.points[-1])
        centres = {}
        for cluster in sorted(set(joined) - {-1}):
            members, owner = points[np.equal(joined, cluster)], told.cluster_classes[cluster]
            ink = QColor(story.classes[owner].colour) if owner >= 0 else colour("faint")
            centres[cluster] = at(members.mean(axis=0)), ink
            spokes = QPainterPath()
            for member in members:
                spokes.moveTo(centres[cluster][0] + QPointF(0.1, 0))
                spokes.lineTo(at(member))
            painter.strokePath(spokes, QPen(tinted(ink, 0.25), 38, c=Qt.PenCapStyle.RoundCap))
            painter.strokePath(spokes, QPen(ink, 1.3))
        if nearest in centres:
            painter.setPen(QPen(colour("text"), 2))
            painter.drawLine(asked, centres[nearest][0])
        stars = [square(centre, _STAR - 4) for centre, _ in centres.values()]
        self.scatter(painter, dict(enumerate(map(at, points))), [square(asked, _QUERY), *stars])
        self.query(painter, square(asked, _QUERY))
        for centre, ink in centres.values():
            star(painter, centre, ink, 9)


class Graph(Picture):
    """The graph network: its nodes in a ring round the image, and one layer's edges."""

    _MOST, _FAINTEST = 20, 0.04
    opening_stage = 0  # The last layer has only the image's own edges.

    def prepare(self, story: Story) -> int:
        edges, count = story.explanation.edges, len(story.examples)
        assert edges is not None
        # A project's unlabelled nodes have no picture here, and stay out of the ring.
        known = len(story.nodes) - 1
        heard = edges[:, -1, :known].sum(axis=0) + (np.arange(known) < count) * (count < self._MOST)
        ring = np.argsort(-heard, kind="stable")[: self._MOST]
        # An unlabelled image stands beside the class that it hears most from.
        last = edges.sum(axis=0)[ring, :count].argmax(axis=1)
        sides = story.example_classes[np.where(ring < count, ring, last)]
        self.ring = ring[np.lexsort((ring, sides))].tolist()
        self.stages = [f"Layer {layer + 1} of {len(edges)}" for layer in range(len(edges))]
        grey = " Grey images have no label." * bool(len(story.unlabelled))
        self.caption = f"Labels flow along the edges, which each layer works out afresh.{grey}"
        return HEIGHT

    def draw(self, painter: QPainter, story: Story) -> None:
        assert story.explanation.edges is not None
        edges, centre = story.explanation.edges[self.stage], QRectF(self.rect()).center()
        across, down = min(centre.x(), 1.5 * centre.y()) - 18, centre.y() - 18
        turns = np.linspace(0, 2 * np.pi, len(self.ring), endpoint=False)
        spots = {
            node: centre + QPointF(across * np.sin(turn), -down * np.cos(turn))
            for node, turn in zip(self.ring, turns, strict=True)
        }
        for receiver, end in spots.items():
            for sender, start in spots.items():
                if sender != receiver and (weight := edges[receiver, sender]) > self._FAINTEST:
                    path = QPainterPath(start)
                    path.quadTo((start + end + centre * 1.5) / 3.5, end)
                    ink = tinted(self.ink_of(sender), 0.15 + weight)
                    painter.strokePath(path, QPen(ink, 0.5 + 3 * weight))
        for sender, start in spots.items():
            weight = edges[-1, sender]
            painter.setPen(QPen(tinted(self.ink_of(sender), 0.15 + 8 * weight), 0.5 + 11 * weight))
            painter.drawLine(start, centre)
        for node, spot in spots.items():
            self.node(painter, square(spot, SIDE), node)
        self.query(painter, square(centre, _QUERY + 4))
