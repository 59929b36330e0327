"""Adding, changing, merging and deleting classes."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from fewshot_studio.gui import dialogs, drops
from fewshot_studio.gui.classes.picker import ClassPicker
from fewshot_studio.gui.jobs import LIVE, Job
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.labelling import Class
from fewshot_studio.project import Project
from fewshot_studio.tasks.collection import split


class ClassEditing(QObject):
    """Commands act on the class that is chosen in the panel, or else ask for one."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._session = workspace, workspace.session
        self._list = workspace.class_panel.list
        self._list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._list.customContextMenuRequested.connect(self._pop_up)

        def add(
            section: int, id_: str, text: str, run: Callable[[Class], None], *keys: str
        ) -> None:
            choose = partial(self._with_class, text.rstrip("…"), run)
            offer = workspace.section(
                "Class", section, enabled=lambda: self._session.catalog.classes
            )
            offer(f"class.{id_}", text, choose, *keys)

        workspace.section("Class", 0)("class.add", "Add class…", self._add, "Ctrl+K")
        add(1, "examples", "Add examples…", self._add_examples, "Ctrl+Shift+K")
        add(1, "paste", "Paste as examples", self._paste_examples, "Ctrl+Shift+V")
        add(2, "show_suggestions", "Show its suggestions", partial(self._show, "To sort"), "Ctrl+G")
        add(
            2, "show_examples", "Show its examples", partial(self._show, "Labelled"), "Ctrl+Shift+G"
        )
        add(3, "rename", "Rename…", self._rename, "F2")
        add(3, "colour", "Change colour…", self._recolour)
        add(3, "key", "Change key…", self._rekey)
        add(4, "split", "Split…", self._split)
        add(4, "merge", "Merge into…", self._merge)
        add(4, "delete", "Delete class", self._delete)

    def _pop_up(self, point: QPoint) -> None:
        self._list.setCurrentIndex(self._list.indexAt(point))
        self._workspace.pop_up("Class", self._list, point)

    def _with_class(self, prompt: str, run: Callable[[Class], None]) -> None:
        rows = self._list.selectedIndexes()  # Focus alone makes the first row current.
        if rows and (chosen := self._list.class_at(rows[0])):
            run(chosen)
        else:
            named = {each.name: each for each in self._session.catalog.classes.values()}
            self._pick(f"{prompt}: which class?", lambda name: run(named[name]))

    def _pick(self, prompt: str, then: Callable[[str], object], but: Class | None = None) -> None:
        classes = [each for each in self._session.catalog.classes.values() if each != but]
        dialogs.show(ClassPicker(self._workspace.side_panel, prompt, classes, then))

    def _edit(self, change: Callable[..., object], *arguments: object) -> None:
        with self._session.editing() as project:
            change(project, *arguments)

    def _add(self) -> None:
        def add(text: str) -> None:
            names = [each for each in text.splitlines() if each.strip()]
            if len(names) > 1:
                self._edit(Project.add_classes, names)
            else:
                self._edit(Project.add_class, text.strip())

        prompt = "Type a name, or paste a list that has one on each line"
        dialogs.ask_text(self._workspace, "Add class", prompt, add)

    def _add_examples(self, chosen: Class) -> None:
        add = partial(self._workspace.drops.as_examples, name=chosen.name)
        dialogs.ask_files(self._workspace, "Add examples", add)

    def _paste_examples(self, chosen: Class) -> None:
        paths = drops.pasted_paths(self._session.project.path)
        self._workspace.drops.as_examples(paths, chosen.name)

    def _show(self, state: str, chosen: Class) -> None:
        self._workspace.show_tab("Sort")
        self._workspace.arrangement.adjust(class_id=chosen.id, state=state, order="Most confident")

    def _rename(self, chosen: Class) -> None:
        rename = partial(self._edit, Project.rename_class, chosen.name)
        dialogs.ask_text(self._workspace, "Rename class", "Name", rename, chosen.name)

    def _recolour(self, chosen: Class) -> None:
        dialog = QColorDialog(QColor(chosen.colour), self._workspace)
        recolour = partial(self._edit, Project.recolour_class, chosen.name)
        dialog.colorSelected.connect(lambda colour: recolour(colour.name()))
        dialogs.show(dialog)

    def _rekey(self, chosen: Class) -> None:
        rekey = partial(self._edit, Project.set_class_key, chosen.name)
        prompt = f"A digit or letter for “{chosen.name}”"
        dialogs.ask_text(self._workspace, "Change key", prompt, rekey, chosen.key)

    def _split(self, chosen: Class) -> None:
        job = Job(LIVE, split, (chosen,), title="Dividing the class")
        job.on_done = lambda asking: self._workspace.ask(asking, "Split a class")
        self._workspace.arrangement.clear_for(job)

    def _merge(self, chosen: Class) -> None:
        def merge(into: str) -> None:
            self._edit(Project.merge_class, chosen.name, into)
            self._session.said.emit(f"Merged “{chosen.name}” into “{into}”. Ctrl+Z undoes it.")

        self._pick(f"Merge “{chosen.name}” into", merge, but=chosen)

    def _delete(self, chosen: Class) -> None:
        self._edit(Project.delete_class, chosen.name)
        self._session.said.emit(f"Deleted “{chosen.name}”. Ctrl+Z brings it and its labels back.")


def install(workspace: Workspace) -> None:
    ClassEditing(workspace)
