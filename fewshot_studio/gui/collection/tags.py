"""The tags under the classes, and the commands that tag the selection."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTreeWidget, QTreeWidgetItem, QWidget

from fewshot_studio.gui import dialogs, drops
from fewshot_studio.gui.controls import context_menu
from fewshot_studio.gui.jobs import LIVE
from fewshot_studio.gui.layouts import STRETCH, column, row
from fewshot_studio.gui.theme import colour, theme
from fewshot_studio.gui.widgets import button, label, tooltip
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling import Ints
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.labelling.questions.tag import LikelyTagged, TeachTag
from fewshot_studio.project.collection.search import term
from fewshot_studio.project.views.browse import View
from fewshot_studio.tasks import collection as tasks
from fewshot_studio.wording import counted

_KEYED, _ROWS_SHOWN = 9, 7
_NAME = 1
Counts = Mapping[str, tuple[int, int] | None]
_STYLE = """QTreeView { border: none; background: transparent; margin: 0 8px }
QTreeView::item { padding: 3px 2px }"""


class TagList(QTreeWidget):
    """Selected tiles can be dropped on a row."""

    def __init__(self, tag: Callable[[str], object]) -> None:
        super().__init__(columnCount=3)
        self.setRootIsDecorated(False)
        self.setHeaderHidden(True)
        self.setAcceptDrops(True)
        self._tag = tag
        self.setAccessibleName("Tags")
        self.setStyleSheet(_STYLE)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)

    def show_counts(self, counts: Counts) -> None:
        scrolled = self.verticalScrollBar().value()
        self.clear()
        for place, (name, said) in enumerate(counts.items(), 1):
            words = "{:,} yes · {:,} no".format(*said) if said else ""
            item = QTreeWidgetItem(self, [f"⇧{place}" * (place <= _KEYED), name, words])
            item.setToolTip(_NAME, tooltip(f"{name}\nClick to teach it. Right-click for more."))
            for part in (0, 2):
                item.setForeground(part, colour("muted"))
        self.setFixedHeight(max(self.sizeHintForRow(0), 1) * min(len(counts), _ROWS_SHOWN) + 4)
        self.verticalScrollBar().setValue(scrolled)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        if event.mimeData().hasFormat(drops.SELECTION):
            self.setCurrentIndex(self.indexAt(event.position().toPoint()))
            drops.accept(event)

    def dropEvent(self, event: QDropEvent) -> None:
        if item := self.itemAt(event.position().toPoint()):
            drops.accept(event)
            self._tag(item.text(_NAME))


class TagPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self._tags = workspace.session.tags
        self._counts: Counts = {}
        self.list = TagList(lambda name: self._say(True, self._session.selected_images(), name))
        add = button("+ Add", self._add, "link", "Add a tag")
        header = row(label("Tags", "heading"), STRETCH, add, margin=(14, 5))
        self.setLayout(column(header, self.list, 8, gap=0))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()
        for signal in (self.list.itemClicked, self.list.itemActivated):
            signal.connect(lambda item: self.teach(item.text(_NAME)))
        self.list.customContextMenuRequested.connect(self._pop_up)
        self._session.changed.connect(self._ask)
        theme.changed.connect(self._ask)
        workspace.arrangement.view_changed.connect(self._mark_asked)
        self._draw(dict.fromkeys(self._tags.names()))  # The worker takes a while to start.
        self._ask()

    def add_commands(self) -> None:
        def on_selection(id_: str, text: str, said: bool | None, *keys: str) -> None:
            def is_enabled() -> object:
                return self._workspace.has_selection() and (said or self._counts)

            def run() -> None:
                self._with_tag(text, partial(self._say, said, self._session.selected_images()))

            self._workspace.section("Label", 5)(id_, text, run, *keys, enabled=is_enabled)

        def on_tag(id_: str, text: str, run: Callable[[str], object]) -> None:
            def choose() -> None:
                if len(self._counts) == 1:
                    run(*self._counts)
                else:
                    self._with_tag(text, lambda name: run(self._tags.existing(name)))

            self._workspace.section("Review", 4)(id_, text, choose, enabled=lambda: self._counts)

        on_selection("tag.yes", "Tag…", True, "Ctrl+T")
        on_selection("tag.no", "Say no to a tag…", False, "Ctrl+Shift+T")
        on_selection("tag.clear", "Clear a tag…", None)
        on_tag("tag.teach", "Teach a tag…", self.teach)
        on_tag("tag.likely", "Likely tags…", self._show_likely)

    def teach(self, name: str) -> None:
        self._workspace.ask(TeachTag(name), "Teach a tag")

    def _ask(self) -> None:
        if self._counts or self._tags.names():
            self._session.jobs.ask(self, LIVE, tasks.tag_counts, then=self._draw)

    def _draw(self, counts: Counts) -> None:
        if counts != self._counts or [*counts] != [*self._counts]:
            self._counts = counts
            self.list.show_counts(counts)
            self.setVisible(bool(counts))
            self._mark_asked()

    def _mark_asked(self) -> None:
        asking = self._workspace.arrangement.asking
        name = asking.name if isinstance(asking, TeachTag | LikelyTagged) else None
        for place, each in enumerate(self._counts):
            if item := self.list.topLevelItem(place):
                item.setSelected(each == name)

    def _with_tag(self, title: str, then: Callable[[str], object]) -> None:
        prompt = "Which tag? An image can have any number, such as “blurred” or “juvenile”."
        dialogs.ask_text(self._workspace, title.rstrip("…"), prompt, then, choices=[*self._counts])

    def _add(self) -> None:
        def add(name: str) -> None:
            with self._session.editing() as project:
                project.tag(name, {})

        dialogs.ask_text(self._workspace, "Add tag", "Name", add)

    def _say(self, said: bool | None, ids: Ints, name: str) -> None:
        with self._session.editing() as project:
            project.decide(Decision(Verb.TAG, ids, name, -1 if said is None else int(said)))
        answer = {True: "yes", False: "no", None: "undecided"}[said]
        self._session.said.emit(
            f"{name}: {answer} for {counted(len(ids), 'image')}. Ctrl+Z undoes it."
        )

    def _pop_up(self, point: QPoint) -> None:
        if not (item := self.list.itemAt(point) or self.list.currentItem()):
            return
        menu, name = context_menu(self), item.text(_NAME)
        rename = partial(self._rename, name)
        menu.addAction("Teach it", partial(self.teach, name))
        menu.addAction("Show the images that have it", partial(self._show_tagged, name))
        menu.addAction("Show those that probably do", partial(self._show_likely, name))
        menu.addSeparator()
        menu.addAction(
            "Rename…", lambda: dialogs.ask_text(self, "Rename tag", "Name", rename, name)
        )
        menu.addAction("Delete tag", partial(self._delete, name))
        menu.popup(self.list.mapToGlobal(point))

    def _rename(self, name: str, new_name: str) -> None:
        arrangement = self._workspace.arrangement
        with self._session.editing() as project:
            project.collection.rename_tag(name, new_name)
        if isinstance(asked := arrangement.asking, TeachTag | LikelyTagged) and asked.name == name:
            arrangement.ask(type(asked)(self._tags.existing(new_name)), arrangement.title)

    def _delete(self, name: str) -> None:
        with self._session.editing() as project:
            project.collection.delete_tag(name)
        self._session.said.emit(f"Deleted the tag “{name}”. Ctrl+Z brings it back.")

    def _show_tagged(self, name: str) -> None:
        self._workspace.ask(View("All images", search=term("tag", name), order="File name"))

    def _show_likely(self, name: str) -> None:
        self._workspace.ask(LikelyTagged(name), "Likely tags")


def install(workspace: Workspace) -> None:
    panel = TagPanel(workspace)
    workspace.class_panel.sections.insertWidget(0, panel)
    panel.add_commands()
