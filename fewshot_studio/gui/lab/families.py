"""The page with each family's computation graph."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QFormLayout, QSizePolicy, QWidget

from fewshot_studio.gui import painting
from fewshot_studio.gui.layouts import STRETCH, Wide, box, column, row, scrolling
from fewshot_studio.gui.painting import Drawing
from fewshot_studio.gui.theme import colour
from fewshot_studio.gui.widgets import button, label
from fewshot_studio.lab.families import FAMILIES, HYBRIDS, Family, Node

_PROPERTIES = ("Expressive power", "Consistency", "Uncertainty")
_KINDS = {
    "learnt": "meta-learnt",
    "gradient": "inner loop",
    "fixed": "computed",
    "data": "input or output",
}


def draw_node(painter: QPainter, area: QRectF, kind: str, text: str = "") -> None:
    """Kinds differ in outline as well as in colour."""
    ink = {"learnt": colour("link"), "gradient": QColor("#e0741b")}.get(kind, colour("faint"))
    dashes = Qt.PenStyle.DashLine if kind == "gradient" else Qt.PenStyle.SolidLine
    painter.setPen(
        QPen(ink, 1 if kind == "fixed" else 2, Qt.PenStyle.NoPen if kind == "data" else dashes)
    )
    painter.setBrush(painting.tinted(ink, 0 if kind == "fixed" else 0.16))
    radius = area.height() / (2 if kind == "data" else 6)
    painter.drawRoundedRect(area, radius, radius)
    painter.setPen(colour("text"))
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)


class Graph(Drawing):
    _NODE = 38

    def __init__(self, family: Family) -> None:
        super().__init__(f"Computation graph: {family.title}")
        self._family = family
        self.setFixedHeight(112)
        names = [node.text.replace("\n", " ") for node in family.nodes]
        self.setAccessibleDescription(
            "; ".join(f"{names[a]} to {names[b]}" for a, b in family.edges)
        )

    def paint(self, painter: QPainter) -> None:
        areas = [self._area(node) for node in self._family.nodes]
        for start, end in self._family.edges:
            self._arrow(painter, areas[start], areas[end])
        for node, area in zip(self._family.nodes, areas, strict=True):
            draw_node(painter, area, node.kind, node.text)

    def _area(self, node: Node) -> QRectF:
        last = max(each.column for each in self._family.nodes)
        width = min(88, (self.width() - 4 - 22 * last) / (last + 1))
        left = 2 + node.column * (self.width() - 4 - width) / last
        return QRectF(left, 2 + node.row * (self.height() - 4 - self._NODE), width, self._NODE)

    def _arrow(self, painter: QPainter, start: QRectF, end: QRectF) -> None:
        if start.left() == end.left():
            down = end.top() > start.top()
            ends = (start.bottom(), end.top() - 2) if down else (start.top(), end.bottom() + 2)
            line = QLineF(start.center().x(), ends[0], end.center().x(), ends[1])
        else:
            lean = max(min(start.center().y() - end.center().y(), 11), -11)
            line = QLineF(
                start.right(), start.center().y(), end.left() - 2, end.center().y() + lean
            )
        back = (line.p1() - line.p2()) * (7 / line.length())
        side = QPointF(back.y(), -back.x()) * 0.45
        painter.setPen(QPen(colour("muted"), 1.3))
        painter.setBrush(colour("muted"))
        painter.drawLine(line)
        painter.drawPolygon([line.p2(), line.p2() + back + side, line.p2() + back - side])


class Swatch(Drawing):
    def __init__(self, kind: str) -> None:
        super().__init__()
        self._kind = kind
        self.setFixedSize(28, 18)

    def paint(self, painter: QPainter) -> None:
        draw_node(painter, QRectF(1, 1, 26, 16), self._kind)


class Families(QWidget):
    def __init__(self, try_out: Callable[[str], object]) -> None:
        """`try_out` shows a method in the playground."""
        super().__init__()
        self._try_out = try_out
        idea = "Every method turns a few examples and an image into a class."
        key = row(Wide(label(idea, wrap=True)))
        for kind, words in _KINDS.items():
            key.addLayout(row(Swatch(kind), label(words, "muted"), 8, gap=5))
        cards = [row(*map(self._card, each), gap=10) for each in (FAMILIES, HYBRIDS)]
        area = scrolling(column(key, *cards, STRETCH, margin=12, gap=10), "The three families")
        self.figure = area.widget()
        self.setLayout(column(area))

    def _card(self, family: Family) -> QWidget:
        link = button(
            "Try it", partial(self._try_out, family.methods[0]), "link", "In the playground"
        )
        parts = column(
            row(label(family.title, "heading"), STRETCH, link), label(family.idea, wrap=True),
            Graph(family), margin=(14, 10), gap=12,
        )  # fmt: skip
        if family.textbook:
            claims = QFormLayout(verticalSpacing=6)
            for name, claim in zip(_PROPERTIES, family.textbook, strict=True):
                claims.addRow(label(name, "muted"), label(claim, wrap=True))
            claims.addRow(label("Methods", "muted"), label(", ".join(family.methods), wrap=True))
            parts.addLayout(claims)
        parts.addStretch(1)
        card = box(parts, "card")
        card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        return card
