"""The main window: it opens and closes projects, and takes drops that no panel wanted."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QMimeData, QSize
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDropEvent,
    QGuiApplication,
    QIcon,
    QShowEvent,
)
from PySide6.QtWidgets import QMainWindow, QMenu

from fewshot_studio.gui import dialogs, drops, features, new_projects, preferences
from fewshot_studio.gui.actions import Actions
from fewshot_studio.gui.clicks import Clicks
from fewshot_studio.gui.controls import timer
from fewshot_studio.gui.layouts import stack
from fewshot_studio.gui.shortcut_sheet import ShortcutSheet
from fewshot_studio.gui.theme import SCHEMES, theme
from fewshot_studio.gui.welcome import Welcome
from fewshot_studio.gui.widgets import menu_text
from fewshot_studio.gui.workspace import Workspace
from fewshot_studio.images import absolute
from fewshot_studio.locations import bundled
from fewshot_studio.project import Project
from fewshot_studio.project.library import sample

TITLE = "Few-Shot Studio"


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        theme.apply(preferences.read("scheme", SCHEMES[0]))
        self.workspace: Workspace | None = None
        self.setWindowTitle(TITLE)
        self.setWindowIcon(QIcon(str(bundled("resources") / "icon.svg")))
        self.setAcceptDrops(True)
        self._clicks = Clicks(self)
        self.menus = Actions(self.menuBar())
        self._add_commands()
        self._recent = QMenu(self)
        self._recent.aboutToShow.connect(self._list_recent)
        self.menus.action("project.recent").setMenu(self._recent)
        self.welcome = Welcome(self.menus.run_id, self.open_path, self.windowIcon())
        self._stack = stack(self.welcome)
        self.setCentralWidget(self._stack)
        self.resize(dialogs.screen_room(self).boundedTo(QSize(1440, 900)))
        self.restoreGeometry(QByteArray.fromBase64(preferences.read("geometry", "").encode()))

    def showEvent(self, event: QShowEvent) -> None:
        self._clicks.watch_soon()

    def open_path(self, path: Path) -> None:
        """A project file, or images: those go into a project of their own."""
        path = absolute(path)
        if path.is_dir():
            self._leave(self.close_project, lambda: self.add([path]))
        elif self._project_path() != path:
            self._leave(lambda: self.show_project(Project.open(path)))

    def show_project(self, project: Project) -> Workspace:
        self.close_project()
        self.workspace = workspace = Workspace(project, self.menus)
        features.install(workspace)
        workspace.drops.open_project = self.open_path
        self._stack.setCurrentIndex(self._stack.addWidget(workspace))
        self.setWindowTitle(f"{project.path.stem.replace('[*]', '[*][*]')} – {TITLE}")
        is_another = preferences.recent_projects()[:1] != [project.path]
        if is_another and (home := new_projects.home_of(project.path)):
            preferences.work_beside(home)
        preferences.note_recent(project.path)
        workspace.grid.setFocus()
        workspace.intake.start()
        return workspace

    def close_project(self) -> None:
        if workspace := self.workspace:
            self.workspace = None
            self._stack.removeWidget(workspace)
            workspace.close_project()
            workspace.deleteLater()
            self.setWindowTitle(TITLE)

    def add(self, paths: list[Path]) -> None:
        """Add images to sort. A folder that already has a project opens it again."""
        projects, rest = drops.apart_from_projects(paths)
        folder = paths[0] if not self.workspace and len(paths) == 1 and paths[0].is_dir() else None
        if not self.workspace and projects:
            self.open_path(projects[0])
            if self.workspace:
                self.workspace.drops.to_sort(rest)
        elif folder and (known := new_projects.made_for(folder)):
            new_projects.note_made_for(folder, known)  # Its files may have changed.
            self.open_path(known)
            if self.workspace:
                self._take_up_again(self.workspace, paths)
        elif folder and (known := new_projects.made_before_moving(folder)):
            new_projects.note_made_for(folder, known)
            self.open_path(known)
            if self.workspace:
                self.workspace.intake.add([(folder, None)])
        else:
            self._workspace_for(paths).drops.to_sort(paths)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if drops.has_files(event.mimeData()):
            drops.accept(event)
            self.welcome.show_drag(True)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.welcome.show_drag(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.welcome.show_drag(False)
        drops.accept(event)
        if paths := drops.paths_in(event.mimeData(), self._keeper_of(event.mimeData())):
            self.add(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        preferences.write("geometry", self.saveGeometry().toBase64().toStdString())
        if self._owed():
            event.ignore()
            self._leave(self.close_project, self.close)
        else:
            self.close_project()

    def _owed(self) -> list[str]:
        return self.workspace.session.jobs.owed() if self.workspace else []

    def _leave(self, *steps: Callable[[], object]) -> None:
        """Take steps that close the project. If that would lose work, the user is asked first."""

        def go() -> None:
            for step in steps:
                step()

        def question() -> str:
            if owed := "\n".join(self._owed()):
                return f"Closing the project stops what has not finished:\n\n{owed}"
            return "The work has now ended. Cancel to see how it went."

        if self._owed():
            # It stays when the work ends, or an Enter that was meant for it would label an image.
            box = dialogs.confirm(self, question(), "Close anyway", go, enter_cancels=True)
            timer(box, 200, lambda: box.setText(question()), once=False).start()
        else:
            dialogs.attempt(self, go)

    def _add_commands(self) -> None:
        def folder(title: str, then: Callable[[list[Path]], object]) -> Callable[[], None]:
            return partial(dialogs.ask_folder, self, title, lambda path: then([path]))

        section, kinds = partial(self.menus.section, self), dialogs.PROJECT_FILES
        new = partial(dialogs.ask_new_file, self, "New project", "Untitled.fewshot", kinds)
        open_ = partial(dialogs.ask_files, self, "Open project", lambda p: self.open_path(p[0]))
        add = section("File", 0)
        add("project.new", "New project…", partial(new, self._create), "Ctrl+N")
        add("project.open", "Open project…", partial(open_, kinds), "Ctrl+O")
        add("project.recent", "Open recent", self._list_recent, enabled=preferences.recent_projects)
        add("project.sample", "Open the sample", partial(self._leave, self._open_sample))
        files = partial(dialogs.ask_files, self, "Add images", self.add)
        classes = folder("A folder with a folder for each class", self._add_classes)
        add = section("File", 1)
        add("add.folder", "Add folder…", folder("Images to sort", self.add), "Ctrl+D")
        add("add.images", "Add images…", files, "Ctrl+Shift+D")
        add("add.classes", "Add class folders…", classes)
        add = section("File", 8, enabled=self._project_path)
        add("project.close", "Close project", partial(self._leave, self.close_project), "Ctrl+W")
        section("File", 9)("quit", "Quit", self.close, "Ctrl+Q")
        section("Edit", 1)("add.pasted", "Paste images", self._paste, "Ctrl+V")
        add = section("View", 9)
        for name in SCHEMES:
            add(f"colours.{name.lower()}", f"{name} colours", partial(_set_scheme, name))
        section("Help", 0)("help.keys", "Commands and keys…", self._show_shortcuts, "F1", "Ctrl+/")

    def _project_path(self) -> Path | None:
        return self.workspace.session.project.path if self.workspace else None

    def _workspace_for(self, paths: list[Path]) -> Workspace:
        if self.workspace:
            return self.workspace
        folder = paths[0] if len(paths) == 1 and paths[0].is_dir() else paths[0].parent
        project = Project.create(new_projects.unused_path(folder.name))
        if folder == paths[0]:
            new_projects.note_made_for(folder, project.path)
        workspace = self.show_project(project)
        preferences.work_beside(folder)
        return workspace

    def _take_up_again(self, workspace: Workspace, paths: list[Path]) -> None:
        if workspace.session.catalog.present.any():
            workspace.intake.rescan()
        else:
            workspace.drops.to_sort(paths)

    def _add_classes(self, paths: list[Path]) -> None:
        self._workspace_for(paths).drops.as_classes(paths)

    def _paste(self) -> None:
        self.add(drops.pasted_paths(self._keeper_of(QGuiApplication.clipboard().mimeData())))

    def _keeper_of(self, data: QMimeData | None) -> Path | None:
        """The project's path. A bare picture needs one to be saved beside, so it is made."""
        is_bare = data and data.hasImage() and not any(url.isLocalFile() for url in data.urls())
        if is_bare and not self.workspace:
            self.show_project(Project.create(new_projects.unused_path("Untitled")))
        return self._project_path()

    def _create(self, path: Path) -> None:
        self._leave(lambda: self.show_project(Project.create(path)))

    def _open_sample(self) -> None:
        project = Project.create(new_projects.unused_path("Sample digits"), sample.ENCODER)
        self.show_project(project).intake.add_sample()

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in preferences.recent_projects():
            self._recent.addAction(menu_text(str(path)), partial(self.open_path, path))

    def _show_shortcuts(self) -> None:
        dialogs.show(ShortcutSheet(self, self.menus))


def _set_scheme(name: str) -> None:
    preferences.write("scheme", name)
    theme.apply(name)
