"""The three panels around one open project, and the places where features plug in."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QSplitter, QStackedWidget, QTabBar, QWidget

from fewshot_studio.gui import preferences
from fewshot_studio.gui.actions import Actions, Command
from fewshot_studio.gui.classes.panel import ClassPanel
from fewshot_studio.gui.drops import Drops
from fewshot_studio.gui.grid.arrangement import BROWSE, Arrangement
from fewshot_studio.gui.inspector.inspector import Inspector
from fewshot_studio.gui.intake import Intake
from fewshot_studio.gui.notices import NoticeBar
from fewshot_studio.gui.question.keys import Keys
from fewshot_studio.gui.question.view import QuestionView
from fewshot_studio.gui.session import Session
from fewshot_studio.gui.status_bar import StatusBar
from fewshot_studio.gui.viewer import Viewer
from fewshot_studio.gui.widgets import STRETCH, box, column, row
from fewshot_studio.project import Project
from fewshot_studio.tasks.asking import Asking

SORT = "Sort"
_Policy = QSizePolicy.Policy


class Workspace(QWidget):
    def __init__(self, project: Project, actions: Actions) -> None:
        super().__init__()
        self.menus = actions
        self.session = session = Session(project, self)
        self.intake = Intake(session)
        self.arrangement = Arrangement(session, self.intake)
        self.drops = Drops(self, self.intake)
        self.keys = Keys(actions, self)
        kinds = partial(self.pop_up, "Review")
        self.question_view = QuestionView(
            session, self.arrangement, self.intake, kinds, partial(self.run, "answer.page")
        )
        self.grid = self.question_view.grid
        self.class_panel = ClassPanel(session, self.arrangement, partial(self.run, "class.add"))
        self.inspector = Inspector(session)
        self.viewer = Viewer(session, self.grid.step, self.toggle_viewer)
        self.status_bar = StatusBar(session, partial(self.run, "model.choose"))

        self._builders: dict[str, Callable[[], QWidget]] = {}
        self._wide_tabs: set[str] = set()
        self._pages: dict[str, QWidget] = {}
        self.tabs, self._stack = QTabBar(expanding=False), QStackedWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.tabs.setAccessibleName("Views")
        self.tabs.setUsesScrollButtons(False)
        self._stack.addWidget(self.viewer)
        self.toolbar = row(gap=6)
        """Beside the tabs, for the few buttons that finish a job."""
        header = box(row(self.tabs, STRETCH, self.toolbar, margin=(8, 0)), "bar")
        self._splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        notices = NoticeBar(session.notices)
        centre = box(column(self._stack, notices, gap=0))
        for place, panel in enumerate((self.class_panel, centre, self.inspector)):
            self._splitter.addWidget(panel)
            self._splitter.setStretchFactor(place, int(panel is centre))
        self._splitter.setSizes(preferences.read("panels", [250, 730, 300]))
        layout = column(header, self._splitter, self.status_bar, gap=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)

        self.tabs.currentChanged.connect(lambda place: notices.turn_to_tab(shows_all=not place))
        self.tabs.currentChanged.connect(self._show_page)
        self.add_tab(SORT, lambda: self.question_view)
        self.add_image_view(self.grid)
        self.add_image_view(self.viewer.view)
        self.grid.opened.connect(self.toggle_viewer)
        self.inspector.picture.clicked.connect(self.toggle_viewer)

    def add_commands(self, commands: Iterable[Command]) -> None:
        self.menus.add(commands, self)

    def add_question(
        self,
        command_id: str,
        section: int,
        title: str,
        asking: Asking,
        keys: tuple[str, ...] = (),
        enabled: Callable[[], object] | None = None,
    ) -> None:
        """Offer a kind of question in the Review menu. It needs no widget and no key handling."""
        ask = partial(self.ask, asking, title)
        self.add_commands([Command(command_id, "Review", section, title, ask, keys, enabled)])

    def ask(self, asking: Asking, title: str = BROWSE) -> None:
        self.show_tab(SORT)
        self.arrangement.ask(asking, title)

    def run(self, command_id: str) -> None:
        self.menus.run(self.menus.all[self.menus.action(command_id)])

    def add_tab(self, title: str, build: Callable[[], QWidget], *, wide: bool = False) -> None:
        """`build` is called when the tab is first shown. A `wide` tab hides the side panels."""
        self._builders[title] = build
        self._wide_tabs |= {title} if wide else set()
        key = f"Ctrl+{self.tabs.addTab(title) + 1}"
        show = partial(self.show_tab, title)
        self.add_commands([Command(f"tab.{title.lower()}", "View", 0, title, show, (key,))])

    def show_tab(self, title: str) -> QWidget:
        self.tabs.setCurrentIndex(list(self._builders).index(title))
        self._show_page()
        return self._pages[title]

    def add_image_view(self, view: QWidget) -> None:
        """While `view` has the focus, class keys and the Label menu's keys act on the selection."""
        view.installEventFilter(self.keys)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(partial(self.pop_up, "Label", view))

    def pop_up(self, name: str, over: QWidget, point: QPoint) -> None:
        """One of the menus, as a context menu."""
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.menus.fill(menu, name)
        self.menus.show_state()
        menu.aboutToHide.connect(self.menus.enable_all)
        menu.popup(over.mapToGlobal(point))

    def toggle_viewer(self) -> None:
        if self.viewer.isVisible():
            self._show_page()
        elif self.session.selection.current:
            self._stack.setCurrentWidget(self.viewer)
            self.viewer.draw()
            self.viewer.setFocus()

    def close_project(self) -> None:
        if all(sizes := self._splitter.sizes()):
            preferences.write("panels", sizes)
        preferences.write("tile size", self.grid.tile_size)
        self.hide()
        self.menus.remove(self)
        self.session.close()

    def _show_page(self) -> None:
        title = list(self._builders)[self.tabs.currentIndex()]
        if title not in self._pages:
            self._pages[title] = self._builders[title]()
            self._stack.addWidget(self._pages[title])
        for page in self._pages.values():  # A wide page must not widen the window once hidden.
            policy = _Policy.Preferred if page is self._pages[title] else _Policy.Ignored
            page.setSizePolicy(policy, policy)
        if self.arrangement.is_in_front != (title == SORT):
            self.arrangement.set_in_front(title == SORT)
        self._stack.setCurrentWidget(self._pages[title])
        self._pages[title].setFocus()
        for panel in (self.class_panel, self.inspector):
            panel.setHidden(title in self._wide_tabs)
