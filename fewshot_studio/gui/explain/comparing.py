"""Pictures of the methods that weigh the image against each example or class."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from fewshot_studio.gui import painting
from fewshot_studio.gui.explain.picture import HEIGHT, Picture, dot, image_of, square
from fewshot_studio.gui.painting import CENTRE, number, tinted
from fewshot_studio.gui.theme import colour
from fewshot_studio.methods.base import Floats
from fewshot_studio.project.views.explain import Story
from fewshot_studio.wording import percent

_MOST_CLASSES = 5


def _strongest(story: Story, scores: Floats, place: int, most: int) -> list[int]:
    """The examples of the class at `place` that score highest, the highest first."""
    mine = np.flatnonzero(story.example_classes == place)
    return mine[np.argsort(-scores[mine], kind="stable")[:most]].tolist()


def _odds(chance: float) -> float:
    return float(np.log((chance + 1e-7) / (1 - chance + 1e-7)))


class Fan(Picture):
    """The image, joined to the examples that speak most for the answer and for its rival."""

    _MOST, _SIDE, _IMAGE, _TOP, _BETWEEN = 5, 44, 36, 66, 14

    def prepare(self, story: Story) -> int:
        scores = story.explanation.example_scores
        assert scores is not None
        own, rivals = (
            [place for each in some for place in _strongest(story, scores, each, self._MOST)]
            for some in (story.likeliest[:1], story.likeliest[1:2])
        )
        rivals = [place for place in rivals if scores[place] > 0][:2]
        own = [place for place in own if place == own[0] or scores[place] > 0]
        self.sides = [side for side in (own[: self._MOST - len(rivals)], rivals) if side]
        """Places among the examples: the answer's, and then any of its rival's."""
        names = [f"“{story.classes[each].name}”" for each in story.likeliest[:2]]
        self.caption = (
            f"The examples that speak most for {' and for '.join(names[: len(self.sides)])}, "
            f"each with its {story.explanation.example_measure}."
        )
        if len(names) > len(self.sides):
            self.caption += f" None speaks for {names[1]}."
        return self._TOP + self._SIDE + 62

    def draw(self, painter: QPainter, story: Story) -> None:
        scores = story.explanation.example_scores
        assert scores is not None
        start, bend = QPointF(self.width() / 2, self._IMAGE), QPointF(0, 18)
        most = max(1e-9, *(scores[side[0]] for side in self.sides))
        slots = [max(len(side), 2) for side in self.sides]  # A class's name needs two.
        step = min((self.width() - self._BETWEEN) / max(sum(slots), self._MOST), 64)
        size = min(self._SIDE, step - 6)
        widths = [step * each for each in slots]
        left = start.x() - (sum(widths) + self._BETWEEN * (len(widths) - 1)) / 2
        for side, width in zip(self.sides, widths, strict=True):
            shown, line = story.class_of(side[0]), QRectF(left, self._TOP + size + 3, width, 18)
            for column, place in enumerate(side):
                end = QPointF(line.center().x() + step * (column - (len(side) - 1) / 2), self._TOP)
                edge = QPainterPath(start)
                edge.cubicTo(start + bend, end - bend, end)
                thickness = 0.8 + 5.5 * max(scores[place], 0) / most
                painter.strokePath(edge, QPen(QColor(shown.colour), thickness))
                self.example(painter, QRectF(end.x() - size / 2, end.y(), size, size), place)
                under = QRectF(end.x() - step / 2, line.top(), step, 18)
                painting.write(painter, under, number(scores[place]), colour("muted"), CENTRE)
            painting.fill(painter, line.adjusted(3, 18, -3, 2), QColor(shown.colour))
            line.translate(0, 21)
            painting.write(painter, line, shown.name, colour("text"), CENTRE, bold=True)
            every = scores[story.example_classes == story.example_classes[side[0]]]
            total = f"all {len(every):,}: {number(every.sum())}" * (len(every) > 1)
            painting.write(painter, line.translated(0, 17), total, colour("text"), CENTRE)
            left += width + self._BETWEEN
        self.query(painter, square(start - QPointF(0, self._IMAGE / 2 - 4), self._IMAGE))


class Pairs(Picture):
    """Siamese: each example stands on a scale from "different" to "same"."""

    _TOP, _LANE, _SIDE = 50, 36, 30

    def prepare(self, story: Story) -> int:
        scores = story.explanation.example_scores
        assert scores is not None
        self.caption = "Each example is paired with the image. The pair most surely the same wins."
        self.lanes = [
            [(place, float(scores[place])) for place in _strongest(story, scores, each, 12)]
            for each in story.likeliest[:_MOST_CLASSES]
        ]
        return self._TOP + self._LANE * len(self.lanes) + 4

    def draw(self, painter: QPainter, story: Story) -> None:
        left, right = self._SIDE / 2 + 4, self.width() - self._SIDE / 2 - 40
        scale = QRectF(0, self._TOP - 20, right + self._SIDE / 2, 18)
        painting.write(painter, scale, "different", colour("muted"))
        painting.write(painter, scale, "same", colour("muted"), painting.RIGHT)
        middle = (left + right) / 2
        painter.setPen(QPen(colour("faint"), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QPointF(middle, self._TOP - 6), QPointF(middle, self.height()))
        self.query(painter, square(QPointF(middle, 24), 38))
        # The scale is of log-odds, or every likely pair would stand at its very end.
        reach = max(_odds(0.99), *(abs(_odds(score)) for lane in self.lanes for _, score in lane))

        def along(score: float) -> float:
            return (1 + _odds(score) / reach) / 2

        for place, lane in enumerate(self.lanes):
            y, best = self._TOP + (place + 0.5) * self._LANE, lane[0][1]
            ink = story.class_of(lane[0][0]).colour
            painting.bar(painter, QRectF(left, y - 3, right - left, 6), along(best), ink)
            spots = {each: QPointF(left + (right - left) * along(score), y) for each, score in lane}
            for spot in spots.values():
                dot(painter, spot, QColor(ink).darker(130), 3.5)
            free_from = np.inf
            for example, spot in spots.items():  # Those with no room stay dots.
                if spot.x() < free_from:
                    self.example(painter, square(spot, self._SIDE), example)
                    free_from = spot.x() - self._SIDE - 3
            line = QRectF(0, y - 9, self.width(), 18)
            words = percent(min(best, 0.99))
            painting.write(painter, line, words, colour("text"), painting.RIGHT, not place)


class Attention(Picture):
    """Matching: a row of examples for each class, each as large as the attention paid to it."""

    _LEFT, _ROW, _SMALLEST = 52, 46, 12

    def prepare(self, story: Story) -> int:
        reads = story.explanation.attention
        assert reads is not None
        self.caption = (
            "Each example is as large as the attention that it gets, and a row adds up to its "
            "class's chance."
        )
        self.stages = [f"Read {count + 1} of {len(reads)}" for count in range(len(reads))]
        self.rows = {
            each: sorted(_strongest(story, reads.max(axis=0), each, 8))
            for each in story.likeliest[:_MOST_CLASSES]
        }
        return self._ROW * max(len(self.rows), 2)

    def draw(self, painter: QPainter, story: Story) -> None:
        reads = story.explanation.attention
        assert reads is not None
        attention, room = reads[self.stage], self.width() - self._LEFT - 40
        shares = story.explanation.probabilities  # The last read is the answer, to the digit.
        if self.stage < len(reads) - 1:
            shares = np.bincount(story.example_classes, attention).astype(np.float32)
        self.query(painter, square(QPointF(22, self.height() / 2), 40))
        for line, (each, examples) in enumerate(self.rows.items()):
            band = QRectF(self._LEFT, line * self._ROW + 1, room, self._ROW - 2)
            ink = story.classes[each].colour
            painting.fill(painter, band, tinted(ink, 0.06 + 0.4 * shares[each]), 7)
            growth = np.sqrt(attention[examples] / reads.max())
            sides = self._SMALLEST + (band.height() - 4 - self._SMALLEST) * growth
            sides *= min(1, (room - 4 * len(sides) - 6) / sides.sum())
            x = band.left() + 5
            for example, side in zip(examples, sides.tolist(), strict=True):
                self.example(
                    painter, square(QPointF(x + side / 2, band.center().y()), side), example
                )
                x += side + 4
            words, is_best = percent(shares[each]), each == shares.argmax()
            area = band.adjusted(0, 0, 40, 0)
            painting.write(painter, area, words, colour("text"), painting.RIGHT, bool(is_best))


class Tape(Picture):
    """Black-box: the sequence of tokens, and under each how far every block attends to it."""

    _LEFT, _COLUMNS, _MOST, _HEAT = 14, 8, 15, 15

    def prepare(self, story: Story) -> int:
        blocks = story.explanation.attention
        assert blocks is not None
        self.tokens = sorted(np.argsort(-blocks.max(axis=0), kind="stable")[: self._MOST].tolist())
        some = f" These {self._MOST} get the most." * (len(story.examples) > self._MOST)
        self.caption = (
            "The network reads image and label, image and label, and then the image alone. Each "
            f"numbered line is one block's attention.{some}"
        )
        self._line = 66 + self._HEAT * len(blocks)
        return self._line * (len(self.tokens) // self._COLUMNS + 1)

    def draw(self, painter: QPainter, story: Story) -> None:
        blocks = story.explanation.attention
        assert blocks is not None
        step = min((self.width() - self._LEFT - 4) / self._COLUMNS, 50)
        side = min(step - 3, 38)
        for count, example in enumerate([*self.tokens, None]):
            line, column = divmod(count, self._COLUMNS)
            area = QRectF(self._LEFT + column * step, line * self._line + 4, side, side)
            label = QRectF(area.left(), area.bottom() + 1, side, 16)
            if example is None:
                self.query(painter, area)
                painting.outline(painter, label.adjusted(1, 2, -1, 0), colour("faint"), 1, 4)
                continue
            shown = story.class_of(example)
            self.tile(painter, area, int(story.examples[example]), None)
            painting.key_chip(painter, label, shown)
            for block, attention in enumerate(blocks):
                cell = QRectF(area.left(), label.bottom() + 3 + block * self._HEAT, side, 13)
                painting.fill(painter, cell, colour("hover"), 2)
                strength = attention[example] / attention.max()
                painting.fill(painter, cell, tinted(colour("accent"), strength), 2)
                if not column:
                    margin = QRectF(0, cell.top(), self._LEFT, cell.height())
                    painting.write(painter, margin, str(block + 1), colour("muted"))


class RelationMaps(Picture):
    """Relation: each class's examples beside the image, with the parts that raise its score."""

    _ROW, _SIDE = HEIGHT // 3, 70

    def prepare(self, story: Story) -> int:
        maps = story.explanation.relation_maps
        self.rows = story.likeliest[:3]
        self.maps = None if maps is None or maps[0].size == 1 else maps[self.rows]
        self.caption = "A network scores the image beside each class's examples, from 0 to 1."
        if self.maps is not None:
            self.caption += " Green parts raise the score, and red ones lower it."
        return self._ROW * len(self.rows)

    def draw(self, painter: QPainter, story: Story) -> None:
        scores = story.explanation.class_scores
        assert scores is not None
        for line, each in enumerate(self.rows):
            top, shown = line * self._ROW + 5, story.classes[each]
            examples = np.flatnonzero(story.example_classes == each)[:4].tolist()
            side = self._SIDE / 2 - 1 if len(examples) > 1 else self._SIDE
            for count, example in enumerate(examples):
                down, across = divmod(count, 2)
                area = QRectF(3 + across * (side + 2), top + down * (side + 2), side, side)
                self.example(painter, area, example)
            area = QRectF(self._SIDE + 12, top, self._SIDE, self._SIDE)
            self._draw_map(painter, area, story, line)
            words = QRectF(area.right() + 10, top + 8, self.width() - area.right() - 10, 18)
            painting.write(painter, words, shown.name, colour("text"), bold=not line)
            track = QRectF(words.left(), words.bottom() + 5, words.width(), 8)
            painting.bar(painter, track, float(scores[each]), shown.colour)
            painting.write(painter, words.translated(0, 35), number(scores[each]), colour("muted"))

    def _draw_map(self, painter: QPainter, area: QRectF, story: Story, line: int) -> None:
        if self.maps is None:
            self.query(painter, area)
            return
        if pixmap := self.pixmap(story.image):
            painter.drawPixmap(area, pixmap, QRectF(pixmap.rect()))
        cells = self.maps[line] / max(np.abs(self.maps).max(), 1e-9)
        pixels = np.where(cells[..., None] > 0, (0, 170, 110, 0), (225, 60, 40, 0))
        pixels[..., 3] = 170 * np.abs(cells) ** 0.7
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        painter.drawImage(area, image_of(pixels.astype(np.uint8)))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painting.outline(painter, area, colour("text"), 2.5, 3)
