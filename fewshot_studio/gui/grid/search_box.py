"""The grid's search line, with a menu that writes its terms for you."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLineEdit, QMenu

from fewshot_studio.gui.controls import context_menu, timer
from fewshot_studio.gui.grid.arrangement import Arrangement
from fewshot_studio.gui.jobs import LIVE
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.widgets import label, menu_text, say, tooltip
from fewshot_studio.locations import bundled
from fewshot_studio.project.collection.search import term
from fewshot_studio.project.views.browse import BY_FIELD, View
from fewshot_studio.tasks import collection as tasks

_HELP = """Words are looked for in file names, folders and notes. Terms can be combined:
not class:empty   site:north,south   is:night   is:new
tag:blurred   has:note   count:>1   taken:2024-05..2024-08
The arrow, or the Down key, lists them."""
_LISTED_CLASSES = 40


class SearchBox(QLineEdit):
    def __init__(self, session: Session, arrangement: Arrangement) -> None:
        super().__init__(placeholderText="Search", clearButtonEnabled=True)
        self.setMinimumWidth(90)
        self.problem = label(role="error", wrap=True)
        self.problem.hide()
        self._session, self._arrangement = session, arrangement
        self.setAccessibleName("Search by name, field, tag or note")
        self.setToolTip(tooltip(_HELP))
        arrow = QIcon(str(bundled("resources") / "down.svg"))
        self.more = self.addAction(arrow, QLineEdit.ActionPosition.TrailingPosition)
        self.more.setText("Filter or sort by a field")
        self.more.setShortcut("Down")
        self.more.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.more.triggered.connect(self._ask_for_menu)
        self._typing = timer(self, 0, self._check)
        self.returnPressed.connect(lambda: self._typing.isActive() and self._typing.start(0))
        self.textEdited.connect(lambda: self._typing.start(300))
        arrangement.view_changed.connect(self._show_view)

    def _show_view(self) -> None:
        line = self._arrangement.view.search
        if self.text() != line and not self._typing.isActive():
            self.setText(line)
            self.problem.hide()

    def _check(self) -> None:
        """A line that cannot be read leaves the grid as it is."""
        view = replace(self._arrangement.view, search=(line := self.text()))
        self._session.jobs.ask(self, LIVE, tasks.searched, view, then=partial(self._apply, line))

    def _apply(self, line: str, answer: View | str) -> None:
        if line == self.text() and self._arrangement.is_browsing:
            say(answer if isinstance(answer, str) else "", self.problem)
            if isinstance(answer, View):
                self._arrangement.adjust(search=line, state=answer.state)

    def _add(self, text: str) -> None:
        self.setText(f"{self.text().strip()} {text}".lstrip())
        self._check()

    def _ask_for_menu(self) -> None:
        title = "Listing fields"
        self._session.jobs.ask(self, LIVE, tasks.field_values, then=self._pop_up, title=title)

    def _pop_up(self, fields: dict[str, list[str]]) -> None:
        menu = context_menu(self)

        def offer(to: QMenu, terms: dict[str, str]) -> None:
            for text, written in terms.items():
                to.addAction(menu_text(text[:80]), partial(self._add, written))

        offer(menu, {"New since last time": "is:new", "With a note": "has:note"})
        offer(menu, {"At night": "is:night", "By day": "is:day"} if "hour" in fields else {})
        menu.addSeparator()
        classes = [each.name for each in self._session.catalog.classes.values()][:_LISTED_CLASSES]
        lists = {
            "All classes but": {name: f"not {term('class', name)}" for name in classes},
            "Tag": {name: term("tag", name) for name in self._session.tags.names()},
        }
        for name, values in fields.items():
            lists[f"{name} is"] = {value: term(name, value) for value in values}
        for title, terms in lists.items():
            if terms:
                offer(menu.addMenu(menu_text(title)), terms)
        if fields:
            menu.addSeparator()
            orders = menu.addMenu("Sort by")
            for name in fields:
                reorder = partial(self._arrangement.adjust, order=BY_FIELD + name, text="")
                orders.addAction(menu_text(name), reorder)
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))
