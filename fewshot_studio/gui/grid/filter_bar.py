"""The controls that choose which images the grid shows, and their order."""

from collections.abc import Iterable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from fewshot_studio.encoders.text import reads_text
from fewshot_studio.gui.controls import BY_TAB, choice, control, offer
from fewshot_studio.gui.grid.arrangement import Arrangement
from fewshot_studio.gui.grid.search_box import SearchBox
from fewshot_studio.gui.layouts import Wide, box, column, row, styled
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import ElidedLabel, button, restyle
from fewshot_studio.project.views import browse


class FilterBar(QWidget):
    done = Signal()
    """The keys should go back to the grid."""

    def __init__(self, session: Session, arrangement: Arrangement) -> None:
        super().__init__()
        self._session, self._arrangement = session, arrangement
        self._classes = session.catalog.classes
        self.state, self.class_ = _choice("Show", browse.STATES), _choice("Class")
        self.order = _choice("Order", browse.ORDERS)
        self.order.setPlaceholderText("Best fit")
        self.search = SearchBox(session, arrangement)
        self.search.returnPressed.connect(self.done)
        tip = "Describe what to find, and press Enter."
        self.text = control(QLineEdit, "Search by text", tip, clearButtonEnabled=True)
        self.text.setPlaceholderText("Search by text, such as: a red door")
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
        back = button("← Back", arrangement.go_back, tip="Leave this list")
        self._list = box(row(back, Wide(self._title)))
        filters = self.state, self.class_, self.order, Wide(self.search), self._refresh
        self._filters = box(column(row(*filters, gap=6), self.text, gap=6))
        styled(
            self,
            column(self._filters, self._list, self.search.problem, margin=(10, 7), gap=4),
            "bar",
        )
        session.changed.connect(self._on_change)
        arrangement.view_changed.connect(self._show_view)
        arrangement.changed.connect(self._show_staleness)
        session.model_changed.connect(self._offer_search)
        self._show_view()
        self._offer_search()

    def least_width(self) -> int:
        """Also while the filters are hidden."""
        return self._filters.minimumSizeHint().width() + 20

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
            self._show_view()

    def _show_view(self) -> None:
        view = self._arrangement.view
        self._filters.setVisible(view.only is None)
        self._list.setVisible(view.only is not None)
        self._title.setText(view.title)
        self.state.setCurrentText(view.state)
        offer(self.order, [*browse.ORDERS, view.order], None if view.text else view.order)
        self.text.setText(view.text)
        classes = sorted(self._classes.values(), key=lambda each: each.name.casefold())
        names = {each.id: each.name for each in classes}
        offer(self.class_, {None: "All classes"} | names, view.class_id)
        listing = self.class_.view()
        listing.setMinimumWidth(min(listing.sizeHintForColumn(0) + 30, 480))

    def _show_staleness(self) -> None:
        restyle(self._refresh, "role", "primary" if self._arrangement.is_stale else "")


def _choice(name: str, texts: Iterable[str] = ()) -> QComboBox:
    made = choice(name, list(texts), letters=9, tip=name, focusPolicy=BY_TAB)
    made.view().setMinimumWidth(180)
    return made
