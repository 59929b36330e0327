"""The controls that choose which images the grid shows, and their order."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from fewshot_studio.encoders.text import reads_text
from fewshot_studio.gui.grid.arrangement import Arrangement
from fewshot_studio.gui.grid.search_box import SearchBox
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import (
    ElidedLabel,
    box,
    button,
    column,
    label,
    restyle,
    row,
    styled,
    tooltip,
)
from fewshot_studio.project.views import browse


class FilterBar(QWidget):
    done = Signal()
    """The keys should go back to the grid."""

    def __init__(self, session: Session, arrangement: Arrangement) -> None:
        super().__init__()
        self._session, self._arrangement = session, arrangement
        self._classes = session.catalog.classes
        self.state, self.class_ = self._choice("Show"), self._choice("Class")
        self.order = self._choice("Order")
        self.state.addItems(list(browse.STATES))
        self.order.setPlaceholderText("Best fit")
        self.order.addItems(list(browse.ORDERS))
        self.search, self._problem = SearchBox(session, arrangement), label(role="error", wrap=True)
        self._problem.hide()
        self.search.problem.connect(self._show_problem)
        self.search.returnPressed.connect(self.done)
        self.text = QLineEdit(placeholderText="Search by text", clearButtonEnabled=True)
        self.text.setAccessibleName("Search by text")
        self.text.setToolTip(tooltip("Describe what to find, and press Enter."))
        self.text.setMinimumWidth(110)
        self.text.returnPressed.connect(self._search)
        self.text.textChanged.connect(self._end_search)
        self.state.textActivated.connect(lambda state: arrangement.adjust(state=state))
        self.class_.activated.connect(
            lambda: arrangement.adjust(class_id=self.class_.currentData())
        )
        self.order.textActivated.connect(self._reorder)
        tip = "Tiles stay put while you label. Refresh puts them in order again (F5)."
        self._refresh = button("Refresh", arrangement.refresh, tip=tip)
        self._title = ElidedLabel("section")
        back = button("← Back", arrangement.adjust, tip="Leave this list")
        listed = row(back)
        listed.addWidget(self._title, 1)
        self._list = box(listed)
        filters = row(self.state, self.class_, self.order, self.search, self.text, gap=6)
        filters.setStretchFactor(self.search, 1)
        self._filters = box(filters)
        line = row(self._filters, self._list, self._refresh, gap=6)
        styled(self, column(line, self._problem, margin=(10, 7), gap=4), "bar")
        session.changed.connect(self._on_change)
        arrangement.view_changed.connect(self._show_view)
        arrangement.changed.connect(self._show_staleness)
        session.model_changed.connect(self._offer_search)
        self._list_classes()
        self._offer_search()

    def _choice(self, name: str) -> QComboBox:
        choice = QComboBox(minimumContentsLength=9, maxVisibleItems=20)
        choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        choice.view().setMinimumWidth(180)
        choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        choice.setAccessibleName(name)
        choice.setToolTip(tooltip(name))
        return choice

    def _show_problem(self, problem: str) -> None:
        self._problem.setText(problem)
        self._problem.setVisible(bool(problem))

    def _search(self) -> None:
        self._arrangement.adjust(text=self.text.text().strip())
        self.done.emit()

    def _end_search(self, text: str) -> None:
        if not text and self._arrangement.view.text:
            self._arrangement.adjust(text="")

    def _offer_search(self) -> None:
        self.text.setVisible(can_search := reads_text(self._session.model[0] or ""))
        if not can_search:
            self.text.clear()

    def _reorder(self, order: str) -> None:
        self._arrangement.adjust(order=order, text="", like=self._session.selection.current)

    def _on_change(self) -> None:
        if self._classes != (classes := self._session.catalog.classes):
            self._classes = classes
            if self._arrangement.view.class_id not in (None, *classes):
                self._arrangement.adjust(class_id=None)
            self._list_classes()

    def _list_classes(self) -> None:
        self.class_.clear()
        self.class_.addItem("All classes", None)
        for each in self._classes.values():
            self.class_.addItem(each.name, each.id)
        self._show_view()

    def _show_view(self) -> None:
        view = self._arrangement.view
        self._filters.setVisible(view.only is None)
        self._list.setVisible(view.only is not None)
        self._refresh.setVisible(view.only is None)
        self._title.setText(view.title)
        self.state.setCurrentText(view.state)
        self.order.removeItem(len(browse.ORDERS))
        if view.order not in browse.ORDERS:
            self.order.addItem(view.order)
        self.order.setCurrentIndex(-1 if view.text else self.order.findText(view.order))
        self.text.setText(view.text)
        self.class_.setCurrentIndex(max(self.class_.findData(view.class_id), 0))

    def _show_staleness(self) -> None:
        restyle(self._refresh, "role", "primary" if self._arrangement.is_stale else "")
