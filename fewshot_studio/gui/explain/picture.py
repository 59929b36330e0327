"""What the methods' pictures share: framed thumbnails, stages, and colour for probabilities."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QPen
from PySide6.QtWidgets import QWidget

from fewshot_studio.gui import painting
from fewshot_studio.gui.painting import Drawing, Pixmaps
from fewshot_studio.gui.theme import colour
from fewshot_studio.labelling import Class
from fewshot_studio.methods.base import Floats
from fewshot_studio.project.views.explain import Story

HEIGHT, SIDE = 240, 28
PALE_TO_FULL = 0.04, 0.55
_ASIDE = [QPointF(0, 0)] + [
    QPointF(reach * np.cos(turn), reach * np.sin(turn))
    for reach in (26, 40)
    for turn in np.linspace(0, 2 * np.pi, 8, endpoint=False)
]
_MOST_MOVED = 14


class Picture(Drawing):
    """One drawing of a story."""

    story: Story
    """Set by `tell`, before it is shown."""
    opening_stage = -1

    def __init__(self, pixmap: Pixmaps) -> None:
        super().__init__()
        self.pixmap = pixmap
        self.caption = ""
        """How to read it."""
        self.stages: list[str] = []
        """The names of the layers or steps that it can show in turn."""
        self.stage = 0

    def prepare(self, story: Story) -> int:
        """Work out what to draw, and give its height."""
        raise NotImplementedError

    def draw(self, painter: QPainter, story: Story) -> None:
        raise NotImplementedError

    def tell(self, story: Story) -> None:
        self.story = story
        self.setFixedHeight(self.prepare(story))
        self.setAccessibleName(self.caption)
        self.show_stage(self.opening_stage % max(len(self.stages), 1))

    def show_stage(self, stage: int) -> None:
        self.stage = stage
        self.update()

    def paint(self, painter: QPainter) -> None:
        self.draw(painter, self.story)

    def tile(self, painter: QPainter, area: QRectF, image: int, shown: Class | None) -> None:
        """A thumbnail, framed in its class's colour and marked with its key where that fits."""
        painting.fill(painter, area, QColor(shown.colour) if shown else colour("faint"), 5)
        painting.picture(painter, area.adjusted(2, 2, -2, -2), self.pixmap(image), 3, cover=True)
        if shown and shown.key and area.width() >= 28:
            painting.key_chip(painter, QRectF(area.left() - 3, area.bottom() - 11, 14, 14), shown)
        self.targets.append((area, image))

    def example(self, painter: QPainter, area: QRectF, place: int) -> None:
        self.tile(painter, area, int(self.story.examples[place]), self.story.class_of(place))

    def node(self, painter: QPainter, area: QRectF, node: int) -> None:
        """An example or, past those, an unlabelled image."""
        if node < len(self.story.examples):
            self.example(painter, area, node)
        else:
            self.tile(painter, area, int(self.story.nodes[node]), None)

    def ink_of(self, node: int) -> QColor:
        is_example = node < len(self.story.examples)
        return QColor(self.story.class_of(node).colour) if is_example else colour("faint")

    def scatter(self, painter: QPainter, spots: dict[int, QPointF], taken: list[QRectF]) -> None:
        """Nodes as dots, with thumbnails where there is room. The first few may step aside."""
        placed, room = {}, QRectF(self.rect())
        for count, (node, spot) in enumerate(spots.items()):
            areas = (square(spot + step, SIDE) for step in _ASIDE[: 1 + 16 * (count < _MOST_MOVED)])
            free = (a for a in areas if room.contains(a) and not any(map(a.intersects, taken)))
            if area := next(free, None):
                placed[node] = area
                taken.append(area)
                painter.setPen(QPen(self.ink_of(node).darker(130), 1))
                painter.drawLine(spot, area.center())
            dot(painter, spot, self.ink_of(node).darker(115), 3.5)
        for node, area in placed.items():
            self.node(painter, area, node)

    def query(self, painter: QPainter, area: QRectF) -> None:
        """The image in question, in a dark frame."""
        painting.fill(painter, area.adjusted(-2, -2, 2, 2), colour("panel"), 8)
        painting.fill(painter, area, colour("text"), 6)
        pixmap = self.pixmap(self.story.image)
        painting.picture(painter, area.adjusted(3, 3, -3, -3), pixmap, 3, cover=True)
        mark = QRectF(area.right() - 10, area.top() - 4, 14, 14)
        painting.fill(painter, mark, colour("text"), 7)
        painting.write(painter, mark, "?", colour("panel"), painting.CENTRE, bold=True)


class Fitting:
    """Maps a plane on to an area so that `points` fill it, with one scale for both axes."""

    def __init__(self, points: Floats, area: QRectF) -> None:
        low, high = points.min(axis=0), points.max(axis=0)
        self._scale = float(min((area.width(), area.height()) / np.maximum(high - low, 1e-9)))
        self._middle, self._centre = (low + high) / 2, np.array(area.center().toTuple())

    @classmethod
    def within(cls, picture: QWidget, points: Floats) -> "Fitting":
        return cls(points, QRectF(picture.rect()).adjusted(22, 22, -22, -22))

    def __call__(self, point: Floats) -> QPointF:
        return QPointF(*(self._centre + self._scale * (point - self._middle)).tolist())

    def back(self, spots: Floats) -> Floats:
        """Places in the area, as points of the plane."""
        return (spots - self._centre) / self._scale + self._middle


def square(centre: QPointF, side: float) -> QRectF:
    return QRectF(centre.x() - side / 2, centre.y() - side / 2, side, side)


def dot(painter: QPainter, centre: QPointF, ink: QColor, radius: float) -> None:
    painter.setPen(QPen(colour("panel"), 1))
    painter.setBrush(ink)
    painter.drawEllipse(centre, radius, radius)


def star(painter: QPainter, centre: QPointF, ink: QColor, radius: float = 11) -> None:
    painter.setPen(QPen(colour("text"), 1.3))
    painting.mark(painter, centre, "star", ink, radius / 1.35)


def shade(
    regions: Floats, size: tuple[int, int], inks: Sequence[str], strengths: tuple[float, float]
) -> np.ndarray:
    """Probabilities (rows, columns, classes) as RGB of `size`, with a line along each border.

    A place has the ink of its likeliest class, between the `strengths` for chance and certainty.
    """
    present = np.flatnonzero(regions.any(axis=(0, 1)))
    paper = np.array(colour("panel").getRgb(), np.float32)[:3]
    if not len(present):
        return np.full((*size[::-1], 3), paper, np.uint8)
    layers = [
        np.asarray(Image.fromarray(regions[:, :, c]).resize(size, Image.Resampling.BILINEAR))
        for c in present
    ]
    top, best = layers[0], np.zeros(size[::-1], np.intp)
    for place, layer in enumerate(layers[1:], 1):
        best[layer > top + 1e-5] = place
        top = np.maximum(top, layer)
    chance = 1 / max(len(present), 2)
    sureness = (63 * ((top - chance) / (1 - chance)).clip(0, 1)).astype(np.intp)
    full = np.array([QColor(inks[int(c)]).getRgb() for c in present])[:, None, :3]
    table = paper + np.linspace(*strengths, 64)[:, None] * (full - paper)
    pixels = table.astype(np.uint8).reshape(-1, 3).take(64 * best + sureness, axis=0)
    borders = (best[1:, 1:] != best[:-1, 1:]) | (best[1:, 1:] != best[1:, :-1])
    pixels[1:, 1:][borders] = np.array(colour("faint").getRgb())[:3]
    return pixels


def image_of(pixels: np.ndarray) -> QImage:
    """RGB or RGBA bytes (rows, columns, channels)."""
    rows, columns, channels = pixels.shape
    kind = QImage.Format.Format_RGBA8888 if channels == 4 else QImage.Format.Format_RGB888
    return QImage(pixels.tobytes(), columns, rows, columns * channels, kind).copy()
