"""The list of classes. Each row is a drop target, and a click shows that class's ranked list."""

from collections.abc import Callable

from PySide6.QtCore import QMimeData, QModelIndex, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDragLeaveEvent, QDragMoveEvent, QDropEvent, QResizeEvent
from PySide6.QtWidgets import QListView, QWidget

from fewshot_studio.gui import drops
from fewshot_studio.gui.classes.model import ClassModel
from fewshot_studio.gui.classes.picker import MANY_CLASSES, finder, matches
from fewshot_studio.gui.classes.rows import ClassRows
from fewshot_studio.gui.clicks import ANSWERS
from fewshot_studio.gui.controls import follow
from fewshot_studio.gui.grid.arrangement import Arrangement
from fewshot_studio.gui.layouts import STRETCH, column, row, styled
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import button, label
from fewshot_studio.labelling import Class
from fewshot_studio.project.views.browse import View


class ClassList(QListView):
    dropped = Signal(QMimeData, object)
    """What was dropped, and on which class, or None for the space below them."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.classes = ClassModel(session)
        self._rows = ClassRows(session, self.classes, self)
        self.setModel(self.classes)
        self.setItemDelegate(self._rows)
        self.setProperty("role", "plain")
        self.setAccessibleName("Classes")
        self.viewport().setProperty(ANSWERS, True)
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def class_at(self, index: QModelIndex) -> Class | None:
        return self.classes.classes[index.row()] if index.isValid() else None

    def show_only(self, found: set[Class]) -> None:
        """A few rows have room for their examples."""
        for place, each in enumerate(self.classes.classes):
            self.setRowHidden(place, each not in found)
        self._rows.hidden = len(self.classes.classes) - len(found)
        self._rows.sizeHintChanged.emit(QModelIndex())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._rows.sizeHintChanged.emit(QModelIndex())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        data = event.mimeData()
        if drops.has_files(data) or data.hasFormat(drops.SELECTION):
            drops.accept(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        self._aim(self.indexAt(event.position().toPoint()).row())
        drops.accept(event)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._aim(None)

    def dropEvent(self, event: QDropEvent) -> None:
        self._aim(None)
        drops.accept(event)
        self.dropped.emit(event.mimeData(), self.class_at(self.indexAt(event.position().toPoint())))

    def _aim(self, place: int | None) -> None:
        self._rows.drop_row = place
        self.viewport().update()


class ClassPanel(QWidget):
    answered = Signal(str)
    """A class was clicked during a blind check, where its list must not be shown."""

    def __init__(
        self, session: Session, arrangement: Arrangement, add: Callable[[], object]
    ) -> None:
        super().__init__()
        self._session, self._arrangement = session, arrangement
        self.list = ClassList(session)
        self._advice = label(
            "No classes yet.\n\nDrop a folder of class folders here, or select an image and "
            "type a name for its class.",
            "muted",
            wrap=True,
        )
        self.list.viewport().setLayout(column(self._advice, STRETCH, margin=(14, 4)))
        title = label("Classes", "heading")
        self.sections = column(gap=0)
        """Below the list, for summaries that other parts of the window add."""
        header = row(title, STRETCH, button("+ Add", add, "link", "Add a class"), margin=(14, 7))
        self.finder = finder()
        search = row(self.finder, margin=(12, 0))
        styled(self, column(header, search, self.list, self.sections, gap=0), "panel")
        self.setMinimumWidth(200)
        self.setAcceptDrops(True)
        self.finder.setAcceptDrops(False)
        self.list.clicked.connect(self._toggle)
        self.list.activated.connect(lambda index: self._show(self.list.class_at(index)))
        self.finder.returnPressed.connect(lambda: self._show(next(iter(self.found()), None)))
        follow(self._filter, self.finder.textChanged, self.list.classes.modelReset)
        self.list.classes.dataChanged.connect(
            lambda: self._filter() if self.finder.text() else None
        )
        arrangement.view_changed.connect(self._draw)
        arrangement.restarted.connect(self.list.viewport().update)
        self._filter()

    def found(self) -> list[Class]:
        """Those whose names hold the words in the finder, the best fit first."""
        return matches(self.list.classes.classes, self.finder.text().strip())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if drops.has_files(event.mimeData()):
            drops.accept(event)

    def dropEvent(self, event: QDropEvent) -> None:
        drops.accept(event)
        self.list.dropped.emit(event.mimeData(), None)

    def _filter(self) -> None:
        is_long = len(self.list.classes.classes) > MANY_CLASSES
        self.finder.setVisible(is_long or bool(self.finder.text()))
        self.list.show_only(set(self.found()))
        self._draw()

    def _toggle(self, index: QModelIndex) -> None:
        if (shown := self.list.class_at(index)) and self._session.page.question.blind:
            self.list.selectionModel().clear()
            self.answered.emit(shown.name)
        elif shown and shown.id == self._arrangement.view.class_id:
            self._arrangement.adjust(class_id=None, order=View().order)
        else:
            self._show(shown)

    def _show(self, shown: Class | None) -> None:
        if shown and not self._session.page.question.blind:
            view, catalog = self._arrangement.view, self._session.catalog
            suggested = catalog.follow(self._session.outlook.best[catalog.remaining])
            is_done = view.state == View().state and shown.id not in suggested
            state = "All images" if is_done else view.state
            self._arrangement.adjust(class_id=shown.id, state=state, order="Most confident")

    def _draw(self) -> None:
        ids = [each.id for each in self.list.classes.classes]
        self._advice.setVisible(not ids)
        if (wanted := self._arrangement.view.class_id) in ids:
            self.list.setCurrentIndex(self.list.classes.index(ids.index(wanted)))
        else:
            self.list.selectionModel().clear()
