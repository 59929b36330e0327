"""Draws a class's row: roomy while all classes fit, and on one line when they would not."""

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from fewshot_studio.gui import painting
from fewshot_studio.gui.classes.model import ClassModel, Index
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.theme import colour
from fewshot_studio.labelling import Class

ROOMY, MEDIUM, COMPACT = 84, 52, 32


class ClassRows(QStyledItemDelegate):
    def __init__(self, session: Session, model: ClassModel, view: QListView) -> None:
        super().__init__(view)
        self._session, self._model, self._view = session, model, view
        self.drop_row: int | None = None
        self.hidden = 0
        """How many rows the finder hides."""

    def height(self) -> int:
        room = self._view.height() / max(len(self._model.classes) - self.hidden, 1)
        return next((height for height in (ROOMY, MEDIUM) if height <= room), COMPACT)

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self.height())

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        shown, area = self._model.classes[index.row()], QRectF(option.rect).adjusted(6, 1, -6, -1)
        painter.save()
        painter.setRenderHints(painting.SMOOTH)
        if option.state & QStyle.StateFlag.State_Selected or index.row() == self.drop_row:
            painting.fill(painter, area, colour("selected"), 7)
        elif option.state & QStyle.StateFlag.State_MouseOver:
            painting.fill(painter, area, colour("hover"), 7)
        if option.state & QStyle.StateFlag.State_HasFocus or index.row() == self.drop_row:
            painting.outline(painter, area, colour("accent"), 1.5, 7)
        height, inner = option.rect.height(), area.adjusted(8, 0, -8, 0)
        tally = self._model.tally(shown)
        line = QRectF(
            inner.left(), inner.top() + (5 if height == COMPACT else 6), inner.width(), 20
        )
        painting.key_chip(painter, QRectF(line.left(), line.top(), 20, 20), shown)
        line.setLeft(line.left() + 28)
        below = line.translated(0, 19)
        boldness = 1 if height == COMPACT else 1.15
        width = boldness * painter.fontMetrics().horizontalAdvance(shown.name)
        if is_brief := height == COMPACT or width > line.width():
            line.translate(0, 0 if height == COMPACT else 7)  # A long name gets both lines.
            count = f"{tally.examples:,}"
            used = painting.write(painter, line, count, colour("muted"), painting.RIGHT)
            line.setRight(line.right() - max(used, 16) - 6)
        else:
            fits = painter.fontMetrics().horizontalAdvance(str(tally)) <= below.width()
            painting.write(painter, below, str(tally) if fits else tally.brief, colour("muted"))
        if height == ROOMY:
            self._strip(painter, shown, QRectF(line.left(), below.bottom() + 1, line.width(), 30))
        elif width < line.width() - 50:
            self._strip(painter, shown, QRectF(line.right() - 43, line.top(), 44, 20))
        if is_brief:
            painting.write_name(painter, line, shown.name)
        else:
            painting.write(painter, line, shown.name, colour("text"), bold=True)
        painter.restore()

    def _strip(self, painter: QPainter, shown: Class, area: QRectF) -> None:
        side = area.height()
        examples = self._model.newest_examples(shown)[: int((area.width() + 3) // (side + 3))]
        for place, image in enumerate(examples):
            frame = QRectF(area.left() + place * (side + 3), area.top(), side, side)
            picture = self._session.thumbnails.get(image, 96, self._view.viewport())
            painting.picture(painter, frame, picture, 4, cover=True)
        if not self._model.tally(shown).examples and area.width() > 100:
            painting.write(painter, area, "Drop examples here", colour("faint"))
