"""The three panels around one open project, and the places where features plug in."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from fewshot_studio.gui import preferences
from fewshot_studio.gui.actions import Actions
from fewshot_studio.gui.classes.panel import ClassPanel
from fewshot_studio.gui.drops import Drops
from fewshot_studio.gui.grid.arrangement import BROWSE, Arrangement
from fewshot_studio.gui.inspector.inspector import Inspector
from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.layouts import STRETCH, Wide, box, column, row
from fewshot_studio.gui.notices import NoticeBar
from fewshot_studio.gui.pages import Pages
from fewshot_studio.gui.question.keys import Keys
from fewshot_studio.gui.question.view import QuestionView
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.status_bar import StatusBar
from fewshot_studio.gui.viewer import Viewer
from fewshot_studio.labelling import Ids
from fewshot_studio.project import Project
from fewshot_studio.tasks.asking import Asking

SORT = "Sort"


class Workspace(QWidget):
    def __init__(self, project: Project, actions: Actions) -> None:
        super().__init__()
        self.menus, self.run = actions, actions.run_id
        self.section = partial(actions.section, self)
        """Gives the function that adds commands to a section of a menu."""
        self.session = session = Session(project, self)
        self.intake = Intake(session)
        self.arrangement = Arrangement(session, self.intake)
        self.drops = Drops(self, session, self.intake)
        self.keys = Keys(actions, self)
        kinds = partial(self.pop_up, "Review")
        self.question_view = QuestionView(
            session, self.arrangement, self.intake, kinds, partial(self.run, "answer.page")
        )
        self.grid = self.question_view.grid
        self.class_panel = ClassPanel(session, self.arrangement, partial(self.run, "class.add"))
        self.inspector = Inspector(session)
        self.viewer = Viewer(session, self.arrangement, self._step, self.toggle_viewer)
        self.status_bar = StatusBar(session, partial(self.run, "model.choose"))

        self.all_on_map: Callable[[], Ids] = list
        self._wide_tabs: set[str] = set()
        self._wants_inspector: bool | None = None
        self.pages = Pages("Views")
        self.pages.addWidget(self.viewer)
        self.toolbar = row(gap=6)
        """Beside the tabs, for the few buttons that finish a job."""
        header = box(row(self.pages.tabs, STRETCH, self.toolbar, margin=(8, 0)), "bar")
        self._splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        notices = NoticeBar(session.notices)
        centre = box(column(self.pages, notices, gap=0))
        for place, panel in enumerate((self.class_panel, centre, self.inspector)):
            self._splitter.addWidget(panel)
            self._splitter.setStretchFactor(place, int(panel is centre))
        self._splitter.setSizes(preferences.read("panels", [250, 730, 300]))
        self.setLayout(column(header, Wide(self._splitter), self.status_bar, gap=0))

        self.pages.tabs.currentChanged.connect(lambda n: notices.turn_to_tab(shows_all=not n))
        self.pages.turned.connect(self._on_turn)
        self.pages.currentChanged.connect(self._on_view)
        self.add_tab(SORT, lambda: self.question_view)
        self.add_image_view(self.grid)
        self.add_image_view(self.viewer.view)
        self.class_panel.finder.returnPressed.connect(self._focus_page)
        self.class_panel.list.clicked.connect(self._focus_page)
        self.grid.opened.connect(self.toggle_viewer)
        self.inspector.picture.clicked.connect(self.toggle_viewer)
        session.example_chosen.connect(self._show_example)

    def add_question(
        self, id_: str, section: int, title: str, asking: Asking, *keys: str, **options: Any
    ) -> None:
        """Offer a kind of question in the Review menu. It needs no widget and no key handling."""
        add = self.section("Review", section, **options)
        add(id_, title, partial(self.ask, asking, title), *keys)

    def ask(self, asking: Asking, title: str = BROWSE) -> None:
        self.show_tab(SORT)
        self.arrangement.ask(asking, title)

    def add_tab(self, title: str, build: Callable[[], QWidget], *, wide: bool = False) -> None:
        """`build` is called when the tab is first shown. A `wide` tab hides the side panels."""
        self._wide_tabs |= {title} if wide else set()
        self.pages.add(title, build)
        show, key = partial(self.show_tab, title), f"Ctrl+{self.pages.tabs.count()}"
        self.section("View", 0)(f"tab.{title.lower()}", title, show, key)

    def show_tab(self, title: str) -> Any:
        return self.pages.turn_to(title)

    @property
    def is_wide(self) -> bool:
        return self.pages.title in self._wide_tabs

    def has_selection(self) -> bool:
        """One that a command may act on. A wide tab hides it."""
        return len(self.session.selection.meant) > 0 and not self.is_wide

    @property
    def is_narrow(self) -> bool:
        """Whether the side panels would crowd the images. A margin lets the window get there."""
        sides = self.class_panel.minimumWidth() + self.inspector.minimumWidth()
        return self.width() < sides + self.question_view.filters.least_width() + 20

    @property
    def has_inspector(self) -> bool:
        return not self.is_narrow if self._wants_inspector is None else self._wants_inspector

    def show_inspector(self, is_shown: bool) -> None:
        self._wants_inspector = None if is_shown != self.is_narrow else is_shown
        self.show_panels()
        if self.class_panel.isHidden():
            self.session.said.emit("F9 brings the classes back.")
        elif is_shown and self.inspector.isHidden():
            self.session.said.emit("The inspector comes with the next page that has room for it.")

    @property
    def side_panel(self) -> QWidget:
        """For a pop-up to lie over, where it hides no image."""
        is_swapped = self.class_panel.isHidden() and self.inspector.isVisible()
        return self.inspector if is_swapped else self.class_panel

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_panels()

    def show_panels(self) -> None:
        """The ending has no image to inspect, and a narrow window has room for one panel."""
        is_ended = self.pages.title == SORT and not self.question_view.ending.isEmpty()
        needs_classes = self.is_narrow and self.session.page.question.blind
        has_inspector = self.has_inspector and not (self.is_wide or is_ended or needs_classes)
        has_classes = not (self.is_wide or (has_inspector and self.is_narrow))
        panels = {self.class_panel: has_classes, self.inspector: has_inspector}
        for panel in sorted(panels, key=panels.__getitem__):  # Hide first, or the window grows.
            if not panels[panel] and panel.isAncestorOf(self.focusWidget() or self):
                self._focus_page()
            panel.setVisible(panels[panel])

    def add_image_view(self, view: QWidget) -> None:
        """While `view` has the focus, class keys and the Label menu's keys act on the selection."""
        view.installEventFilter(self.keys)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(partial(self.pop_up, "Label", view))

    def pop_up(self, name: str, over: QWidget, point: QPoint) -> None:
        """One of the menus, as a context menu."""
        self.menus.menus[name].popup(over.mapToGlobal(point))

    def toggle_viewer(self) -> None:
        if self.viewer.isVisible():
            self.show_tab(self.pages.title)
        elif self.session.selection.current:
            self.pages.setCurrentWidget(self.viewer)
            self.viewer.draw()
            self.viewer.setFocus()

    def close_project(self) -> None:
        if all(sizes := self._splitter.sizes()):
            preferences.write("panels", sizes)
        preferences.write("tile size", self.grid.tile_size)
        self.hide()
        self.menus.remove(self)
        self.session.close()

    def _show_example(self, image: int) -> None:
        """On a page of its own, so that an answer to the question cannot go to it."""
        if self.arrangement.is_in_front:
            self.arrangement.show_only([image], "An example")
        else:
            self.session.selection.set([image])

    def _step(self, by: int) -> None:
        (self.grid if self.arrangement.is_in_front else self.session.selection).step(by)

    def _focus_page(self) -> None:
        (self.viewer if self.viewer.isVisible() else self.pages.built[self.pages.title]).setFocus()

    def _on_view(self) -> None:
        self.session.selection.is_enlarged = self.pages.currentWidget() is self.viewer

    def _on_turn(self) -> None:
        title = self.pages.title
        if self.arrangement.is_in_front != (title == SORT):
            self.arrangement.set_in_front(title == SORT)
        self._focus_page()
        self.show_panels()
