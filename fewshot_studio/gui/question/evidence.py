"""Rows of images below a question, to compare with."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from fewshot_studio.gui import painting
from fewshot_studio.gui.painting import Drawing
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour
from fewshot_studio.labelling import Ints

HEIGHT, _HEADING, _GAP = 150, 26, 6


class EvidenceStrip(Drawing):
    def __init__(self, session: Session) -> None:
        super().__init__("Examples to compare with")
        self._session = session
        self.setFixedHeight(HEIGHT)
        self.show_rows(())

    def show_rows(self, rows: Sequence[tuple[str, Ints]]) -> None:
        self.rows = rows
        self.setVisible(bool(rows))
        self.update()

    def paint(self, painter: QPainter) -> None:
        width = (self.width() - 10) / max(len(self.rows), 1)
        for number, (heading, ids) in enumerate(self.rows):
            left, room = 12 + number * width, width - 18
            title = QRectF(left, 0, room, _HEADING)
            painting.write(painter, title, heading, colour("muted"), bold=True)
            side = min(room / max(len(ids), 1) - _GAP, HEIGHT - _HEADING - 10)
            for place, image in enumerate(ids.tolist()):
                area = QRectF(left + place * (side + _GAP), _HEADING, side, side)
                picture = self._session.thumbnails.get(image, 256, self)
                painting.fill(painter, area, colour("panel"), 5)
                painting.picture(painter, area, picture, 5)
